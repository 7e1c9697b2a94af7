"""A user's own signal through a sea and its noise, from a file or an array to the same."""

import logging
import math
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwasim.channel.passband import send
from uwasim.channel.time_varying import Channel
from uwasim.core.activity import Activity, activity, without_offset
from uwasim.core.checks import require_between, require_positive
from uwasim.core.impulse_response import ImpulseResponse
from uwasim.core.progress import Progress, no_progress
from uwasim.core.psd import PowerSpectrum, power_spectrum
from uwasim.core.signal import Signal
from uwasim.core.spool import spooled
from uwasim.core.stream import Block, Stream
from uwasim.io.outputs import guarding_inputs
from uwasim.io.recordings import check_output, open_recording, write_recording
from uwasim.link.factory import Sea, choose_channel
from uwasim.noise.additive import SNR_LIMITS_DB
from uwasim.noise.ambient import OceanNoise
from uwasim.noise.registry import ocean_noise_named
from uwasim.noise.snr import band_energy
from uwasim.noise.stream import Noise, noise_like
from uwasim.ocean.sea_state import Scattering, Waves
from uwasim.ocean.tracks import Track

PEAK = 0.9  # Of full scale.
MAX_OUTPUT_VALUES = 2**38
_MOST_DRIFT = 0.002  # Of the time since the start, beyond what the output's length shows.
_SNR_BLOCK = 1 << 18


logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Reception:
    """What `transmit` made, and what it took out.

    Attributes
    ----------
    samples
        Of shape (sample,) or (hydrophone, sample), or None if they were written to a file.
    delay_s
        From the first sample sent to the first sample heard.
    gain_db
        Scale the samples by this to have them in the units of the signal sent, taken at 1 m.
    band_hz, snr_db
        The band in which the SNR holds, and its value; infinite without noise.
    full_scale_db
        The pressure that a sample of 1 stands for, in dB re 1 µPa, given a source level.
    """

    samples: Block | None
    sample_rate_hz: float
    hydrophones: int
    duration_s: float
    delay_s: float
    gain_db: float
    band_hz: tuple[float, float]
    snr_db: float
    full_scale_db: float | None


@guarding_inputs()
def transmit(
    signal: str | PathLike[str] | Signal | Stream | ArrayLike,
    sea: Sea,
    out: str | PathLike[str] | None = None,
    *,
    sample_rate_hz: float | None = None,
    carrier_hz: float | None = None,
    snr_db: float | None = None,
    source_level_db: float | None = None,
    noise: Noise | None = None,
    band_hz: tuple[float, float] | None = None,
    start_s: float | None = None,
    seed: int | None = None,
    closing_speed_mps: float | None = None,
    receiver_depth_m: ArrayLike | None = None,
    hydrophones: ArrayLike | None = None,
    source: Track | None = None,
    receiver: Track | None = None,
    waves: Waves | None = None,
    scattering: Scattering | None = None,
    dynamic_range_db: float | None = None,
    pcm_bits: int | None = None,
    variable: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> Reception:
    """Return or write what each hydrophone hears, at the rate and in the form that was sent.

    The output starts with the first arrival, ends with the last echo, and peaks at 0.9.

    Parameters
    ----------
    signal
        A WAV, FLAC, SigMF, MATLAB, HDF5 or `.npy` file, a `Signal`, or an array. It needs
        `sample_rate_hz`, and if it is complex `carrier_hz`, unless it comes with them.
    sea
        A scene or its name or file, which is traced at the middle of the signal's band; a `Channel`
        or `Paths`; or a measured channel or its .mat file.
    out
        A file to write, whole or not at all, in bounded memory.
    snr_db
        The power that arrives while the signal sounds, as a mean over the hydrophones, against the
        noise in `band_hz`. Silence, hiss and an offset around a packet do not count.
    source_level_db
        Instead, the signal's level while it sounds, in dB re 1 µPa at 1 m. The noise is then at its
        true level, and the SNR follows.
    noise
        "white", "impulsive", "none", any of "ocean,rain,shrimp,ship", an `OceanNoise`, a
        `RecordedNoise`, or WAV or FLAC recordings. By default it is white for an SNR, and "ocean"
        for a source level. Those that are named have the waves' wind.
    band_hz
        By default, the band that holds 99% of the power of the signal while it sounds.
    start_s
        The channel's time when sending starts: by default a `Signal`'s own, or zero.
    seed
        Decides the waves, the fading and the noise. By default it is a `Channel`'s own, or zero.
        Beside a `Channel`'s own, a change of either changes all three.
    closing_speed_mps, receiver_depth_m
        In place of a scene's.
    hydrophones
        Which of those of a scene or a measured channel to use, counted from zero.
    source, receiver, waves, scattering, dynamic_range_db
        For a scene, as in `Channel`.
    pcm_bits
        Write integers of 16, 24 or 32 bits, in place of floating-point samples.
    variable
        Which array of a MATLAB or HDF5 file to send, if it has several.

    Examples
    --------
    >>> from uwasim import Paths
    >>> ping = np.hanning(4800) * np.sin(2 * np.pi * 0.25 * np.arange(4800))
    >>> heard = transmit(ping, Paths(delay_s=[0.5], gain=[0.009]), sample_rate_hz=48_000)
    >>> heard.delay_s, round(heard.gain_db, 2), heard.samples.shape
    (0.5, -40.0, (4800,))
    """
    sent = _opened(signal, sample_rate_hz, carrier_hz, variable)
    require_between(-math.inf, math.inf, start_s=start_s or 0)
    require_between(0, 2**63 - 1, seed=seed or 0)
    is_quiet = isinstance(noise, str) and noise.strip().lower() == "none"
    if isinstance(noise, str):
        blown = sea.waves if isinstance(sea, Channel) else waves
        wind = {"wind_mps": float(np.max(blown.wind_mps))} if blown else {}
        noise = None if is_quiet else ocean_noise_named(noise, **wind) or noise
    _require_one_level(snr_db, source_level_db, noise)
    is_noisy = not is_quiet and (snr_db, source_level_db) != (None, None)
    if band_hz is not None and not is_noisy:
        raise ValueError(
            "a band is that of the SNR, so it needs noise, and an SNR or a source level"
        )
    if is_quiet and snr_db is not None:
        logger.warning("The noise is none, so the SNR is infinite and not %g dB.", snr_db)
    path = None if out is None else Path(out)
    if path:
        check_output(path, sent, overwrite=overwrite, pcm_bits=pcm_bits)
    elif pcm_bits is not None:
        raise ValueError("pcm_bits is the form of a file, so it needs out")

    active = activity(sent)
    sent = without_offset(sent, active.offset)
    spectrum = power_spectrum(sent, active)
    if spectrum.sounding.center_hz <= 0:
        raise ValueError("half of the signal lies below 0 Hz; give its true carrier")
    chosen = choose_channel(
        sea,
        frequency_hz=spectrum.sounding.center_hz,
        seed=seed,
        hydrophones=hydrophones,
        closing_speed_mps=closing_speed_mps,
        receiver_depth_m=receiver_depth_m,
        source=source,
        receiver=receiver,
        waves=waves,
        scattering=scattering,
        dynamic_range_db=dynamic_range_db,
    )
    seed = chosen.seed if isinstance(chosen, Channel) else seed or 0
    if start_s is None:
        start_s = signal.start_s if isinstance(signal, Signal) else 0.0
        if isinstance(chosen, ImpulseResponse):  # Pulses rise before zero, and records do not.
            start_s = max(start_s, 0.0)
    if source_level_db is not None:
        if isinstance(chosen, ImpulseResponse):
            raise ValueError("a measured channel has no absolute level; give an SNR instead")
        if noise is None and chosen.waves:
            noise = OceanNoise(wind_mps=float(np.max(chosen.waves.wind_mps)))
    heard, delay_s = send(sent, spectrum, chosen, start_s=start_s)
    require_between(1, MAX_OUTPUT_VALUES, **{"the output's size": heard.samples * heard.channels})
    band_hz = _snr_band_hz(band_hz, spectrum.sounding, heard)
    if path:
        check_output(path, heard, overwrite=overwrite, pcm_bits=pcm_bits)

    with ExitStack() as stack:

        def kept(stream: Stream, step: str) -> Stream:
            report = partial(on_progress, step)
            return stack.enter_context(
                spooled(stream, folder=path and path.parent, on_progress=report)
            )

        hiss = None
        if is_noisy:
            noise = noise or ("white" if source_level_db is None else OceanNoise())
            array_m = None if isinstance(chosen, ImpulseResponse) else chosen.array_m
            hiss = noise_like(
                heard, noise, band_hz=band_hz, seed=seed, start_s=start_s + delay_s, array_m=array_m
            )
        heard = kept(heard, "Propagating")
        if not (peak := _peak(heard)) > 0:
            raise ValueError("no sound reaches the hydrophones")
        unit_db = None if source_level_db is None else source_level_db - _level_db(sent, active)
        achieved_db = math.inf
        if hiss is not None:
            hiss = kept(hiss, "Making noise")
            power = _sounding_power(heard, peak, active)
            unscaled_db = 10 * math.log10(power / _band_power(hiss, band_hz))
            achieved_db = unscaled_db + (unit_db or 0) if snr_db is None else snr_db
            heard = _mixed(heard, hiss, 10 ** ((unscaled_db - achieved_db) / 20))
            peak = _peak(heard)
        unscaled, scale = heard, PEAK / peak
        heard = replace(heard, fetch=lambda *run: unscaled.fetch(*run) * np.float32(scale))
        gain_db = -20 * math.log10(scale)
        if path:
            note = f"uwasim transmit: delay of {delay_s:.9g} s and gain of {gain_db:.4f} dB removed"
            about = {"global": {"core:description": note}}
            write_recording(path, heard, overwrite=overwrite, metadata=about, pcm_bits=pcm_bits)
        samples = None if path else heard.read()
    return Reception(
        samples=samples[0] if samples is not None and heard.channels == 1 else samples,
        sample_rate_hz=heard.sample_rate_hz,
        hydrophones=heard.channels,
        duration_s=heard.duration_s,
        delay_s=delay_s,
        gain_db=gain_db,
        band_hz=band_hz,
        snr_db=achieved_db,
        full_scale_db=None if unit_db is None else unit_db + gain_db,
    )


def _opened(
    signal: Any, sample_rate_hz: float | None, carrier_hz: float | None, variable: str | None
) -> Stream:
    if variable is not None and not isinstance(signal, str | PathLike):
        raise ValueError("variable names an array in a MATLAB or HDF5 file, and no file was given")
    if isinstance(signal, Signal):
        sent = Stream.of(
            signal.samples, sample_rate_hz=signal.sample_rate_hz, carrier_hz=signal.carrier_hz
        )
    elif isinstance(signal, str | PathLike):
        sent = open_recording(signal, sample_rate_hz=sample_rate_hz, variable=variable)
    elif isinstance(signal, Stream):
        sent = signal
    elif sample_rate_hz is None:
        raise ValueError("an array of samples needs sample_rate_hz")
    else:
        sent = Stream.of(signal, sample_rate_hz=sample_rate_hz, carrier_hz=carrier_hz)
    if sample_rate_hz not in (None, sent.sample_rate_hz):
        raise ValueError(
            f"the signal is sampled at {sent.sample_rate_hz:g} Hz, not {sample_rate_hz:g}"
        )
    if sent.channels > 1:
        if sent.channels > 64 or any((block != block[:1]).any() for block in sent.blocks()):
            raise ValueError(
                f"one signal is sent at a time, and this has {sent.channels} different channels"
            )
        copies = sent
        sent = replace(copies, channels=1, fetch=lambda *run: copies.fetch(*run)[:1])
    if carrier_hz is not None:
        require_positive(carrier_hz=carrier_hz)
        if sent.carrier_hz is None:
            raise ValueError("the signal is real passband, so it takes no carrier")
        if sent.carrier_hz not in (0, carrier_hz) and isinstance(signal, str | PathLike):
            logger.info("The carrier is moved from %g to %g Hz.", sent.carrier_hz, carrier_hz)
        sent = replace(sent, carrier_hz=carrier_hz)
    if sent.carrier_hz == 0:
        raise ValueError("the signal is complex and does not state its carrier; give one")
    return sent


def _require_one_level(
    snr_db: float | None, source_level_db: float | None, noise: Noise | None
) -> None:
    if snr_db is not None:
        require_between(*SNR_LIMITS_DB, snr_db=snr_db)
        if source_level_db is not None:
            raise ValueError("give an SNR or a source level, not both")
    elif source_level_db is not None:
        require_between(0, 300, source_level_db=source_level_db)
        if not isinstance(noise, OceanNoise | None):
            raise ValueError(
                "a source level needs ocean noise; other kinds have no level of their own"
            )
    elif noise is not None:
        raise ValueError("noise needs an SNR or a source level")


def _snr_band_hz(
    band_hz: tuple[float, float] | None, spectrum: PowerSpectrum, heard: Stream
) -> tuple[float, float]:
    low_hz, high_hz = heard.limits_hz
    if band_hz is None:
        return spectrum.band_hz()
    if not low_hz <= band_hz[0] < band_hz[1] <= high_hz:
        raise ValueError(
            f"the band must rise from {low_hz:g} Hz or more to {high_hz:g} Hz or less, "
            f"got {band_hz[0]:g} to {band_hz[1]:g}"
        )
    return float(band_hz[0]), float(band_hz[1])


def _level_db(sent: Stream, active: Activity) -> float:
    """Return the level of the pressure that the samples stand for, while they sound."""
    return 10 * math.log10(active.power / (1 if sent.carrier_hz is None else 2))


def _peak(stream: Stream) -> float:
    return max(float(np.abs(block).max()) for block in stream.blocks())


def _sounding_power(heard: Stream, peak: float, active: Activity) -> float:
    """Return the energy that arrives, echoes included, over the time that the signal sounds."""
    slack = abs(heard.samples - active.edges[-1]) + (_MOST_DRIFT * active.runs[:, 1]).astype(int)
    starts = np.minimum.accumulate(np.maximum(active.runs[:, 0] - slack, 0)[::-1])[::-1]
    stops = active.runs[:, 1] + slack
    apart = starts[1:] > stops[:-1]
    windows = np.column_stack([starts[np.append(True, apart)], stops[np.append(apart, True)]])
    energy = 0.0
    for start, stop in np.minimum(windows, heard.samples).tolist():
        for first in range(start, stop, heard.block_size):
            # Squares of a very weak signal would underflow.
            size = np.abs(heard.read(first, min(heard.block_size, stop - first))) / peak
            energy += peak**2 * float(np.square(size, out=size).sum())
    # The windows let in some of the padding too, so they are compared with the same ones as sent.
    return energy / heard.channels / active.energy_in(windows) * active.power


def _band_power(noise: Stream, band_hz: tuple[float, float]) -> float:
    low_hz, high_hz = (np.full(noise.channels, edge - (noise.carrier_hz or 0)) for edge in band_hz)
    energy, step = 0.0, max(_SNR_BLOCK * 4 // max(noise.channels, 4), _SNR_BLOCK // 8)
    starts = range(0, max(noise.samples - step, 0) + 1, step)
    for start in starts:
        block = noise.read(start, None if start == starts[-1] else step)
        in_band = band_energy(
            block, sample_rate_hz=noise.sample_rate_hz, low_hz=low_hz, high_hz=high_hz
        )
        energy += in_band.sum() / block.shape[1]
    if not energy > 0:
        raise ValueError("the noise has no power in the signal's band, so no SNR can be set")
    return energy / (noise.samples * noise.channels)


def _mixed(signal: Stream, noise: Stream, scale: float) -> Stream:
    return replace(
        signal, fetch=lambda *run: signal.fetch(*run) + np.float32(scale) * noise.fetch(*run)
    )
