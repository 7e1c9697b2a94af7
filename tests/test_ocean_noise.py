import numpy as np
import pytest
import scipy.signal
import scipy.stats
import soundfile

import uwasim as uw
from uwasim.core.stream import Stream


def heard(noise, duration_s, rate_hz=48_000, seed=0, channels=1):
    like = Stream.of(np.zeros((channels, duration_s * rate_hz)), sample_rate_hz=rate_hz)
    return noise.stream(like, band_hz=(1, 2), seed=seed, start_s=0).read().astype(float)


def kurtosis_above_2_khz(sound, rate_hz):
    high = scipy.signal.butter(6, 2000, "high", fs=rate_hz, output="sos")
    return scipy.stats.kurtosis(scipy.signal.sosfilt(high, sound))


@pytest.mark.parametrize(("wind", "shipping"), [(0, 0), (10, 0.5), (20, 1)])
def test_levels_are_wenzs(wind, shipping):
    f = np.geomspace(1e-3, 500, 40)
    parts_db = [
        17 - 30 * np.log10(f),
        40 + 20 * (shipping - 0.5) + 26 * np.log10(f) - 60 * np.log10(f + 0.03),
        50 + 7.5 * wind**0.5 + 20 * np.log10(f) - 40 * np.log10(f + 0.4),
        -15 + 20 * np.log10(f),
    ]
    level_db = uw.OceanNoise(wind_mps=wind, shipping=shipping).level_db(1000 * f)
    np.testing.assert_allclose(10 ** (level_db / 10), sum(10 ** (db / 10) for db in parts_db))


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"rain_mm_per_h": 20},
        {"shrimp_db": 70, "snaps_per_s": 1e4},
        {"ship": uw.Ship(speed_mps=0)},
    ],
)
def test_the_samples_have_the_stated_spectrum_in_micropascals(more):
    noise = uw.OceanNoise(**more)
    sound = heard(noise, 10, channels=2)
    frequency_hz, density = scipy.signal.welch(sound[0], 48_000, nperseg=4096)
    ratio = density[20:2020] / 10 ** (noise.level_db(frequency_hz[20:2020]) / 10)
    np.testing.assert_allclose(10 * np.log10(ratio.reshape(-1, 50).mean(axis=1)), 0, atol=0.4)
    assert abs(np.corrcoef(np.diff(sound, 2))[0, 1]) < 0.02


def test_drizzle_peaks_near_15_khz_and_heavy_rain_drowns_the_wind():
    f = np.arange(8000, 30_000, 100)
    assert 14e3 < f[uw.OceanNoise(wind_mps=1, rain_mm_per_h=1).level_db(f).argmax()] < 17e3
    assert uw.OceanNoise(rain_mm_per_h=100).level_db(5000) == pytest.approx(73.2, abs=0.1)


def shrimp_kurtosis(snaps_per_s, shrimp_db=70):
    noise = uw.OceanNoise(shrimp_db=shrimp_db, snaps_per_s=snaps_per_s)
    return [kurtosis_above_2_khz(row, 48_000) for row in heard(noise, 5, channels=9)]


def test_fewer_snaps_are_more_impulsive():
    assert np.all(
        np.diff(np.log10([np.median(shrimp_kurtosis(rate)) for rate in (3, 300, 30_000)])) < -0.7
    )


def test_shrimp_span_the_impulsiveness_of_real_ones(public_data):
    clips = (public_data / "ocean_noise/sanctsound").glob("*shrimp*.wav")
    real = [kurtosis_above_2_khz(*soundfile.read(clip)) for clip in clips]
    assert max(shrimp_kurtosis(1)) > max(real)
    assert np.median(shrimp_kurtosis(3000, shrimp_db=35)) < min(real)


def test_a_ship_swells_as_it_passes_and_throbs_at_its_blade_rate():
    ship = uw.Ship(closest_m=100, closest_s=30, speed_mps=10, blade_rate_hz=11)
    sound = heard(uw.OceanNoise(wind_mps=0, shipping=0, ship=ship), 60, rate_hz=8000)[0]
    power = np.pad(np.diff(sound, 2), 1) ** 2
    time_s = np.arange(60) + 0.5
    spread = power.reshape(60, -1).mean(axis=1) * (100**2 + (10 * (time_s - 30)) ** 2)
    assert np.ptp(10 * np.log10(spread)) < 0.8
    assert (60 + abs(np.fft.rfft(power))[60:].argmax()) / 60 == 11


def test_an_array_hears_a_ship_from_its_direction_and_each_snap_on_every_hydrophone():
    array_m = np.array([[0, 60], [0, 60.5]])
    form = {"sample_rate_hz": 4000, "carrier_hz": 5000, "array_m": array_m}
    ship = uw.OceanNoise(wind_mps=0, ship=uw.Ship(closest_m=100, speed_mps=0))
    spectra = np.fft.fft(ship.draw(np.random.default_rng(0), 40_000, **form))
    expected = np.exp(-2j * np.pi * (5000 + np.fft.fftfreq(40_000, 1 / 4000)) * 0.5 * 0.6 / 1500)
    assert np.vdot(spectra[0] * expected, spectra[1]) / np.vdot(
        spectra[0], spectra[0]
    ) == pytest.approx(1, abs=0.02)
    snaps = uw.OceanNoise(shrimp_db=70, snaps_per_s=10).draw(
        np.random.default_rng(0), 40_000, **form
    )
    assert np.corrcoef((abs(snaps) ** 2).reshape(2, -1, 100).sum(axis=2))[0, 1] > 0.95
