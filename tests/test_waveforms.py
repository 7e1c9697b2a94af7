import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures import band_power, error_db
from scipy.integrate import quad
from scipy.ndimage import gaussian_filter1d
from scipy.signal import chirp, max_len_seq
from scipy.signal.windows import tukey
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


def random_bits(waveform, symbols):
    return np.random.default_rng(0).integers(2, size=symbols * waveform.bits_per_symbol)


def at_baseband(bits, waveform, rate_hz=RATE_HZ):
    signal = uw.modulate(bits, waveform, sample_rate_hz=rate_hz, carrier_hz=12e3)
    turn = np.exp(-2j * np.pi * waveform.center_hz * signal.time_s)
    return signal.time_s, signal.samples * turn


def matched(t, x, centers, roll_off):
    """The outputs of a matched filter at some times, all in symbols."""
    return root_raised_cosine(t - np.c_[centers], roll_off) @ x * (t[1] - t[0])


@pytest.mark.parametrize("name", uw.WAVEFORMS)
def test_unit_power_lies_within_the_stated_bandwidth(name):
    rate_hz = 211 if name in uw.MODULATIONS or name[-2:] in ("am", "sk", "ok") else 11.3
    settings = {"sweep_hz": 900} if "chirp" in name else {}
    rate_hz /= 5 if name == "fh-fsk" else 1
    waveform = uw.Waveform(modulation=name, symbol_rate_hz=rate_hz, center_hz=-300, **settings)
    bits = random_bits(waveform, round(90 * rate_hz)) | (name == "ping")
    sent = uw.modulate(bits, waveform, sample_rate_hz=RATE_HZ, carrier_hz=12e3).samples
    power = np.mean(abs(sent) ** 2)
    assert power == pytest.approx(1, abs=0.02)
    # JANUS's lowest tone lies on the edge of its band, and a ping has side lobes.
    least = 0.97 if name in ("fh-fsk", "ping") else 0.99
    assert band_power(sent, RATE_HZ, -300, waveform.bandwidth_hz) > least * power
    assert band_power(sent, RATE_HZ, -300, waveform.bandwidth_hz / 2.1) < 0.95 * power


@pytest.mark.parametrize(("name", "side"), [("16qam", 4), ("64qam", 8)])
def test_qam_gives_back_its_bits_from_gray_coded_levels(name, side):
    waveform = uw.Waveform(modulation=name, symbol_rate_hz=731.3, center_hz=210)
    bits = random_bits(waveform, 300)
    time_s, x = at_baseband(bits, waveform)
    points = matched(time_s * 731.3, x, np.arange(300) + 0.5, 0.35) * np.sqrt((side**2 - 1) / 1.5)
    levels = (points.view(float) + side - 1) / 2
    np.testing.assert_allclose(levels, levels.round(), atol=0.02)
    np.testing.assert_array_equal(gray_bits(levels.round().astype(int), side), bits)


def test_ook_gives_back_its_bits():
    waveform = uw.Waveform(modulation="ook", symbol_rate_hz=431.7)
    bits = random_bits(waveform, 200)
    time_s, x = at_baseband(bits, waveform)
    heights = matched(time_s * 431.7, x, np.arange(200) + 0.5, 0.35)
    np.testing.assert_allclose(heights, np.sqrt(2) * bits, atol=0.01)


def test_oqpsk_gives_back_its_bits_from_rails_half_a_symbol_apart():
    waveform = uw.Waveform(modulation="oqpsk", symbol_rate_hz=911.1, center_hz=-77)
    bits = random_bits(waveform, 200)
    time_s, x = at_baseband(bits, waveform)
    rails = matched(time_s * 911.1, x, np.arange(400) / 2 + 0.5, 0.35) * np.resize([1, -1j], 400)
    np.testing.assert_allclose(rails.real * np.sqrt(2), 1 - 2 * bits, atol=0.01)


@pytest.mark.parametrize("chips", [7, 15, 31, 63, 127, 255, 511, 1023])
def test_dsss_gives_back_its_bits_through_a_maximal_length_code(chips):
    bits = np.array([0, 1, 1])
    waveform = uw.Waveform(modulation="dsss", symbol_rate_hz=2100 / chips, chips=chips)
    time_s, x = at_baseband(bits, waveform)
    heard = matched(time_s * 2100, x, np.arange(3 * chips) + 0.5, 0.35).reshape(3, chips)
    code = max_len_seq(chips.bit_length())[0] * -2.0 + 1
    np.testing.assert_allclose(heard, np.outer(1 - 2 * bits, code), atol=0.01)


def test_msk_turns_a_quarter_of_a_cycle_for_each_bit():
    waveform = uw.Waveform(modulation="msk", symbol_rate_hz=500, center_hz=90)
    bits = random_bits(waveform, 100)
    x = at_baseband(bits, waveform)[1][::8]
    np.testing.assert_allclose(x[1:] / x[:-1], 1j * (2 * bits[:-1] - 1), atol=1e-4)


@pytest.mark.parametrize(("bt", "index"), [(0.2, 1), (0.3, 0.5), (0.5, 0.32), (2, 4)])
def test_gfsk_is_its_bits_through_a_gaussian_filter(bt, index):
    waveform = uw.Waveform(modulation="gfsk", symbol_rate_hz=317, gaussian_bt=bt, fsk_index=index)
    bits = random_bits(waveform, 100)
    time_s, x = at_baseband(bits, waveform)
    deviation = 1000 * np.sqrt(np.log(2)) / (2 * np.pi * bt)
    tones = gaussian_filter1d((bits - 0.5).repeat(1000) * index, deviation, mode="nearest")
    cycles = np.interp(time_s * 317e3, np.arange(100_001), np.cumsum([0, *tones]) / 1000)
    assert error_db(x / x[0], np.exp(2j * np.pi * cycles)) < -55
    middles = ((np.arange(100) + 0.5) * RATE_HZ / 317).astype(int)
    if bt >= 0.3:
        np.testing.assert_array_equal(np.angle(x[middles + 1] / x[middles]) > 0, bits)


@pytest.mark.parametrize("name", ["ofdm", "zp-ofdm"])
@pytest.mark.parametrize(("count", "spacing"), [(64, 4), (200, 7), (32, 0)])
def test_ofdm_gives_back_its_bits_through_an_echo_by_its_pilots(name, count, spacing):
    useful, guard = 4 * count, count
    waveform = uw.Waveform(
        modulation=name,
        symbol_rate_hz=RATE_HZ / (useful + guard),
        subcarriers=count,
        pilot_spacing=spacing,
        center_hz=333,
    )
    bits = random_bits(waveform, 6)
    time_s, x = at_baseband(bits, waveform)
    x = x + (spacing > 0) * 0.5j * np.roll(x, 6)
    blocks = x[time_s > -1e-9][: 6 * (useful + guard)].reshape(6, -1)
    if name == "ofdm":
        blocks = np.roll(blocks[:, guard - 4 : -4], -4, axis=1)
    else:
        blocks[:, :guard] += blocks[:, useful:]
    bins = np.r_[-count // 2 : 0, 1 : count // 2 + 1]
    points = np.fft.fft(blocks[:, :useful])[:, bins]
    pilots = np.arange(0, count, spacing) if spacing else np.arange(0)
    if spacing:
        gains = points[:, pilots].mean(axis=0) * (1 - 2.0 * max_len_seq(10)[0][300:][: pilots.size])
        points = points / np.interp(bins, bins[pilots], gains)
    symbols = np.round(np.angle(np.delete(points, pilots, axis=1)) / (np.pi / 2)).astype(int) % 4
    np.testing.assert_array_equal(gray_bits(symbols.ravel(), 4), bits)


def test_janus_packet_has_its_band_hops_preamble_and_bits():
    waveform = uw.Waveform(modulation="JANUS", symbol_rate_hz=160)
    bits = random_bits(waveform, 144)
    sent = uw.modulate(bits, waveform, sample_rate_hz=6400, carrier_hz=11_520)
    assert (waveform.bandwidth_hz, sent.samples.size) == (4160, 7040)
    spectra = abs(np.fft.fft(sent.samples.reshape(176, 40)))
    np.testing.assert_allclose(spectra.max(axis=1), 40, rtol=1e-4)
    tones_hz = 11_520 + np.fft.fftfreq(40, 1 / 6400)[spectra.argmax(axis=1)]
    hops, chips = np.divmod(np.round((tones_hz - 9440) / 160).astype(int), 2)
    assert hops[:14].tolist() == [2, 4, 8, 3, 6, 12, 11, 9, 5, 10, 7, 1, 6, 7]
    assert set(hops) == set(range(13))
    assert "".join(map(str, chips[:32])) == "10101110110001111100110100100000"
    np.testing.assert_array_equal(chips[32:], bits)


@pytest.mark.parametrize("law", ["linear", "hyperbolic"])
def test_chirps_are_scipys_up_for_a_one_and_down_for_a_zero(law):
    waveform = uw.Waveform(
        modulation=f"{law}-chirp", symbol_rate_hz=10, sweep_hz=5000, center_hz=-500, taper=0.5
    )
    sent = uw.modulate([1, 0], waveform, sample_rate_hz=48_000, carrier_hz=12e3)
    sound = (sent.samples * np.exp(2j * np.pi * 12e3 * sent.time_s)).real.reshape(4, 2400)
    for heard, (first_hz, last_hz) in zip(sound[::2], [(9e3, 14e3), (14e3, 9e3)], strict=True):
        expected = chirp(np.arange(2400) / 48e3, first_hz, 0.05, last_hz, law)
        expected *= tukey(2400, 0.5, sym=False)
        assert error_db(heard, expected * np.sqrt(0.25 / np.mean(expected**2) * 4)) < -60
    assert not sound[1::2, 1:].any()


def test_pings_have_their_frequency_length_and_bits():
    waveform = uw.Waveform(
        modulation="ping", symbol_rate_hz=2, duty_cycle=0.02, center_hz=250, taper=0
    )
    slots = at_baseband([1, 0, 1], waveform)[1].reshape(3, 2000)
    np.testing.assert_allclose(
        slots, np.outer([1, 0, 1], np.arange(2000) < 40) * 50**0.5, atol=1e-3
    )
    assert waveform.bandwidth_hz == 400


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"modulation": "lfm"}, "linear-chirp needs a sweep_hz"),
        ({"modulation": "qpsk", "sweep_hz": 5}, "qpsk takes no sweep_hz"),
        ({"modulation": "dsss", "chips": 32}, "chips must be one of 7, 15"),
        ({"modulation": "ofdm", "subcarriers": 63}, "must be even"),
        ({"modulation": "ofdm", "pilot_spacing": 1}, "pilot_spacing"),
        ({"modulation": "hfm", "sweep_hz": 300}, "cannot reach -50 Hz"),
    ],
)
def test_impossible_waveform_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        uw.modulate(
            [1], uw.Waveform(symbol_rate_hz=1, **settings), sample_rate_hz=1e3, carrier_hz=100
        )


def test_band_past_half_the_rate_is_refused():
    with pytest.raises(ValueError, match=r"\+1550 to \+2450 Hz"):
        send("8fsk", np.arange(8), symbol_rate_hz=100, center_hz=2000)
