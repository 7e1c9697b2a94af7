import json

import numpy as np
import pytest
import sigmf
import soundfile
from click.testing import CliRunner
from measures import contents

import modsets
from uwasim_cli.main import main

RATE_HZ = 16_000
BAND = {"carrier_hz": 5000, "sample_rate_hz": 2000, "samples": 500}
TONES_HZ = {"low": 4800, "high": 5300}
TABLE = ["file,label,site", *(f"{name}{n}.wav,{name},s{n}" for name in TONES_HZ for n in range(4))]


def uwasim(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def imported(paths, out, **options):
    return modsets.open_dataset(modsets.import_recordings(paths, out, **options)).load()


def tone(frequency_hz, seed=0, seconds=1.0):
    time_s = np.arange(int(seconds * RATE_HZ)) / RATE_HZ
    noise = 1e-5 * np.random.default_rng(seed).standard_normal(time_s.size)
    return 0.5 * np.cos(2 * np.pi * frequency_hz * time_s + 1) + noise


@pytest.fixture
def clips(tmp_path):
    for name, frequency_hz in TONES_HZ.items():
        (tmp_path / "clips" / name.upper()).mkdir(parents=True)
        for n in range(4):
            path = tmp_path / "clips" / name.upper() / f"{name}{n}.wav"
            soundfile.write(path, tone(frequency_hz, n), RATE_HZ, "FLOAT")
    return tmp_path / "clips"


def test_passband_becomes_baseband_with_its_frequency_phase_and_level(clips, tmp_path):
    dataset = imported(clips, tmp_path / "a", **BAND)
    assert dataset.iq.shape == (32, 500)
    for row in (dataset.isel(example=n) for n in (1, 18)):
        offset_hz = TONES_HZ[row.modulation.item().lower()] - 5000
        time_s = float(row.start_s) + np.arange(500) / 2000
        np.testing.assert_allclose(row.iq, np.exp(2j * np.pi * offset_hz * time_s + 1j), atol=1e-3)
        assert row.level_db == pytest.approx(20 * np.log10(0.5), abs=0.01)


def test_no_recording_is_in_two_splits_and_every_class_is_in_each(clips, tmp_path):
    (clips / "LOW/copy.wav").write_bytes((clips / "LOW/low0.wav").read_bytes())
    dataset = imported(clips, tmp_path / "a", hop=100, **BAND)
    splits = dict(zip(dataset.recording.values, dataset.split.values, strict=True))
    assert [splits[name] for name in dataset.recording.values] == list(dataset.split.values)
    assert splits["LOW/copy.wav"] == splits["LOW/low0.wav"]
    assert len(set(zip(dataset.modulation.values, dataset.split.values, strict=True))) == 6


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + "\r\n".join(TABLE).replace(",", ";") + "\r\n;;\r\n",
        "My labels, May\n\n"
        + "\n\n".join(TABLE)
        .replace(",", "\t")
        .replace("file", "FILE")
        .replace(".wav", ".WAV")
        .replace("site", "Site"),
        "sep=,\n" + "\n".join('"' + line.replace(",", '", "') + '",,' for line in TABLE),
        "\n".join(["File name,Class,Site", *(f"C:\\data\\{line}" for line in TABLE[:0:-1])]),
        "\n".join(TABLE).replace(".wav", ""),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_store(clips, tmp_path, saved):
    stores = []
    for name, text in ("clean", "\n".join(TABLE)), ("saved", saved):
        (tmp_path / f"{name}.csv").write_text(text, newline="")
        options = {"labels": tmp_path / f"{name}.csv", "group": "Site"} | BAND
        stores.append(contents(modsets.import_recordings(clips, tmp_path / name, **options)))
    assert stores[0] == stores[1]
    dataset = modsets.open_dataset(tmp_path / "saved")
    assert len(set(zip(dataset.group.values, dataset.split.values, strict=True))) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,label\nlow9.wav,a", "line 2: low9.wav matches none"),
        ("file,label\nlow0.wav,a,b", "line 2: 3 values under 2 names"),
        ("file,kind\nlow0.wav,a", "name one of kind with --label-column"),
        ("file,label,class\nlow0.wav,a,b", "two columns that both mean label"),
        ("file,label,start\nlow0.wav,a,1", "start has no unit"),
        ("file,label,start_s\nlow0.wav,a,7", "lasts 1 s"),
        ("file;label;sample_start\nlow0.wav;a;1,000", "decimals or thousands"),
        ("file,split,stop_s\nlow0.wav,train,0.6\nlow0.wav,test,0.9", "the same sound would be in"),
        ("file,label,start_s,stop_s\nlow0.wav,a,#N/A,0.5", "line 2: start_s has no value"),
        ("file,label\nlow0.wav,4-FSK\nlow1.wav,4fsk", "look like one"),
        ("a,b\n1,2", "no header that names a column file"),
        ("file,label\nlow0.wav,é".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(clips, tmp_path, text, message):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    options = "--labels", tmp_path / "t.csv", "--out", tmp_path / "a", "--samples", 500
    assert message in uwasim("import", clips, *options).stderr
    assert not (tmp_path / "a").exists()


def test_an_error_names_a_parameter_in_python_and_a_flag_in_the_command(tmp_path):
    np.ones(8192, np.complex64).tofile(raw := tmp_path / "a.cf32")
    with pytest.raises(ValueError, match="give `input_rate_hz`"):
        modsets.import_recordings(raw, tmp_path / "a")
    assert "give --input-rate" in uwasim("import", raw, "--out", tmp_path / "a").stderr
    store = modsets.generate("harbour", tmp_path / "b", samples=256, per_class=1)
    refused = uwasim("export", store, "--format", "mat", "--out", tmp_path / "b.npy").stderr
    assert "--format mat contradicts" in refused
    assert "use --overwrite to replace it, or --out" in uwasim("generate", "--out", store).stderr


def test_raw_npy_stereo_and_sigmf_give_the_same_frames(tmp_path):
    parts = np.random.default_rng(0).integers(-9000, 9000, (2000, 2)).astype("<i2")
    iq = parts @ [1, 1j] / 32768
    parts.tofile(tmp_path / "a.cs16")
    parts.astype(">i2").tofile(tmp_path / "b.bin")
    np.save(tmp_path / "c.npy", iq.reshape(4, 500))
    soundfile.write(tmp_path / "d.flac", parts, 2000)
    parts.tofile(tmp_path / "e.sigmf-data")
    about = {"global": {"core:datatype": "ci16_le", "core:sample_rate": 2000}}
    (tmp_path / "e.sigmf-meta").write_text(json.dumps(about))
    expected = iq.reshape(4, 500) / np.sqrt(np.mean(abs(iq.reshape(4, 500)) ** 2, axis=1))[:, None]
    for name, options in {
        "a.cs16": {},
        "b.bin": {"datatype": "ci16_be"},
        "c.npy": {},
        "d.flac": {"channels": "iq"},
        "e.sigmf-data": {},
    }.items():
        dataset = imported(
            tmp_path / name, tmp_path / name[0], input_rate_hz=2000, samples=500, **options
        )
        np.testing.assert_allclose(dataset.iq, expected, atol=1e-6)


@pytest.mark.parametrize(("tuned_hz", "origin_hz"), [(0, 0), (9e6, 9e6), (9e6, 0)])
def test_each_annotation_gets_the_band_of_its_own_signal(tmp_path, tuned_hz, origin_hz):
    tones_hz = {"low": -5000, "high": 3000}
    cycles = np.outer(list(tones_hz.values()), np.arange(RATE_HZ) / RATE_HZ)
    np.exp(2j * np.pi * cycles).sum(axis=0).astype("<c8").tofile(tmp_path / "a.sigmf-data")
    notes = [
        {"core:sample_start": 0, "core:label": name}
        | {
            "core:freq_lower_edge": origin_hz + hz - 300,
            "core:freq_upper_edge": origin_hz + hz + 100,
        }
        for name, hz in tones_hz.items()
    ]
    about = {"core:datatype": "cf32_le", "core:sample_rate": RATE_HZ}
    meta = {"global": about, "captures": [{"core:frequency": tuned_hz}], "annotations": notes}
    (tmp_path / "a.sigmf-meta").write_text(json.dumps(meta))
    dataset = imported(tmp_path / "a.sigmf-meta", tmp_path / "a", sample_rate_hz=1000, samples=500)
    assert list(dataset.modulation.values) == ["low", "low", "high", "high"]
    assert (2 * abs(np.fft.fft(dataset.iq)).argmax(axis=1) == 100).all()


def test_silence_is_left_out_and_channels_stay_together(tmp_path):
    left, right = tone(4800), tone(5300)
    left[4000:12_000] = 0
    soundfile.write(tmp_path / "a.wav", np.column_stack([left, right]), RATE_HZ, "FLOAT")
    each = imported(tmp_path / "a.wav", tmp_path / "each", **BAND)
    assert each.start_s.values.tolist() == [0, 0.75, 0, 0.25, 0.5, 0.75]
    assert each.recording_channel.values.tolist() == [0, 0, 1, 1, 1, 1]
    assert imported(tmp_path / "a.wav", tmp_path / "all", channels="array", **BAND).iq.shape == (
        4,
        2,
        500,
    )


def test_a_damaged_recording_is_refused_before_anything_is_written(clips, tmp_path):
    last = clips / "LOW/low3.wav"
    soundfile.write(last, np.where(np.arange(RATE_HZ) == 9000, np.nan, 0.1), RATE_HZ, "FLOAT")
    assert "sample 9000 is nan" in uwasim("import", clips, "--out", tmp_path / "a").stderr
    last.write_bytes((clips / "LOW/low0.wav").read_bytes()[:5000])
    assert "truncated" in uwasim("import", clips, "--out", tmp_path / "a").stderr
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize(
    ("recipe", "settings"),
    [
        ("detection", {"snr_db": 20, "per_class": 3}),
        ("emitters", {"per_class": 3, "unlabelled": 2}),
        ("harbour", {"snr_db": 20, "per_class": 3, "hydrophones": 2}),
    ],
)
@pytest.mark.parametrize("form", ["sigmf", "numpy", "wav"])
def test_a_round_trip_keeps_samples_and_labels(tmp_path, recipe, settings, form):
    settings = (
        settings | {"modulations": "bpsk,noise"}
        if form == "wav" and recipe == "detection"
        else settings
    )
    store = modsets.generate(recipe, tmp_path / "a.zarr", samples=1024, noise="white", **settings)
    first, *table = modsets.export(store, tmp_path / "out", form=form, limit=8)
    labels = {} if form == "sigmf" else {"labels": table[0]}
    before = modsets.open_dataset(store).isel(example=slice(8)).load()
    after = imported(first, tmp_path / "b.zarr", **labels)
    assert (after.sample_rate_hz, after.carrier_hz) == (before.sample_rate_hz, before.carrier_hz)
    for name in before.drop_vars("iq"):
        np.testing.assert_array_equal(after.get(name, np.nan), before[name], err_msg=name)
    if form == "wav":
        error = np.mean(abs(after.iq.values - before.iq.values) ** 2, axis=-1)
        assert error.max() < 1e-2
        assert np.median(error[before.modulation != "noise"]) < 1e-3
    else:
        np.testing.assert_array_equal(after.iq, before.iq)


def test_the_sigmf_package_accepts_and_reads_an_export(tmp_path):
    store = modsets.generate("detection", tmp_path / "a.zarr", samples=256, per_class=3, snr_db=0)
    assert (
        uwasim("export", store, "--out", tmp_path / "t.sigmf-meta", "--split", "test").exit_code
        == 0
    )
    recording = sigmf.fromfile(tmp_path / "t.sigmf-meta")
    recording.validate()
    dataset = modsets.open_dataset(store)
    test = dataset.isel(example=dataset.split == "test")
    np.testing.assert_array_equal(recording.read_samples(), test.iq.values.ravel())
    assert [note["core:label"] for note in recording.get_annotations()] == list(
        test.modulation.values
    )
    assert "--overwrite" in uwasim("export", store, "--out", tmp_path / "t.sigmf-meta").stderr


def test_a_label_that_looks_like_a_formula_stays_text(clips, tmp_path):
    (clips / "LOW").rename(clips / "=1+1")
    store = modsets.import_recordings(clips, tmp_path / "a", **BAND)
    array, table = modsets.export(store, tmp_path / "x.npy")
    assert ",'=1+1," in table.read_text()
    assert "=1+1" in imported(array, tmp_path / "b", labels=table).modulation.values


def test_real_bursts_are_split_by_slot(public_data, tmp_path):
    folder = public_data / "sei/ft8_stations"
    labels = {"labels": folder / "labels.csv", "label_column": "station", "label_kind": "emitter"}
    dataset = imported(folder, tmp_path / "a", group="slot", **labels)
    assert dataset.iq.shape == (153, 1264)
    assert (dataset.emitter_name[0], dataset.emitter[0], dataset.emitter.max()) == ("A01", 0, 10)
    pairs = set(zip(dataset.group.values, dataset.split.values, strict=True))
    assert len(pairs) == len(set(dataset.group.values))
    assert modsets.plot(tmp_path / "a").axes
    annotated = imported(folder, tmp_path / "b", label_kind="emitter")
    np.testing.assert_array_equal(annotated.emitter, dataset.emitter)
