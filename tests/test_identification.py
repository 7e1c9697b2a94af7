import json
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from measures import contents

import modsets
import uwasim_ssl
from uwasim_cli.main import main
from uwasim_ssl.augmentations.iq import rotated_cropped_jittered
from uwasim_ssl.methods.byol import ByolTwins, symmetric_loss
from uwasim_ssl.methods.moco import MocoTwins
from uwasim_ssl.methods.twins import Heads
from uwasim_ssl.training import trainer

SMALL = {"samples": 2048, "snr_db": 30, "per_class": 27, "unlabelled": 40}
QUICK = {"labels_per_class": 5, "steps": 100, "batch_size": 32}
FIXTURES = Path(__file__).parent / "data"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a store of three emitters, a run trained on it, and new captures of four."""
    path = tmp_path_factory.mktemp("emitters")
    modsets.generate("emitters", path / "a.zarr", emitters="0,2,5", **SMALL)
    modsets.generate("emitters", path / "b.zarr", emitters="0,1,2,5", seed=1, **SMALL)
    uwasim_ssl.train_emitter(path / "a.zarr", path / "run", **QUICK)
    return path


@pytest.fixture(autouse=True)
def short_linear_stage(monkeypatch):
    monkeypatch.setattr("uwasim_ssl.methods.fine_tuning._LINEAR_STEPS", 60)


def uwasim(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_symmetric_loss_matches_the_papers_equation():
    w1, w2, z1, z2 = np.random.default_rng(0).standard_normal((4, 5, 3))

    def distance(w, z):
        return 2 - 2 * (w * z).sum(1) / np.linalg.norm(w, axis=1) / np.linalg.norm(z, axis=1)

    loss = symmetric_loss(*(torch.tensor(np.vstack(p)) for p in ((w1, w2), (z1, z2))))
    np.testing.assert_allclose(loss, distance(w1, z2) + distance(w2, z1), rtol=1e-5)


def test_the_target_takes_no_gradient_and_follows_at_the_papers_momentum():
    byol = ByolTwins(
        torch.nn.Linear(3, 4),
        features=4,
        heads=Heads(8, 2),
        pair=lambda x: x.repeat(2, 1),
    )
    byol(torch.randn(6, 3)).mean().backward()
    assert all(weight.grad is None for weight in byol.target.parameters())
    before = byol.target[0].weight.clone()
    byol.online[0].weight.data += 1
    byol.follow()
    torch.testing.assert_close(byol.target[0].weight, before + 0.01)


def test_the_papers_views_are_turned_unbroken_crops_with_noise_up_to_unit_variance():
    torch.manual_seed(0)
    chirp = np.exp(1j * np.pi * np.arange(2048) ** 2 / 2048)
    iq = torch.tensor(np.stack([chirp.real, chirp.imag]), dtype=torch.float32).expand(200, 2, -1)
    views = rotated_cropped_jittered(5 * iq).numpy()
    crops = np.lib.stride_tricks.sliding_window_view(chirp, 1024)
    match = (views[:, 0] + 1j * views[:, 1]) @ crops.conj().T / (1024 * np.sqrt(2))
    start = abs(match).argmax(axis=1)
    gain = match[np.arange(200), start]
    np.testing.assert_allclose(abs(gain), 1, atol=0.1)
    assert abs(gain.mean()) < 0.2
    assert start.std() == pytest.approx(1024 / 12**0.5, rel=0.15)
    variance = views.var(axis=(1, 2)) - 1
    assert np.quantile(variance, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.1)


def test_the_default_names_known_emitters_and_notices_a_new_one(folder):
    report = uwasim_ssl.evaluate(folder / "run", folder / "b.zarr", split="all")
    assert report["classes"] == ["0", "2", "5"]
    assert report["accuracy"]["rate"] > 0.95
    assert report["accuracy"]["examples"] == 81
    assert report["unknown"]["emitters"] == ["1"]
    assert report["unknown"]["area_under_roc"] > 0.95


def test_the_commands_report_predict_and_embed(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run, store = folder / "run", folder / "b.zarr"
    truth = modsets.open_dataset(store).emitter.values
    assert "unknown_found" in uwasim("evaluate", run, store).stdout
    assert "New to the run: emitter 1" in Path("run-on-b.html").read_text()
    rows = json.loads(uwasim("predict", run, store, "--json").stdout)
    assert np.mean(np.array([row["label"] for row in rows])[truth == 5] == 5) > 0.9
    rows = json.loads(uwasim("predict", run, store, "--unknown", "--json").stdout)
    strange = np.array([row["label"] == "unknown" for row in rows])
    assert strange[truth == 1].mean() > 0.7 > 0.3 > strange[truth == 2].mean()
    novelty = [row["novelty"] for row in json.loads(uwasim("embed", run, store, "--json").stdout)]
    np.testing.assert_array_equal(np.array(novelty) > 1, strange)
    assert np.load("run-on-b.npy").shape == (truth.size, 64)
    assert "--overwrite" in uwasim("embed", run, store).stderr


def test_a_pretrained_encoder_serves_another_set_of_emitters(folder, tmp_path):
    first = uwasim_ssl.load_run(folder / "run")
    second = uwasim_ssl.train_emitter(folder / "b.zarr", tmp_path, pretrained=first, **QUICK)
    assert "pretraining" not in second.record["metrics"]["stages"]
    assert second.record["metrics"]["validation_accuracy"] > 0.9
    ours, theirs = (uwasim_ssl.embed(run, folder / "a.zarr").embedding for run in (first, second))
    np.testing.assert_array_equal(ours, theirs)


def test_only_the_drawn_labels_reach_the_classifier(folder, tmp_path, monkeypatch):
    from uwasim_ssl.training.store_reader import StoreReader

    read = StoreReader.emitters

    def scrambled(store):
        values, others = read(store), store.split != "train"
        values[others] = np.roll(values[others], 1)
        return values

    honest = uwasim_ssl.train_emitter(folder / "a.zarr", tmp_path / "a", **QUICK)
    monkeypatch.setattr(StoreReader, "emitters", scrambled)
    misled = uwasim_ssl.train_emitter(folder / "a.zarr", tmp_path / "b", **QUICK)
    assert honest.record["metrics"]["labels"] == 15
    assert misled.record["metrics"]["validation_accuracy"] < 0.5
    assert misled.record["weights_sha256"] == honest.record["weights_sha256"]


@pytest.mark.parametrize("stage", ["pretraining", "fine-tuning"])
def test_a_stopped_run_resumes_to_the_same_bytes(folder, tmp_path, monkeypatch, stage):
    def stop(step, done, total):
        if step == stage and done > 500:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
    settings = QUICK | {"steps": 12, "method": "moco"}
    whole = uwasim_ssl.train_emitter(folder / "a.zarr", tmp_path / "whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        uwasim_ssl.train_emitter(folder / "a.zarr", tmp_path / "cut", on_progress=stop, **settings)
    resumed = uwasim_ssl.train_emitter(folder / "a.zarr", tmp_path / "cut", **settings)
    assert contents(resumed.path) == contents(whole.path)


def test_collapse_is_an_error_and_not_a_low_loss(folder, tmp_path):
    options = "--learning-rate", 100, "--steps", 150, "--out", tmp_path
    result = uwasim("train", "emitter", folder / "a.zarr", *options)
    assert result.exit_code == 1
    assert "pretraining collapsed" in result.stderr


def test_the_papers_network_has_its_settings_and_trains(folder, tmp_path):
    run = uwasim_ssl.train_emitter(
        folder / "a.zarr", tmp_path, encoder="small-resnet", steps=2, labels_per_class=4
    )
    settings = run.record["settings"]
    assert [settings[key] for key in ("learning_rate", "batch_size", "epochs")] == [1e-4, 64, 1000]
    assert list(run.record["metrics"]["stages"]) == ["pretraining", "fine-tuning"]
    assert not torch.equal(
        *(next(part.parameters()) for part in (run.model.encoder, run.model.pretrained))
    )


@pytest.mark.parametrize(
    ("recipe", "settings", "encoder"),
    [
        ("emitters-underwater", {}, "residual-multipath"),
        ("emitters", {"modulations": "4fsk", "fsk_index": 0.7}, "general"),
    ],
)
def test_the_encoder_is_chosen_to_suit_the_frames(tmp_path, recipe, settings, encoder):
    store = modsets.generate(recipe, tmp_path / "a", emitters=3, **SMALL | settings)
    run = uwasim_ssl.train_emitter(store, tmp_path / "run", method="classical")
    assert run.record["settings"]["encoder"] == encoder
    assert uwasim_ssl.evaluate(run, store)["accuracy"]["rate"] > 0.85


def test_the_comparison_gives_both_tables(tmp_path):
    recipe = modsets.load_recipe("emitters", emitters=2, **SMALL | {"unlabelled": 0})
    (tmp_path / "two.toml").write_text(modsets.recipe_toml(recipe))
    options = "--runs", 2, "--rows", "classical", "--labels", "12,3", "--out", tmp_path
    lines = uwasim("compare", tmp_path / "two.toml", *options).stdout.splitlines()
    assert (lines[0].split(), lines[3].split()) == (["labels", "3", "12"], ["snr_db", *"34567"])
    assert lines[1].endswith("100.0 ± 0.0")
    assert modsets.open_dataset(tmp_path / "test-3dB.zarr").snr_db[0] == 7.7


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--labels-per-class 13", "12 labelled training frames of emitter 0, and 13"),
        ("--labels-per-class 0", "labels_per_class must be at least 2"),
        ("--method supcon", "choose from byol"),
        ("--method classical --encoder resnet18", "needs a front end"),
        (f"--pretrained {FIXTURES / 'format-1-detector.run'}", "no pretrained encoder"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(folder, tmp_path, options, message):
    result = uwasim(
        "train",
        "emitter",
        folder / "a.zarr",
        "--out",
        tmp_path / "r",
        *options.split(" ", 1 if "/" in options else -1),
    )
    assert message in result.stderr
    assert not (tmp_path / "r").exists()


def test_other_devices_are_not_scored_as_the_same_ones(folder, tmp_path):
    store = modsets.generate("emitters", tmp_path / "a", fleet_seed=9, **SMALL)
    assert "another fleet_seed" in uwasim("evaluate", folder / "run", store).stderr
    mixed = uwasim("train", "emitter", folder / "a.zarr", store, "--out", tmp_path / "run")
    assert "emitter 0 is not one device" in mixed.stderr


def test_a_run_of_format_1_gives_its_old_answers():
    run = uwasim_ssl.load_run(FIXTURES / "format-1-emitter.run")
    with np.load(FIXTURES / "format-1-emitter-answers.npz") as old:
        np.testing.assert_array_equal(uwasim_ssl.predict(run, old["frames"]).label, old["label"])
        embedding = uwasim_ssl.embed(run, old["frames"]).embedding
        np.testing.assert_allclose(embedding, old["embedding"], atol=0.02)


def test_moco_starts_with_the_batch_as_rivals_so_that_one_point_is_no_answer():
    moco = MocoTwins(
        torch.nn.Identity(),
        features=4,
        heads=Heads(8, 4),
        pair=lambda x: x.repeat(2, 1),
        queue=64,
    )
    np.testing.assert_allclose(moco(torch.ones(16, 4)).detach(), np.log(16), rtol=1e-5)
    np.testing.assert_allclose(moco(torch.ones(16, 4)).detach(), np.log(32), rtol=1e-5)
