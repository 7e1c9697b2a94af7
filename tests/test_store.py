"""A store is whole, or it says that it is not."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import xarray
import zarr
from measures import contents

import modsets
import uwasim as uw

UWASIM = Path(sys.executable).with_name("uwasim")
SMALL = {"samples": 256, "per_class": 2}
LONG_RUN = [UWASIM, "generate", "shallow-sea", "--per-class", "70", "--workers", "1", "--out"]


@pytest.fixture
def store(tmp_path):
    return modsets.generate("harbour", tmp_path / "small.zarr", **SMALL)


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return contents(
        modsets.generate(
            "shallow-sea", tmp_path_factory.mktemp("whole") / "a.zarr", per_class=70, workers=3
        )
    )


def start_and_wait_for_a_shard(out):
    process = subprocess.Popen(
        [*LONG_RUN, out],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs ignore Ctrl-C, and so would their children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (out / "receipts/1.npz").exists():
        assert process.poll() is None
        time.sleep(0.002)
    return process


def assert_unfinished_then_resumes(out, uninterrupted):
    with pytest.raises((TypeError, ValueError), match="uwasim_incomplete"):
        xarray.open_zarr(out)
    with pytest.raises(modsets.StoreError, match="unfinished"):
        modsets.open_dataset(out)
    subprocess.run([*LONG_RUN, out], check=True)
    assert contents(out) == uninterrupted


def test_plain_xarray_opens_a_store_without_warning(store):
    dataset = xarray.open_zarr(store, chunks=None).load()
    assert dataset.identical(modsets.open_dataset(store).load())
    assert (dataset.iq.dims, dataset.iq.shape, dataset.iq.dtype) == (
        ("example", "sample"),
        (120, 256),
        np.complex64,
    )
    assert list(dataset.modulation.values[:2]) == ["bpsk", "qpsk"]
    assert (dataset.range_m.units, dataset.path_count.dtype, dataset.format_version) == (
        "m",
        np.int64,
        1,
    )
    assert modsets.Recipe(**dataset.recipe) == modsets.load_recipe("harbour", **SMALL)


def test_shards_hold_what_zarr_itself_would_write(tmp_path):
    ours = zarr.open_array(
        modsets.generate("harbour", tmp_path / "a.zarr", per_class=9, samples=64) / "iq", mode="r"
    )
    theirs = zarr.from_array(tmp_path / "b.zarr", data=ours, fill_value=ours.fill_value)
    assert ours.shape[0] % ours.chunks[0] > 0
    assert theirs.shards == ours.shards
    assert (tmp_path / "a.zarr/iq/c/0/0").read_bytes() == (tmp_path / "b.zarr/c/0/0").read_bytes()


def test_labels_line_up_across_label_chunks(tmp_path):
    dataset = modsets.open_dataset(
        modsets.generate("harbour", tmp_path / "a.zarr", per_class=1100, samples=16)
    )
    np.testing.assert_array_equal(dataset.snr_db, np.tile(np.repeat(np.arange(-9, 10, 2), 6), 1100))
    assert np.unique(dataset.iq[:, 0]).size == 66_000


def test_store_of_format_version_1_opens_whole():
    path = Path(__file__).parent / "data/format-1.zarr"
    modsets.verify(path)
    dataset = modsets.open_dataset(path).load()
    snr_db = uw.in_band_snr_db(
        dataset.iq_clean,
        dataset.iq - dataset.iq_clean,
        sample_rate_hz=4000,
        center_hz=dataset.center_hz,
        bandwidth_hz=dataset.bandwidth_hz,
    )
    np.testing.assert_allclose(snr_db, [3] * 6, atol=1e-3)
    assert list(dataset.split.values) == ["train"] * 2 + ["test"] * 2 + ["validation"] * 2
    assert len(modsets.example_paths(dataset, 0)) == dataset.path_count[0]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_stopped_run_resumes_to_the_bytes_of_other_workers(tmp_path, uninterrupted, stop):
    out = tmp_path / "a.zarr"
    process = start_and_wait_for_a_shard(out)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    kept_since = (out / "iq/c/0/0").stat().st_mtime_ns
    os.truncate(out / "iq/c/1/0", 1000)  # As a power cut might leave it.
    assert_unfinished_then_resumes(out, uninterrupted)
    assert (out / "iq/c/0/0").stat().st_mtime_ns == kept_since


def test_store_begun_with_its_keys_in_another_order_keeps_its_shards(tmp_path, store, monkeypatch):
    out, usual = tmp_path / "a.zarr", modsets.Recipe.to_dict
    with monkeypatch.context() as patch:
        patch.setattr(modsets.Recipe, "to_dict", lambda self: dict(reversed(usual(self).items())))
        patch.setattr("modsets.store.metadata.write_manifest", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            modsets.generate("harbour", out, **SMALL)
    kept_since = (out / "iq/c/0/0").stat().st_mtime_ns
    modsets.generate("harbour", out, **SMALL)
    assert (out / "iq/c/0/0").stat().st_mtime_ns == kept_since
    assert modsets.open_dataset(out).identical(modsets.open_dataset(store))


def test_every_long_job_reports_its_step_and_its_examples(tmp_path):
    calls = []

    def last_report(job, *arguments, **settings):
        calls.clear()
        job(*arguments, on_progress=lambda *call: calls.append(call), **settings)
        return calls[-1]

    store, array, whole = tmp_path / "a.zarr", tmp_path / "a.h5", ("examples", 120, 120)
    assert last_report(modsets.generate, "harbour", store, **SMALL) == whole
    assert last_report(modsets.audit, store) == whole
    assert last_report(modsets.export, store, array) == whole
    assert last_report(modsets.import_recordings, array, tmp_path / "b.zarr") == whole


def test_run_that_cannot_write_resumes(tmp_path, uninterrupted):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))

    out = tmp_path / "a.zarr"
    result = subprocess.run(
        [*LONG_RUN, out], preexec_fn=limit_files, capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "the same command resumes" in result.stderr.splitlines()[-1]
    assert_unfinished_then_resumes(out, uninterrupted)


@pytest.mark.parametrize("name", ["range_m/zarr.json", "checksums.json", "zarr.json"])
def test_failure_while_finishing_resumes(tmp_path, store, monkeypatch, name):
    out, replace = tmp_path / "a.zarr", Path.replace

    def full_disk(source, target):
        if target == out / name and (out / "receipts").exists():
            raise OSError(28, "No space left on device")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", full_disk)
        with pytest.raises(OSError, match="No space"):
            modsets.generate("harbour", out, **SMALL)
    with pytest.raises(modsets.StoreError, match="another seed"):
        modsets.generate("harbour", out, seed=1, **SMALL)
    assert contents(modsets.generate("harbour", out, **SMALL)) == contents(store)


def test_second_run_on_one_path_is_turned_away(tmp_path, uninterrupted):
    out = tmp_path / "a.zarr"
    first = start_and_wait_for_a_shard(out)
    first.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(modsets.StoreError, match="another run"):
            modsets.generate("harbour", out, overwrite=True, **SMALL)
    finally:
        first.send_signal(signal.SIGCONT)
        first.communicate()
    assert contents(out) == uninterrupted


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("key", ["iq/c/0/0", "snr_db/c/0", "zarr.json"])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (Path.unlink, "is missing"),
        (lambda path: os.truncate(path, 0), "is empty"),
        (flip_a_bit, "has been altered"),
    ],
)
def test_damage_is_an_error_until_the_store_is_made_again(store, key, damage, cause):
    whole = contents(store)
    damage(store / key)
    for read in modsets.verify, lambda path: modsets.open_dataset(path).load():
        with pytest.raises(modsets.StoreError, match=f"{key} {cause}"):
            read(store)
    with pytest.raises(modsets.StoreError, match="overwrite=True"):
        modsets.generate("harbour", store, **SMALL)
    assert contents(modsets.generate("harbour", store, overwrite=True, **SMALL)) == whole


def test_valid_shard_of_another_store_is_noticed_after_opening(tmp_path, store):
    dataset = modsets.open_dataset(store)
    assert np.isfinite(dataset.iq[0].values).all()
    other = modsets.generate("harbour", tmp_path / "other.zarr", seed=1, **SMALL)
    (other / "iq/c/0/0").replace(store / "iq/c/0/0")
    with pytest.raises(modsets.StoreError, match="altered"):
        dataset.iq[1].load()


def test_newer_format_is_refused(store):
    manifest = json.loads((store / "checksums.json").read_text())
    (store / "checksums.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(modsets.StoreError, match="newer uwasim"):
        modsets.open_dataset(store)


def test_finished_store_is_replaced_only_on_request(store):
    before = contents(store)
    modsets.generate("harbour", store, **SMALL)
    with pytest.raises(modsets.StoreError, match="another per_class"):
        modsets.generate("harbour", store, samples=256, per_class=1)
    assert contents(store) == before
    modsets.generate("shallow-sea", store, overwrite=True, keep_clean=True, **SMALL)
    assert contents(modsets.generate("harbour", store, overwrite=True, **SMALL)) == before


def test_overwrite_deletes_nothing_but_our_own(tmp_path, store):
    (store / "iq/notes.txt").write_text("mine")
    (tmp_path / "papers").mkdir()
    (tmp_path / "papers/draft.txt").write_text("mine")
    zarr.create_group(tmp_path / "foreign.zarr").create_array("iq", data=np.ones(3))
    before = contents(tmp_path)
    for out in store, tmp_path / "papers", tmp_path / "papers/draft.txt", tmp_path / "foreign.zarr":
        with pytest.raises(modsets.StoreError, match=r"did not write|not a uwasim store"):
            modsets.generate("harbour", out, overwrite=True, **SMALL)
    assert contents(tmp_path) == before


def test_store_too_large_for_the_disk_is_refused_and_the_old_one_kept(store):
    before = contents(store)
    per_class = shutil.disk_usage(store).free // (60 * 2**18) + 100
    with pytest.raises(modsets.StoreError, match=r"needs .*B, but its disk has room for"):
        modsets.generate("harbour", store, per_class=per_class, overwrite=True)
    assert contents(store) == before
