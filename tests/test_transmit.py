import json
import pickle
from functools import partial

import numpy as np
import pytest
import scipy.signal
import soundfile
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from measures import band_power, error_db

import uwasim as uw
from uwasim.core.stream import Stream
from uwasim.io.recordings import open_recording, write_recording
from uwasim_cli.main import main

ECHOES = uw.Paths(delay_s=[0.31234, 0.3201], gain=[0.01, -0.004j], doppler=[2e-3, -1e-3])


def chirp(t, low_hz=9000, high_hz=13_000):
    return np.exp(2j * np.pi * (low_hz + (high_hz - low_hz) * t / 2) * t - 60 * (t - 0.5) ** 2)


def packet(seconds=0.5):
    time_s = np.arange(int(48_000 * seconds)) / 48e3
    return 0.4 * np.sin(2 * np.pi * (10e3 + 1e3 * time_s / seconds) * time_s)


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "in.wav", 0.5 * chirp(np.arange(48_000) / 48e3).real, 48_000)
    return tmp_path / "in.wav"


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def transmitted(wav, *options, scene="harbour", name="out.wav"):
    result = run(
        "transmit", wav, scene, "--out", wav.with_name(name), "--json", "--overwrite", *options
    )
    assert result.exit_code == 0, result.output
    (report,) = json.loads(result.stdout)
    samples = open_recording(wav.with_name(name)).read()
    assert abs(samples).max() == pytest.approx(0.9, abs=1e-6)
    return samples * 10 ** (report["gain_db"] / 20), report


@settings(max_examples=20)
@given(
    rate_hz=st.sampled_from([8000, 22_050, 44_100, 48_000.5, 192_000]),
    low=st.floats(0.005, 0.3),
    width=st.floats(0, 0.18),
    carrier_hz=st.sampled_from([None, 100e3 + 0.3]),
    start_s=st.floats(0, 2),
)
def test_the_output_is_the_sum_of_delayed_copies_at_any_rate(
    rate_hz, low, width, carrier_hz, start_s
):
    band_hz = rate_hz * np.array([low, low + width]) - (0 if carrier_hz is None else rate_hz / 4)
    x = chirp(np.arange(int(rate_hz)) / rate_hz, *band_hz)
    heard = uw.transmit(
        x if carrier_hz else x.real,
        ECHOES,
        sample_rate_hz=rate_hz,
        carrier_hz=carrier_hz,
        start_s=start_s,
    )
    t = (start_s + heard.delay_s + np.arange(heard.samples.size) / rate_hz)[:, None]
    u = (1 + ECHOES.doppler) * t - ECHOES.delay_s
    turn = np.exp(2j * np.pi * (carrier_hz or 0) * (u - t))
    expected = (ECHOES.gain * turn * chirp(u - start_s, *band_hz)).sum(axis=1)
    actual = heard.samples * 10 ** (heard.gain_db / 20)
    assert error_db(actual, expected if carrier_hz else expected.real) < -60


def test_a_long_full_band_signal_has_no_seams():
    x = np.random.default_rng(0).normal(size=2_500_000)
    x = scipy.signal.sosfilt(scipy.signal.butter(8, [0.01, 0.98], "band", output="sos"), x)
    heard = uw.transmit(x, uw.Paths([1, 1.25], [1, 0.5]), sample_rate_hz=48_000)
    error = (
        heard.samples * 10 ** (heard.gain_db / 20)
        - np.pad(x, (0, 12_000))
        - np.pad(x / 2, (12_000, 0))
    )
    assert abs(error[20_000:-20_000]).max() < 2e-3


@pytest.mark.parametrize("noise", ["white", "impulsive", "ocean", "Rain + shrimp+ship", "recorded"])
def test_the_snr_is_in_band_for_every_noise(wav, noise):
    if noise == "recorded":
        soundfile.write(
            noise := wav.with_name("sea.flac"),
            np.random.default_rng(0).normal(0, 0.1, 99_000),
            32_000,
        )
    soundfile.write(wav, np.pad(packet(), 24_000), 48_000)
    clean = transmitted(wav)[0][0]
    noisy, report = transmitted(wav, "--snr", 7, "--noise", noise, "--band", "9000:13000")
    ratio = np.sum(clean**2) / packet().size / (2 * band_power(noisy[0] - clean, 48e3, 11e3, 4000))
    assert 10 * np.log10(ratio) == pytest.approx(7, abs=0.01)
    assert report["snr_db"] == 7


@pytest.mark.parametrize("carrier_hz", [None, 10e3])
def test_a_source_level_gives_the_sonar_equations_snr(carrier_hz):
    x = np.exp(2j * np.pi * (11e3 - (carrier_hz or 0)) * np.arange(96_000) / 48e3)
    x[:48_000] = 0  # The level and the SNR are those of the tone.
    noise = uw.OceanNoise(wind_mps=8)
    heard = uw.transmit(
        0.03 * (x if carrier_hz else x.real),
        uw.Paths([1], [1e-3]),
        sample_rate_hz=48e3,
        carrier_hz=carrier_hz,
        source_level_db=160,
        noise=noise,
        band_hz=(10.5e3, 11.5e3),
    )
    assert heard.snr_db == pytest.approx(160 - 60 - noise.level_db(11e3) - 30, abs=0.25)
    tone = 2 * band_power(heard.samples[48_000:], 48e3, 11e3 - (carrier_hz or 0), 20)
    assert 10 * np.log10(tone / (4 if carrier_hz else 1)) + heard.full_scale_db == pytest.approx(
        100, abs=0.1
    )


def hiss(size, level_db):
    return 0.283 * 10 ** (level_db / 20) * np.random.default_rng(0).standard_normal(size)


PADDED = {
    "zeros": lambda x: np.pad(x, (48_000, 400_000)),
    "an offset around it": lambda x: np.pad(x, 200_000, constant_values=0.002),
    "an offset throughout": lambda x: np.pad(x, 100_000) + 0.3,
    "an offset alone": lambda x: x + 0.01,
    "hiss around it": lambda x: np.r_[hiss(200_000, -35), x, hiss(200_000, -35)],
    "hiss throughout": lambda x: np.pad(x, 96_000) + hiss(x.size + 192_000, -24),
    "a twin": lambda x: np.r_[x, np.zeros(100_000), x],
}


@pytest.mark.parametrize("padding", PADDED)
@pytest.mark.parametrize("seconds", [0.02, 1])
def test_levels_and_band_are_those_of_the_packet_however_it_is_padded(padding, seconds):
    def heard(x, **level):
        return uw.transmit(x, uw.Paths([1], [0.01]), sample_rate_hz=48_000, **level)

    x, padded = packet(seconds), PADDED[padding](packet(seconds))
    at_level = heard(padded, source_level_db=170)
    # A sample of 1 as sent is this pressure, since the packet's RMS is 0.283.
    assert at_level.full_scale_db - at_level.gain_db == pytest.approx(180.97, abs=0.1)
    noisy, clean = heard(padded, snr_db=10), heard(padded)
    assert noisy.band_hz == pytest.approx(heard(x, snr_db=10).band_hz, abs=150)
    noise = noisy.samples * 10 ** (noisy.gain_db / 20) - clean.samples * 10 ** (clean.gain_db / 20)
    power = 2 * band_power(noise, 48e3, np.mean(noisy.band_hz), np.ptp(noisy.band_hz))
    assert 10 * np.log10(0.08e-4 / power) == pytest.approx(10, abs=0.15)


def test_one_seed_decides_the_channel_and_the_noise():
    def parts(own, given):
        fading = uw.Scattering(coherence_time_s=0.1)
        sea = pickle.loads(
            pickle.dumps(uw.Channel(uw.load_scene("harbour"), scattering=fading, seed=own))
        )
        send = partial(uw.transmit, packet(0.1), sea, sample_rate_hz=48_000, seed=given)
        return send().samples[:4000], send(snr_db=-60).samples[:4000]

    usual = parts(0, None)
    for seeds in (1, None), (0, 1), (1, 2):
        assert all(error_db(*pair) > -10 for pair in zip(parts(*seeds), usual, strict=True))
    np.testing.assert_array_equal(parts(1, None), parts(0, 1))
    assert all(error_db(*pair) > -10 for pair in zip(parts(1, 2), parts(3, 2), strict=True))


@pytest.mark.parametrize(
    ("name", "bits"), [("a.wav", 16), ("a.wav", 32), ("a.flac", 16), ("a.sigmf-meta", 16)]
)
def test_integer_output_is_the_same_sound(wav, name, bits):
    exact = uw.transmit(wav, "harbour").samples
    assert (
        run("transmit", wav, "harbour", "--pcm", bits, "--out", wav.with_name(name)).exit_code == 0
    )
    samples = open_recording(wav.with_name(name)).read()[0]
    assert abs(samples - exact).max() < 2.0**-15
    assert not (samples.astype(float) * 2 ** (bits - 1) % 1).any()


def test_noise_may_be_none_or_recorded_in_python(wav):
    soundfile.write(sea := wav.with_name("sea.wav"), hiss(200_000, -10), 48_000)
    noise = uw.RecordedNoise.read(sea, sample_rate_hz=8000, carrier_hz=11e3)
    assert uw.transmit(wav, "harbour", snr_db=3, noise=noise).snr_db == 3
    assert "snr_db" not in transmitted(wav, "--noise", "none", "--source-level", 170)[1]
    assert uw.transmit(wav, "harbour", snr_db=3, noise="none").snr_db == np.inf
    tone = uw.Signal(np.ones(4000), 2000, 12e3)
    added = uw.add_noise(tone, noise, snr_db=7, bandwidth_hz=500).samples - 1
    assert band_power(added, 2000, 0, 500) == pytest.approx(10**-0.7, rel=1e-3)


def test_statistics_do_not_depend_on_the_output_and_fading_not_on_motion(tmp_path):
    def statistics(*options, sea=("harbour", "--duration", 8, "--coherence-time", 0.2)):
        return json.loads(run("channel", *sea, *options, "--json").stdout)[0]

    moving = "--closing-speed", 1
    drawn = statistics(*moving, "--out", tmp_path / "a.png")
    assert drawn == statistics(*moving, "--out", tmp_path / "a.mat")
    assert drawn == pytest.approx(statistics(sea=[tmp_path / "a.mat"]), rel=1e-3)
    assert [drawn["fading_time_s"], statistics()["fading_time_s"]] == pytest.approx(
        [0.2, 0.2], rel=0.25
    )


def test_the_command_moves_an_array_through_a_rough_sea(wav):
    (track := wav.with_name("track.csv")).write_text(
        "Time (s);X (m);Depth (m)\r\n0;60;4\r\n10;45;4,5\r\n"
    )
    rough = [
        "--receiver-track",
        track,
        "--depths",
        "4,5,6",
        "--wind",
        4,
        "--coherence-time",
        1,
        "--heave",
        0.1,
    ]
    samples, report = transmitted(wav, *rough, name="out.flac")
    assert len(samples) == report["hydrophones"] == 3
    assert report["delay_s"] == pytest.approx(0.04, abs=0.001)
    assert error_db(transmitted(wav, *rough)[0], samples) < -90
    assert error_db(transmitted(wav, *rough, "--seed", 1)[0][:, :48_000], samples[:, :48_000]) > -20


def test_closing_speed_shifts_complex_sigmf(tmp_path):
    path = tmp_path / "in.sigmf-meta"
    write_recording(path, Stream.of(np.hanning(8000), sample_rate_hz=2000, carrier_hz=12e3))
    x = transmitted(path, "--closing-speed", 1.5, name="out.sigmf-meta")[0][0]
    assert 11 < np.angle(np.vdot(x[:-1], x[1:])) * 2000 / (2 * np.pi) < 12.1


def test_an_exported_channel_can_be_drawn_and_sent_through(wav):
    exported = wav.with_name("sea.mat")
    band = "--frequency", 11e3, "--rate", 8000
    assert run("channel", "harbour", "--duration", 1, *band, "--out", exported).exit_code == 0
    result = run("channel", exported, "--json", "--out", wav.with_name("sea.png"))
    assert json.loads(result.stdout)[0]["coherence_time_s"] is None
    assert wav.with_name("sea.png").stat().st_size > 10_000
    powers = [np.sum(transmitted(wav, scene=scene)[0] ** 2) for scene in (exported, "harbour")]
    assert powers[0] == pytest.approx(powers[1], rel=1e-3)


@pytest.mark.parametrize(
    ("damage", "options", "cause"),
    [
        (lambda wav: wav.write_bytes(b""), [], "empty"),
        (lambda wav: soundfile.write(wav, [], 8000), [], "empty"),
        (lambda wav: wav.write_bytes(wav.read_bytes()[:5000]), [], "truncated"),
        (lambda wav: soundfile.write(wav, [1, np.nan], 8000, "FLOAT"), [], "sample 1 is nan"),
        (lambda wav: soundfile.write(wav, [0.0] * 99, 8000), [], "silent"),
        (lambda wav: soundfile.write(wav, np.eye(2), 8000), [], "2 different channels"),
        (lambda wav: wav.with_name("out.wav").touch(), [], "--overwrite"),
        (None, ["--depths", 9, "--heave", 3, "--heave-period", 2], "under the seabed"),
        (None, ["--noise", "shrimp"], "needs an SNR"),
        (None, ["--noise", "prawn", "--snr", 0], "not one of"),
        (None, ["--snr", 0, "--source-level", 170], "not both"),
        (None, ["--snr", 0, "--band", "9000:30000"], "24000 Hz or less"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(wav, damage, options, cause):
    if damage:
        damage(wav)
    before = sorted(wav.parent.iterdir())
    result = run("transmit", wav, "harbour", "--out", wav.with_name("out.wav"), *options)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert sorted(wav.parent.iterdir()) == before
