import csv
import io
import os
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from reference_cases import FOLDER

import uwasim as uw
from uwasim_cli.main import main

ENV = """'Plain'
500
1
'CVW'
0 0 100
0 1510 /
40 1500 /
100 1500 /
'A' 0
100 1700 0 1.8 0.5 /
1
30 /
3
10 50 /
1
2 /
'A'
0
-60 45 /
0 110 2.1
"""

TOML = """
frequency_hz = 900
mode = "Incoherent"
grid = { range_m = { start = 100, stop = 1500, count = 8 }, depth_m = [10, 30, 50] }

[environment]
depth_m = { range_m = [0, 700, 1600], depth_m = [90, 60, 75] }
surface_depth_m = { range_m = [0, 1600], depth_m = [-1, 1] }
seabed = ["sand", { speed_mps = 2500, density_kg_m3 = 2200, shear_speed_mps = 900 }, "silt"]
surface = { wind_speed_mps = 6 }
absorption = { temperature_c = 8, salinity_ppt = 20 }
loss_profile = { depth_m = [20, 30, 40], db_per_km = [0, 3, 0], frequency_hz = 900 }

[environment.sound_speed]
range_m = [0, 1600]
depth_m = [-1, 25, 90]
speed_mps = [[1510, 1500], [1505, 1499], [1490, 1490]]

[link]
grid = true
range_m = [800, 1500]
source_depth_m = [20, 45]
receiver_depth_m = [15, 35]

[link.source]
fan_deg = [-50, 40]
line = true
pattern = { angle_deg = [-20, 0], level_db = [-6, 3] }
"""


@pytest.fixture
def load(tmp_path):
    def load_text(text, name="case.env", **beside):
        for suffix, content in beside.items():
            (tmp_path / f"case.{suffix}").write_text(content)
        (tmp_path / name).write_bytes(text.encode())
        return uw.load_scene(tmp_path / name)

    return load_text


def paths_of(scene):
    return uw.trace(scene.environment, scene.link, frequency_hz=scene.frequency_hz)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\t! a remark / with 'marks'\n\n"),
        (" ", " , "),
        ("'Plain'", "\ufeffA title, unquoted"),
        ("'CVW'", '"CVW  "'),
        ("'CVW'", "CVW"),
        ("500\n1\n", "5.D2 Hz\n! a whole line\n1,\n"),
        ("100 1500 /", "100/ 1 2 3"),
        ("40 1500 /", "40\n1500 0 1 2*0"),
        ("100 1700 0 1.8", "100,1700,,1.8"),
        ("10 50 /", "50 10\n30 70"),
        ("0\n-60 45 /", "4001 7\n-60 45 / -5 5 /"),
        ("2.1\n", "2.1\n'MS' 1.0 100.0\nleft over"),
    ],
)
def test_an_env_reads_the_same_however_it_was_typed(load, old, new):
    expected = paths_of(load(ENV))
    found = paths_of(load(ENV.replace(old, new)))
    np.testing.assert_array_equal(found.gain, expected.gain)
    assert found.receivers == 3
    assert -60 <= found.launch_deg.min() < 0 < found.launch_deg.max() <= 45


@pytest.mark.parametrize(
    ("unit", "value"),
    [("F", 0.5 / 1.7), ("M", 0.5 / 3.4), ("N", 0.016931), ("Q", 54.575), ("L", 0.0091617)],
)
def test_each_unit_of_attenuation(load, unit, value):
    scene = load(ENV.replace("CVW", f"CV{unit}").replace("0.5 /", f"{value} /"))
    assert scene.environment.seabed.attenuation_db_per_wavelength == pytest.approx(0.5, rel=1e-4)


def test_omitted_values_carry_over_from_the_medium_above(load):
    text = ENV.replace("'CVW'", "'CAW'\n0 3000 1500 0.9 0.3 /").replace("0 1.8 0.5 /", "/")
    sea = load(text).environment
    assert sea.surface.density_kg_m3 == sea.seabed.density_kg_m3 == 1000  # The water is 0.9 too.
    assert sea.seabed.shear_speed_mps == 1500
    assert sea.loss_profile.db_per_km[-1] == pytest.approx(0.3 / 3 * 1000)


def test_a_box_ends_rays_as_it_does_in_bellhop(load, caplog):
    scene = load(ENV.replace("0 110", "0 100").replace("\n2 /", "\n0.2 /"))
    assert paths_of(scene).bottom_bounces.max() == 0
    assert "box's depth" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("CVW", "AVW", r"line 4: sound speed option 'A' \(analytic\)"),
        ("CVW", "cvw", "sound speed option 'c' is unknown"),
        ("CVW", "CVWB", "biological"),
        ("CVW", "CVm", "power law"),
        ("CVW", "CVW  B", "broadband"),
        ("CVW", "QVW", "case.ssp, which is missing"),
        ("'A' 0", "'P' 0", "precalculated"),
        ("'A'\n", "'A    3'\n", "three-dimensional"),
        ("'A'\n", "'A     S'\n", "beam shift"),
        ("500\n1\n", "500\n2\n", "NMedia"),
        ("100 1500 /", "101 1500 /", "a line at the bottom, 100 m"),
        ("10 50 /", "10 /", "expected 3 receiver depths"),
        ("30 /", "130 /", "130 m is under the seabed at 100 m"),
        ("0 110 2.1", "", "ends before the step"),
        ("3\n10 50 /\n1\n2 /", "9999\n10 50 /\n9999\n1 2 /", "number of receivers"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(load, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        load(ENV.replace(old, new))


def test_cerveny_beams_are_refused_unless_others_are_chosen(load):
    scene = load(ENV.replace("'A'\n", "'CR'\n"))
    with pytest.raises(ValueError, match="cerveny beams are not supported"):
        uw.trace_field(scene)
    assert np.isfinite(uw.trace_field(scene, beams="hat").tl_db).all()


@given(st.integers(0, len(ENV)), st.integers(0, 6), st.text("0159-.,/'*!eAFG \n", max_size=5))
def test_any_env_gives_a_scene_or_a_message(tmp_path_factory, start, length, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.env"
    path.write_text(ENV[:start] + text + ENV[start + length :])
    try:
        outcome = uw.load_scene(path).frequency_hz > 0
    except ValueError as error:
        outcome = "fuzzed." in str(error)
    assert outcome


def test_the_toolboxs_files_load(public_data):
    refused = []
    for path in sorted((public_data.parent / "reference/acoustics-toolbox").rglob("*.env")):
        try:
            uw.load_scene(path)
        except ValueError:
            refused.append(path.name)
    assert refused == ["Dickins.env", "MunkSflip.env"]  # Bellhop cannot read these either.


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("frequency_hz = 900\nmode", "frequncy_hz = 900\nmode", "did you mean frequency_hz"),
        ("source_depth_m = [20, 45]", "", "link.source_depth_m is missing"),
        ("= 6 }", '= "6" }', "environment.surface.wind_speed_mps must be a number"),
        ('"silt"', '"mud"', "must be one of .*clay"),
        (', "silt"]', "]", "2 materials for 3 points"),
        ("[1490, 1490]", "[1490]", "differ in length"),
        ("[link]", "[link", "line 19"),
        ("line = true", "line = 1", "link.source.line must be true or false, got 1"),
        ("line = true", "lines = true", "unknown key link.source.lines; did you mean line"),
        ("line = true", "zzz = 1", "choose from fan_deg, pattern"),
        ("line = true", "line = true\nLine = true", "link.source has one key in two spellings"),
        ("[15, 35]", "[15, true]", "link.receiver_depth_m must be a number, got True"),
        ("[15, 35]", "[15, nan]", "link.receiver_depth_m must be a finite number"),
        ("stop = 1500", "stop = 1e16", "grid.range_m.stop must be a finite number from"),
        ("count = 8", "count = 8.5", "count must be a whole number"),
        ("pattern = {", "pattern = 3 # {", "link.source.pattern must be a table, got 3"),
    ],
)
def test_a_mistake_in_toml_names_its_key(load, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        load(TOML.replace(old, new), "case.toml")


def test_a_missing_cast_is_named(load):
    text = uw.SCENES["munk"].read_text().replace('"munk"', '"lost.cnv"')
    with pytest.raises(ValueError, match=r"sound_speed names the cast .*lost\.cnv"):
        load(text, "case.toml")


def test_toml_keys_take_any_letter_case_and_hyphens(load):
    typed = TOML.replace("wind_speed_mps", "Wind-Speed-MPS").replace("[link", "[Link")
    expected, found = load(TOML, "case.toml"), load(typed.replace('"sand"', '" Sand"'), "b.toml")
    np.testing.assert_array_equal(paths_of(found).gain, paths_of(expected).gain)


@pytest.mark.parametrize("name", ["case.toml", "munk", "harbour"])
def test_a_written_env_is_the_same_scene(load, tmp_path, name):
    scene = load(TOML, name) if "." in name else uw.load_scene(name)
    uw.write_env(tmp_path / "out.env", scene)
    before, after = paths_of(scene), paths_of(uw.load_scene(tmp_path / "out.env"))
    frequency_hz = scene.frequency_hz
    np.testing.assert_allclose(
        after.frequency_response(frequency_hz), before.frequency_response(frequency_hz), rtol=0.02
    )
    with pytest.raises(ValueError, match="exists"):
        uw.write_env(tmp_path / "out.env", scene)


def read_shd(path):
    data = path.read_bytes()
    size = 4 * int.from_bytes(data[:4], "little")
    sources, depths, ranges = np.frombuffer(data, "<i4", 3, 2 * size + 16)
    rows = [
        np.frombuffer(data, "<c8", ranges, (10 + row) * size) for row in range(sources * depths)
    ]
    return np.reshape(rows, (sources, depths, ranges)), np.frombuffer(data, "<f4", ranges, 9 * size)


def test_bellhop_runs_a_written_env_and_writes_what_we_do(load, tmp_path):
    program = Path(os.environ.get("UWASIM_PEERS", "")) / "bellhop/aubellhop/bin/bellhop.exe"
    if not program.is_file():
        pytest.skip("Bellhop is not installed")
    scene = replace(load(TOML, "case.toml"), mode="coherent")
    uw.write_env(tmp_path / "out.env", scene, run="field")
    subprocess.run([program, "out"], cwd=tmp_path, check=True)
    uw.save_field(tmp_path / "ours.shd", uw.trace_field(scene))
    (theirs, their_ranges), (ours, ranges) = (
        read_shd(tmp_path / f"{n}.shd") for n in ("out", "ours")
    )
    np.testing.assert_allclose(ranges, their_ranges, rtol=1e-6)
    assert np.median(abs(ours / theirs - 1)) < 0.05


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)


def test_arrivals_prints_and_saves_the_same_paths(command):
    rows = list(csv.DictReader(io.StringIO(command(f"arrivals {FOLDER}/array.env --csv").stdout)))
    assert list(rows[0]) == (FOLDER / "array.csv").read_text().partition("\n")[0].split(",")[:8]
    command(f"arrivals {FOLDER}/array.env --out a.arr")
    lines = [line.split() for line in Path("a.arr").read_text().splitlines()]
    saved = np.array([line for line in lines[5:] if len(line) == 8], float)
    heard = saved[:, 0] * np.exp(2 * np.pi * 12e3 * saved[:, 3])
    np.testing.assert_allclose(heard, [float(row["amplitude"]) for row in rows], rtol=1e-6)
    np.testing.assert_allclose(saved[:, 1], [float(row["phase_deg"]) for row in rows], atol=1e-5)


def test_commands_write_each_form(command):
    Path("mine.toml").write_text(command("scenes harbour").stdout)
    for line in [
        "field mine.toml --mode incoherent --ranges 10:60:6 --depths 2,5 --out f.npz",
        "field mine.toml --ranges 1:60:20 --depths 0:10:9",
        "arrivals mine.toml --out a.png",
        "rays mine.toml --count 5",
        "rays mine.toml --eigenrays --out e.ray",
    ]:
        assert command(line).exit_code == 0
    with np.load("f.npz") as saved:
        assert saved["tl_db"].shape == (saved["depth_m"].size, saved["range_m"].size) == (2, 6)
    for name in "mine-field.png", "a.png", "mine-rays.png":
        assert Path(name).read_bytes().startswith(b"\x89PNG")
    last = Path("e.ray").read_text().splitlines()[-1]
    assert [float(word) for word in last.split()] == pytest.approx([60, 6.2])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("field harbour --out taken.npz", "--overwrite"),
        ("field harbour --out f.jpg", "must end in"),
        ("field harbour --ranges 1:60", "FIRST:LAST:COUNT"),
        ("field harbour --ranges 1:60:9000 --depths 1:9:9000", "number of cells"),
        ("arrivals lagoon", "harbour, munk"),
        ("arrivals harbour --receiver 2", "from 0 to 0"),
        ("arrivals pool --out p.env", "no tank"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(command, tmp_path, line, cause):
    Path("taken.npz").write_text("mine")
    result = command(line)
    assert result.exit_code > 0
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
