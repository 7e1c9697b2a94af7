"""Labels of every kind must give the frames that they mean, under the names that they have."""

import csv
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from measures import uwasim

import modsets
import uwasim as uw
import uwasim_ssl

RATE_HZ = 8000
FORM = "--carrier 2000 --sample-rate 1000 --samples 500"
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(name, *channels_hz, rate_hz=RATE_HZ):
    """Write 3 s of noise, in which each channel has some tones from 1 to 2 s."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    time_s = np.arange(3 * rate_hz) / rate_hz
    tones = [
        sum((np.sin(2 * np.pi * hz * time_s) for hz in own), 0 * time_s) for own in channels_hz
    ]
    noise = np.random.default_rng(list(name.encode())).standard_normal((len(tones), time_s.size))
    soundfile.write(name, (0.3 * (time_s // 1 == 1) * tones + 0.003 * noise).T, rate_hz)


def imported(paths, labels=None, options=FORM):
    if labels is not None:
        Path("labels.txt").write_text(labels)
    result = uwasim(
        "import --out o.zarr --overwrite", paths, options, "--labels labels.txt" * bool(labels)
    )
    assert result.exit_code == 0, result.stderr
    return modsets.open_dataset("o.zarr").load(), result.stderr


def refusal(paths, labels, options=FORM):
    Path("labels.txt").write_text(labels)
    result = uwasim("import --out o.zarr --labels labels.txt", paths, options)
    assert result.exit_code == 1
    return result.stderr


def frames(dataset, *more):
    """List the labelled frames, with whether each is loud."""
    columns = dataset.modulation, dataset.start_s, dataset.level_db > -20, *map(dataset.get, more)
    return [
        row for row in zip(*(column.values.tolist() for column in columns), strict=True) if row[0]
    ]


PINGS = [("ping", 1.0, True), ("ping", 1.5, True)]


@pytest.mark.parametrize(
    "labels",
    [
        "start_sec,end_sec,label\n1,2,ping",
        "Start (ms);Duration (ms);Class\n1000;1000;ping",
        "start_sample,stop_sample,label\n8000,16000,ping",
        "onset_s,offset_s,label\n1,2,ping",
        "offset_s,duration_s,label\n1,1,ping",
        "startTime [s],endTime [s],Label,note\n1,2,ping,loud",
        "1.000000\t2.000000\tping\n\\\t1900.000000\t2100.000000\n2.5\t2.5\tpoint\n",
        "1,000000\t2,000000\tping (p=0.93)\r\n\\\t-1,000000\t-1,000000\r\n",
        f"{RAVEN}Annotation\n1\tWaveform 1\t1\t1\t2\t0\t4000\tping\n"
        "1\tSpectrogram 1\t1\t1\t2\t0\t4000\tping",
        f"{RAVEN}Species\n1\tSpectrogram 1\t1\t.4\t.4\t9\t9\tping\n"
        "2\tSpectrogram 1\t1\t1\t2\t1900\t2100\tping",
        f"{RAVEN}Annotation\n1\tSpectrogram 1\t1\t1\t2\t1900\t2100\tping\n"
        "2\tSpectrogram 1\t1\t0\t1\t9\t99",
    ],
)
def test_a_stretch_is_read_however_it_is_written(labels):
    record("a.wav", [2000])
    assert frames(imported("a.wav", labels)[0]) == PINGS


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("file,onset,label\na.wav,1,ping", "onset has no unit"),
        ("file,start_frame,label\na.wav,1,ping", "start_frame has no unit"),
        ("file,debut,label\na.wav,1,ping\na.wav,2,ping", "differ in debut"),
        ("start_s,stop_s,low_freq,label\n1,2,3,ping", "low_freq has no unit"),
        ("start_s,stop_s,channel,label\n1,2,1,ping", "channel that is not among"),
        ("start_s,stop_s,label\n1,2,ping\n1,2,pong", "every frame would have two labels"),
        (
            f"{RAVEN}Begin File\tTags\n1\ts\t1\t1\t2\t1\t9\ta.wav\tp\n"
            "2\ts\t1\t4\t5\t1\t9\tb.wav\tp",
            "File Offset",
        ),
    ],
)
def test_a_stretch_that_is_unclear_is_refused_by_name(labels, cause):
    record("a.wav", [2000])
    assert cause in refusal("a.wav", labels)


@pytest.mark.parametrize(
    "labels",
    [
        "start_s,stop_s,channel,label\n1,2,1,ping",
        f"{RAVEN}Annotation\n1\tSpectrogram 1\t2\t1\t2\t1900\t2100\tping",
        "1\t2\tping (p=0.93, channel 1)",
        "1\t2\tping",
    ],
)
def test_a_channel_without_the_signal_never_gets_its_label(labels):
    record("a.wav", [], [2000])
    assert frames(imported("a.wav", labels)[0], "recording_channel") == [(*row, 1) for row in PINGS]


def test_raven_counts_time_through_a_sequence_of_files_or_has_a_table_for_each():
    record("rec/a.wav", [])
    record("rec/b.wav", [2000])
    row = "1\tSpectrogram 1\t1\t{}\t1900\t2100\t{}ping"
    table = f"{RAVEN}Begin File\tFile Offset (s)\tAnnotation\n" + row.format(
        "4,0\t5,0", "b.wav\t1,0\t"
    )
    expected = [(*ping, "b.wav") for ping in PINGS]
    assert frames(imported("rec", table)[0], "recording") == expected
    Path("rec/b.Table.1.selections.txt").write_text(f"{RAVEN}Annotation\n" + row.format("1\t2", ""))
    assert frames(imported("rec --labels rec")[0], "recording") == expected


@pytest.mark.parametrize("form", ["--like shallow-sea", "--samples 4096"])
def test_two_signals_at_once_each_get_frames_of_their_own(form):
    record("a.wav", [11_000, 12_700], rate_hz=48_000)
    labels = "start_s,stop_s,low_hz,high_hz,label\n0.9,2,10800,11200,a\n0.9,2,12500,12900,b"
    dataset = imported("a.wav", labels, form)[0]
    power = abs(np.fft.fft(dataset.iq.values[dataset.level_db > -20] * np.hanning(4096))) ** 2
    near = abs(np.fft.fftfreq(4096, 1 / dataset.sample_rate_hz)) < 200
    assert set(dataset.modulation.values) == {"a", "b"}
    assert (power[:, near].sum(axis=1) > 0.98 * power.sum(axis=1)).all()


def test_a_signal_outside_the_frames_is_refused_or_centred():
    record("rec/ping/a.wav", [18_000], rate_hz=48_000)
    assert "a signal near 18000 Hz" in uwasim("import rec --like shallow-sea").stderr
    dataset = imported("rec", options="--like shallow-sea --tune signal")[0]
    assert dataset.recording_carrier_hz.values == pytest.approx(18_000, abs=10)
    assert imported("rec", options="--like shallow-sea --tune fixed")[0].level_db.max() < -40


def test_sound_under_two_labels_is_left_out_and_counted():
    record("rec/ping/a.wav", [2000])
    dataset, said = imported("rec", "start_s,stop_s,label\n0,2,ping\n0,1,pong\n0,2,ping")
    assert (frames(dataset), "Left out 4 frames that have two labels" in said) == (PINGS, True)
    record("rec/pong/b.wav", [2100])
    soundfile.write("rec/pong/copy.flac", *soundfile.read("rec/ping/a.wav"))
    assert set(imported("rec")[0].recording.values) == {"pong/b.wav"}


@pytest.mark.parametrize("root", ["", "C:\\field\\"])
def test_rows_of_a_folder_that_is_not_imported_label_nothing(root):
    record("day1/a.wav", [2000])
    record("day1/b.wav", [])
    rows = [
        f"{root}{name},1,2,{label}"
        for name, label in [
            ("day1/a.wav", "ping"),
            ("day2/a.wav", "x"),
            ("day2/b.wav", "y"),
            ("day2/c.wav", "z"),
        ]
    ]
    dataset, said = imported("day1", "\n".join(["file,start_s,stop_s,label", *rows]))
    assert (frames(dataset), "Left out 3 rows" in said) == (PINGS, True)
    assert "both match" in refusal("day1", "file,label\nx/a.wav,x\ny/a.wav,y", "--overwrite")


@pytest.mark.parametrize("label", ["NA", "NaN", "#N/A", "unknown"])
def test_a_missing_label_is_no_class(label):
    record("a.wav", [2000])
    dataset = imported("a.wav", f"start_s,stop_s,label\n0,1,{label}\n1,2,ping")[0]
    assert dataset.modulation.values.tolist() == ["", "", "ping", "ping"]


def test_folders_give_classes_and_splits_and_may_be_links():
    for name in "data/train/bpsk/1.wav", "data/Test/bpsk/2.wav", "elsewhere/3.wav":
        record(name, [2000])
    Path("data/train/qpsk").symlink_to("../../elsewhere")
    Path("elsewhere/loop").symlink_to("..")
    dataset = imported("data")[0]
    pairs = set(zip(dataset.modulation.values, dataset.split.values, strict=True))
    assert pairs == {("bpsk", "train"), ("bpsk", "test"), ("qpsk", "train")}


@pytest.mark.parametrize("task", ["modulation", "emitter"])
def test_names_come_out_of_every_command_as_they_went_in(task, monkeypatch):
    monkeypatch.setattr("uwasim_ssl.methods.supcon._LINEAR_STEPS", 5)
    names = ["$a_b_c$", "007", "_A01", "fw1", "fw1.0"]
    for name in names:
        for number in range(3):
            record(f"rec/{name}/{number}.wav", [2000])
    imported("rec", options=f"--samples 2048 --label-kind {task}")
    how = "--method classical --encoder general" if task == "emitter" else "--epochs 1"
    assert uwasim(f"train {task} o.zarr --out run {how}").exit_code == 0
    assert sorted(json.loads(uwasim("info o.zarr --json").stdout)["counts"][task]) == names
    assert sorted(json.loads(uwasim("evaluate run o.zarr --json").stdout)["by_class"]) == names
    assert {row["label"] for row in json.loads(uwasim("predict run o.zarr --json").stdout)} <= set(
        names
    )
    assert {axes.get_title() for axes in modsets.plot("o.zarr").axes} >= set(names)
    uwasim("export o.zarr --out x.mat")
    again = imported("x.mat", options="")[0]
    assert sorted(set(again["emitter_name" if task == "emitter" else task].values)) == names


def test_sigmf_annotations_end_with_their_capture_in_any_archive():
    uw.white_noise(np.random.default_rng(0), 2000).tofile("a.sigmf-data")
    meta = {
        "global": {"core:datatype": "cf32_le", "core:sample_rate": 1000},
        "captures": [
            {"core:sample_start": at, "core:frequency": 9e3 + at // 9000} for at in (0, 1000, 9000)
        ],
        "annotations": [{"core:sample_start": 1000 * n, "core:label": "ab"[n]} for n in range(2)],
    }
    Path("a.sigmf-meta").write_text(json.dumps(meta))
    with tarfile.open("a.sigmf.gz", "w:gz") as tar, zipfile.ZipFile("a.sigmf.zip", "w") as zipped:
        for name in "a.sigmf-meta", "a.sigmf-data":
            tar.add(name, f"a/{name}")
            zipped.write(name, f"a/{name}")
    for name in "a.sigmf-meta", "a.sigmf.gz", "a.sigmf.zip":
        assert imported(name, options="--samples 500")[0].modulation.values.tolist() == list("aabb")
    Path("a.sigmf.xz").write_bytes(lzma.compress(b"x" * 9999)[:-9])
    assert "not a SigMF archive" in uwasim("import a.sigmf.xz").stderr


def test_whatever_scan_writes_is_imported_to_the_same_frames():
    rng = np.random.default_rng(0)
    bpsk = uw.Waveform(modulation="bpsk", symbol_rate_hz=500)
    sent = uw.modulate(rng.integers(2, size=800), bpsk, sample_rate_hz=2000, carrier_hz=4000)
    sound = np.pad(sent.passband(16_000), 16_000)[:, None] * [0, 0.1]
    soundfile.write("a.wav", sound + 0.003 * rng.standard_normal(sound.shape), 16_000)
    outputs = "--audacity a.txt --raven r.txt --sigmf s.sigmf-meta"
    Path("a.csv").write_text(uwasim("scan a.wav --csv", outputs).stdout)
    Path("edited.txt").write_text(Path("a.txt").read_text().replace("bpsk", "My modem 1.00"))
    form = "--carrier 6500 --sample-rate 2000 --samples 1024"
    for source in (
        "s.sigmf-meta",
        *(f"a.wav --labels {name}" for name in ("a.csv", "a.txt", "r.txt", "edited.txt")),
    ):
        dataset = imported(source, options=form)[0]
        assert (
            dataset.modulation.values.tolist()
            == ["My modem 1.00" if "edited" in source else "bpsk"] * 3
        )
        assert dataset.recording_channel.values.tolist() == [1] * 3
        assert dataset.start_s[0] == pytest.approx(1, abs=0.05)
        assert dataset.level_db.min() > -23

    Path("rec").mkdir()
    for number in range(2):
        soundfile.write(
            f"rec/{number}.wav", sound + 0.003 * rng.standard_normal(sound.shape), 16_000
        )
    uwasim_ssl.write_raven_selections(
        "all.txt", {path: found for path, found, _ in uwasim_ssl.scan_files("rec")}
    )
    rows = list(csv.DictReader(Path("all.txt").read_text().splitlines(), delimiter="\t"))
    assert float(rows[1]["Begin Time (s)"]) == pytest.approx(len(sound) / 16_000 + 1, abs=0.05)
    assert imported("rec --labels all.txt", options=form)[0].start_s[3] == pytest.approx(
        1, abs=0.05
    )
