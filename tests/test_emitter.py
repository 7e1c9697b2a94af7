import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import curve_fit
from scipy.signal import lsim, welch

from uwasim import Signal
from uwasim.hardware.amplifiers import MemoryPolynomial, Rapp, Saleh
from uwasim.hardware.emitter import Emitter
from uwasim.hardware.fleet import Tolerances, draw_fleet
from uwasim.hardware.parts import Transducer, TurnOn

RATE_HZ, CARRIER_HZ = 4000, 12_000
TIME_S = np.arange(3 * RATE_HZ) / RATE_HZ
MIDDLE = slice(RATE_HZ, 2 * RATE_HZ)


def tones(*frequencies_hz, amplitude=1.0):
    samples = amplitude * np.exp(2j * np.pi * np.outer(frequencies_hz, TIME_S)).sum(axis=0)
    return Signal(samples, RATE_HZ, CARRIER_HZ)


def lines(signal):
    """Return the complex amplitude at each whole hertz, away from the ends."""
    return np.fft.fft(signal.samples[MIDDLE].astype(complex)) / RATE_HZ


def test_a_perfect_emitter_changes_nothing():
    signal = Signal(tones(100, -730).samples, RATE_HZ, CARRIER_HZ, start_s=2)
    sent = Emitter()(signal)
    np.testing.assert_array_equal(sent.samples, signal.samples)
    assert (sent.start_s, sent.sample_rate_hz, sent.carrier_hz) == (2, RATE_HZ, CARRIER_HZ)


@given(st.floats(-3, 3), st.floats(-20, 20))
def test_image_rejection_ratio(gain_db, phase_deg):
    spectrum = lines(Emitter(iq_gain_db=gain_db, iq_phase_deg=phase_deg)(tones(300)))
    g, cos = 10 ** (gain_db / 20), np.cos(np.radians(phase_deg))
    expected = np.sqrt(abs(1 - 2 * g * cos + g**2) / (1 + 2 * g * cos + g**2))
    assert abs(spectrum[-300] / spectrum[300]) == pytest.approx(expected, abs=1e-6)


def test_imbalance_has_its_stated_signs_and_leakage_adds():
    emitter = Emitter(iq_gain_db=1, iq_phase_deg=5, leakage=0.01 - 0.02j)
    zero, i, q = emitter(Signal([0, 1, 1j], RATE_HZ, CARRIER_HZ)).samples
    assert zero == pytest.approx(0.01 - 0.02j)
    assert (q - zero) / (i - zero) == pytest.approx(10**-0.05 * np.exp(1j * np.radians(95)), 1e-5)


def test_ripple_is_a_set_of_echoes_at_any_delay():
    emitter = Emitter(ripple=[0.1j, -0.05], ripple_delay_s=0.00111)
    spectrum = lines(emitter(tones(300, -700)))
    for frequency_hz in 300, -700:
        step = np.exp(-2j * np.pi * frequency_hz * 0.00111)
        assert spectrum[frequency_hz] == pytest.approx(1 + 0.1j * step - 0.05 * step**2, abs=1e-5)


@pytest.mark.parametrize("bits", [6, 10])
def test_a_nearly_full_scale_tone_has_the_textbook_quantisation_noise(bits):
    peak = 1 - 2.0 ** (1 - bits)
    signal = tones(100 * np.pi, amplitude=peak)
    error = Emitter(dac_bits=bits, dac_full_scale=1)(signal).samples - signal.samples
    snr_db = -10 * np.log10(np.mean(abs(error) ** 2))
    assert snr_db == pytest.approx(6.02 * bits + 1.76, abs=0.3)


def test_the_dac_clips():
    sent = Emitter(dac_bits=3, dac_full_scale=1)(Signal([5 - 5j, 0], RATE_HZ, CARRIER_HZ))
    assert sent.samples.tolist() == [0.75 - 1j, 0]


def test_two_tones_give_the_third_order_products_with_memory():
    cubic, memory, delay_s, a = -0.05 + 0.02j, 0.01j, 0.00037, 0.6
    amplifier = MemoryPolynomial(coefficients=[[1], [cubic, memory]], delay_s=delay_s)
    spectrum = lines(Emitter(amplifier=amplifier)(tones(200, 300, amplitude=a)))
    for frequency_hz, linear, weight in (100, 0, 1), (200, a, 3), (300, a, 3), (400, 0, 1):
        late = memory * np.exp(-2j * np.pi * frequency_hz * delay_s)
        expected = linear + weight * a**3 * (cubic + late)
        assert spectrum[frequency_hz] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("amplifier", "limit_db"),
    [
        (MemoryPolynomial(coefficients=[[1], [-0.1]]), -90),
        (MemoryPolynomial(coefficients=[1, -0.1, 0.02, 0.01j]), -90),
        (Rapp(saturation=1), -70),
        (Saleh(), -60),
    ],
)
def test_products_beyond_the_band_do_not_fold_back(amplifier, limit_db):
    # Products lie at 1,300 + 2,400 k Hz, so all but the two tones are outside the band.
    spectrum = abs(lines(Emitter(amplifier=amplifier)(tones(-1100, 1300, amplitude=0.4))))
    assert 20 * np.log10(np.delete(spectrum, [-1100, 1300]).max() / spectrum[1300]) < limit_db


@pytest.mark.parametrize("r", [0.1, 0.9, 3])
def test_saturating_amplifiers_follow_their_curves(r):
    rapp = lines(Emitter(amplifier=Rapp(saturation=1.2, smoothness=3))(tones(50, amplitude=r)))
    assert rapp[50] == pytest.approx(r / (1 + (r / 1.2) ** 6) ** (1 / 6), rel=1e-4)
    saleh = lines(Emitter(amplifier=Saleh())(tones(50, amplitude=r)))
    turn = np.exp(4.0033j * r**2 / (1 + 9.104 * r**2))
    assert saleh[50] == pytest.approx(2.1587 * r / (1 + 1.1517 * r**2) * turn, rel=1e-4)


def test_the_carrier_shifts_every_tone_and_the_clock_scales_them():
    sent = Emitter(carrier_offset_hz=7.3, clock_offset_ppm=500)(tones(900))
    expected = np.exp(2j * np.pi * (900 * 1.0005 + 7.3) * TIME_S)
    np.testing.assert_allclose(sent.samples[MIDDLE], expected[MIDDLE], atol=1e-3)


def test_drift_has_its_spread_between_captures():
    emitter, rng = Emitter(carrier_offset_hz=2, carrier_drift_hz=0.5), np.random.default_rng(0)
    clocked = Emitter(clock_offset_ppm=100, clock_drift_ppm=300)
    steady, tone = (Signal(tones(f).samples[:400], RATE_HZ, CARRIER_HZ) for f in (0, 500))
    offsets_hz = [np.angle(emitter(steady, rng).samples[200]) / (0.1 * np.pi) for _ in range(400)]
    assert (np.mean(offsets_hz), np.std(offsets_hz)) == pytest.approx((2, 0.5), abs=0.06)
    errors_ppm = [np.angle(clocked(tone, rng).samples[200]) / (50e-6 * np.pi) for _ in range(400)]
    assert (np.mean(errors_ppm), np.std(errors_ppm)) == pytest.approx((100, 300), abs=40)


def test_phase_noise_gives_a_lorentzian_of_the_stated_width():
    steady = Signal(np.ones(2**20), RATE_HZ, CARRIER_HZ)
    sent = Emitter(linewidth_hz=40)(steady, np.random.default_rng(0)).samples
    hz, density = welch(sent, RATE_HZ, nperseg=4096, return_onesided=False, detrend=False)
    (width_hz,), _ = curve_fit(lambda f, w: w / (2 * np.pi * (f**2 + w**2 / 4)), hz, density, [10])
    assert width_hz == pytest.approx(40, rel=0.03)
    np.testing.assert_allclose(abs(sent), 1, atol=1e-5)


def test_turn_on_starts_at_time_zero_overshoots_and_settles():
    steady = Signal(np.ones(4000), RATE_HZ, CARRIER_HZ, start_s=-0.1)
    sent = Emitter(turn_on=TurnOn(time_constant_s=0.05, ringing_hz=20, pull_hz=30))(steady).samples
    assert not sent[:400].any()
    assert abs(sent[500]) == pytest.approx(1 + np.exp(-0.5), rel=1e-5)
    frequency_hz = np.angle(sent[601] / sent[599]) * RATE_HZ / (4 * np.pi)
    assert frequency_hz == pytest.approx(30 / np.e, rel=1e-3)
    assert sent[-1] == pytest.approx(1, abs=1e-5)


def test_the_transducer_rings_as_a_resonant_circuit_does_in_passband():
    def envelope(t):
        return np.exp(-(((t - 0.004) / 0.0008) ** 2))

    signal = Signal(envelope(TIME_S[:48]), RATE_HZ, CARRIER_HZ)
    sent = Emitter(transducer=Transducer(resonance_hz=12_200, quality=60))(signal).samples
    t, omega = np.arange(48 * 500) / (500 * RATE_HZ), 2 * np.pi * 12_200
    circuit = [omega / 60, 0], [1, omega / 60, omega**2]
    pressure = lsim(circuit, envelope(t) * np.cos(2 * np.pi * CARRIER_HZ * t), t)[1]
    np.testing.assert_allclose(sent.real, pressure[::500], atol=1e-3)
    assert abs(sent[30]) > 0.02


def test_a_fleet_has_its_tolerances_and_keeps_its_devices():
    nominal = Emitter(
        ripple=[0, 0],
        ripple_delay_s=1e-3,
        linewidth_hz=1,
        amplifier=MemoryPolynomial(coefficients=[[1], [-0.05]]),
    )
    spreads = {"leakage": 0.007, "amplifier": [[0], [0.006]], "phase_noise": 0.2}
    fleet = draw_fleet(nominal, Tolerances(ripple=0.015, **spreads), count=2000, seed=3)
    values = np.array(
        [
            [d.leakage, *d.ripple, d.amplifier.coefficients[1][0], np.log(d.linewidth_hz) / 2]
            for d in fleet
        ]
    )
    np.testing.assert_allclose(values.real.std(axis=0), [0.007, 0.015, 0.015, 0.006, 0.2], 0.05)
    np.testing.assert_allclose(values[:, :4].imag.std(axis=0), values[:, :4].real.std(axis=0), 0.08)
    np.testing.assert_allclose(np.corrcoef(values.real.T), np.eye(5), atol=0.08)
    assert values[:, 3].mean() == pytest.approx(-0.05, abs=1e-3)
    smooth = draw_fleet(nominal, Tolerances(**spreads), count=3, seed=3)
    assert [(d.leakage, d.amplifier) for d in smooth] == [
        (d.leakage, d.amplifier) for d in fleet[:3]
    ]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Emitter(linewidth_hz=1)(tones(1)), "needs an rng"),
        (lambda: Emitter(carrier_offset_hz=900)(tones(1500)), "would alias"),
        (lambda: Emitter(ripple=[0.1]), "ripple_delay_s must be positive"),
        (lambda: Emitter(leakage=np.nan), "leakage"),
        (lambda: Emitter(dac_bits=7.5), "whole number"),
        (lambda: Emitter(ripple=[0.1], ripple_delay_s=1e9)(tones(1)), "with its echoes"),
        (lambda: MemoryPolynomial(coefficients=[[1, 0.1]]), "delay_s must be positive"),
        (lambda: draw_fleet(Emitter(), Tolerances(ripple=0.1), count=2, seed=0), "nothing for"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()
