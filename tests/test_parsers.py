"""Damaged files of every kind that we parse give a result or one line, and never a traceback."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from test_instrument_casts import FILES as CASTS

import modsets
import uwasim as uw
from uwasim_cli.main import main

BELLHOP = Path(__file__).parent / "data/bellhop"
WORDS = [
    *("", " ", "\n", ",", ";", "\t", "/", "'", '"', "[", "]", "{", "}", "[]", "{}", "=", "#", "\0"),
    *("0", "-1", "1", "2.5", "1e-300", "1e-9", "1e9", "1e300", "1e999", "9" * 30, "9" * 400),
    *("nan", "inf", "-inf", "true", "null", '"x"', '""', "é", "1,5", "[0, 0]", "[2, 1]", "[[1]]"),
    *("[" * 2000, "1979-05-27"),
]
SCENE = """frequency_hz = 2000
grid = { range_m = { start = 10, stop = 300, count = 5 }, depth_m = [20, 40] }
launch_deg = [-5, 5]
[environment]
depth_m = { range_m = [0, 150, 300], depth_m = [100, 85, 90] }
sound_speed = { depth_m = [0, 20, 100], speed_mps = [1520, 1505, 1495] }
seabed = { speed_mps = 1600, density_kg_m3 = 1800, attenuation_db_per_wavelength = 0.5 }
surface = { wind_speed_mps = 4 }
absorption = { temperature_c = 10, salinity_ppt = 35, ph = 8, depth_m = 50 }
[link]
range_m = 300
source_depth_m = 40
receiver_depth_m = [20, 60]
source = { fan_deg = [-30, 30], pattern = { angle_deg = [-90, 90], level_db = [0, -3] } }
"""
SIGMF = {
    "global": {"core:datatype": "cf32_le", "core:sample_rate": 4000, "core:num_channels": 1},
    "captures": [{"core:sample_start": 0, "core:frequency": 12_000}],
    "annotations": [
        {"core:sample_start": 0, "core:sample_count": 1024, "core:label": "bpsk"}
        | {"core:freq_lower_edge": 11_000, "core:freq_upper_edge": 12_500}
    ],
}
LABELS = "file,label,start_s,stop_s,carrier_hz,snr_db,split\n"
LABELS += "a.sigmf-meta,bpsk,0,0.2,12000,3,train\na.sigmf-meta,qpsk,0.25,0.5,12100,1.5,test\n"
TRACK = "time_s,x_m,y_m,depth_m\n0,60,0,5\n1,61,1,6\n"
IMPORT = "import a.sigmf-meta --samples 512 --out out.zarr --overwrite"


def recipe(name):
    short = {"snr_db": 10, "noise_turns": 1} | (
        {"slot_s": 0.04, "subcarriers": 16} if name == "survey" else {}
    )
    text = modsets.recipe_toml(modsets.load_recipe(name, **short))
    return re.sub(r" *#.*\n*", "\n", text)


def shortened(cast):
    lines = cast.splitlines(keepends=True)
    return "".join(lines[:20] + lines[20::30])


GENERATE = "generate a.toml --per-class 1 --unlabelled 0 --samples 1024 --out out.zarr --overwrite"
# The file to damage, its text, and a command that reads it.
SAMPLES = {
    **{
        name: ("a.toml", recipe(name), GENERATE)
        for name in ("open-sea", "emitters-underwater", "survey")
    },
    "scene": ("a.toml", SCENE, "arrivals a.toml"),
    "field": ("a.toml", SCENE, "field a.toml --csv"),
    "tank": ("a.toml", uw.SCENES["pool"].read_text(), "arrivals a.toml --dynamic-range 10"),
    **{
        name: (name, (BELLHOP / name).read_text(), f"arrivals {Path(name).stem}.env")
        for name in ("summer.env", "wedge.env", "wedge.bty", "front.ssp")
    },
    **{name: ("cast.txt", shortened(text), "profile cast.txt") for name, text in CASTS.items()},
    "sigmf": ("a.sigmf-meta", json.dumps(SIGMF), IMPORT),
    "labels": ("a.csv", LABELS, f"{IMPORT} --labels a.csv"),
    "track": ("a.csv", TRACK, "channel harbour --receiver-track a.csv --duration 0.5 --rate 1000"),
}


def lay_out(folder):
    for path in BELLHOP.iterdir():
        (folder / path.name).write_bytes(path.read_bytes())
    (folder / "a.sigmf-meta").write_text(json.dumps(SIGMF))
    uw.white_noise(np.random.default_rng(0), 2048).tofile(folder / "a.sigmf-data")


def damaged(text, edits):
    """Put words in the place of others, or before them. Numbers are chosen most often."""
    for place, word, kind in edits:
        pattern = r"-?\d[\d.e]*" if kind < 2 else r"[\w.]+|\W"
        if tokens := list(re.finditer(pattern, text)):
            token = tokens[place % len(tokens)]
            text = text[: token.start()] + word + text[token.span()[kind < 3] :]
    return text


def check(name, edits):
    file, text, command = SAMPLES[name]
    Path(file).write_text(damaged(text, edits), encoding="utf-8")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    if result.exit_code:
        assert result.stderr.splitlines()[-1].startswith("Error: ")
    elif not command.startswith(("field", "channel")):
        assert not re.search(r"\b(nan|inf)\b", result.stdout)
    return result


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_a_result_or_one_line(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out(tmp_path)
    assert check(name, []).exit_code == 0
    edit = st.tuples(st.integers(0, 9999), st.sampled_from(WORDS), st.integers(0, 3))

    @given(st.lists(edit, min_size=1, max_size=2))
    def survives(edits):
        check(name, edits)

    survives()
