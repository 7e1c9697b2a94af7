"""No command may destroy an input, leave half a result, or let its leftovers pile up."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from measures import contents, uwasim

import modsets
import uwasim_ssl
from uwasim.core.caches import source_digest
from uwasim.io.outputs import new_files

DATA = Path(__file__).parent / "data"
SMALL = {"samples": 512, "per_class": 3, "snr_db": 9}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", np.sin(np.arange(24_000)), 48_000)
    Path("link.wav").symlink_to("a.wav")
    Path("cast.csv").write_text("depth,speed\n0,1500\n99,1490\n")
    Path("sea.toml").write_text(
        uwasim("scenes harbour").stdout.replace("sound_speed =", 'sound_speed = "cast.csv" #')
    )
    for name in "wedge.env", "wedge.bty":
        shutil.copy(DATA / "bellhop" / name, name)
    modsets.generate("harbour", "a.zarr", **SMALL)


@pytest.mark.parametrize(
    "command",
    [
        "transmit a.wav harbour --out a.wav",
        "transmit link.wav harbour --out ./a.wav",
        "transmit b.mat harbour --out b.mat",
        "transmit b.mat harbour --snr 0 --noise . --out a.wav",
        "channel sea.mat --out sea.mat",
        "arrivals wedge.env --out wedge.env",
        "arrivals harbour --profile cast.csv --out cast.csv",
        "field sea.toml --out cast.csv",
        "scan a.wav --raven a.wav",
        "import a.wav --like a.zarr --out a.zarr",
    ],
)
def test_an_input_is_never_replaced(command, tmp_path):
    uwasim("transmit a.wav harbour --out b.mat")
    uwasim("channel harbour --duration 0.1 --out sea.mat")
    before = contents(tmp_path)
    assert "is an input of this command" in uwasim(command, "--overwrite").stderr
    assert contents(tmp_path) == before


def test_a_link_is_replaced_and_not_written_through():
    Path("a.png").symlink_to("cast.csv")
    Path("b.png").symlink_to("nowhere")
    assert "exists" in uwasim("plot a.zarr --out b.png").stderr
    assert uwasim("plot a.zarr --overwrite").exit_code == 0
    assert Path("cast.csv").read_text().startswith("depth")
    assert not Path("a.png").is_symlink()


KILLED = """
import os, pathlib
from uwasim.io.outputs import new_files
with new_files(pathlib.Path("x.npy"), overwrite=False) as (draft,):
    draft.write_text("half")
    os._exit(9)
"""


def test_the_next_run_clears_what_a_killed_one_left_but_not_what_a_live_one_holds():
    with new_files(Path("mine.txt"), overwrite=False) as (draft,):
        draft.write_text("whole")
        subprocess.run([sys.executable, "-c", KILLED], check=False)
        assert len(list(Path().glob(".*.partial"))) == 2
        uwasim("export a.zarr --out x.npy")
        assert list(Path().glob(".*.partial")) == [draft.parent]
    assert not list(Path().glob(".*"))


def test_a_store_stays_whole_until_its_replacement_is(monkeypatch):
    old = modsets.open_dataset("a.zarr").load()
    with monkeypatch.context() as patch:
        patch.setattr("modsets.store.shard_writer.write_receipt", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            modsets.generate("harbour", "a.zarr", seed=1, overwrite=True, **SMALL)
    assert modsets.open_dataset("a.zarr").identical(old)
    for name in "a.zarr", "b.zarr":
        modsets.generate("harbour", name, seed=1, overwrite=True, **SMALL)
    assert contents(Path("a.zarr")) == contents(Path("b.zarr"))
    assert not Path("a.zarr/.next").exists()


def test_the_features_used_longest_ago_give_way(monkeypatch):
    monkeypatch.setenv("UWASIM_CACHE", "cache")
    monkeypatch.setenv("UWASIM_CACHE_GB", "1.5e-6")
    names = [f"blind-{'0' * 12}-{'0' * 15}{age}" for age in range(3)] + ["notes"]
    for age, name in enumerate(names):
        Path("cache", name).mkdir(parents=True)
        Path("cache", name, "0.npz").write_bytes(bytes(1000))
        os.utime(Path("cache", name), (1e9 - age,) * 2)
    monkeypatch.setattr("uwasim_ssl.methods.supcon._LINEAR_STEPS", 2)
    uwasim_ssl.train_modulation("a.zarr", "run", epochs=1)
    assert [Path("cache", name).exists() for name in names] == [True, False, False, True]


def test_kernels_are_named_for_all_that_they_import(tmp_path, monkeypatch):
    (package := tmp_path / "uwasim_toy").mkdir()
    texts = {
        "__init__": "",
        "a": "from uwasim_toy.b import x",
        "b": "from uwasim_toy import c, y",
        "c": "",
        "d": "",
        "e": "",
    }
    for name, text in texts.items():
        (package / f"{name}.py").write_text(text)
    (package / "__init__.pyi").write_text("from .e import y as y")
    monkeypatch.syspath_prepend(tmp_path)
    digests = [source_digest([package / "a.py"])]
    for name in "dce":
        (package / f"{name}.py").write_text("x = 1")
        digests.append(source_digest([package / "a.py"]))
    assert digests[0] == digests[1] != digests[2] != digests[3]
