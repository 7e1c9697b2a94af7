"""Dask, S3 and torchrun, with real processes that listen on loopback only."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from click.testing import CliRunner
from measures import contents

import modsets
import uwasim_ssl
from uwasim_cli.main import main

BIN = Path(sys.executable).parent
RUN = ["generate", "shallow-sea", "--per-class", "100"]
SMALL = {"samples": 1024, "per_class": 10, "snr_db": 20, "modulations": "bpsk,4fsk"}


def uwasim(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition, *processes):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        assert all(process.poll() is None for process in processes)
        time.sleep(0.005)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Gives a scheduler's address, and its two workers."""
    port, folder = free_port(), tmp_path_factory.mktemp("dask")
    address = f"tcp://127.0.0.1:{port}"
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:
        scheduler = stack.enter_context(running(BIN / "dask", "scheduler", "--port", port, *local))
        wait_until(lambda: listens(port), scheduler)
        worker = BIN / "dask", "worker", address, "--nthreads", 1, "--no-nanny", *local
        yield address, [stack.enter_context(running(*worker, cwd=folder)) for _ in range(2)]


def test_dask_writes_the_local_bytes_though_a_worker_and_the_driver_are_killed(cluster, tmp_path):
    address, workers = cluster
    expected = contents(modsets.generate("shallow-sea", tmp_path / "local", per_class=100))
    command, out = [BIN / "uwasim", *RUN, "--scheduler", address, "--out", "a"], tmp_path / "a"

    def receipts():
        return len(list(out.glob("receipts/*.npz")))

    with running(*command, cwd=tmp_path) as driver:
        wait_until(lambda: receipts() >= 2, driver)
    with pytest.raises(modsets.StoreError, match="unfinished"):
        modsets.open_dataset(out)
    before = receipts()
    with running(*command, cwd=tmp_path) as driver:
        wait_until(lambda: receipts() >= before + 3, driver)
        workers[0].kill()
        assert driver.wait() == 0
    assert contents(out) == expected


def test_a_missing_scheduler_is_one_line_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("modsets.store.cluster._CONNECT_TIMEOUT_S", 0.2)
    result = uwasim(*RUN, "--scheduler", f"127.0.0.1:{free_port()}", "--out", tmp_path / "a")
    assert result.stderr.startswith("Error: no Dask scheduler answers at 127.0.0.1:")
    assert not (tmp_path / "a").exists()


@pytest.fixture(scope="module")
def bucket():
    import s3fs

    port = free_port()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": "127.0.0.1",
    }
    server = BIN / "moto_server", "--host", "127.0.0.1", "--port", port
    with pytest.MonkeyPatch.context() as patch, running(*server) as process:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(name, value)
        wait_until(lambda: listens(port), process)
        files = s3fs.S3FileSystem(
            endpoint_url=settings["AWS_ENDPOINT_URL"], use_listings_cache=False
        )
        files.mkdir("lab")
        yield files


def objects(files, prefix):
    return {key.removeprefix(prefix + "/"): files.cat_file(key) for key in files.find(prefix)}


def test_a_store_on_s3_has_the_local_bytes_and_serves_every_reader(bucket, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    local = modsets.generate("harbour", "a.zarr", **SMALL)
    modsets.generate("harbour", "s3://lab/a.zarr", **SMALL)
    expected = contents(local).keys()
    found = objects(bucket, "lab/a.zarr")
    assert found.keys() == expected - {".lock"}
    assert all(data == (local / key).read_bytes() for key, data in found.items())
    assert (
        modsets.open_dataset("s3://lab/a.zarr").load().identical(modsets.open_dataset(local).load())
    )
    for command in (
        "verify {}",
        "audit {}",
        "train modulation {} --epochs 1",
        "evaluate a-modulation.run {}",
    ):
        assert "Error" not in uwasim(*command.format("s3://lab/a.zarr").split()).stderr
    assert (
        uwasim("predict", "a-modulation.run", "s3://lab/a.zarr").stdout
        == uwasim("predict", "a-modulation.run", local).stdout
    )


def test_s3_resumes_notices_damage_and_spares_other_objects(bucket, monkeypatch):
    url, few = "s3://lab/b.zarr", SMALL | {"samples": 64}
    with monkeypatch.context() as patch:
        patch.setattr("modsets.store.metadata.write_manifest", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            modsets.generate("harbour", url, **few)
    assert "unfinished" in uwasim("info", url).stderr
    modsets.verify(modsets.generate("harbour", url, **few))
    assert not bucket.find("lab/b.zarr/receipts")
    bucket.pipe_file("lab/b.zarr/iq/c/0/0", bucket.cat_file("lab/b.zarr/iq/c/0/0")[::-1])
    with pytest.raises(modsets.StoreError, match="altered"):
        modsets.open_dataset(url).iq.load()
    bucket.pipe_file("lab/b.zarr/notes.txt", b"mine")
    for place in url, "s3://lab":
        with pytest.raises(modsets.StoreError, match=r"did not write|not a uwasim store"):
            modsets.generate("harbour", place, overwrite=True, **few)
    assert "bucket of s3://none/a does not exist" in uwasim("info", "s3://none/a").stderr


def test_s3_needs_rights_to_its_prefix_alone_and_notices_keys_that_stay(bucket, monkeypatch):
    call = type(bucket)._call_s3

    async def restricted(files, method, *arguments, **options):
        if (
            options.get("Bucket") == "lab"
            and method == "delete_objects"
            and "locked" in str(options)
        ):
            return {"Errors": [{"Code": "AccessDenied"}]}
        if method != "delete_objects" and not options.get(
            "Key", options.get("Prefix", "")
        ).startswith("mine/"):
            raise PermissionError("Access Denied")
        return await call(files, method, *arguments, **options)

    async def listing(files, bucket, *arguments, prefix="", **options):
        if not prefix.startswith("mine/"):
            raise PermissionError("Access Denied")
        async for entry in iterate(files, bucket, *arguments, prefix=prefix, **options):
            yield entry

    iterate = type(bucket)._iterdir
    monkeypatch.setattr(type(bucket), "_call_s3", restricted)
    monkeypatch.setattr(type(bucket), "_iterdir", listing)
    assert modsets.verify(modsets.generate("harbour", "s3://lab/mine/a.zarr", **SMALL))
    assert modsets.open_dataset("s3://lab/mine/a.zarr").iq.values.shape == (20, 1024)
    with pytest.raises(modsets.StoreError, match="right to delete"):
        modsets.generate("harbour", "s3://lab/mine/locked.zarr", **SMALL)


RANK = """
import json, os, torch, uwasim_ssl
from uwasim_ssl.methods.supcon import supcon_loss
from uwasim_ssl.training import distributed as ranks

torch.distributed.init_process_group(
    "gloo", f"file://{os.getcwd()}/group", rank=int(os.environ["RANK"]), world_size=2
)
torch.manual_seed(0)
layer, inputs, labels = torch.nn.Linear(5, 3), torch.randn(8, 5), torch.arange(8) % 4
gradients = []
parallel = ranks.parallel(layer)
for outputs in lambda: ranks.gathered(parallel(inputs[ranks.own_part(8)])), lambda: layer(inputs):
    layer.zero_grad()
    supcon_loss(torch.nn.functional.normalize(outputs()), labels, temperature=0.1).backward()
    gradients.append(layer.weight.grad.clone())
    parallel = None
torch.testing.assert_close(*gradients)

from uwasim_ssl.methods.moco import MocoTwins as Moco
from uwasim_ssl.methods.twins import Heads
losses = []
for rows, gather in (ranks.own_part(8), ranks.pooled), (slice(None), lambda keys: (keys, 0)):
    torch.manual_seed(0)
    twins = Moco(torch.nn.Linear(5, 3), features=3, heads=Heads(9, 4), queue=8, gather=gather,
                 pair=lambda x: torch.cat([x, 2 * x]))
    twins.online.eval(), twins.target.eval()
    losses.append([twins(inputs[rows] + step).detach() for step in range(2)][-1])
torch.testing.assert_close(ranks.pooled(losses[0])[0], losses[1])

run = uwasim_ssl.train_modulation("a.zarr", "run", epochs=25, batch_size=16)
uwasim_ssl.train_emitter("e.zarr", "emitters", steps=20, batch_size=16, method="moco")
json.dump(run.record["metrics"]["validation_accuracy"], open(f"{ranks.index()}.json", "w"))
torch.distributed.destroy_process_group()
"""


def test_two_processes_train_one_model_with_the_gradient_of_the_whole_batch(tmp_path):
    modsets.generate("harbour", tmp_path / "a.zarr", **SMALL | {"per_class": 30})
    modsets.generate(
        "emitters", tmp_path / "e.zarr", samples=2048, emitters=2, per_class=18, unlabelled=0
    )
    short = "import uwasim_ssl.methods.supcon as m, uwasim_ssl.methods.fine_tuning as i\n"
    (tmp_path / "rank.py").write_text(short + "m._LINEAR_STEPS = i._LINEAR_STEPS = 10" + RANK)
    # A rendezvous through a file, since torch's own server listens on every interface.
    rendezvous = (
        "--rdzv-backend=c10d",
        "--rdzv-conf=store_type=file",
        f"--rdzv-endpoint={tmp_path}/meet",
    )
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    subprocess.run(
        [BIN / "torchrun", "--nproc-per-node=2", "--local-addr=127.0.0.1", *rendezvous, "rank.py"],
        cwd=tmp_path,
        env=os.environ | loopback | {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"},
        check=True,
        timeout=300,
    )
    assert [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1)] == [1, 1]
    assert uwasim_ssl.evaluate(tmp_path / "run", tmp_path / "a.zarr")["accuracy"]["rate"] > 0.9
    weights = safetensors.numpy.load_file(tmp_path / "emitters/weights.safetensors")
    assert all(np.isfinite(values).all() for values in weights.values())
