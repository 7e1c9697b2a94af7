"""A user's own signal through a sea and its noise, from a file or an array to the same."""

import logging
import math
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path

from numpy.typing import ArrayLike

from uwasim.core.activity import activity, without_offset
from uwasim.core.checks import require_between
from uwasim.core.progress import Progress, no_progress
from uwasim.core.psd import power_spectrum
from uwasim.core.signal import Signal
from uwasim.core.spool import spooled
from uwasim.core.stream import Block, Stream
from uwasim.io.outputs import guarding_inputs
from uwasim.io.recordings import check_output, write_recording
from uwasim.link.factory import Noise, Sea, choose_channel, choose_noise
from uwasim.link.input_signal import open_signal
from uwasim.link.levels import (
    band_power,
    mixed,
    peak_of,
    sent_level_db,
    snr_band_hz,
    sounding_power,
)
from uwasim.noise.additive import SNR_LIMITS_DB
from uwasim.noise.model import NoiseModel
from uwasim.ocean.sea_state import Scattering, Waves
from uwasim.ocean.tracks import Track
from uwasim.propagation.model import PropagationModel

PEAK = 0.9  # Of full scale.
MAX_OUTPUT_VALUES = 2**38


logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Reception:
    """What `transmit` made, and what it took out.

    Attributes
    ----------
    samples
        What was heard, as (sample,) or (hydrophone, sample), or None if it was written to a file.
    sample_rate_hz
        The rate of the samples.
    hydrophones
        How many hydrophones heard them.
    duration_s
        Their length.
    delay_s
        The time from the first sample sent to the first sample heard.
    gain_db
        Scale the samples by this to have them in the units of the signal sent, taken at 1 m.
    band_hz
        The lowest and highest frequency of the band in which the SNR holds.
    snr_db
        The in-band SNR, which is infinite without noise.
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
    model: str | PropagationModel | None = None,
    pcm_bits: int | None = None,
    variable: str | None = None,
    overwrite: bool = False,
    on_progress: Progress = no_progress,
) -> Reception:
    """Send a signal through a sea and its noise, and return or write what each hydrophone hears.

    The output has the rate and the form that was sent. It starts with the first arrival, ends with
    the last echo, and peaks at 0.9.

    Parameters
    ----------
    signal
        A WAV, FLAC, SigMF, MATLAB, HDF5 or `.npy` file, a `Signal`, a `Stream` or an array.
    sea
        A scene or its name or file, which is traced at the middle of the signal's band; `Paths`; a
        `Channel`, any other `ChannelModel` or one of `CHANNELS`; or a measured channel or its file.
    out
        A file to write, whole or not at all, in bounded memory.
    sample_rate_hz, carrier_hz
        The rate of a signal that does not state it, and the carrier of a complex one.
    snr_db
        The power that arrives while the signal sounds, as a mean over the hydrophones, against the
        noise in `band_hz`. Silence, hiss and an offset around a packet do not count.
    source_level_db
        Instead, the signal's level while it sounds, in dB re 1 µPa at 1 m. The noise is then at its
        true level, and the SNR follows.
    noise
        One of `NOISES`, ambient noises joined as in "rain+ship", a `NoiseModel`, or WAV or FLAC
        recordings. By default it is "white" for an SNR, and "ocean" for a source level. Those that
        are named have the waves' wind.
    band_hz
        The lowest and highest frequency of the band in which the SNR holds. By default it is the
        band with 99% of the power of the signal while it sounds.
    start_s
        The channel's time when sending starts. By default it is a `Signal`'s own, or zero.
    seed
        It decides the waves, the fading and the noise. By default it is a `Channel`'s own, or zero.
        Beside a `Channel`'s own, a change of either changes all three.
    closing_speed_mps, receiver_depth_m
        These replace the closing speed and the hydrophones' depths of a scene.
    hydrophones
        Which hydrophones of a scene or a measured channel to use, counted from zero.
    source, receiver, waves, scattering, dynamic_range_db, model
        These make a scene's channel time-varying and choose how it is traced, as in `Channel`.
    pcm_bits
        Write integers of 16, 24 or 32 bits, in place of floating-point samples.
    variable
        Which array of a MATLAB or HDF5 file to send, if it has several.
    overwrite
        Replace the file that is at `out`.
    on_progress
        It is called with the name of a step, the samples done and the samples to do.

    Returns
    -------
    Reception
        The samples unless they were written, the delay and gain that were removed, and the SNR.

    Examples
    --------
    >>> import numpy as np
    >>> from uwasim import Paths
    >>> ping = np.hanning(4800) * np.sin(2 * np.pi * 0.25 * np.arange(4800))
    >>> heard = transmit(ping, Paths(delay_s=[0.5], gain=[0.009]), sample_rate_hz=48_000)
    >>> heard.delay_s, round(heard.gain_db, 2), heard.samples.shape
    (0.5, -40.0, (4800,))
    """
    sent = open_signal(signal, sample_rate_hz, carrier_hz, variable)
    require_between(-math.inf, math.inf, start_s=start_s or 0)
    require_between(0, 2**63 - 1, seed=seed or 0)
    is_levelled = (snr_db, source_level_db) != (None, None)
    noise = noise or ("white" if snr_db is not None else "ocean" if is_levelled else "none")
    _require_one_level(snr_db, source_level_db, in_calm := choose_noise(noise))
    is_noisy = not in_calm.silent
    if band_hz is not None and not is_noisy:
        raise ValueError(
            "a band is that of the SNR, so it needs noise, and an SNR or a source level"
        )
    if not is_noisy and snr_db is not None:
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
        model=model,
    )
    if start_s is None:
        start_s = signal.start_s if isinstance(signal, Signal) else 0.0
        if chosen.measured:  # Pulses rise before zero, and records do not.
            start_s = max(start_s, 0.0)
    if source_level_db is not None and chosen.measured:
        raise ValueError("a measured channel has no absolute level; give an SNR instead")
    heard, delay_s = chosen.send_stream(sent, spectrum, start_s)
    require_between(1, MAX_OUTPUT_VALUES, **{"the output's size": heard.samples * heard.channels})
    band_hz = snr_band_hz(band_hz, spectrum.sounding, heard)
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
            hiss = choose_noise(noise, wind_mps=chosen.wind_mps).stream(
                heard,
                band_hz=band_hz,
                seed=chosen.seed,
                start_s=start_s + delay_s,
                array_m=chosen.array_m,
            )
        heard = kept(heard, "Propagating")
        if not (peak := peak_of(heard)) > 0:
            raise ValueError("no sound reaches the hydrophones")
        unit_db = None if source_level_db is None else source_level_db - sent_level_db(sent, active)
        achieved_db = math.inf
        if hiss is not None:
            hiss = kept(hiss, "Making noise")
            power = sounding_power(heard, peak, active)
            unscaled_db = 10 * math.log10(power / band_power(hiss, band_hz))
            achieved_db = unscaled_db + (unit_db or 0) if snr_db is None else snr_db
            heard = mixed(heard, hiss, 10 ** ((unscaled_db - achieved_db) / 20))
            peak = peak_of(heard)
        scale = PEAK / peak
        heard = heard.scaled(scale)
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


def _require_one_level(
    snr_db: float | None, source_level_db: float | None, noise: NoiseModel
) -> None:
    if snr_db is not None:
        require_between(*SNR_LIMITS_DB, snr_db=snr_db)
        if source_level_db is not None:
            raise ValueError("give an SNR or a source level, not both")
    elif source_level_db is not None:
        require_between(0, 300, source_level_db=source_level_db)
        if not noise.absolute_level:
            raise ValueError(
                "a source level needs ocean noise; other kinds have no level of their own"
            )
    elif not noise.silent:
        raise ValueError("noise needs an SNR or a source level")
