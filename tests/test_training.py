import json
import re
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from measures import contents

import modsets
import uwasim_ssl
from uwasim_cli.main import main
from uwasim_ssl.features import batches
from uwasim_ssl.methods.supcon import supcon_loss
from uwasim_ssl.tasks.scores.metrics import proportion
from uwasim_ssl.training import trainer

EASY = {"samples": 2048, "snr_db": "10,20", "modulations": "bpsk,4fsk,8psk,noise"}
FIXTURES = Path(__file__).parent / "data"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a store, another with a new seed, and a run of each task."""
    path = tmp_path_factory.mktemp("learning")
    modsets.generate("detection", path / "a.zarr", per_class=60, **EASY)
    modsets.generate("detection", path / "b.zarr", per_class=40, seed=1, **EASY)
    uwasim_ssl.train_modulation(path / "a.zarr", path / "classifier", epochs=20, batch_size=32)
    uwasim_ssl.train_detector(path / "a.zarr", path / "detector")
    return path


def uwasim(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_supcon_matches_its_definition_and_survives_lone_labels():
    z = torch.nn.functional.normalize(torch.randn(5, 3, generator=torch.Generator().manual_seed(0)))
    labels, e = [0, 1, 1, 3, 1], np.exp((z @ z.T).double().numpy() / 0.07)
    terms = [
        -np.log(e[i, p] / np.delete(e[i], i).sum()) for i in (1, 2, 4) for p in (1, 2, 4) if p != i
    ]
    assert supcon_loss(z, torch.tensor(labels), temperature=0.07) == pytest.approx(
        np.mean(terms), rel=1e-4
    )
    assert supcon_loss(z, torch.arange(5), temperature=0.07) == 0


def test_wilson_interval_has_its_published_value():
    score = proportion(np.arange(263) < 81)
    assert (score["low"], score["high"]) == pytest.approx((0.2553, 0.3662), abs=1e-4)


@pytest.mark.parametrize("memory_bytes", [0, 10**9])
def test_an_epoch_mixes_blocks_and_keeps_labels_with_their_rows(monkeypatch, memory_bytes):
    monkeypatch.setattr(batches, "MEMORY_BYTES", memory_bytes)
    monkeypatch.setattr(batches, "BUFFER_BYTES", 4 * 300)
    rows = np.arange(1003)
    data = batches.Batches(
        rows[:, None].astype(np.float32).__getitem__,
        [slice(n, min(n + 37, 1003)) for n in rows[::37]],
        rows,
    )
    inputs, labels = (
        np.array(part) for part in zip(*data.shuffled(16, np.random.default_rng(0)), strict=True)
    )
    np.testing.assert_array_equal(inputs[..., 0], labels)
    assert np.unique(labels).size == labels.size == 1003 // 16 * 16
    assert np.mean([np.unique(batch // 37).size for batch in labels]) > 5
    np.testing.assert_array_equal(np.concatenate([part for _, part in data.in_order(16)]), rows)


def test_both_tasks_learn(folder):
    report = uwasim_ssl.evaluate(folder / "classifier", folder / "b.zarr", split="all")
    assert report["accuracy"]["rate"] > 0.95
    assert np.sum(report["confusion"], axis=1).tolist() == [80] * 3
    report = uwasim_ssl.evaluate(folder / "detector", folder / "b.zarr", split="all")
    assert (report["detection"]["rate"], report["false_alarm"]["rate"]) == (1, 0)


def test_shuffled_labels_score_at_chance(folder, tmp_path):
    scores = [
        uwasim_ssl.evaluate(
            uwasim_ssl.train_modulation(
                folder / "a.zarr",
                tmp_path / str(seed),
                seed=seed,
                shuffle_labels=True,
                epochs=9,
                method="cross-entropy",
            ),
            folder / "b.zarr",
            split="all",
        )["accuracy"]["rate"]
        for seed in range(6)
    ]
    assert np.mean(scores) == pytest.approx(1 / 3, abs=0.12)


def test_training_never_reads_the_test_split(folder, tmp_path, monkeypatch):
    from uwasim_ssl.training.store_reader import StoreReader

    seen, read = [], StoreReader.frames
    monkeypatch.setenv("UWASIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        StoreReader, "frames", lambda store, rows: seen.extend(rows) or read(store, rows)
    )
    for name in "first", "cached":
        uwasim_ssl.train_detector(folder / "a.zarr", tmp_path / name, epochs=1)
    split = modsets.open_dataset(folder / "a.zarr").split.values
    assert sorted(seen) == np.flatnonzero(split != "test").tolist()

    for file in (tmp_path / "cache").rglob("*.npz"):
        file.write_bytes(
            file.read_bytes().replace(b"\0\0\0\0\0\0\0\0\0\0\0\0", b"\0\0\0\0\0\0\0@\0\0\0\0", 9)
        )
    uwasim_ssl.train_detector(folder / "a.zarr", tmp_path / "damaged cache", epochs=1)
    assert contents(tmp_path / "damaged cache") == contents(tmp_path / "first")


@pytest.mark.parametrize(
    ("step", "share"), [("encoder", 400), ("embeddings", 0), ("linear layer", 500)]
)
def test_stopped_run_resumes_to_the_same_bytes(folder, tmp_path, monkeypatch, step, share):
    def stop(name, done, total):
        if name == step and done >= share:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0.05)
    arguments, settings = (folder / "a.zarr", tmp_path / "run"), {"epochs": 20, "batch_size": 32}
    with pytest.raises(KeyboardInterrupt):
        uwasim_ssl.train_modulation(*arguments, on_progress=stop, **settings)
    with pytest.raises(ValueError, match="unfinished"):
        uwasim_ssl.load_run(tmp_path / "run")
    starts = {}
    uwasim_ssl.train_modulation(
        *arguments, on_progress=lambda name, done, _: starts.setdefault(name, done), **settings
    )
    assert starts.get("encoder", 1) > 0
    assert contents(tmp_path / "run") == contents(folder / "classifier")


def test_a_network_of_images_resumes_to_the_same_bytes_and_spares_the_run_that_it_replaces(
    folder, tmp_path, monkeypatch
):
    def stop(name, done, total):
        if name == "encoder" and done >= 500:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
    store = modsets.generate("detection", tmp_path / "a", per_class=10, **EASY | {"samples": 4096})
    train = partial(uwasim_ssl.train_modulation, store, encoder="survey", epochs=2, batch_size=8)
    train(tmp_path / "whole")
    run = shutil.copytree(folder / "classifier", tmp_path / "run")
    with pytest.raises(KeyboardInterrupt):
        train(run, on_progress=stop, overwrite=True)
    assert uwasim_ssl.load_run(run).record["settings"]["encoder"] == "blind"
    (run / "checkpoint.0123abcd.partial").touch()
    starts = {}
    train(run, overwrite=True, on_progress=lambda name, done, _: starts.setdefault(name, done))
    assert starts["encoder"] > 0
    assert contents(run) == contents(tmp_path / "whole")


def test_the_processor_trains_beside_a_broken_card_and_any_precision(folder, tmp_path, monkeypatch):
    def fail(*_):
        raise RuntimeError("the driver is too old")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "_lazy_init", fail)
    monkeypatch.setattr(torch.cuda, "get_rng_state", fail)
    convolution = torch.backends.cudnn.conv
    usual, convolution.fp32_precision = convolution.fp32_precision, "ieee"
    try:
        run = uwasim_ssl.train_detector(folder / "a.zarr", tmp_path / "run", epochs=1, device="cpu")
    finally:
        convolution.fp32_precision = usual
    assert run.classes == ["noise", "signal"]


@pytest.mark.parametrize(
    "encoder", [name for name in uwasim_ssl.ENCODERS.names_for("modulation") if name != "blind"]
)
def test_every_comparison_trains(tmp_path, encoder):
    store = modsets.generate(
        "harbour",
        tmp_path / "a.zarr",
        samples=512,
        snr_db=20,
        modulations="bpsk,2fsk",
        per_class=10,
    )
    run = uwasim_ssl.train_modulation(
        store, tmp_path / "run", encoder=encoder, epochs=1, batch_size=7
    )
    torch.manual_seed(0)
    untrained = uwasim_ssl.ENCODERS[encoder].build()
    for before, after in zip(untrained.parameters(), run.model.encoder.parameters(), strict=True):
        assert before.ndim == 1 or not torch.equal(before, after)
    assert set(uwasim_ssl.predict(run, store).label) <= {"bpsk", "2fsk"}


def test_raw_network_learns_from_a_store_too_large_for_memory(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "MEMORY_BYTES", 0)
    run = uwasim_ssl.train_modulation(
        folder / "a.zarr", tmp_path / "run", encoder="iq-resnet", epochs=8, batch_size=16
    )
    history = run.record["metrics"]["stages"]["encoder"]["history"]
    assert history[-1]["train_loss"] < 0.8 * history[0]["train_loss"]
    assert run.record["metrics"]["stages"]["encoder"]["validation_loss"] == min(
        row["validation_loss"] for row in history
    )


def test_predict_chains_the_stages_and_reads_arrays_at_any_scale(folder, tmp_path):
    dataset = modsets.open_dataset(folder / "b.zarr")
    np.save(tmp_path / "frames.npy", np.asfortranarray(1e4 * dataset.iq.values.astype(complex)))
    tables = [
        json.loads(
            uwasim(
                "predict",
                folder / "classifier",
                frames,
                "--detector",
                folder / "detector",
                "--json",
            ).stdout
        )
        for frames in (folder / "b.zarr", tmp_path / "frames.npy")
    ]
    labels = [[row["label"] for row in table] for table in tables]
    assert labels[0] == labels[1]
    assert np.mean(labels[0] == dataset.modulation.values) > 0.95
    assert list(tables[0][0]) == ["example", "label", "probability"]
    assert set(uwasim_ssl.predict(folder / "detector", dataset.iq.values[:8]).label) == {
        "signal",
        "noise",
    }


@pytest.mark.parametrize("run", ["classifier", "detector"])
def test_report_is_one_page_in_which_names_stay_text(folder, tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(folder / run, "<b>run")
    for _ in range(2):
        assert uwasim("evaluate", "<b>run", folder / "b.zarr", "--out", "report").exit_code == 0
    page = Path("report.html").read_text()
    assert "<b>run" not in page
    assert page.count('src="data:image/png') == page.count("src=") == 2
    assert [row["snr_db"] for row in json.loads(Path("report.json").read_text())["by_snr"]] == [
        10,
        20,
    ]
    assert (
        "--overwrite" in uwasim("evaluate", "<b>run", folder / "a.zarr", "--out", "report").stderr
    )


@pytest.mark.parametrize(
    ("changes", "command", "cause"),
    [
        ({"sample_rate_hz": 2500}, "evaluate classifier", "sample rate of 2500 Hz, but .* 2000 Hz"),
        ({"sample_rate_hz": 2500}, "predict classifier", "sample rate of 2500 Hz"),
        ({"samples": 1024}, "predict detector", "frames of 1024 samples"),
        ({"modulations": "bpsk,qpsk"}, "evaluate classifier", "has qpsk, but .* knows only"),
        ({"modulations": "bpsk"}, "evaluate detector", "no frames of noise alone"),
        ({"modulations": "bpsk,qpsk"}, "train detector", "no frames of noise alone"),
        ({"modulations": "bpsk,noise"}, "train modulation", "two modulations"),
        ({"per_class": 2}, "train modulation", "no validation examples"),
        ({"samples": 64}, "train modulation", "at least 512"),
        ({}, "train modulation --encoder vit", "choose from blind, .*resnet50"),
        ({}, "train modulation --epochs 0", "epochs must be positive"),
        ({}, "train modulation --device cuda:99", "no device"),
        ({}, "train modulation --out classifier", "another epochs"),
        ({}, "train modulation --overwrite --out a.zarr", "not a uwasim run"),
        ({"per_class": 1}, "evaluate --split all classifier", "none is left to score"),
        (
            {},
            "train modulation --method cross-entropy --temperature 1",
            "temperature has no effect",
        ),
        ({}, "train detector --from detector --overwrite --out detector", "is an input"),
        ({}, "evaluate --overwrite --out classifier/run.html classifier", "part of a run"),
        ({}, "predict --detector classifier detector", "a detector goes before"),
        ({}, "predict a.zarr", "not a uwasim run"),
    ],
)
def test_wrong_store_or_run_gets_one_line(folder, tmp_path, monkeypatch, changes, command, cause):
    monkeypatch.chdir(folder)
    store = modsets.generate("detection", tmp_path / "c.zarr", **EASY | {"per_class": 3} | changes)
    before = set(folder.iterdir())
    result = uwasim(*command.split(), store)
    assert result.exit_code == 1
    assert re.fullmatch(f"Error: .*{cause}.*\n", result.stderr)
    assert set(folder.iterdir()) == before


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (np.ones((2, 2048)), "must be complex"),
        (np.zeros((2, 2048), complex), "example 0: every sample is zero"),
        (np.where(np.arange(4096).reshape(2, -1) == 2050, np.nan, 1j), "example 1: sample 2 is"),
        (np.array([{}]), "not a whole .npy file of numbers"),
    ],
)
def test_bad_frames_say_where(folder, tmp_path, frames, cause):
    np.save(tmp_path / "frames.npy", frames)
    with pytest.raises(ValueError, match=cause):
        uwasim_ssl.predict(folder / "classifier", tmp_path / "frames.npy")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("weights.safetensors", b"\x3e", b"\x3f"), ("run.json", b"bpsk", b"qpsk")],
)
def test_altered_run_is_refused(folder, tmp_path, name, old, new):
    run = shutil.copytree(folder / "classifier", tmp_path / "run")
    (run / name).write_bytes((run / name).read_bytes().replace(old, new, 1))
    with pytest.raises(ValueError, match=f"{name} has been altered"):
        uwasim_ssl.load_run(run)


@pytest.mark.parametrize("task", ["modulation", "detector"])
def test_run_of_format_version_1_gives_the_answers_that_it_gave(task):
    with np.load(FIXTURES / "format-1-answers.npz") as answers:
        label, probability = uwasim_ssl.predict(
            FIXTURES / f"format-1-{task}.run", answers["frames"], device="cpu"
        )
        np.testing.assert_array_equal(label, answers[f"{task}_label"])
        np.testing.assert_allclose(probability, answers[f"{task}_probability"], atol=0.02)
