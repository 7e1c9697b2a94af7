"""The blind front end recovers what it was never told."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import uwasim as uw
from uwasim_ssl import ENCODERS
from uwasim_ssl.features.band import find_band
from uwasim_ssl.features.blind import MEASUREMENTS, SPECTRA
from uwasim_ssl.features.carrier import best_track, power_spectra
from uwasim_ssl.features.cyclostationary import PROFILE_BINS, find_cycles
from uwasim_ssl.features.equaliser import Equaliser
from uwasim_ssl.features.tones import find_lines, fit_combs
from uwasim_ssl.features.views import view_of

VIEWS = {encoder.view.cache_as: encoder.view for encoder in ENCODERS.values()}
ECHOES = uw.Paths(delay_s=[0, 0.0013, 0.0041], gain=[1, -0.6j, 0.4])


def receive(name, rate_hz, snr_db, paths=ECHOES, noise=uw.white_noise):
    rng = np.random.default_rng(0)
    waveform = uw.Waveform(modulation=name, symbol_rate_hz=rate_hz, roll_off=0.8, center_hz=123)
    bits = rng.integers(2, size=int(17 * rate_hz) * waveform.bits_per_symbol)
    sent = uw.modulate(bits, waveform, sample_rate_hz=2000, carrier_hz=11e3)
    heard = uw.propagate(sent, paths, start_s=0.1, samples=32_768)
    band = {"center_hz": 123, "bandwidth_hz": waveform.bandwidth_hz}
    return find_band(uw.add_noise(heard, noise(rng, 32_768), snr_db=snr_db, **band).samples[None])


def lines(band, parts):
    symbols = Equaliser(band, find_cycles(band).rate_cycles).equalise(parts).symbols
    return [best_track(spectra)[0] for spectra in power_spectra(symbols)]


@pytest.mark.parametrize("noise", [uw.white_noise, uw.impulsive_noise])
@pytest.mark.parametrize("rate_hz", [150.3, 333.33, 480])
def test_symbol_rate_is_found_through_echoes(rate_hz, noise):
    band = receive("8psk", rate_hz, 0, noise=noise)
    assert 2000 * find_cycles(band).rate_cycles[0] == pytest.approx(rate_hz, abs=0.03)


def test_equaliser_opens_the_constellation():
    band = receive("qpsk", 333.33, 25)
    equaliser = Equaliser(band, find_cycles(band).rate_cycles)
    symbols = equaliser.equalise(1).symbols[0, 0, 20 : equaliser.symbols[0] - 20]
    assert abs(symbols).std() < 0.12


def test_each_psk_has_its_first_line_at_its_own_power():
    bpsk, qpsk, psk8 = (lines(receive(name, 333.33, 0), 1) for name in ("bpsk", "qpsk", "8psk"))
    assert min(bpsk[0], qpsk[1]) > 40
    assert max(qpsk[0], *psk8) < 15


def test_line_of_an_accelerating_link_is_followed_through_parts():
    speeding = uw.Paths([0], [1], doppler_rate_per_s=0.01 / 1500)
    qpsk, psk8 = (lines(receive(name, 333.33, 0, speeding), 8)[1] for name in ("qpsk", "8psk"))
    assert qpsk > 5 * psk8


@pytest.mark.parametrize(
    ("name", "kind", "order"), [("2fsk", 0, 2), ("4fsk", 1, 4), ("8fsk", 2, 8)]
)
def test_best_comb_has_the_tones_that_were_sent(name, kind, order):
    band = receive(name, 70, -3)
    _, combs = fit_combs(find_lines(band).steady)
    assert combs.score[:, 0].argmax() == kind
    assert 2000 * combs.span_cycles[kind, 0] == pytest.approx(70 * (order - 1), abs=0.5)


def test_sloping_noise_floor_is_levelled():
    slope = 10 ** (np.fft.fftfreq(32_768) * 6 / 20)
    noise = np.fft.ifft(uw.white_noise(np.random.default_rng(0), (1, 32_768)) * slope)
    assert find_band(noise.astype(np.complex64)).snr[0] < 0.05


@given(
    size=st.integers(512, 3000),
    kind=st.sampled_from(["noise", "tone", "constant", "click", "burst"]),
    view=st.sampled_from(list(VIEWS)),
    scale=st.sampled_from([1e-15, 1, 1e15]),
)
@example(size=1001, kind="constant", view="detection", scale=1e-15)
@example(size=2900, kind="click", view="blind", scale=1)
@example(size=2900, kind="click", view="statistics", scale=1)
def test_any_frame_gives_a_finite_view(size, kind, view, scale):
    n = np.arange(size)
    noise = uw.white_noise(np.random.default_rng(size), size)
    frame = {
        "noise": noise,
        "tone": 1j**n,
        "constant": n**0,
        "click": n == 7,
        "burst": noise * (n < 99),
    }[kind]
    result = view_of(VIEWS[view], (scale * frame)[None].astype(np.complex64), np.arange(1))
    assert result.dtype == np.float32
    # Two views hold a moment of the envelope, which for a lone sample is known from the length.
    block = size // 32 * 2
    moments = {"blind": size - 2, "statistics": (block - 1) * (block - 2)}
    if view in moments and (kind == "click" or result.max() >= 1e3):
        assert result.max() == pytest.approx(moments[view], rel=1e-3)
        result.flat[result.argmax()] = 0
    assert abs(result).max() < 1e3
    assert view != "blind" or result.shape == (1, SPECTRA * PROFILE_BINS + MEASUREMENTS)
