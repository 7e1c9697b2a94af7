import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures import error_db

import uwasim as uw


def analytic(x, paths, time_s, carrier_hz, gain=None):
    t = time_s[:, None]
    sent_s = (1 + paths.doppler) * t + paths.doppler_rate_per_s * t**2 / 2 - paths.delay_s
    gain = paths.gain if gain is None else gain
    return np.sum(gain * np.exp(2j * np.pi * carrier_hz * (sent_s - t)) * x(sent_s), axis=1)


def random_paths(rng, count, speed_mps, acceleration_mps2=0.0, spread_s=0.05):
    return uw.Paths(
        delay_s=0.7 + rng.uniform(0, spread_s, count),
        gain=rng.normal(size=count) + 1j * rng.normal(size=count),
        doppler=rng.choice([-1, 1], count) * rng.uniform(0.8, 1, count) * speed_mps / 1500,
        doppler_rate_per_s=rng.uniform(-1, 1, count) * acceleration_mps2 / 1500,
    )


@pytest.mark.parametrize("speed_mps", [0, 0.05, 2, 10])
@pytest.mark.parametrize("cycles", [-0.4, -0.17, 0, 0.33, 0.4])
def test_each_tone_in_80_percent_of_the_band_is_exact_to_70_db(speed_mps, cycles):
    def tone(t):
        return np.exp(2j * np.pi * 4000 * cycles * t)

    paths = random_paths(np.random.default_rng(1), 32, speed_mps, acceleration_mps2=speed_mps / 20)
    heard = uw.propagate(uw.Signal(tone(np.arange(4096) / 4000), 4000, 12e3), paths)
    steady = slice(300, 3900)
    assert error_db(heard.samples[steady], analytic(tone, paths, heard.time_s[steady], 12e3)) < -70


@pytest.mark.parametrize("is_changing", [False, True])
def test_a_signal_at_the_edge_of_its_band_keeps_its_level(is_changing):
    def pulse(t):
        return np.exp(2j * np.pi * 1900 * t - 60 * (t - 0.5) ** 2)

    paths = random_paths(np.random.default_rng(1), 8, 0.5)
    heard = uw.propagate(
        uw.Signal(pulse(np.arange(4000) / 4000), 4000, 12e3),
        uw.Channel(paths) if is_changing else paths,
    )
    assert error_db(heard.samples, analytic(pulse, paths, heard.time_s, 12e3)) < -65


@given(
    seed=st.integers(0, 1000),
    size=st.integers(200, 20_000),
    count=st.integers(1, 9),
    spread_s=st.sampled_from([0, 0.01, 8]),
    start_s=st.floats(-3, 3),
)
def test_a_whole_burst_arrives_with_nothing_cut_off(seed, size, count, spread_s, start_s):
    rng, duration_s = np.random.default_rng(seed), size / 2000
    tones_hz = rng.uniform(-700, 700, 3)

    def burst(t):
        envelope = np.exp(-(((t - start_s) / duration_s - 0.5) ** 2) * 50)
        return envelope * sum(np.exp(2j * np.pi * f * t) for f in tones_hz)

    paths = random_paths(rng, count, 10, acceleration_mps2=0.1, spread_s=spread_s)
    sent = uw.Signal(burst(start_s + np.arange(size) / 2000), 2000, 11e3, start_s=start_s)
    heard = uw.propagate(sent, paths)
    time_s = heard.start_s + np.arange(-500, heard.samples.size + 500) / 2000
    assert error_db(np.pad(heard.samples, 500), analytic(burst, paths, time_s, 11e3)) < -65


@pytest.mark.parametrize(
    ("rate_hz", "carrier_hz", "water_m", "range_m", "speed_mps"),
    [(4000, 12e3, 40, 2000, 10), (20e3, 15e3, 300, 5000, 0), (48e3, 10e3, 500, 100, 0)],
)
@pytest.mark.parametrize("cycles", [-0.4, -0.18, 0.1, 0.4])
def test_absorption_follows_frequency_and_each_length(
    rate_hz, carrier_hz, water_m, range_m, speed_mps, cycles
):
    link = uw.Link(
        range_m=range_m, source_depth_m=11, receiver_depth_m=23, closing_speed_mps=speed_mps
    )
    paths = uw.trace(uw.Environment(depth_m=water_m), link, frequency_hz=carrier_hz)
    extra_db_per_km = uw.thorp_db_per_km(carrier_hz + cycles * rate_hz) - uw.thorp_db_per_km(
        carrier_hz
    )
    gain = paths.gain * 10 ** (-extra_db_per_km * 1500 * paths.delay_s / 20e3)

    def tone(t):
        return np.exp(2j * np.pi * rate_hz * cycles * t)

    sent = uw.Signal(
        tone(np.arange(0, np.ptp(paths.delay_s) + 0.7, 1 / rate_hz)), rate_hz, carrier_hz
    )
    heard = uw.propagate(sent, paths, start_s=paths.delay_s.max() + 0.1, samples=2000)
    error = heard.samples - analytic(tone, paths, heard.time_s, carrier_hz, gain)
    assert 10 * np.log10(np.mean(abs(error) ** 2) / np.sum(abs(gain) ** 2)) < -62


@pytest.mark.parametrize(("speed_mps", "shift_hz"), [(1.5, 12.0), (0.05, 0.4)])
def test_closing_moves_the_carrier_up_and_shortens_the_signal(speed_mps, shift_hz):
    link = uw.Link(
        range_m=300, source_depth_m=500, receiver_depth_m=500, closing_speed_mps=speed_mps
    )
    direct = uw.trace(uw.Environment(depth_m=1000), link, frequency_hz=12e3)[:1]
    heard = uw.propagate(uw.Signal(np.ones(120_000), 4000, 12e3), direct)
    steady = heard.samples[100:-100].astype(complex)
    assert np.angle(np.vdot(steady[:-1], steady[1:])) * 4000 / (2 * np.pi) == pytest.approx(
        shift_hz, rel=1e-4
    )
    assert heard.samples.size == pytest.approx(120_000 / (1 + speed_mps / 1500), abs=2)


def test_equal_delays_of_whole_samples_add_even_for_a_full_band_signal():
    x = uw.white_noise(np.random.default_rng(0), 500)
    heard = uw.propagate(uw.Signal(x, 1000, 8000), uw.Paths(delay_s=[0.1, 0.1], gain=[1, 0.5]))
    assert heard.start_s == pytest.approx(0.1)
    assert error_db(heard.samples, 1.5 * x) < -60


def test_several_receivers_share_one_clock():
    link = uw.Link(range_m=[100, 400], source_depth_m=5, receiver_depth_m=[3, 9])
    paths = uw.trace(uw.Environment(depth_m=15), link, frequency_hz=9000)
    sent = uw.Signal(np.hanning(300), 2000, 9000)
    heard = uw.propagate(sent, paths[::-1])
    for receiver, row in enumerate(heard.samples):
        alone = uw.propagate(
            sent, paths.for_receiver(receiver), start_s=heard.start_s, samples=row.size
        )
        assert error_db(row, alone.samples) < -90


def test_band_that_doppler_pushes_past_half_the_rate_is_refused():
    sent = uw.Signal(np.exp(2j * np.pi * 0.35 * np.arange(1000)), 1000, 50e3)
    with pytest.raises(ValueError, match=r"band reaches .*\+551.4 Hz"):
        uw.propagate(sent, uw.Paths([0], [1], [0.004]))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: uw.Signal([0, 1, np.nan], 1000, 5000), r"samples\[2\] is \(nan"),
        (lambda: uw.Paths([0, 1], [1]), "gain has 1 values for 2 delays"),
        (
            lambda: uw.propagate(uw.Signal([1], 1000, 5000), uw.Paths([0], [1], [1.5])),
            "Doppler scale",
        ),
        (lambda: uw.propagate(uw.Signal([1], 1000, 5000), uw.Paths([0, 1e9], [1, 1])), "length"),
    ],
)
def test_bad_input_says_where(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_passband_is_the_real_part_on_the_carrier_from_the_signals_own_start():
    def tones(time_s):
        return np.exp(2j * np.pi * np.outer([-1500, 700], time_s))

    signal = uw.Signal(tones(0.123456 + np.arange(4000) / 4000), 4000, 11_111, start_s=0.123456)
    sound = signal.passband(44_100)
    time_s = 0.123456 + np.arange(44_100) / 44_100
    expected = (tones(time_s) * np.exp(2j * np.pi * 11_111 * time_s)).real
    np.testing.assert_allclose(sound[:, 11_000:-11_000], expected[:, 11_000:-11_000], atol=2e-3)
    with pytest.raises(ValueError, match="cannot hold"):
        signal.passband(22_050)
