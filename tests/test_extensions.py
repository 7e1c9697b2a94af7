"""A propagation model, a channel and a noise from outside the package, wherever they can go."""

import re
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
import scipy.signal
import soundfile
from measures import error_db, uwasim

import modsets
import uwasim as uw
from modsets.synthesis.synthesizer import Synthesizer
from uwasim.channel.rough_sea import Heave, RoughSeaChannel, Sites
from uwasim.channel.static import StaticChannel
from uwasim.ocean.scene_batch import SceneBatch, TankBatch
from uwasim.propagation.rays.model import RayModel

PARTS = """
import numpy as np
import uwasim as uw

class FreeSpace(uw.PropagationModel):
    def arrivals(self, environment, link, *, frequency_hz, dynamic_range_db):
        source_m, range_m, depth_m = link.positions()
        length_m = np.hypot(range_m, depth_m - source_m)
        return uw.Paths(length_m / 1500, 1 / length_m, receiver=np.arange(length_m.size))

class Echo(uw.SimpleChannel):
    delay_limits_s = (0, 0.02)

    def apply(self, sent, seed):
        hz = sent.carrier_hz + np.fft.fftfreq(sent.samples.size, 1 / sent.sample_rate_hz)
        comb = np.exp(-2j * np.pi * hz * 0.008) - 0.5 * np.exp(-2j * np.pi * hz * 0.0123)
        return np.fft.ifft(np.fft.fft(sent.samples) * comb)

class Line(uw.NoiseModel):
    absolute_level = True

    def __init__(self, wind_mps=0):
        self.hz = 12_000 + 10 * wind_mps

    def frames(self, rng, window):
        time_s = window.start_s + np.arange(window.samples) / window.sample_rate_hz
        tone = 1e6 * np.exp(2j * np.pi * (self.hz - window.carrier_hz) * time_s)
        return np.tile(tone, (window.rows, 1))

uw.PROPAGATION_MODELS.register("free", FreeSpace)
uw.CHANNELS.register("echo", Echo)
uw.NOISES.register("line", Line)
"""
ECHO = uw.Paths(delay_s=[0.008, 0.0123], gain=[1, -0.5])
TIME_S = np.arange(24_000) / 48_000
SWEEP = np.hanning(TIME_S.size) * np.sin(2 * np.pi * (11e3 + 2e3 * TIME_S) * TIME_S)
SMALL = {"per_class": 2, "snr_db": 10, "modulations": "qpsk,2fsk"}


@pytest.fixture
def parts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(PARTS, {"__name__": "mine"})


def store(recipe="shallow-sea", **keys):
    path = modsets.generate(recipe, "a.zarr", keep_clean=True, overwrite=True, **SMALL | keys)
    return modsets.open_dataset(path).load()


def test_arrivals_are_enough_for_a_field_a_link_and_a_dataset(parts):
    scene = uw.Scene(
        environment=uw.Environment(depth_m=100, absorption=None),
        link=uw.Link(range_m=40, source_depth_m=10, receiver_depth_m=40),
        frequency_hz=12e3,
    )
    field = uw.trace_field(scene, grid=uw.Grid(range_m=[40, 400], depth_m=[10, 40]), model="free")
    length_m = np.hypot([40, 400], [[0], [30]])
    expected = np.exp(-2j * np.pi * 12e3 * length_m / 1500) / length_m
    np.testing.assert_allclose(field.pressure, expected, rtol=1e-4)
    response = uw.PROPAGATION_MODELS["free"]().transfer_function(scene.environment, scene.link, 7)
    assert response == pytest.approx(np.exp(-2j * np.pi * 7 / 30) / 50)

    heard = uw.transmit(SWEEP, scene, sample_rate_hz=48_000, model="Free")
    assert heard.delay_s == pytest.approx(50 / 1500)
    assert heard.gain_db == pytest.approx(-20 * np.log10(50 * 0.9), abs=0.02)

    made = store(channel="free", hydrophones=2)
    length_m = np.hypot(made.range_m, made.receiver_depth_m - made.source_depth_m)
    np.testing.assert_allclose(made.transmission_loss_db, 20 * np.log10(length_m))
    assert len(modsets.example_paths(made, 0)) == 2


def test_motion_needs_a_model_that_gives_the_geometry(parts):
    with pytest.raises(ValueError, match="needs the length_m, launch_deg"):
        uw.transmit(SWEEP, "harbour", sample_rate_hz=48_000, model="free", closing_speed_mps=1)
    with pytest.raises(ValueError, match="needs the length_m, launch_deg"):
        store("open-sea", channel="free")


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"seabed_slope_deg": [0.5, -1]},
        {"tanks": TankBatch(length_m=900, width_m=[9, 20], source_x_m=3, source_y_m=4)},
    ],
)
def test_a_batch_is_the_same_as_its_links_one_by_one(more):
    scenes = SceneBatch(
        range_m=[300, 500],
        source_depth_m=7,
        receiver_depth_m=[12, 20],
        water_depth_m=[30, 40],
        profile_depth_m=np.array([[0, 10, 30], [0, 20, 40]]),
        profile_speed_mps=np.array([[0, 0, 9], [0, -4, -9]]) * ("tanks" not in more) + 1510.0,
        seabed_speed_mps=[1600, 1700],
        seabed_density_kg_m3=1800,
        seabed_attenuation_db_per_wavelength=0.7,
        closing_speed_mps=[1, -2],
        **more,
    )
    options = {"frequency_hz": 9000, "dynamic_range_db": 10}
    together = RayModel().batch_arrivals(scenes, **options)
    apart = uw.PropagationModel.batch_arrivals(RayModel(), scenes, **options)
    np.testing.assert_array_equal(together.receiver, apart.receiver)
    np.testing.assert_allclose(together.delay_s, apart.delay_s, atol=1e-7)
    np.testing.assert_allclose(together.doppler, apart.doppler, rtol=1e-3)
    np.testing.assert_allclose(together.gain, apart.gain, rtol=0.02)


@pytest.mark.parametrize("start_s", [0.0, 0.00007])
def test_a_simple_channel_agrees_with_the_same_paths(parts, start_s):
    bits = np.random.default_rng(0).integers(2, size=80_000)  # Several windows.
    qpsk = uw.Waveform(modulation="qpsk", symbol_rate_hz=500)
    sent = uw.modulate(bits, qpsk, sample_rate_hz=4000, carrier_hz=12e3)
    heard, expected = (
        uw.propagate(sent, channel, start_s=start_s, samples=320_000).samples
        for channel in (uw.CHANNELS["echo"](), ECHO)
    )
    assert error_db(heard, expected) < -55


def test_a_named_channel_serves_transmit_and_datasets(parts):
    heard = uw.transmit(SWEEP, "echo", sample_rate_hz=48_000)
    hz = np.fft.rfftfreq(1 << 15, 1 / 48_000)
    expected = np.fft.irfft(np.fft.rfft(SWEEP, 1 << 15) * ECHO.frequency_response(hz))
    got = heard.samples * 10 ** (heard.gain_db / 20)
    assert heard.delay_s == 0
    assert error_db(got, expected[: got.size]) < -55

    echoed, plain = (store(channel=name).iq_clean.values for name in ("echo", "none"))
    # What was sent starts 20 ms earlier, so the first arrival is 12 ms ahead of the plain frame.
    hz = 12e3 + np.fft.fftfreq(4096, 1 / 4000)
    comb = ECHO.frequency_response(hz) * np.exp(2j * np.pi * (hz - 12e3) * 0.02)
    expected = np.fft.ifft(np.fft.fft(plain) * comb)[:, 200:-200]
    for got, wanted in zip(echoed[:, 200:-200], expected, strict=True):
        assert error_db(got, wanted * np.linalg.norm(got) / np.linalg.norm(wanted)) < -40
    with pytest.raises(ValueError, match="array of 2 needs a channel with as many"):
        store(channel="echo", hydrophones=2)


def test_one_link_of_a_dataset_is_a_channel_like_any_other():
    sea, link = (
        uw.Environment(depth_m=40),
        uw.Link(range_m=300, source_depth_m=9, receiver_depth_m=20),
    )
    paths = uw.trace(sea, link, frequency_hz=12e3, dynamic_range_db=10)
    sites = Sites(300, 9, 20, 40, 1500, 1500)
    still = RoughSeaChannel(paths, sites, np.array([1]), heave=Heave(receiver_m=1e-9))
    heard, expected = (uw.transmit(SWEEP, c, sample_rate_hz=48_000) for c in (still, paths))
    assert error_db(heard.samples, expected.samples) < -55
    two = StaticChannel(uw.Paths([0, 0], [1, 1], receiver=[0, 1]), hydrophones=1)
    with pytest.raises(ValueError, match="goes through one link"):
        uw.transmit(SWEEP, two, sample_rate_hz=48_000)


def peak_hz(samples, rate_hz):
    hz, power = scipy.signal.periodogram(samples, rate_hz, return_onesided=np.isrealobj(samples))
    return hz[power.argmax()]


def test_a_noise_takes_the_wind_and_its_level_everywhere(parts):
    made = store(noise="line", wind_mps=[1, 9])
    noise = made.iq.values - made.iq_clean.values
    np.testing.assert_allclose([peak_hz(row, 4000) for row in noise], 10 * made.wind_mps, atol=1)
    assert set(made.noise_kind.values) == {"line"}

    options = {"sample_rate_hz": 48_000, "source_level_db": 60, "waves": uw.Waves(wind_mps=3)}
    for name in "line", "line+ocean":
        heard = uw.transmit(SWEEP, "harbour", noise=name, **options)
        assert peak_hz(heard.samples, 48_000) == pytest.approx(12_030, abs=2)
        level_db = heard.full_scale_db + 10 * np.log10(np.mean(heard.samples**2))
        assert level_db == pytest.approx(117, abs=1)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (lambda w: np.ones(w.samples, complex), "must return the shape"),
        (lambda w: np.ones((w.rows, w.samples)), "must return complex"),
        (lambda w: np.full((w.rows, w.samples), np.nan + 0j), "not a finite number"),
    ],
)
def test_a_noise_that_breaks_its_word_is_named(frames, cause):
    noise = type("Mine", (uw.NoiseModel,), {"frames": lambda _, rng, window: frames(window)})()
    with pytest.raises(ValueError, match=f"Mine.frames.*{cause}"):
        uw.transmit(SWEEP, "none", sample_rate_hz=48_000, snr_db=0, noise=noise)


@pytest.mark.parametrize("noise", [*uw.NOISES, "Ship+RAIN", "white+rain", "pink", "shrimp/"])
def test_noise_means_the_same_in_every_command(parts, noise):
    Path("shrimp").mkdir()
    for take in range(3):
        soundfile.write(
            f"shrimp/{take}.wav", np.random.default_rng(take).normal(0, 0.1, 96_000), 48_000
        )
    soundfile.write("in.wav", SWEEP, 48_000)
    sent = uwasim(f"transmit in.wav none --out out.wav --snr 3 --noise {noise}")
    made = uwasim(f"generate shallow-sea --per-class 1 --snr 3 --out a.zarr --noise {noise}")
    cause = {"white+rain": "true level", "pink": "not one of", "shrimp": "both a kind"}.get(noise)
    for result in sent, made:
        assert (cause in result.stderr) if cause else result.exit_code == 0, result.stderr
    if noise == "Ship+RAIN":
        dataset = modsets.open_dataset("a.zarr")
        assert set(dataset.noise_kind.values) == {"rain+ship"}
        assert np.isfinite(dataset.rain_mm_per_h + dataset.ship_closest_m).all()


def test_a_choice_of_noises_is_refused_for_one_link():
    with pytest.raises(ValueError, match=re.escape("as in shrimp+ship")):
        uw.transmit(SWEEP, "none", sample_rate_hz=48_000, snr_db=0, noise="shrimp,ship")


def test_a_command_runs_an_extension_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(PARTS)
    line = "generate shallow-sea --per-class 1 --snr 3 --noise line --set channel=echo --out a.zarr"
    assert "echo is neither a path" in uwasim(line.replace("line", "white")).stderr
    assert uwasim(f"--extension mine.py {line}").exit_code == 0
    assert uwasim("--extension mine.py arrivals harbour --model free --csv").stdout.count("\n") == 2
    assert "none, line" in " ".join(uwasim("transmit --help").stdout.split())
    assert uwasim("arrivals harbour --model free --out a.png").exit_code == 0
    Path("bad.py").write_text("import uwasim\nuwasim.NOISES.register('white', object)")
    assert "white is a built-in noise" in uwasim("--extension bad.py recipes").stderr


@pytest.mark.parametrize("channel", ["free", "echo"])
def test_a_worker_needs_neither_the_file_nor_its_registrations(parts, channel):
    recipe = modsets.load_recipe("shallow-sea", channel=channel, noise="line", **SMALL)
    Path("job").write_bytes(cloudpickle.dumps(source := Synthesizer(recipe, 0)))
    work = "pickle.load(open('job', 'rb')).batch(0, 2).frames(0, 2, keep_clean=False)[0]"
    code = f"import pickle, numpy; numpy.save('made.npy', {work})"
    subprocess.run([sys.executable, "-c", code], check=True)
    np.testing.assert_array_equal(
        np.load("made.npy"), source.batch(0, 2).frames(0, 2, keep_clean=False)[0]
    )


def test_a_store_needs_no_extension_to_be_read_but_the_same_one_to_be_resumed(tmp_path):
    (tmp_path / "mine.py").write_text(PARTS)
    make = "generate shallow-sea --per-class 1 --snr 3 --noise line --set channel=free --out a.zarr"

    def run(line):
        command = [sys.executable, "-m", "uwasim_cli", *line.split()]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    for line in f"--extension mine.py {make}", "plot a.zarr", f"--extension mine.py {make}":
        assert (result := run(line)).returncode == 0, result.stderr
    (tmp_path / "mine.py").write_text(PARTS.replace("12_000", "12_100"))
    assert "--overwrite" in run(f"--extension mine.py {make}").stderr
