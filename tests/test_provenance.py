"""Frames that share a source with training must never be scored, whatever route they took."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from measures import uwasim

import modsets
import uwasim as uw
import uwasim_ssl
from modsets.store.provenance.group_splits import FEW, deal
from modsets.store.provenance.pieces import PIECE, overlapping

FIXTURES = Path(__file__).parent / "data"
RATE_HZ = 48_000
SMALL = {"samples": 512, "snr_db": 10, "modulations": "bpsk,4fsk", "per_class": 20}
LIKE = {"carrier_hz": 11e3, "sample_rate_hz": 2000, "samples": 512}


@pytest.fixture(autouse=True)
def quick_and_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("uwasim_ssl.methods.supcon._LINEAR_STEPS", 2)


def sound(seed, seconds=0.6):
    """Return noise that is louder at low frequencies, under a tone that all recordings have."""
    noise = np.random.default_rng(seed).standard_normal(int(seconds * RATE_HZ))
    tone = np.sin(2 * np.pi * 11_100 * np.arange(noise.size) / RATE_HZ)
    return 0.1 * tone + 0.002 * scipy.signal.lfilter([1], [1, -0.9], noise)


def record(folder, numbers, seconds=0.6):
    for number in numbers:
        Path(folder, "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        path = Path(folder, "ab"[number % 2], f"{number}.wav")
        soundfile.write(path, sound(number, seconds), RATE_HZ, "PCM_24")
    return folder


def splits_of(store, by="recording"):
    dataset = modsets.open_dataset(store)
    return dict(zip(dataset[by].values.tolist(), dataset.split.values.tolist(), strict=True))


def trained(*stores, **options):
    return uwasim_ssl.train_modulation(list(stores), "run", epochs=1, overwrite=True, **options)


def scored(run, store, split="all"):
    report = uwasim_ssl.evaluate(run, store, split=split)
    assert report["accuracy"]["examples"] == report["seen"]["of"] - report["seen"]["examples"]
    return report["accuracy"]["examples"]


def count(store, condition):
    return int(condition(modsets.open_dataset(store)).sum())


@given(
    st.sets(st.text(max_size=4), min_size=FEW + 1), st.sets(st.text(max_size=4)), st.integers(0, 9)
)
def test_no_group_is_moved_by_others(old, new, seed):
    def dealt(names):
        return deal({name: {"x": 1} for name in names}, shares=(7, 1, 2), seed=seed)

    assert dealt(old).items() <= dealt(old | new).items()


@given(st.lists(st.integers(3, FEW), min_size=1, max_size=5), st.integers(0, 999))
def test_a_class_of_few_groups_is_in_every_split(sizes, seed):
    groups = {f"{name} {n}": {name: 1} for name, size in enumerate(sizes) for n in range(size)}
    dealt = deal(groups, shares=(7, 1, 2), seed=seed)
    assert len({(group.split()[0], split) for group, split in dealt.items()}) == 3 * len(sizes)


def test_many_groups_are_dealt_in_proportion():
    splits = list(deal({str(n): {"x": 1} for n in range(10_000)}, shares=(7, 1, 2)).values())
    shares = [splits.count(name) / 1000 for name in ("train", "validation", "test")]
    assert shares == pytest.approx([7, 1, 2], abs=0.15)


PIECES = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9), st.integers(1, 5)), max_size=9)


@given(PIECES, PIECES)
def test_pieces_overlap_as_intervals_do(ours, theirs):
    a, b = (np.array([(2**63 + n, t, t + d) for n, t, d in each], PIECE) for each in (ours, theirs))
    expected = [any(n == m and t < u + e and u < t + d for m, u, e in theirs) for n, t, d in ours]
    assert overlapping(a, b, []).tolist() == expected


def test_added_recordings_move_no_other_and_reshuffled_ones_are_not_scored():
    first = modsets.import_recordings(record("rec", range(30)), "a", **LIKE)
    run = trained(first)
    second = modsets.import_recordings(record("rec", range(30, 36)), "b", **LIKE)
    assert splits_of(first).items() < splits_of(second).items()
    assert scored(run, second, "test") == count(second, lambda d: d.split == "test")

    other = modsets.import_recordings("rec", "c", seed=1, hop=100, **LIKE)
    seen = [name for name, split in splits_of(first).items() if split != "test"]
    assert scored(run, other) == count(other, lambda d: ~d.recording.isin(seen))
    said = uwasim("evaluate run c --split all").stderr
    assert f"Left out {count(other, lambda d: d.recording.isin(seen))} of" in said
    kept = json.loads(uwasim("evaluate run c --split all --keep-seen --json --overwrite").stdout)
    assert kept["accuracy"]["examples"] == kept["seen"]["of"]

    both = trained(first, other)
    learnt, checked = (both.seen(split).pieces["id"] for split in ("train", "validation"))
    assert checked.size
    assert not np.intersect1d(learnt, checked).size


COPIES = {
    "16-bit.flac": lambda x: (x, RATE_HZ, "PCM_16"),
    "louder.wav": lambda x: (-5 * x, RATE_HZ, "FLOAT"),
    "stereo.wav": lambda x: (np.c_[x, x[::-1]], RATE_HZ, "PCM_16"),
    "resampled.wav": lambda x: (scipy.signal.resample_poly(x, 147, 160), 44_100, "PCM_16"),
    "excerpt.wav": lambda x: (x[50_001:-30_000], RATE_HZ, "PCM_16"),
    "lossy.ogg": lambda x: (x, RATE_HZ, "VORBIS"),
}


@pytest.mark.parametrize("name", COPIES)
def test_a_copy_of_any_kind_is_known_for_one(name):
    first = modsets.import_recordings(record("rec", range(6), 6), "a", **LIKE)
    Path("copies/a").mkdir(parents=True)
    for number in 0, 2, 4:
        soundfile.write(f"copies/a/{number}-{name}", *COPIES[name](sound(number, 6)))
    copies = modsets.import_recordings("copies", "c", channels="first", **LIKE)
    assert scored(trained(first), copies) == count(copies, lambda _: _.split != "") // 3
    shutil.copytree("copies", "rec", dirs_exist_ok=True)
    groups = modsets.open_dataset(modsets.import_recordings("rec", "b", **LIKE)).group
    assert len(set(groups.values)) == 6
    assert splits_of("a").items() < splits_of("b").items() or name in ("louder.wav", "stereo.wav")


@pytest.mark.parametrize(
    "route", ["a.npy --labels a.csv", "a.sigmf", "a.h5", "a.mat", "wavs --labels wavs/labels.csv"]
)
def test_an_export_is_known_when_it_is_imported(route):
    run = trained(modsets.generate("harbour", "a.zarr", **SMALL))
    uwasim("export a.zarr --out", route.split()[0], "--format wav" * ("wavs" in route))
    assert uwasim("import --out b", route).exit_code == 0
    assert scored(run, "b") == 8


@pytest.mark.parametrize("form", ["numpy", "wav"])
def test_frames_are_known_by_their_samples_alone(form):
    dataset = modsets.open_dataset(modsets.generate("harbour", "a.zarr", **SMALL))
    labels = dataset.modulation.values
    if form == "numpy":
        np.save("x.npy", (3000j * dataset.iq.values[::-1]).round())
        rows, options = enumerate(labels[::-1]), {"paths": "x.npy", "input_rate_hz": 2000}
    else:
        modsets.export("a.zarr", "x", form="wav")
        rows, options = (
            ((f"{n:02}.wav", label) for n, label in enumerate(labels)),
            {"paths": "x"} | LIKE,
        )
    Path("x.csv").write_text(
        f"{'row' if form == 'numpy' else 'file'},label\n" + "".join(f"{a},{b}\n" for a, b in rows)
    )
    assert (
        scored(trained("a.zarr"), modsets.import_recordings(out="b", labels="x.csv", **options))
        == 8
    )


@pytest.mark.parametrize("files", [1, 9])
@pytest.mark.parametrize("use", ["noise", "waveform"])
def test_files_of_a_recipe_that_trained_are_left_out_under_any_seed(use, files):
    Path("own").mkdir()
    for number in range(files):
        noise = np.random.default_rng(number).standard_normal(
            int(RATE_HZ * (9 if files == 1 else 1))
        )
        soundfile.write(f"own/{number}.wav", 0.1 * noise, RATE_HZ)
    settings = SMALL | ({"noise": "own"} if use == "noise" else {"modulations": "bpsk,own/"})
    run = trained(modsets.generate("harbour", "a.zarr", **settings))
    fresh = modsets.generate("harbour", "b.zarr", seed=1, **settings)
    assert all(verdict != "leak" for check, verdict, _ in modsets.audit(fresh) if "shared" in check)
    assert scored(run, fresh, "test") == 8
    assert scored(run, fresh) == (8 if use == "noise" else 24)
    uwasim("export b.zarr --out b.npy")
    assert scored(run, modsets.import_recordings("b.npy", "c", labels="b.csv")) == scored(
        run, fresh
    )


def test_a_recording_that_was_noise_in_training_is_known_when_imported():
    store = modsets.generate("harbour", "a.zarr", noise=record("rec", range(8)), **SMALL)
    Path("t.csv").write_text("file,label\n" + "".join(f"{n}.wav,BPSK\n" for n in range(8)))
    real = modsets.import_recordings("rec", "b", labels="t.csv", **LIKE)
    dataset = modsets.open_dataset(store)
    seen = set(";".join(dataset.noise_recording.values[dataset.split != "test"]).split(";"))
    assert scored(trained(store), real) == count(real, lambda d: ~d.recording.isin(list(seen)))


def test_a_measured_channel_is_left_out_where_it_trained():
    taps = uw.white_noise(np.random.default_rng(0), (1, 400, 4))
    uw.write_channel(
        "sea.mat",
        uw.ImpulseResponse(taps=taps, delay_rate_hz=4000, time_rate_hz=20, carrier_hz=11e3),
    )
    run = trained(modsets.generate("harbour", "a.zarr", channel="sea.mat", **SMALL))
    fresh = modsets.generate("harbour", "b.zarr", channel="sea.mat", seed=1, **SMALL)
    assert scored(run, fresh, "test") == 8
    assert scored(run, fresh) == 8


def test_windows_that_overlap_stay_in_one_split():
    noise = uw.white_noise(np.random.default_rng(0), (12, 2048))
    windows = np.lib.stride_tricks.sliding_window_view(noise, 256, axis=1)[:, ::100].reshape(
        -1, 256
    )
    np.save("x.npy", np.random.default_rng(0).permutation(windows))
    store = modsets.import_recordings("x.npy", "a", input_rate_hz=1000)
    assert len(splits_of(store, "group")) == 12
    assert all(verdict != "leak" for _, verdict, _ in modsets.audit(store))


def test_training_holds_out_recordings_if_none_validates():
    record("rec/train", range(8))
    store = modsets.import_recordings(record("rec/test", range(8, 10))[:3], "a", **LIKE)
    run = trained(store)
    assert len(run.seen("validation").pieces) + len(run.seen("train").pieces) == 8
    assert scored(run, store) == 4


def test_audit_says_when_one_recording_cannot_show_a_shortcut():
    soundfile.write("a.wav", np.r_[sound(0, 3), 0.1 * sound(1, 3)], RATE_HZ)
    Path("t.csv").write_text("start_s,stop_s,emitter\n0,3,A\n3,6,B")
    findings = modsets.audit(modsets.import_recordings("a.wav", "a", labels="t.csv", **LIKE))
    assert (
        "emitter from power",
        "not testable",
        "all frames of A are of one recording or group",
    ) in findings


def test_a_run_and_an_import_without_sources_keep_their_names_and_their_guards():
    run, store = FIXTURES / "format-1-import.run", FIXTURES / "format-1-import.zarr"
    assert sorted(uwasim_ssl.evaluate(run, store)["by_class"]) == ["A01", "A02"]
    with pytest.raises(ValueError, match="shares examples"):
        uwasim_ssl.evaluate(run, store, split="all")
    new = uwasim_ssl.train_emitter(store, "run", method="classical", encoder="general")
    assert new.classes == ["A01", "A02"]
    with pytest.raises(ValueError, match="shares examples"):
        uwasim_ssl.evaluate(new, store, split="all")


def test_the_sources_of_a_released_run_are_still_known():
    run, store = FIXTURES / "format-1-sources.run", FIXTURES / "format-1-sources.zarr"
    record("rec", range(6))
    Path("t.csv").write_text(
        "file,emitter\n" + "".join(f"{n}.wav,{'ab'[n % 2]}\n" for n in range(6))
    )
    assert scored(run, modsets.import_recordings("rec", "a", labels="t.csv", hop=300, **LIKE)) == 6
    np.save("x.npy", (dataset := modsets.open_dataset(store)).iq.values)
    Path("x.csv").write_text(
        "row,emitter\n" + "".join(f"{a},{b}\n" for a, b in enumerate(dataset.emitter_name.values))
    )
    assert (
        scored(run, modsets.import_recordings("x.npy", "b", labels="x.csv", input_rate_hz=2000))
        == 4
    )


def test_a_score_names_the_classes_that_it_lacks(caplog):
    store = modsets.generate("harbour", "a", **SMALL)
    uwasim_ssl.evaluate(trained(store), store)
    assert "no frames" not in caplog.text
    uwasim_ssl.evaluate("run", modsets.generate("harbour", "b", **SMALL | {"modulations": "bpsk"}))
    assert "The score holds no frames of 4fsk." in caplog.text
