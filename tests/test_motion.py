"""Channels that change, against closed forms and theory."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from measures import error_db

import uwasim as uw
from uwasim.channel.rough_sea import Heave, RoughSeaChannel, Sites

C = 1500.0
DEEP = uw.Environment(
    depth_m=5000, absorption=None, seabed=uw.Seabed(speed_mps=C, density_kg_m3=1000)
)
SUMMER = uw.Environment(
    depth_m=80, sound_speed=uw.SoundSpeed(depth_m=[0, 20, 80], speed_mps=[1522, 1510, 1489])
)


def link(range_m, source_m, receiver_m, **rest):
    return uw.Link(range_m=range_m, source_depth_m=source_m, receiver_depth_m=receiver_m, **rest)


def tone(duration_s, rate_hz=1000, carrier_hz=12e3, offset_hz=0):
    time_s = np.arange(0, duration_s, 1 / rate_hz)
    return uw.Signal(np.exp(2j * np.pi * offset_hz * time_s), rate_hz, carrier_hz)


def shift_hz(signal):
    x = signal.samples.astype(complex)
    return np.angle(x[1:] * x[:-1].conj()) * signal.sample_rate_hz / (2 * np.pi)


def retarded_s(time_s, source, receiver):
    """Solve c delay = |receiver(t) - source(t - delay)|."""
    delay_s = np.zeros_like(time_s)
    for _ in range(12):
        apart = [b - a for a, b in zip(source(time_s - delay_s), receiver(time_s), strict=True)]
        delay_s = np.sqrt(sum(part**2 for part in apart)) / C
    return delay_s


@pytest.mark.parametrize("end", ["source", "receiver"])
def test_a_pass_by_gives_the_closed_form_doppler_curve(end):
    speed, miss = 10, 40
    tracks = {"source": uw.Track(x_m=0), "receiver": uw.Track(x_m=0)}
    tracks[end] = uw.Track(time_s=[0, 40], x_m=[-200, 200], y_m=miss)
    channel = uw.Channel(
        DEEP, link(1, 2500, 2500), frequency_hz=12e3, dynamic_range_db=20, **tracks
    )
    heard = uw.propagate(tone(38), channel, start_s=1, samples=36_000)
    t = heard.time_s[1:] - 0.5e-3 - 20
    if end == "source":
        beta2 = (speed / C) ** 2
        t = (t - np.sqrt(beta2 * t**2 + (1 - beta2) * (miss / C) ** 2)) / (1 - beta2)
    closing = -(speed**2) * t / np.hypot(speed * t, miss) / C
    expected_hz = 12e3 * (closing if end == "receiver" else closing / (1 - closing))
    assert abs(shift_hz(heard) - expected_hz).max() < 0.01


def test_a_moving_source_under_a_surface_gives_lloyds_mirror_fringes():
    away = uw.Track(drift_mps=(-5, 0))
    channel = uw.Channel(DEEP, link(60, 8, 20), frequency_hz=3000, source=away, dynamic_range_db=20)
    heard = uw.propagate(tone(80, carrier_hz=3000), channel, start_s=1, samples=78_000)
    expected = 0
    for sign in 1, -1:
        delay_s = retarded_s(heard.time_s, lambda u, z=8 * sign: (-5 * u, z), lambda t: (60, 20))
        expected += sign * np.exp(-2j * np.pi * 3000 * delay_s) / (C * delay_s)
    assert error_db(heard.samples, expected) < -70
    level = abs(heard.samples[::100]) * (60 + 5 * heard.time_s[::100])
    nulls = (level[1:-1] < level[:-2]) & (level[1:-1] < level[2:])
    apart = (np.hypot([65, 455], 28) - np.hypot([65, 455], 12)) * 3000 / C  # In wavelengths.
    assert nulls.sum() == np.ptp(np.floor(apart))


@given(seed=st.integers(0, 10**6))
def test_delays_are_those_of_images_whatever_both_ends_do(seed):
    rng = np.random.default_rng(seed)
    source, receiver = (
        uw.Track(
            time_s=[0, 3, 7],
            x_m=x + rng.uniform(-15, 15, 3),
            y_m=rng.uniform(-15, 15, 3),
            depth_m=rng.uniform(20, 24, 3),
            heave_m=rng.uniform(0, 1),
            heave_period_s=rng.uniform(3, 9),
        )
        for x in (0, 400)
    )
    channel = uw.Channel(
        DEEP, link(1, 5, 5), frequency_hz=9e3, source=source, receiver=receiver, dynamic_range_db=20
    )
    time_s = np.linspace(0.5, 8, 40)

    def place(track, sign):
        def at(t):
            x, y, z = track.position(t, rest=(0, 0, 0))
            return x, y, sign * (z + track.heave(t))

        return at

    expected = [retarded_s(time_s, place(source, sign), place(receiver, 1)) for sign in (1, -1)]
    np.testing.assert_allclose(channel.arrivals(time_s).delay_s, expected, rtol=0, atol=1e-7)


def test_between_traces_a_refracting_sea_agrees_with_a_fresh_trace():
    track = uw.Track(time_s=[0, 100], x_m=[900, 1200], depth_m=[50, 60], heave_m=0.5)
    channel = uw.Channel(SUMMER, link(1, 42, 1), frequency_hz=8000, receiver=track)
    errors_db = []
    for t in np.linspace(1, 99, 25):
        x, _, z = track.position(np.array(t), rest=(0, 0, 0))
        fresh = uw.trace(SUMMER, link(float(x), 42, float(z + track.heave(t))), frequency_hz=8000)
        got, band_hz = channel.arrivals([t]), np.linspace(7990, 8010, 50)
        response = (got.gain * np.exp(-2j * np.pi * band_hz * got.delay_s)).sum(axis=0)
        errors_db.append(
            error_db(response, replace(fresh, absorption=None).frequency_response(band_hz))
        )
    assert np.median(errors_db) < -30


def test_paths_appear_and_vanish_without_clicks():
    channel = uw.Channel(
        SUMMER, link(600, 42, 61, closing_speed_mps=-8), frequency_hz=8000, dynamic_range_db=12
    )
    present = channel.arrivals(np.arange(0.0, 100)).gain != 0
    assert (~present[:, 0] & present[:, -1]).any()
    assert (present[:, 0] & ~present[:, -1]).any()
    heard = uw.propagate(tone(100, 4000, 8000, 1200), channel, start_s=2, samples=390_000).samples
    power = abs(np.fft.fft(heard * np.kaiser(heard.size, 14))) ** 2
    far = abs(np.fft.fftfreq(heard.size, 1 / 4000) - 1150) > 60
    assert 10 * np.log10(power[far].sum() / power.sum()) < -75


@pytest.mark.parametrize("offset_hz", [-7500, 300, 7500])
def test_the_kernel_follows_changing_delay_gain_and_absorption(offset_hz):
    channel = uw.Channel(
        uw.Environment(depth_m=40),
        link(700, 11, [23, 24], closing_speed_mps=12),
        frequency_hz=15e3,
        source=uw.Track(heave_m=1, heave_period_s=4),
        waves=uw.Waves(wind_mps=7),
        scattering=uw.Scattering(coherence_time_s=0.1),
        dynamic_range_db=20,
    )
    heard = uw.propagate(tone(4, 20e3, 15e3, offset_hz), channel, start_s=1, samples=60_000)
    time_s, sent_hz = heard.time_s[::37], 15e3 + offset_hz
    got = channel.arrivals(time_s)
    more_db = (uw.thorp_db_per_km(sent_hz) - uw.thorp_db_per_km(15e3)) * got.length_m / 1000
    each = (
        got.gain
        * 10 ** (-more_db / 20)
        * np.exp(2j * np.pi * (offset_hz * time_s - sent_hz * got.delay_s))
    )
    expected = [each[got.hydrophone == row].sum(axis=0) for row in range(2)]
    assert error_db(heard.samples[:, ::37], np.array(expected)) < -50


def test_a_still_channel_is_the_steady_one():
    scene = uw.load_scene("harbour")
    sent = uw.modulate(
        np.arange(600) % 3 % 2,
        uw.Waveform(modulation="bpsk", symbol_rate_hz=500),
        sample_rate_hz=2000,
        carrier_hz=11e3,
    )
    steady = uw.propagate(
        sent, uw.trace(scene.environment, scene.link, frequency_hz=scene.frequency_hz)
    )
    heard = uw.propagate(sent, uw.Channel(scene))
    assert heard.start_s == steady.start_s
    assert error_db(heard.samples, steady.samples) < -70


def test_waves_move_each_path_as_pierson_and_moskowitz_predict():
    wind, g = 8, 9.80665
    height = np.sqrt(0.0081 / (4 * 0.74)) * wind**2 / g
    speed = np.sqrt(0.0081 / 4 * np.sqrt(np.pi / 0.74)) * wind
    sea, where = (
        uw.Environment(depth_m=100, seabed=uw.Seabed(speed_mps=5000, density_kg_m3=3000)),
        link(900, 30, 60),
    )
    ratios = []
    for seed in range(6):
        channel = uw.Channel(
            sea,
            where,
            frequency_hz=12e3,
            waves=uw.Waves(wind_mps=wind),
            seed=seed,
            dynamic_range_db=3,
        )
        got = channel.arrivals(np.arange(0, 200, 0.05))
        rough = got.surface_bounces > 0
        assert got.surface_bounces.max() >= 3
        assert np.ptp(got.delay_s[~rough], axis=1).max() < 1e-12
        sine = np.sqrt(1 - (900 / got.length_m[rough, 0]) ** 2)
        per_m = 2 * sine * np.sqrt(got.surface_bounces[rough]) / C
        wander, doppler = (
            got.delay_s[rough].std(axis=1),
            np.diff(got.delay_s[rough]).std(axis=1) / 0.05,
        )
        ratios.append([wander / (per_m * height), doppler / (per_m * speed)])
    np.testing.assert_allclose(np.mean(ratios, axis=0), 1, atol=0.1)
    np.testing.assert_allclose(np.mean(ratios), 1, atol=0.02)


@pytest.mark.parametrize("rice_db", [-np.inf, 0, 10])
def test_fading_is_rician_with_the_set_coherence_time(rice_db):
    fading = uw.Scattering(coherence_time_s=0.1, rice_factor_db=rice_db)
    channel = uw.Channel(uw.Paths([0], [1]), scattering=fading, seed=3)
    h = uw.propagate(tone(800), channel).samples[100:-100:10].astype(complex)
    k = 10 ** (rice_db / 10)
    rice = scipy.stats.rice(np.sqrt(2 * k), scale=np.sqrt(0.5 / (k + 1)))
    assert scipy.stats.kstest(abs(h[::30]), rice.cdf).pvalue > 0.001
    assert np.mean(abs(h) ** 2) == pytest.approx(1, abs=0.05)  # 3.5 standard errors.
    h -= h.mean()
    for lag in 5, 10, 20:
        assert np.vdot(h[lag:], h[:-lag]) / np.vdot(h, h) == pytest.approx(
            0.5 ** ((lag / 10) ** 2), abs=0.03
        )


def test_a_beamformer_finds_the_traced_angles():
    depths_m = 40 + 0.09 * np.arange(32)
    channel = uw.Channel(
        SUMMER, link(250, 25, depths_m, closing_speed_mps=1), frequency_hz=8000, dynamic_range_db=8
    )
    heard = uw.propagate(uw.Signal(np.hanning(9), 4000, 8000), channel)
    paths = uw.trace(SUMMER, link(250, 25, depths_m.mean()), frequency_hz=8000, dynamic_range_db=6)
    angles_deg = np.linspace(-60, 60, 2401)
    lag_s = np.outer(np.sin(np.radians(angles_deg)), depths_m) / 1502.5
    assert len(paths) >= 3
    for delay_s, arrival_deg in zip(paths.delay_s, paths.arrival_deg, strict=True):
        near = abs(heard.time_s - delay_s - 1e-3) < 1.5e-3
        beams = np.exp(2j * np.pi * 8000 * lag_s) @ heard.samples[:, near]
        assert angles_deg[(abs(beams) ** 2).sum(axis=1).argmax()] == pytest.approx(
            arrival_deg, abs=0.15
        )


def test_any_stretch_in_any_order_is_the_same_channel():
    def make():
        fading, waves = uw.Scattering(coherence_time_s=1), uw.Waves(wind_mps=5)
        where = link(100, 42, 61, closing_speed_mps=-10)
        return uw.Channel(
            SUMMER, where, frequency_hz=8000, scattering=fading, waves=waves, dynamic_range_db=15
        )

    used, sent = make(), tone(40, carrier_hz=8000)
    whole = uw.propagate(sent, used, start_s=0, samples=40_000).samples
    for channel, start_s in (make(), 30), (used, 5):
        part = uw.propagate(sent, channel, start_s=start_s, samples=3000).samples
        assert error_db(part, whole[1000 * start_s :][:3000]) < -60


@pytest.mark.parametrize(
    ("track", "cause"),
    [
        (
            {"time_s": [0, 1, 1.02, 2], "depth_m": [79.5, 79.9, 80.1, 70]},
            "80.1 m is under the seabed at 80 m",
        ),
        ({"depth_m": 0.5, "heave_m": 1, "heave_period_s": 2}, "above the surface"),
        ({"time_s": [0, 3], "x_m": [50, -50], "depth_m": 42}, "runs into the source"),
        ({"time_s": [0, 1], "x_m": [100, 900]}, "speed"),
        ({"time_s": [0, 0], "x_m": [1, 2]}, "must increase"),
    ],
)
def test_a_track_that_cannot_be_is_refused(track, cause):
    with pytest.raises(ValueError, match=cause):
        uw.propagate(
            tone(3),
            uw.Channel(SUMMER, link(500, 42, 61), frequency_hz=8e3, receiver=uw.Track(**track)),
        )


def rough_frames(examples, **effects):
    range_m, depths_m = np.array([300.0, 700, 1500])[examples], np.array([30, 30.5])
    where = link(range_m.repeat(2), 42, np.tile(depths_m, len(examples)))
    channels = RoughSeaChannel(
        uw.trace(SUMMER, where, frequency_hz=12e3, dynamic_range_db=20),
        Sites(range_m, 42, depths_m, 80, 1522, 1502.3),
        np.array(examples),
        hydrophones=2,
        **effects,
    ).filter(uw.ChannelWindow(sample_rate_hz=4000, carrier_hz=12e3, start_s=0, samples=4096))
    runs = np.column_stack([0 * channels.sent_samples, channels.sent_samples])
    return channels.apply(np.ones(runs.max(), np.complex64), runs, 0)


def test_an_example_does_not_depend_on_its_batch():
    def frames(examples):
        return rough_frames(
            examples,
            waves=uw.Waves(wind_mps=np.array([3, 12, 6])[examples]),
            scattering=uw.Scattering(coherence_time_s=np.array([0.2, 3, 1])[examples]),
            heave=Heave(receiver_m=np.array([0.1, 1, 0.4])[examples]),
        )

    together = frames([0, 1, 2])
    for example in range(3):
        np.testing.assert_array_equal(frames([example])[0], together[example])


def test_a_batch_has_the_same_sea_as_a_channel():
    effects = {"waves": uw.Waves(wind_mps=6), "scattering": uw.Scattering(coherence_time_s=0.5)}
    channel = uw.Channel(
        SUMMER, link(700, 42, [30, 30.5]), frequency_hz=12e3, seed=1, dynamic_range_db=20, **effects
    )
    sent = uw.Signal(np.ones(20_000), 4000, 12e3, start_s=-2)
    heard = uw.propagate(sent, channel, start_s=0, samples=4096)
    assert error_db(rough_frames([1], **effects)[0], heard.samples) < -40


def test_a_source_that_travels_over_a_slope_sees_the_seabed_where_it_is():
    def wedge(shift_m):
        return uw.Environment(
            depth_m=uw.Relief(range_m=[-shift_m, 2000 - shift_m], depth_m=[120, 40])
        )

    track = uw.Track(drift_mps=(3, 0))
    channel = uw.Channel(
        wedge(0), link(1000, 30, 50), frequency_hz=2000, source=track, dynamic_range_db=10
    )
    paths = uw.trace(
        wedge(3 * 47), link(1000 - 3 * 47, 30, 50), frequency_hz=2000, dynamic_range_db=6
    )
    assert paths.bottom_bounces.max() > 1
    for delay_s in paths.delay_s:
        assert abs(channel.arrivals([47 + delay_s]).delay_s - delay_s).min() < 1e-7


def test_a_track_file_is_read_as_spreadsheets_save_it(tmp_path):
    path = tmp_path / "track.csv"
    path.write_text("Dive 3\nYear\tTime\tDepth\tX\n\ts\tm\tm\n2020\t0\t4,5\t60\n\n2020\t9\t5\t70\n")
    track = uw.read_track(path)
    assert np.array([track.time_s, track.x_m, track.depth_m]).tolist() == [
        [0, 9],
        [60, 70],
        [4.5, 5],
    ]
    for text, cause in (
        ("time_s,x_km\n0,1", "expected one column x_m"),
        ("time,x\n1.7e9,1", "counts from"),
    ):
        path.write_text(text)
        with pytest.raises(ValueError, match=cause):
            uw.read_track(path)
