import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import sigmf
import soundfile
from click.testing import CliRunner

import modsets
import uwasim as uw
import uwasim_ssl
from uwasim.core.stream import Stream
from uwasim.io.recordings import write_recording
from uwasim_cli.main import main
from uwasim_ssl.scanning.classify import RUNS, SHIPPED

RATE_HZ = 48_000
HEADER = [
    "start_s",
    "end_s",
    "center_hz",
    "bandwidth_hz",
    "snr_db",
    "label",
    "probability",
    "channel",
]


def sea_noise(seconds, rate_hz=RATE_HZ):
    """White noise of unit power, under a rumble and some snaps."""
    rng, count = np.random.default_rng(1), int(seconds * rate_hz)
    rumble = np.convolve(rng.standard_normal(count), np.hanning(rate_hz // 240), "same")
    snaps = 20 * rng.standard_normal(count) * (rng.random(count) < 5e-4)
    return rng.standard_normal(count) + rumble + snaps


def add(sound, start_s, seconds, center_hz, snr_db, rate_hz=RATE_HZ, ones=False, **settings):
    waveform = uw.Waveform(**settings)
    count = round(seconds * waveform.symbol_rate_hz) * waveform.bits_per_symbol
    bits = np.random.default_rng(count).integers(2, size=count) | ones
    sent = uw.modulate(bits, waveform, sample_rate_hz=rate_hz, carrier_hz=center_hz)
    power = 10 ** (snr_db / 10) * 1.2 * waveform.bandwidth_hz / (rate_hz / 2)
    burst = np.sqrt(2 * power) * (sent.samples * np.exp(2j * np.pi * center_hz * sent.time_s)).real
    first = max(round((start_s + sent.start_s) * rate_hz), 0)
    sound[first : first + burst.size] += burst[: sound.size - first]
    return sound


def scan(sound, rate_hz=RATE_HZ, **options):
    return uwasim_ssl.scan(Stream.of(sound, sample_rate_hz=rate_hz), **options)


def run(*words):
    return CliRunner().invoke(main, ["scan", *map(str, words)])


@pytest.fixture(scope="module")
def three_signals():
    sound = add(sea_noise(6), 1, 1.5, 6000, 10, modulation="bpsk", symbol_rate_hz=1200)
    add(sound, 1.5, 2, 15_000, 6, modulation="4fsk", symbol_rate_hz=300)
    return add(sound, 4, 1, 10_000, 8, modulation="ofdm", symbol_rate_hz=25, subcarriers=128)


@pytest.fixture
def wav(three_signals, tmp_path):
    soundfile.write(tmp_path / "sea.wav", three_signals / 200, RATE_HZ)
    return tmp_path / "sea.wav"


def test_signals_at_once_get_their_times_bands_snrs_and_labels(three_signals):
    found = scan(three_signals)
    assert [one.label for one in found] == ["bpsk", "4fsk", "ofdm"]
    times_s = [(one.start_s, one.end_s) for one in found]
    np.testing.assert_allclose(times_s, [(1, 2.5), (1.5, 3.5), (4, 5)], atol=0.03)
    np.testing.assert_allclose([one.center_hz for one in found], [6000, 15_000, 10_000], atol=60)
    np.testing.assert_allclose([one.bandwidth_hz for one in found], [1300, 1100, 4000], rtol=0.15)
    # The bands of PSK and FSK are narrower than their stated ones, and hold less noise.
    np.testing.assert_allclose([one.snr_db for one in found], [11, 7.3, 8.1], atol=1)
    assert min(one.probability for one in found) > 0.7


@pytest.mark.parametrize(
    ("label", "settings"),
    [
        ("qpsk", {"modulation": "qpsk", "symbol_rate_hz": 5000}),
        ("bpsk", {"modulation": "bpsk", "symbol_rate_hz": 100}),
        ("2fsk", {"modulation": "2fsk", "symbol_rate_hz": 100, "fsk_index": 4}),
        ("fh-fsk", {"modulation": "janus", "symbol_rate_hz": 160}),
        ("chirp", {"modulation": "hfm", "symbol_rate_hz": 5, "sweep_hz": 4000, "ones": True}),
        ("ping", {"modulation": "ping", "symbol_rate_hz": 4, "duty_cycle": 0.05, "ones": True}),
    ],
)
def test_each_kind_is_one_row(label, settings):
    (one,) = scan(add(sea_noise(5), 1, 2, 11_520, 12, **settings))
    assert (one.label, one.start_s) == (label, pytest.approx(1, abs=0.05))


@pytest.mark.parametrize("rate_hz", [8000, 44_100, 250_000])
def test_steady_signal_is_found_at_any_rate(rate_hz):
    sound = add(
        sea_noise(3, rate_hz), 0, 3, 2500, 10, rate_hz, modulation="bpsk", symbol_rate_hz=600
    )
    (one,) = scan(sound, rate_hz)
    assert (one.label, one.start_s, one.end_s) == ("bpsk", 0, pytest.approx(3, abs=0.03))
    assert one.center_hz == pytest.approx(2500, abs=10)


def test_signal_over_several_stretches_is_one_row_whatever_the_workers():
    sound = add(sea_noise(80, 8000), 5, 70, 2000, 8, 8000, modulation="qpsk", symbol_rate_hz=500)
    (one,) = scan(sound, 8000, workers=1)
    assert (one.label, round(one.start_s), round(one.end_s)) == ("qpsk", 5, 75)
    assert scan(sound, 8000, workers=3) == [one]


def test_channels_share_a_row_and_name_the_best():
    bpsk = {"modulation": "bpsk", "symbol_rate_hz": 900}
    channels = [
        np.zeros(3 * RATE_HZ),
        *(add(sea_noise(3), 1, 1, 9e3, db, **bpsk) for db in (5, 15)),
    ]
    assert [(one.label, one.channel) for one in scan(channels)] == [("bpsk", 2)]
    assert scan(channels, channel=0) == []
    with pytest.raises(ValueError, match="channel must be from 0 to 2"):
        scan(channels, channel=3)


def test_weak_sparse_burst_is_found_among_louder_whistles():
    rng, t = np.random.default_rng(3), np.arange(RATE_HZ // 2) / RATE_HZ
    sound = add(sea_noise(6), 2, 1, 9000, 3, modulation="8fsk", symbol_rate_hz=100)
    for first in rng.integers(sound.size - t.size, size=25):
        pitch_hz = rng.uniform(6e3, 14e3) + 2500 * np.sin(
            rng.uniform(5, 12) * t + rng.uniform(0, 6)
        )
        whistle = np.hanning(t.size) * np.cos(2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ)
        sound[first : first + t.size] += whistle
    (one,) = (one for one in scan(sound) if one.label != "chirp")  # As a piece of one may be.
    assert one.label.endswith("fsk")
    assert (one.start_s, one.end_s) == pytest.approx((2, 3), abs=0.1)
    assert one.center_hz == pytest.approx(9000, abs=150)


@pytest.mark.parametrize(
    ("law", "seconds", "sweep_hz", "snr_db"),
    [("lfm", 1, 4000, 0), ("hfm", 1, -6000, 30), ("lfm", 0.025, 5000, 20), ("hfm", 2, 3000, 5)],
)
def test_lone_sweep_is_one_chirp(law, seconds, sweep_hz, snr_db):
    form = {"symbol_rate_hz": 1 / seconds, "sweep_hz": sweep_hz, "duty_cycle": 1, "taper": 0.05}
    (one,) = scan(add(sea_noise(5), 1, seconds, 11_000, snr_db, ones=True, modulation=law, **form))
    assert one.label == "chirp"
    assert (one.start_s, one.duration_s) == pytest.approx((1, seconds), abs=0.06)
    assert one.bandwidth_hz == pytest.approx(abs(sweep_hz), rel=0.15)


def test_burst_that_follows_a_swell_of_the_noise_keeps_its_own_start():
    sound = sea_noise(12)
    sound[2 * RATE_HZ : 4 * RATE_HZ] *= 5
    (one,) = scan(add(sound, 4, 1, 12_000, 22, modulation="bpsk", symbol_rate_hz=9600))
    assert one.label == "bpsk"
    assert (one.start_s, one.end_s) == pytest.approx((4, 5), abs=0.03)


def test_snr_survives_clicks_that_are_louder_beside_a_burst_than_in_it():
    rng = np.random.default_rng(4)
    sound = add(
        rng.standard_normal(5 * RATE_HZ), 2, 1, 9000, 3, modulation="4fsk", symbol_rate_hz=300
    )
    sound[rng.integers(RATE_HZ, 2 * RATE_HZ - 2000, size=30)] += 100
    (one,) = scan(sound)
    assert -3 < one.snr_db < 6


def test_signal_of_no_class_is_unknown():
    t = np.arange(RATE_HZ) / RATE_HZ
    sound = sea_noise(4)
    sound[RATE_HZ : 2 * RATE_HZ] += (
        np.cos(2 * np.pi * np.outer(t, np.arange(8000, 11_001, 100)) + np.arange(31) ** 2).sum(1)
        / 4
    )
    assert [one.label for one in scan(sound)] == ["unknown"]


@pytest.mark.parametrize("size", [1, 100, 1100, 3000, 200_000])
@pytest.mark.parametrize("kind", ["silence", "constant", "noise", "dropout", "step"])
def test_nothing_is_found_in_nothing(kind, size):
    noise, late = sea_noise(5)[:size], np.arange(size) > size / 2
    sounds = {"silence": 0, "constant": 0.5, "noise": noise, "dropout": noise * late}
    assert scan(np.zeros(size) + sounds.get(kind, noise * (1 + 9 * late))) == []


def test_clipped_signal_is_one_row_without_its_harmonics():
    sound = add(sea_noise(4), 1, 1, 3000, 50, modulation="bpsk", symbol_rate_hz=500)
    assert [one.label for one in scan(np.clip(sound, -50, 50))] == ["bpsk"]


def test_command_prints_and_writes_every_output(wav, tmp_path):
    outputs = ["--sigmf", tmp_path / "sea.sigmf-meta", "--audacity", tmp_path / "sea.txt"]
    result = run(wav, "--csv", *outputs, "--plot", tmp_path / "sea.png")
    header, *rows = csv.reader(result.stdout.splitlines())
    assert (header, [row[5] for row in rows]) == (HEADER, ["bpsk", "4fsk", "ofdm"])
    assert (tmp_path / "sea.png").read_bytes().startswith(b"\x89PNG")

    times, band = (line.split("\t") for line in (tmp_path / "sea.txt").read_text().split("\n")[:2])
    assert (round(float(times[1]), 1), times[2][:4], band[0]) == (2.5, "bpsk", "\\")
    assert float(band[1]) < 6000 < float(band[2])

    recording = sigmf.fromfile(tmp_path / "sea.sigmf-meta")
    recording.validate()
    first = recording.get_annotations()[0]
    assert first["core:label"] == "bpsk"
    assert first["core:sample_start"] == pytest.approx(RATE_HZ, abs=1500)
    assert "--overwrite" in run(wav, *outputs).stderr
    assert "name of its own" in run(wav, "--audacity", wav, "--overwrite").stderr


def test_baseband_sigmf_keeps_its_carrier_samples_and_annotations(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "iq.sigmf-meta"
    bpsk = uw.Waveform(modulation="bpsk", symbol_rate_hz=1000, center_hz=-3000)
    burst = uw.modulate(
        rng.integers(2, size=1000), bpsk, sample_rate_hz=16e3, carrier_hz=1e8
    ).samples
    samples = uw.white_noise(rng, 64_000)
    samples[16_000:][: burst.size] += burst
    theirs = {"annotations": [{"core:sample_start": 0, "core:label": "mine"}]}
    write_recording(path, Stream.of(samples, sample_rate_hz=16e3, carrier_hz=1e8), metadata=theirs)
    data = path.with_suffix(".sigmf-data").read_bytes()
    for _ in range(2):
        (row,) = json.loads(run(path, "--json", "--sigmf", path, "--overwrite").stdout)
    assert row["center_hz"] == pytest.approx(1e8 - 3000, abs=10)
    labels = [one["core:label"] for one in json.loads(path.read_text())["annotations"]]
    assert labels == ["mine", "bpsk"]
    assert path.with_suffix(".sigmf-data").read_bytes() == data


def test_folder_is_one_table_that_import_takes_and_a_damaged_file_spares_the_rest(wav, tmp_path):
    (tmp_path / "day 2").mkdir()
    soundfile.write(tmp_path / "day 2/quiet.flac", sea_noise(1) / 200, RATE_HZ)
    (tmp_path / "cut.wav").write_bytes(wav.read_bytes()[:100_000])
    result = run(tmp_path, "--csv")
    header, *rows = csv.reader(result.stdout.splitlines())
    assert (result.exit_code, header) == (1, ["file", *HEADER])
    assert [(row[0], row[6]) for row in rows] == [(str(wav), n) for n in ("bpsk", "4fsk", "ofdm")]
    assert re.search("Not scanned: .*cut.wav is truncated.*\nSignals in 1 of 3", result.stderr)
    assert "one file at a time" in run(tmp_path, "--plot", "a.png").stderr

    (tmp_path / "found.csv").write_text(result.stdout)
    form = {"sample_rate_hz": 8000, "carrier_hz": 9000, "samples": 4096}
    store = modsets.import_recordings(
        wav, tmp_path / "a.zarr", labels=tmp_path / "found.csv", **form
    )
    frames = modsets.open_dataset(store)
    carriers_hz = dict(
        zip(frames.modulation.values, frames.recording_carrier_hz.values, strict=True)
    )
    assert carriers_hz == pytest.approx({"bpsk": 9000, "4fsk": 15_000, "ofdm": 9000}, abs=60)
    (block,) = modsets.plot(store).subfigs
    assert all(axes.images for axes in block.axes[:6])
    assert "centre" in block.get_supylabel()
    offsets_hz = dict(zip(frames.modulation.values, frames.center_hz.values, strict=True))
    assert offsets_hz == pytest.approx({"bpsk": -3000, "4fsk": 0, "ofdm": 1000}, abs=60)


def test_truncated_file_is_reported(wav):
    wav.write_bytes(wav.read_bytes()[:100_000])
    result = run(wav)
    assert result.exit_code == 1
    assert "truncated" in result.stderr


def test_own_run_names_what_it_knows_and_leaves_the_rest_unknown(three_signals):
    own = Path(__file__).parent / "data/format-1-modulation.run"
    bpsk, fsk, ofdm = scan(three_signals, model=own)
    assert {bpsk.label, fsk.label} <= set(uw.MODULATIONS)
    assert (bpsk.label[1:], fsk.label[1:], ofdm.label) == ("psk", "fsk", "unknown")
    with pytest.raises(ValueError, match="not a modulation run"):
        scan(three_signals, model=own.with_name("format-1-detector.run"))


def test_retraining_makes_a_folder_that_scan_takes(wav, tmp_path):
    recipe = modsets.load_recipe("survey", snr_db=10)
    folder = uwasim_ssl.train_scanner(tmp_path / "new", recipe, per_class=3, epochs=1)
    for store in folder.glob("*.zarr"):
        shutil.rmtree(store)
    runs = {name: uwasim_ssl.load_run(folder / name) for name in RUNS}
    for name, new in runs.items():
        shipped = uwasim_ssl.load_run(SHIPPED / name)
        assert (new.task, new.classes, new.encoder) == (
            shipped.task,
            shipped.classes,
            shipped.encoder,
        )
        assert new.record["samples"] == shipped.record["samples"]
    assert runs["detector"].record["started_from"] == runs["classifier"].record["weights_sha256"]
    with pytest.raises(ValueError, match="labels no frames"):
        uwasim_ssl.predict(folder / "finder", np.ones((1, 16_384), np.complex64))

    # Networks this young find nothing themselves, so the shipped ones find what the new one names.
    usual = run(wav, "--csv").stdout
    assert run(wav, "--model", folder, "--csv").stdout != usual
    for name in "finder", "detector":
        shutil.copytree(SHIPPED / name, folder / name, dirs_exist_ok=True)
    _, *rows = csv.reader(run(wav, "--model", folder, "--csv").stdout.splitlines())
    assert [(round(float(row[0]), 1), row[5]) for row in rows] == [
        (start_s, "unknown") for start_s in (1, 1.5, 4)
    ]


def test_shipped_runs_are_small_and_saw_only_the_simulator():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 2e6
    for name in "finder", "classifier", "detector":
        for store in uwasim_ssl.load_run(SHIPPED / name).stores_seen:
            assert (store["recipe"]["name"], store["recipe"]["noise"]) == ("survey", ["clutter"])
