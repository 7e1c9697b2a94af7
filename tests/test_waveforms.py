import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures import band_power, error_db
from scipy.integrate import quad
from scipy.special import comb

import uwasim as uw

RATE_HZ = 4000


def gray_bits(symbols, order):
    return ((symbols ^ symbols >> 1)[:, None] >> np.arange(int(np.log2(order)))[::-1] & 1).ravel()


def send(name, symbols, **settings):
    waveform = uw.Waveform(modulation=name, **settings)
    bits = gray_bits(symbols, uw.MODULATIONS[name].order)
    return waveform, uw.modulate(bits, waveform, sample_rate_hz=RATE_HZ, carrier_hz=12e3)


def root_raised_cosine(t, beta):
    t = t + 1e-7
    top = np.sin(np.pi * t * (1 - beta)) + 4 * beta * t * np.cos(np.pi * t * (1 + beta))
    return top / (np.pi * t * (1 - (4 * beta * t) ** 2))


def psk_error_rate(order, energy):
    """Craig's form of the symbol error rate."""
    exponent = energy * np.sin(np.pi / order) ** 2
    return quad(lambda a: np.exp(-exponent / np.sin(a) ** 2), 0, np.pi * (1 - 1 / order))[0] / np.pi


def fsk_error_rate(order, energy):
    """Orthogonal tones, detected without their phase."""
    n = np.arange(1, order)
    return np.sum((-1.0) ** (n + 1) * comb(order - 1, n) / (n + 1) * np.exp(-energy * n / (n + 1)))


def demodulate(signal, waveform, count):
    order, is_fsk = uw.MODULATIONS[waveform.modulation]
    t = signal.time_s * waveform.symbol_rate_hz
    x = signal.samples * np.exp(-2j * np.pi * waveform.center_hz * signal.time_s)

    def gather(symbol, values):
        inside = (symbol >= 0) & (symbol < count)
        return np.bincount(symbol[inside], values.real[inside]) + 1j * np.bincount(
            symbol[inside], values.imag[inside]
        )

    current = np.floor(t).astype(int)
    if is_fsk:
        tones = (np.arange(order) - (order - 1) / 2) * waveform.fsk_index
        return np.argmax(
            [abs(gather(current, x * np.exp(-2j * np.pi * f * t))) for f in tones], axis=0
        )
    matched = sum(
        gather(current + lag, x * root_raised_cosine(t - current - lag - 0.5, waveform.roll_off))
        for lag in range(-6, 7)
    )
    return np.round(np.angle(matched) * order / (2 * np.pi)).astype(int) % order


@pytest.mark.parametrize(
    ("name", "symbol_rate_hz", "energy_db"),
    [
        ("bpsk", 977.3, 2),
        ("qpsk", 1234.5, 6),
        ("8psk", 711.1, 11),
        ("2fsk", 313.7, 7),
        ("4fsk", 171.3, 8),
        ("8fsk", 123.4, 9),
    ],
)
def test_error_rate_in_white_noise_is_the_textbook_one(name, symbol_rate_hz, energy_db):
    rng, count, (order, is_fsk) = np.random.default_rng(7), 50_000, uw.MODULATIONS[name]
    symbols = rng.integers(order, size=count)
    waveform, sent = send(name, symbols, symbol_rate_hz=symbol_rate_hz, center_hz=137.0)
    noisy = uw.add_noise(
        sent,
        uw.white_noise(rng, sent.samples.size),
        snr_db=energy_db - 10 * np.log10(waveform.bandwidth_hz / symbol_rate_hz),
        center_hz=137,
        bandwidth_hz=waveform.bandwidth_hz,
    )
    np.testing.assert_array_equal(demodulate(sent, waveform, count), symbols)
    expected = count * (fsk_error_rate if is_fsk else psk_error_rate)(order, 10 ** (energy_db / 10))
    assert np.sum(demodulate(noisy, waveform, count) != symbols) == pytest.approx(
        expected, abs=3.5 * expected**0.5
    )


@given(symbol_rate_hz=st.floats(3, 1999), roll_off=st.floats(0.05, 1), count=st.integers(1, 30))
def test_psk_is_a_sum_of_root_raised_cosines(symbol_rate_hz, roll_off, count):
    symbols = np.random.default_rng(count).integers(8, size=count)
    _, sent = send("8psk", symbols, symbol_rate_hz=symbol_rate_hz, roll_off=roll_off)
    pulses = root_raised_cosine(
        sent.time_s[:, None] * symbol_rate_hz - np.arange(count) - 0.5, roll_off
    )
    assert error_db(sent.samples, pulses @ np.exp(2j * np.pi * symbols / 8)) < -44


@given(symbol_rate_hz=st.floats(3, 490), index=st.sampled_from([0.5, 1, 2]))
def test_fsk_phase_is_the_integral_of_its_tones(symbol_rate_hz, index):
    symbols = np.random.default_rng(0).integers(4, size=50)
    _, sent = send("4fsk", symbols, symbol_rate_hz=symbol_rate_hz, fsk_index=index)
    cycles = np.interp(
        sent.time_s * symbol_rate_hz, np.arange(51), np.cumsum([0, *(symbols - 1.5) * index])
    )
    assert error_db(sent.samples, np.exp(2j * np.pi * cycles)) < -90


def test_8fsk_keeps_eight_tones_one_symbol_rate_apart():
    _, sent = send("8fsk", np.random.default_rng(0).integers(8, size=20_000), symbol_rate_hz=100)
    lines = [band_power(sent.samples, RATE_HZ, f, 0.1) for f in np.arange(-350, 351, 100)]
    np.testing.assert_allclose(lines, 1 / 64, rtol=0.15)


@pytest.mark.parametrize("name", uw.MODULATIONS)
def test_unit_power_lies_within_the_stated_bandwidth(name):
    symbols = np.random.default_rng(0).integers(uw.MODULATIONS[name].order, size=20_000)
    waveform, sent = send(name, symbols, symbol_rate_hz=211, center_hz=-300)
    assert band_power(sent.samples, RATE_HZ, -300, waveform.bandwidth_hz) == pytest.approx(
        1, abs=0.01
    )


def test_band_past_half_the_rate_is_refused():
    with pytest.raises(ValueError, match=r"\+1550 to \+2450 Hz"):
        send("8fsk", np.arange(8), symbol_rate_hz=100, center_hz=2000)
