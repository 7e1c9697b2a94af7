"""The kernel that makes trains of chirps and pings. Pulse k starts at k, counted in symbols."""

import math

import numpy as np

from uwasim.core.arrays import Floats, Integers, Samples, Singles
from uwasim.core.jit import kernel
from uwasim.core.lane_trigonometry import phasor
from uwasim.core.lanes import WIDTH, least, load, store_complex
from uwasim.waveforms.keying import START, STEP, Symbols, carrier_cycles

# Columns of a table of pulses. Frequencies are in cycles a sample. MIDDLE is that of the sound at
# the middle of a hyperbolic sweep, and zero for a linear one.
DUTY, TAPER, SWEEP, MIDDLE = range(4)


@kernel
def sweep(
    table: Floats, pulses: Floats, bits: Symbols, runs: Integers, scratch: Singles, out: Samples
) -> None:
    """Write each train to its run of `out`. A 0 reverses a sweep, and leaves out a ping.

    `scratch` has two rows as long as the longest run.
    """
    cycles, inside = scratch[0], scratch[1]
    for row in range(table.shape[0]):
        waveform, run = table[row], out[runs[row, 0] : runs[row, 1]]
        step, start = waveform[STEP], waveform[START]
        duty, taper, middle = pulses[row, DUTY], pulses[row, TAPER], pulses[row, MIDDLE]
        length = duty / step
        per_ramp = 2 / max(taper * length, 1e-6)
        for n in range(run.size):
            cycles[n] = inside[n] = 0
        for k in range(max(int(start), 0), min(int(start + run.size * step) + 1, bits.shape[1])):
            change = pulses[row, SWEEP] * (1 if bits[row, k] & 1 else -1)
            if change == 0 and not bits[row, k] & 1:
                continue
            begins, first = (k - start) / step, middle - change / 2
            slope = change / length
            bend = slope / (middle + change / 2) if middle else 0.0
            stop = min(math.ceil(begins + length - 1e-7), run.size)
            for n in range(np.uint64(max(math.ceil(begins - 1e-7), 0)), np.uint64(max(stop, 0))):
                t = n - begins
                if bend:
                    phase = -first / bend * math.log(1 - bend * t) - middle * t
                else:
                    phase = (slope * t - change) * t / 2
                cycles[n] = phase - np.rint(phase)
                inside[n] = min(t + 1e-6, length - t) * per_ramp
        height = (duty * (1 - 5 / 8 * taper)) ** -0.5
        for n in range(0, run.size, WIDTH):
            rise = phasor(0.25 * least(load(inside, n), 1.0))[1]
            amplitude = height * rise * rise
            cos, sin = phasor(load(cycles, n) + carrier_cycles(waveform, n))
            store_complex(run, n, amplitude * cos, amplitude * sin)
