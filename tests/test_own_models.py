"""Torch datasets, training on several stores, and fine-tuning."""

from itertools import islice

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader

import modsets
import uwasim_ssl
from modsets.store import layout

SMALL = {"samples": 1024, "snr_db": 20, "per_class": 30}
# Loaders advise against more workers than cores, and Python against forking with threads.
pytestmark = pytest.mark.filterwarnings(
    "ignore:This DataLoader will create", "ignore:.*multi-threaded"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds simulated BPSK and 2FSK, and "recordings" of BPSK and 8FSK."""
    path = tmp_path_factory.mktemp("own")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "_CHUNK_BYTES", 7 * 8192)
        patch.setattr(layout, "_SHARD_BYTES", 21 * 8192)
        modsets.generate("harbour", path / "a.zarr", modulations="bpsk,2fsk", **SMALL)
    other = modsets.generate("harbour", path / "b.zarr", modulations="8fsk,bpsk", seed=1, **SMALL)
    array, table = modsets.export(other, path / "b.npy")
    modsets.import_recordings(array, path / "real.zarr", labels=table, like=path / "a.zarr")
    return path


@pytest.mark.parametrize("context", ["fork", "spawn"])
def test_loader_workers_give_each_row_once_with_its_label(folder, context):
    data = uwasim_ssl.StoreDataset(folder / "a.zarr")
    options = {"num_workers": 2, "multiprocessing_context": context}
    frames, labels = map(torch.cat, zip(*DataLoader(data, 8, shuffle=True, **options), strict=True))
    store = modsets.open_dataset(folder / "a.zarr").load()
    store = store.isel(example=store.split == "train")
    ours, theirs = np.argsort(frames[:, 0].numpy()), np.argsort(store.iq.values[:, 0])
    np.testing.assert_array_equal(frames[ours], store.iq[theirs])
    assert [data.classes[label] for label in labels[ours]] == list(store.modulation.values[theirs])


def test_any_column_can_be_the_target(folder):
    data = uwasim_ssl.StoreDataset(
        folder / "a.zarr", "all", target="range_m", transform=torch.view_as_real
    )
    assert data[-1][0].shape == (1024, 2)
    assert data[-1][1] == pytest.approx(float(modsets.open_dataset(folder / "a.zarr").range_m[-1]))


def test_the_endless_dataset_continues_a_stores_split_and_never_repeats(folder, monkeypatch):
    monkeypatch.setattr("uwasim_ssl.training.datasets._MAX_BLOCK_ROWS", 10)
    data = uwasim_ssl.RecipeDataset(
        modsets.load_recipe("harbour", modulations="bpsk,2fsk", **SMALL)
    )
    stored = uwasim_ssl.StoreDataset(folder / "a.zarr")
    for (frame, label), (theirs, their_label) in zip(data, stored, strict=False):
        torch.testing.assert_close(frame, theirs, atol=1e-4, rtol=0)
        assert label == their_label
    loader = DataLoader(
        data, 10, num_workers=3, persistent_workers=True, multiprocessing_context="fork"
    )
    firsts = []
    for epoch in range(2):
        data.set_epoch(epoch)
        firsts += [frames[:, 0] for frames, _ in islice(loader, 12)]
    assert np.unique(torch.cat(firsts)).size == 240


def test_training_mixes_stores_and_fine_tunes_to_new_classes(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("uwasim_ssl.methods.supcon._LINEAR_STEPS", 30)
    quick = {"batch_size": 16, "epochs": 12}
    both = uwasim_ssl.train_modulation(
        [folder / "a.zarr", folder / "real.zarr"], tmp_path / "a", **quick
    )
    assert both.classes == ["bpsk", "2fsk", "8fsk"]
    assert both.record["metrics"]["stages"]["encoder"]["examples"] == 84
    assert uwasim_ssl.evaluate(both, folder / "real.zarr")["accuracy"]["rate"] > 0.9

    frozen = {"learning_rate": 1e-9, "epochs": 1}
    tuned = uwasim_ssl.train_modulation(
        folder / "b.zarr", tmp_path / "b", start_from=both, **frozen
    )
    assert tuned.classes == ["8fsk", "bpsk"]
    torch.testing.assert_close(*(next(run.model.encoder.parameters()) for run in (tuned, both)))
    assert uwasim_ssl.evaluate(tuned, folder / "b.zarr")["accuracy"]["rate"] > 0.9
    assert uwasim_ssl.evaluate(tuned, folder / "real.zarr", split="all")["seen"]["examples"] == 48
    with pytest.raises(ValueError, match="is a modulation run, not a detector run"):
        uwasim_ssl.train_detector(folder / "a.zarr", tmp_path / "c", start_from=both)


def test_stores_that_do_not_belong_together_are_refused(folder, tmp_path):
    short = modsets.generate("harbour", tmp_path / "short", samples=512, per_class=3)
    for stores, message in [
        ([folder / "a.zarr", short], "has 512 samples at 2000 Hz"),
        ([short, short], "given twice"),
    ]:
        with pytest.raises(ValueError, match=message):
            uwasim_ssl.train_modulation(stores, tmp_path / "run")
