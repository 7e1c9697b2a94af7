import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from measures import band_power
from scipy import stats

import uwasim as uw
from uwasim.io import noise_files


def record(path, rate_hz, seconds, seed=0, tone_hz=None):
    t = np.arange(round(rate_hz * seconds)) / rate_hz
    sound = 0.02 * np.random.default_rng(seed).normal(size=t.size)
    soundfile.write(
        path, sound + (0.1 * np.cos(2 * np.pi * tone_hz * t) if tone_hz else 0), rate_hz
    )


def read(path):
    return uw.RecordedNoise.read(path, sample_rate_hz=4000, carrier_hz=12e3)


def test_white_noise_is_circular_gaussian_and_uncorrelated():
    noise = uw.white_noise(np.random.default_rng(0), (3, 100_001)).ravel().astype(complex)
    for part in noise.real, noise.imag:
        assert stats.kstest(part, stats.norm(0, 0.5**0.5).cdf).pvalue > 0.01
    assert abs(np.mean(noise**2)) < 0.01
    assert abs(np.fft.ifft(abs(np.fft.fft(noise)) ** 2))[1:].max() / noise.size < 0.01


@pytest.mark.parametrize("alpha", [1, 1.5, 1.9, 2])
def test_impulsive_noise_has_the_stable_characteristic_function(alpha):
    noise = uw.impulsive_noise(np.random.default_rng(1), 400_000, alpha=alpha).astype(complex)
    for w in 0.3, 1j, 2 + 2j:
        measured = np.mean(np.exp(1j * (np.conj(w) * noise).real))
        assert measured == pytest.approx(np.exp(-((abs(w) / 2) ** alpha)), abs=0.005)


@given(
    size=st.integers(64, 3000),
    center_hz=st.floats(-900, 900),
    bandwidth_hz=st.floats(200, 2000),
    snr_db=st.floats(-30, 40),
)
def test_added_noise_has_the_asked_power_in_band(size, center_hz, bandwidth_hz, snr_db):
    band = {"center_hz": center_hz + 1e-3, "bandwidth_hz": bandwidth_hz}
    tone = uw.Signal(np.ones(size), 4000, 12e3)
    noise = uw.impulsive_noise(np.random.default_rng(size), size)
    added = uw.add_noise(tone, noise, snr_db=snr_db, **band).samples - 1
    assert -10 * np.log10(band_power(added, 4000, **band)) == pytest.approx(snr_db, abs=1e-3)
    assert uw.in_band_snr_db(tone.samples, added, sample_rate_hz=4000, **band) == pytest.approx(
        snr_db, abs=1e-3
    )


@pytest.mark.parametrize(
    ("signal", "noise", "cause"), [(0, 1, "signal has no"), (1, 0, "noise has no")]
)
def test_silence_has_no_snr(signal, noise, cause):
    with pytest.raises(ValueError, match=cause):
        uw.add_noise(
            uw.Signal(np.full(64, signal), 100, 900), np.full(64, noise), snr_db=0, bandwidth_hz=9
        )


@pytest.mark.parametrize(
    ("name", "rate_hz"), [("a.wav", 28_000), ("a.FLAC", 44_100), ("a.wav", 96_001)]
)
def test_recording_at_any_rate_is_moved_to_the_band(tmp_path, name, rate_hz):
    record(tmp_path / name, rate_hz, 5, tone_hz=12_700)
    frame, _ = read(tmp_path).draw(np.random.default_rng(0), 16_000)
    assert np.fft.fftfreq(16_000, 1 / 4000)[abs(np.fft.fft(frame)).argmax()] == pytest.approx(
        700, abs=0.5
    )
    edges = [band_power(frame, 4000, center_hz, 200) for center_hz in (-1890, 1890)]
    np.testing.assert_allclose(edges, band_power(frame, 4000, -800, 1000) / 5, rtol=0.2)


def test_loud_sound_outside_the_band_does_not_leak_in(tmp_path):
    t = np.arange(96_000) / 48_000
    sound = 1e-4 * np.random.default_rng(0).normal(size=t.size) + 0.9 * np.cos(
        2 * np.pi * 333.3 * t
    )
    soundfile.write(tmp_path / "ship.wav", sound, 48_000, "FLOAT")
    assert abs(read(tmp_path).clips[0].samples).max() < 5


@pytest.mark.parametrize(("clips", "most_alike"), [(6, 0.04), (1, 0.12)])
def test_short_clips_are_joined_evenly_and_never_looped(tmp_path, clips, most_alike):
    for seed in range(clips):
        record(tmp_path / f"{seed}.wav", 48_000, 1, seed)
    frame, _ = read(tmp_path).draw(np.random.default_rng(0), 20_000)
    likeness = abs(np.fft.ifft(abs(np.fft.fft(frame, 40_000)) ** 2))
    assert likeness[1:20_000].max() / likeness[0] < most_alike
    power = np.mean(abs(frame.reshape(-1, 200)) ** 2, axis=1)
    assert power.max() / power.min() < 1.8


def test_dropouts_and_copies_are_left_out(tmp_path):
    sound = np.random.default_rng(0).normal(size=96_000) / 10
    sound[30_000:60_000] = 0
    for name in "a.wav", "copy of a.wav":
        soundfile.write(tmp_path / name, sound, 48_000)
    noise = read(tmp_path)
    assert [clip.recording for clip in noise.clips] == ["a.wav", "a.wav"]
    assert sum(clip.samples.size for clip in noise.clips) == pytest.approx(5500, abs=150)


def test_memory_for_long_recordings_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(noise_files, "MAX_KEPT_SAMPLES", 8000)
    for seed in range(2):
        record(tmp_path / f"{seed}.wav", 48_000, 10, seed)
    assert [clip.samples.size for clip in read(tmp_path).clips] == pytest.approx(
        [4000] * 2, abs=100
    )


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: record(path, 16_000, 1), "too slowly.*8000 Hz.*14000 Hz"),
        (lambda path: soundfile.write(path, np.zeros(48_000), 48_000), "silent"),
        (
            lambda path: soundfile.write(path, [0.1] * 9 + [np.nan], 48_000, "FLOAT"),
            "sample 9 is nan",
        ),
        (lambda path: path.write_text("no sound"), "cannot be read"),
        (lambda path: None, "no WAV or FLAC"),
    ],
)
def test_unusable_recordings_name_their_cause(tmp_path, write, cause):
    write(tmp_path / "a.wav")
    with pytest.raises(ValueError, match=cause):
        read(tmp_path)
