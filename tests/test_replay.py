"""Measured channels, their files and their statistics."""

import h5py
import numpy as np
import pytest
import scipy.io
from measures import error_db
from scipy.interpolate import CubicSpline, make_interp_spline

import uwasim as uw
from uwasim.io.measured_channels import read_channel

RATE_HZ, CARRIER_HZ = 8000, 12e3


def burst(t, top_hz=1500):
    tones = sum(np.exp(2j * np.pi * f * t) for f in np.linspace(-top_hz, top_hz, 5))
    return tones * np.exp(-200 * (t - 0.25) ** 2)


def sent(start_s=0.0, top_hz=1500):
    return uw.Signal(burst(np.arange(4000) / RATE_HZ, top_hz), RATE_HZ, CARRIER_HZ, start_s=start_s)


def random_taps(*shape):
    return np.random.default_rng(0).normal(size=(*shape, 2)).view(complex)[..., 0]


def save_library(path, taps, time_rate_hz=40, **more):
    params = {"fs_delay": RATE_HZ, "fs_time": time_rate_hz, "fc": CARRIER_HZ}
    scipy.io.savemat(
        path, {"h_hat": taps.transpose(2, 0, 1), "params": params, "version": 1.0, **more}
    )
    return path


def filtered(spline, time_s, start_s):
    delay_s = np.arange(spline(0).size) / RATE_HZ
    return (spline(start_s + time_s) * burst(time_s[:, None] - delay_s)).sum(axis=1)


@pytest.mark.parametrize(
    ("times", "time_rate_hz"), [(2, 1), (3, 2), (4, 3), (5, 4), (60, 41.3), (1400, 1000)]
)
def test_replay_is_the_formats_sum_over_taps(tmp_path, times, time_rate_hz):
    taps = random_taps(2, times, 20)
    channel = read_channel(save_library(tmp_path / "x.mat", taps, time_rate_hz))
    heard = uw.propagate(sent(0.3), channel)
    spline = CubicSpline(np.arange(times) / time_rate_hz, taps[1])
    assert error_db(heard.samples[1], filtered(spline, heard.time_s - 0.3, 0.3)) < -80


@pytest.mark.parametrize(
    ("name", "shift_hz"), [("theta_hat", 12.0), ("phi_hat", 14.01), ("f_resamp", 14.0)]
)
def test_each_kind_of_motion_moves_a_tone_as_the_format_says(tmp_path, name, shift_hz):
    motion = 1 / 1.001 if name == "f_resamp" else 2 * np.pi * 12 * np.arange(40_000)[None] / RATE_HZ
    path = save_library(tmp_path / "x.mat", np.ones((1, 200, 1)), **{name: motion})
    tone = np.hanning(96_000) * np.cos(2 * np.pi * 14e3 / 48e3 * np.arange(96_000))
    heard = uw.transmit(tone, path, sample_rate_hz=48_000, start_s=1).samples
    peak_hz = abs(np.fft.rfft(heard.astype(float), 4_800_000)).argmax() / 100
    assert peak_hz - 14e3 == pytest.approx(shift_hz, abs=0.006)


@pytest.mark.parametrize("bandwidth", [4, "wide"])
def test_watermark_is_linear_in_time_whatever_its_notes_say(tmp_path, bandwidth):
    taps, path = random_taps(30, 200), tmp_path / "x.mat"
    about = {
        "fs_t": 40.0,
        "fs_tau": np.uint16(RATE_HZ),
        "fc": CARRIER_HZ,
        "meta": {"bandwidth": bandwidth},
    }
    scipy.io.savemat(path, {"h": taps, "V0": 0, **about}, do_compression=True)
    heard = uw.propagate(sent(), read_channel(path))
    assert (
        error_db(
            heard.samples,
            filtered(make_interp_spline(np.arange(30) / 40, taps, 1), heard.time_s, 0),
        )
        < -80
    )
    with pytest.raises(ValueError, match="outside the channel's band"):
        uw.transmit(np.sin(0.1 * np.arange(4000)), path, sample_rate_hz=48_000)
    scipy.io.savemat(path, {"h": taps, "V0": 3, **about})
    assert read_channel(path).stretch == pytest.approx(1.002, abs=1e-5)


def test_an_exported_channel_replays_as_the_sea_itself(tmp_path):
    channel = uw.Channel(
        uw.Environment(depth_m=30),
        uw.Link(range_m=400, source_depth_m=9, receiver_depth_m=[15, 17], closing_speed_mps=3),
        frequency_hz=CARRIER_HZ,
        receiver=uw.Track(heave_m=0.3),
        waves=uw.Waves(wind_mps=5),
        scattering=uw.Scattering(coherence_time_s=0.3),
        dynamic_range_db=20,
    )
    response = uw.sound_channel(channel, duration_s=0.5, sample_rate_hz=RATE_HZ)
    replayed = uw.propagate(sent(), response)
    direct = uw.propagate(
        sent(), channel, start_s=replayed.start_s, samples=replayed.samples.shape[1]
    )
    assert error_db(replayed.samples, direct.samples) < -45

    uw.write_channel(path := tmp_path / "x.mat", response)
    assert scipy.io.matlab.matfile_version(path) == (2, 0)
    with h5py.File(path) as file:
        assert file["h_hat"]["real"].shape == response.taps.transpose(1, 0, 2).shape
        assert file["params"]["fc"][0, 0] == CARRIER_HZ
    again = read_channel(path)
    np.testing.assert_array_equal(again.taps, response.taps)
    np.testing.assert_array_equal(again.phase_rad, response.phase_rad)


def test_a_file_as_matlab_saves_it_replays_a_modulated_signal(tmp_path):
    taps, phase = random_taps(50, 2, 7), np.linspace(0, 1, 20_000).reshape(-1, 2)
    with h5py.File(path := tmp_path / "x.mat", "w", userblock_size=512) as file:
        file["h_hat"] = taps.view([("real", "<f8"), ("imag", "<f8")])
        file["theta_hat"], file["meta/codename"] = phase, np.array([[98], [108]], np.uint16)
        file["meta/notes"] = np.array([[file["theta_hat"].ref]], h5py.ref_dtype)
        for name, value in {"fs_delay": RATE_HZ, "fs_time": 40, "fc": CARRIER_HZ}.items():
            file[f"params/{name}"] = [[float(value)]]
    channel = read_channel(path)
    np.testing.assert_allclose(channel.taps, taps.transpose(1, 0, 2), atol=1e-6)
    np.testing.assert_array_equal(channel.phase_rad, phase.T)
    bpsk = uw.Waveform(modulation="bpsk", symbol_rate_hz=1000)
    signal = uw.modulate([0, 1, 1] * 99, bpsk, sample_rate_hz=4000, carrier_hz=11e3)
    heard, scaled = uw.propagate(signal, channel), uw.transmit(signal, path)
    assert heard.start_s == signal.start_s < 0
    assert error_db(scaled.samples * 10 ** (scaled.gain_db / 20), heard.samples) < -100


def test_a_start_too_late_and_damaged_files_are_refused(tmp_path):
    path = save_library(tmp_path / "x.mat", random_taps(1, 41, 9))
    with pytest.raises(ValueError, match="known from 0 to 1 s"):
        uw.propagate(sent(0.6), read_channel(path))
    uw.write_channel(newer := tmp_path / "y.mat", read_channel(path))
    for file in path, newer:
        whole = file.read_bytes()
        for kept in 0, 50, 200, len(whole) // 2:
            file.write_bytes(whole[:kept])
            with pytest.raises(ValueError, match="truncated"):
                read_channel(file)
    with pytest.raises(ValueError, match="not a finite"):
        read_channel(save_library(path, np.full((1, 5, 2), np.nan)))


def test_statistics_match_theory():
    paths = uw.Paths(delay_s=[0.2, 0.21, 0.24], gain=[1, 0.7, 0.4j])
    fading = uw.Scattering(coherence_time_s=0.25, rice_factor_db=-np.inf, micro_paths=1)
    response = uw.sound_channel(
        uw.Channel(paths, scattering=fading),
        duration_s=600,
        sample_rate_hz=2000,
        carrier_hz=9e3,
        taper=True,
    )
    numbers = response.statistics().isel(hydrophone=0)
    assert numbers.gain_db == pytest.approx(10 * np.log10(1.65), abs=0.2)
    assert numbers.delay_spread_s == pytest.approx(paths.delay_spread_s[0], rel=0.03)
    assert numbers.doppler_spread_hz == pytest.approx(0.1874 / 0.25, rel=0.04)
    assert numbers.coherence_time_s == pytest.approx(0.25, rel=0.04)
    assert response.power_delay_profile().idxmax("delay") == pytest.approx(0.2)


def test_a_steady_part_keeps_the_correlation_up_but_leaves_the_fading_time():
    fading = uw.Scattering(coherence_time_s=0.25, rice_factor_db=6)
    channel = uw.Channel(uw.Paths([0], [1]), scattering=fading)
    numbers = uw.sound_channel(
        channel, duration_s=300, sample_rate_hz=1000, carrier_hz=9e3
    ).statistics()
    assert numbers.coherence_time_s[0] == np.inf
    assert numbers.fading_time_s[0] == pytest.approx(0.25, rel=0.06)


def test_the_scattering_function_shows_each_path_at_its_delay_and_shift():
    paths = uw.Paths(delay_s=[0.1, 0.13], gain=[1, 1], doppler=[1e-5, -1e-5])
    response = uw.sound_channel(
        uw.Channel(paths), duration_s=20, sample_rate_hz=1000, carrier_hz=1e5
    )
    scattering = response.scattering_function()[0]
    peaks_hz = scattering.sel(delay=[0.1, 0.13], method="nearest").idxmax("doppler")
    np.testing.assert_allclose(peaks_hz, [1, -1], atol=0.03)
    np.testing.assert_allclose(scattering.sum(), response.power_delay_profile().sum(), rtol=0.02)
    assert uw.plot_channel(response).axes[0].get_xlabel() == "Delay (ms)"
