"""Input past each stated limit of size is refused before it costs memory."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import modsets

CAPPED = """
import json, resource, sys
from click.testing import CliRunner
import modsets.synthesis.generation, uwasim.propagation.field, uwasim.link.transmission
from uwasim_cli.main import main
held = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_DATA, (held + 2**29,) * 2)
results = [CliRunner().invoke(main, line.split(), catch_exceptions=False) for line in sys.argv[1:]]
print(json.dumps([(result.exit_code, result.stderr) for result in results]))
"""
SEA = "frequency_hz = 1000\n[link]\nsource_depth_m = 5\n{}\n[environment]\n{}\n"
LINK, WATER = "range_m = 900\nreceiver_depth_m = 7", "depth_m = 50"
ENV = "'a'\n100\n1\n'CVW'\n0 0 50\n0 1500 /\n50 1500 /\n'R' 0\n1\n5 /\n999999999\n0 50 /\n"


def evenly(start, stop, count):
    return f"{{ start = {start}, stop = {stop}, count = {count} }}"


FILES = {
    "grid.toml": SEA.format(
        f"grid = true\nrange_m = {evenly(1, 900, 90_000)}\n"
        f"receiver_depth_m = {evenly(1, 40, 90_000)}",
        WATER,
    ),
    "list.toml": SEA.format(f"range_m = {evenly(1, 900, 10**12)}\nreceiver_depth_m = 7", WATER),
    "profile.toml": SEA.format(
        LINK,
        f"{WATER}\nsound_speed.depth_m = {evenly(0, 50, 20_001)}\n"
        f"sound_speed.speed_mps = {evenly(1500, 1490, 20_001)}",
    ),
    "relief.toml": SEA.format(
        LINK,
        f"depth_m.range_m = {evenly(0, 900, 100_001)}\ndepth_m.depth_m = {evenly(50, 40, 100_001)}",
    ),
    "far.toml": SEA.format(
        "range_m = 2e6\nreceiver_depth_m = 7",
        "depth_m = { range_m = [0, 2e6], depth_m = [50, 40] }",
    ),
    "step.toml": SEA.format(
        LINK,
        f"{WATER}\nsound_speed = {{ depth_m = [0, 1e-9], speed_mps = [1520, 1505] }}",
    ),
    "case.env": ENV,
}
CAUSES = {
    "generate --samples 1048577": "to 1048576, got 1048577",
    "generate --per-class 20000000": "examples",
    "generate --snr 0:99:1e-9": "snr",
    "generate --set hydrophones=1000000": "hydrophones",
    "generate --set emitters=1000000000000": "emitters",
    "generate --workers 100000": "workers",
    "generate huge.toml": "at most 1 MB",
    "arrivals huge.toml": "at most 20 MB",
    "arrivals huge.env": "limit of 100 MB",
    "profile huge.csv": "limit of 100 MB",
    "import a.wav --labels huge.csv": "limit of 100 MB",
    "import a.wav --samples 1000000000": "samples",
    "arrivals grid.toml": "receivers",
    "arrivals list.toml": "count",
    "arrivals profile.toml": "profile points",
    "arrivals relief.toml": "100000",
    "arrivals far.toml": "range",
    "arrivals step.toml": "the speed jumps by 15 m/s",
    "arrivals case.env": "line 11",
    "arrivals munk --frequency 1e300": "frequency_hz",
    "field munk --ranges 1:9000:90000 --depths 1:90:90000": "cells",
    "field munk --ranges 1:9000:1000000000000": "count",
    "field pool --ranges 1:9:900 --depths 0.1:1:900": "50000",
    "rays munk --count 1000000000000": "rays",
    "channel harbour --duration 1e9": "shorten",
    "export many.zarr --format sigmf --out a": "200,000",
}


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="the cap is set as Linux has it")
def test_each_limit_is_refused_under_a_memory_cap(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    for suffix in "toml", "env", "csv":
        with (tmp_path / f"huge.{suffix}").open("wb") as file:
            file.truncate(2**33)  # A hole, which takes no disk.
    soundfile.write(tmp_path / "a.wav", np.ones(48_000) / 2, 48_000)
    many = {"samples": 16, "channel": "none", "snr_db": 0, "modulations": "2fsk"}
    modsets.generate("harbour", tmp_path / "many.zarr", per_class=200_001, **many)
    before = set(tmp_path.iterdir())
    command = [sys.executable, "-c", CAPPED, *CAUSES]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for (line, cause), (code, message) in zip(CAUSES.items(), json.loads(done.stdout), strict=True):
        assert code, line
        assert re.search(f"Error: .*{cause}", message), line
    assert set(tmp_path.iterdir()) == before
