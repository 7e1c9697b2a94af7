"""A user's own encoder, training method and task, from outside the package."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from measures import contents, uwasim
from torch import nn

import modsets
import uwasim_ssl
from uwasim.core.user_code import run_user_code
from uwasim_ssl import ENCODERS, METHODS, TASKS, Encoder
from uwasim_ssl.training import trainer

EXTENSION = '''
from dataclasses import replace

import numpy as np
import torch
from torch import nn

import uwasim_ssl


class Envelope(nn.Module):
    def __init__(self):
        super().__init__()
        self.powers = torch.tensor([0.5, 1.5, 2.0])  # Not among the saved tensors.
        self.layers = nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 8))

    def forward(self, iq):
        return self.layers((iq.square().sum(dim=1)[..., None] ** self.powers).mean(dim=1))


class Smoothed(uwasim_ssl.Method):
    def fit(self, context):
        whole = nn.Sequential(context.model, context.model.head)
        loss = nn.CrossEntropyLoss(label_smoothing=0.4)
        context.trainer.fit(context.stage("smoothed", whole, loss))


class Pairs(nn.Module):
    def __init__(self, model, pair):
        super().__init__()
        self.model, self.pair = model, pair
        self.projector = nn.Linear(model.head.in_features, 16)

    def forward(self, inputs):
        both = nn.functional.normalize(self.projector(self.model(self.pair(inputs))))
        first, second = both.chunk(2)
        return -(first @ second.T / 0.2).log_softmax(dim=1).diagonal()


class Contrastive(uwasim_ssl.METHODS["augmented"]):
    self_supervised = True

    def pretrain(self, context, unlabelled):
        pairs = Pairs(context.model, context.encoder.augmentation.pair)
        context.trainer.attach(pairs.projector)
        stage = context.stage("contrast", pairs, lambda losses, labels: losses.mean())
        context.trainer.fit(replace(stage, train=unlabelled, keep_last=True))


class Loudness(uwasim_ssl.Task):
    """Tell whether a frame's SNR is high or low."""

    encoder = "envelope"

    def labels(self, store):
        is_fsk = store.column("modulation") == "2fsk"
        return np.where(is_fsk, np.where(store.column("snr_db") > 10, "high", "low"), "")

    def sections(self, report):
        table = uwasim_ssl.ReportTable(header=["Class"], rows=[["<low>"]])
        return [*super().sections(report), uwasim_ssl.ReportSection(heading="Mine", tables=[table])]


uwasim_ssl.ENCODERS.register(
    "envelope",
    uwasim_ssl.Encoder(build=Envelope, features=8, epochs=12, batch_size=16, learning_rate=0.05),
)
uwasim_ssl.METHODS.register("smoothed", Smoothed)
uwasim_ssl.METHODS.register("my_contrast", Contrastive)
uwasim_ssl.TASKS.register("loudness", Loudness)
'''
EASY = {"samples": 1024, "channel": "none", "modulations": "qpsk,2fsk", "per_class": 40}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("extensions")
    (path / "mine.py").write_text(EXTENSION)
    modsets.generate("harbour", path / "a.zarr", snr_db=25, **EASY)
    modsets.generate("harbour", path / "snrs.zarr", snr_db="0,25", **EASY)
    modsets.generate(
        "emitters", path / "e.zarr", samples=2048, emitters=3, per_class=18, unlabelled=20
    )
    return path


@pytest.fixture(autouse=True)
def registered(monkeypatch, tmp_path):
    """Run the extension, with short linear stages."""
    for module in "supcon", "fine_tuning":
        monkeypatch.setattr(f"uwasim_ssl.methods.{module}._LINEAR_STEPS", 60)
    monkeypatch.chdir(tmp_path)
    exec(EXTENSION, {})


@pytest.mark.parametrize(
    ("task", "store", "parts", "classes", "stages"),
    [
        ("modulation", "a", {"encoder": "envelope"}, ["qpsk", "2fsk"], ["encoder"]),
        (
            "modulation",
            "a",
            {"encoder": "envelope", "method": "supcon"},
            ["qpsk", "2fsk"],
            ["encoder", "linear layer"],
        ),
        (
            "modulation",
            "a",
            {"method": "smoothed", "batch_size": 16},
            ["qpsk", "2fsk"],
            ["smoothed"],
        ),
        ("loudness", "snrs", {}, ["high", "low"], ["encoder"]),
    ],
)
def test_own_parts_train_load_evaluate_predict_and_report(
    folder, task, store, parts, classes, stages
):
    store = folder / f"{store}.zarr"
    trained = uwasim_ssl.train(task, store, "run", **parts)
    assert list(trained.record["metrics"]["stages"]) == stages
    assert {path.name for path in trained.path.glob("[!.]*")} == {
        "run.json",
        "sources.npz",
        "weights.safetensors",
    }
    state = torch.get_rng_state()
    run = uwasim_ssl.load_run("run")
    assert torch.equal(state, torch.get_rng_state())
    assert (run.task, run.classes) == (task, classes)

    report = uwasim_ssl.evaluate(run, store)
    assert report["accuracy"]["rate"] > 0.9
    truth = TASKS[task]().labels(uwasim_ssl.StoreReader(store))
    assert np.mean((uwasim_ssl.predict(run, store).label == truth)[truth != ""]) > 0.9
    page = uwasim_ssl.write_report(report, "report")[0].read_text()
    assert f"Labels {report['accuracy']['rate']:.2%}" in page
    assert ("<h2>Mine</h2>" in page and "&lt;low&gt;" in page) == (task == "loudness")


@pytest.mark.parametrize("part", [{"encoder": "envelope"}, {"method": "smoothed"}])
def test_a_run_is_not_kept_once_its_part_has_been_edited(folder, part):
    def train(text):
        Path("edited.py").write_text(text)
        run_user_code(text.encode(), "edited.py")
        uwasim_ssl.train_modulation(folder / "a.zarr", "run", epochs=1, **part)

    train(f"{EXTENSION}# {part}")
    with pytest.raises(ValueError, match="another extensions_sha256"):
        train(f"{EXTENSION}# {part}".replace("0.4", "0.1"))


def test_own_loss_is_the_one_that_is_minimised(folder):
    run = uwasim_ssl.train_modulation(
        folder / "a.zarr", "run", encoder="envelope", method="smoothed", epochs=60
    )
    # Smoothing by 0.4 over two classes makes 0.8 the best answer.
    chances = uwasim_ssl.predict(run, folder / "a.zarr").probability
    assert np.median(chances) == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize("stage", ["contrast", "linear layer", "fine-tuning"])
def test_own_self_supervised_method_resumes_to_the_same_bytes(folder, monkeypatch, stage):
    def stop(step, done, total):
        if step == stage and done > 500:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
    store, settings = folder / "e.zarr", {"method": "my_contrast", "steps": 8}
    whole = uwasim_ssl.train_emitter(store, "whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        uwasim_ssl.train_emitter(store, "cut", on_progress=stop, **settings)
    assert contents(uwasim_ssl.train_emitter(store, "cut", **settings).path) == contents(whole.path)
    assert whole.record["metrics"]["stages"]["contrast"]["examples"] == 20 + 3 * 8

    again = uwasim_ssl.train_emitter(store, "again", pretrained=whole, steps=8)
    assert "contrast" not in again.record["metrics"]["stages"]
    np.testing.assert_array_equal(*(uwasim_ssl.embed(run, store)[0] for run in (whole, again)))


def test_own_encoder_is_pretrained_by_a_built_in_method(folder):
    def build():
        return nn.Sequential(nn.Conv1d(2, 8, 9, stride=8), nn.AdaptiveMaxPool1d(1), nn.Flatten())

    ENCODERS.register("tiny", Encoder(build=build, features=8, batch_size=8))
    run = uwasim_ssl.train_emitter(folder / "e.zarr", "run", encoder="tiny", steps=3)
    assert list(run.record["metrics"]["stages"]) == ["pretraining", "linear layer", "fine-tuning"]
    assert uwasim_ssl.embed(run, folder / "e.zarr").embedding.shape == (20 + 3 * 18, 8)


def test_own_view_is_cached_only_if_it_has_a_name(folder, monkeypatch):
    monkeypatch.setenv("UWASIM_CACHE", "cache")
    for name in None, "magnitude-2":
        view = uwasim_ssl.View(lambda frames: abs(frames).std(axis=1, keepdims=True), name)
        encoder = Encoder(build=lambda: nn.BatchNorm1d(1), features=1, view=view, epochs=1)
        ENCODERS.register("spread", encoder)
        uwasim_ssl.train_modulation(folder / "a.zarr", str(name), encoder="spread")
        assert [path.name[:11] for path in Path().glob("cache/*")] == [name] * bool(name)
    assert contents(Path("None")) == contents(Path("magnitude-2"))


def test_the_commands_take_own_parts_from_an_extension_and_say_when_it_is_missing(folder):
    def command(*words):
        line = [sys.executable, "-m", "uwasim_cli", *map(str, words)]
        return subprocess.run(line, capture_output=True, text=True)

    mine, store = ("--extension", folder / "mine.py"), folder / "snrs.zarr"
    trained = command(*mine, "train", "loudness", store, "--method", "smoothed")
    assert "snrs-loudness.run is ready" in trained.stderr
    scored = command(*mine, "evaluate", "snrs-loudness.run", store, "--json")
    assert json.loads(scored.stdout)["accuracy"]["rate"] > 0.9
    assert "<h2>Mine</h2>" in Path("snrs-loudness-on-snrs.html").read_text()
    rows = json.loads(uwasim("predict snrs-loudness.run --json", store).stdout)
    assert {row["label"] for row in rows} == {"high", "low"}

    refused = command("predict", "snrs-loudness.run", store)
    assert refused.returncode == 1
    assert "needs the task 'loudness', which is not registered" in refused.stderr


def test_help_lists_what_is_registered():
    assert "Tell whether a frame's SNR is high or low." in uwasim("train --help").stdout
    words = " ".join(uwasim("train detector --help").stdout.split())
    assert "two-conv, survey, envelope." in words
    assert "smoothed, my_contrast." in words
    assert "loudness" in uwasim("train nothing").stderr


def test_help_needs_neither_torch_nor_numpy():
    code = """
import sys
sys.modules.update(torch=None, numpy=None)
from uwasim_cli.main import main
for words in "train", "train modulation", "train emitter", "train finder", "compare":
    main([*words.split(), "--help"], standalone_mode=False)
"""
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert all(name in shown.stdout for name in ("senet", "classical", "outline"))


@pytest.mark.parametrize(
    ("registry", "name", "call"),
    [
        (ENCODERS, "envelope", "ENCODERS"),
        (METHODS, "smoothed", "METHODS"),
        (TASKS, "loudness", "TASKS"),
    ],
)
def test_a_run_names_the_part_that_it_lacks(folder, registry, name, call):
    uwasim_ssl.train("loudness", folder / "snrs.zarr", "run", method="smoothed", epochs=1)
    del registry._parts[name]
    with pytest.raises(ValueError, match=f"not registered.*{call}.register\\('{name}'"):
        uwasim_ssl.load_run("run")


def test_a_changed_encoder_is_refused_by_a_run_and_restarts_a_checkpoint(
    folder, monkeypatch, caplog
):
    def stop(step, done, total):
        if step == "encoder" and done > 500:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_EVERY_S", 0)
    store = folder / "a.zarr"
    uwasim_ssl.train_modulation(store, "whole", encoder="envelope")
    with pytest.raises(KeyboardInterrupt):
        uwasim_ssl.train_modulation(store, "cut", encoder="envelope", on_progress=stop)
    # As in a notebook, where there is no file whose change could be seen.
    build = eval("lambda: nn.Sequential(nn.Flatten(), nn.Linear(2048, 8))")
    ENCODERS.register("envelope", replace(ENCODERS["envelope"], build=build))
    with pytest.raises(ValueError, match="do not fit the encoder that is now registered"):
        uwasim_ssl.load_run("whole")
    uwasim_ssl.train_modulation(store, "cut", encoder="envelope")
    assert "another network, so training starts again" in caplog.text


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("colour", {}, "unknown task 'colour'; choose from detector, .*loudness"),
        ("loudness", {"steps": 3}, "steps has no effect on the task loudness"),
        ("loudness", {"method": "smoothed", "temperature": 1}, "temperature has no effect"),
        ("loudness", {"encoder": "blind", "method": "byol"}, "needs an augmentation"),
        ("modulation", {"encoder": "two-conv"}, "unknown encoder .* senet, envelope"),
        ("finder", {}, "the finder needs bursts"),
    ],
)
def test_parts_that_do_not_go_together_are_refused_before_anything_is_written(
    folder, task, settings, message
):
    with pytest.raises(ValueError, match=message):
        uwasim_ssl.train(task, folder / "snrs.zarr", "run", **settings)
    assert not Path("run").exists()


def test_mistakes_in_a_part_are_named(folder):
    with pytest.raises(TypeError, match=r"an instance of uwasim_ssl\.Encoder"):
        ENCODERS.register("bare", nn.Identity)
    with pytest.raises(TypeError, match=r"a subclass of uwasim_ssl\.Method"):
        METHODS.register("instance", METHODS["supcon"]())
    ENCODERS.register("miscounted", replace(ENCODERS["envelope"], features=9))
    with pytest.raises(ValueError, match=r"declares 9 features, but .* \(16, 8\)"):
        uwasim_ssl.train_modulation(folder / "a.zarr", "run", encoder="miscounted")
