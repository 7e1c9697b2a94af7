import json
import os
import shlex
import subprocess
import sys

import matplotlib.image
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from measures import contents

import modsets
from uwasim_cli import output
from uwasim_cli.main import main


@pytest.fixture
def uwasim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cast.csv").write_text("depth,speed\n0,1510\n2,1509\n5,1500\n")
    (tmp_path / "typo.toml").write_text("rnage_m = 100\n")
    (tmp_path / "broken.toml").write_text("range_m = 100 m\n")
    soundfile.write(tmp_path / "slow.wav", np.random.default_rng(0).normal(size=8000) / 9, 8000)
    return lambda command: CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)


def test_generate_then_inspect(uwasim):
    made = uwasim("generate --snr -9:9:2 --per-class 3 --samples 512")
    assert (made.exit_code, made.stdout) == (0, "")
    assert "Writing 180 examples of 512 samples to harbour.zarr (782 kB)." in made.stderr
    assert "intact" in uwasim("verify harbour.zarr").stdout
    assert "bpsk (30)" in uwasim("info harbour.zarr").stdout
    about = json.loads(uwasim("info harbour.zarr --json").stdout)
    assert about["counts"]["snr_db"] == {str(snr): 18 for snr in range(-9, 10, 2)}

    assert uwasim("plot harbour.zarr").exit_code == 0
    assert matplotlib.image.imread("harbour.png").std() > 0.1
    assert "--overwrite" in uwasim("plot harbour.zarr").stderr


def test_edited_recipe_with_options(uwasim, tmp_path):
    (tmp_path / "mine.toml").write_text(uwasim("recipes shallow-sea").stdout)
    made = uwasim(
        "generate mine.toml --per-class 1 --modulations 8FSK,bpsk --profile cast.csv "
        "--set range_m=[50,60] --set seabed=clay"
    )
    assert "The cast ends at 5 m" in made.stderr
    dataset = modsets.open_dataset("mine.zarr")
    assert set(dataset.modulation.values) == {"8fsk", "bpsk"}
    assert set(dataset.water_depth_m.values) == {5}
    assert set(dataset.seabed_speed_mps.values) == {1500}
    np.testing.assert_allclose(dataset.range_m, 55, atol=5)


def test_tables_come_as_text_csv_or_json(uwasim):
    assert (
        uwasim("profile cast.csv --csv").stdout
        == "depth_m,speed_mps\n0.0,1510.0\n2.0,1509.0\n5.0,1500.0\n"
    )
    assert uwasim("profile cast.csv").stdout.split()[:4] == [
        "depth_m",
        "speed_mps",
        "0.0",
        "1510.0",
    ]
    assert [row["name"] for row in json.loads(uwasim("recipes --json").stdout)] == list(
        modsets.RECIPES
    )


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("generate --snr 9:-9:2", "never leads from 9 to -9"),
        ("generate --snr -9:9:0", "step of -9:9:0 is zero"),
        ("generate --snr -9:2:9", "as in -9:9:2"),
        ("generate --snr 0:99:1e-9", "more than 10,000"),
        ("generate --snr nan", "finite"),
        ("generate --snr 0,0", "listed twice"),
        ("generate --snr 0 --set snr_db=3", "set twice"),
        ("generate --modulations bpsk,17qam", "unknown modulation '17qam'"),
        ("generate --per-class 0", "per_class"),
        ("generate --per-class many", "not a valid integer"),
        ("generate --per-class 999999999", "limit"),
        ("generate --seed -1", "seed"),
        ("generate --workers 0", "workers"),
        ("generate harbor", "harbour, harbour-rough"),
        ("generate typo.toml", "unknown key 'rnage_m'; did you mean range_m?"),
        ("generate broken.toml", "line 1"),
        ("generate --set range_m", "key=value"),
        ("generate --set range_m=1,500", "valid number"),
        ("generate --set range_m=[90,40]", "low end 90"),
        ("generate --set source_depth_m=50", "source at 50 m would be under the seabed at 9 m"),
        ("generate --profile cast.csv", "seabed at 5 m, where the cast ends"),
        ("generate --set bandwidth_hz=1800", "would alias"),
        ("generate --set closing_speed_mps=45 --set offset_hz=350", "would alias"),
        ("generate --set bandwidth_hz=1400", "raise sample_rate_hz to 2250"),
        (
            "generate --set range_m=50000 --set carrier_hz=90000 --set closing_speed_mps=0",
            "no sound",
        ),
        ("generate --noise slow.wav", "recorded too slowly"),
        ("generate --noise pink", "white, impulsive"),
        ("generate --out cast.csv/a.zarr", "Not a directory"),
        ("info nowhere.zarr", "no store"),
        ("verify .", "not a uwasim store"),
        ("profile nowhere.csv", "No such file"),
    ],
)
def test_mistake_gets_one_line_and_writes_nothing(uwasim, tmp_path, command, cause):
    before = contents(tmp_path), set(tmp_path.iterdir())
    result = uwasim(command)
    (line,) = (line for line in result.stderr.splitlines() if not line.startswith("Compiling"))
    assert result.exit_code > 0
    assert cause in line
    assert (contents(tmp_path), set(tmp_path.iterdir())) == before


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


def test_help_imports_no_heavy_library():
    loaded = python("import sys, uwasim_cli.main; print(*sys.modules)").stdout.split()
    assert not {"numpy", "numba", "pydantic", "torch", "zarr"} & set(loaded)


def test_missing_extra_is_named():
    code = "import sys; sys.modules['torch'] = None; from uwasim_cli.main import main; "
    with pytest.raises(subprocess.CalledProcessError) as failure:
        python(code + "main(['train', 'modulation', 'a.zarr'])")
    assert failure.value.stderr == "Error: this command needs torch: pip install 'uwasim[train]'\n"


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    code = "import logging, numpy, uwasim; logging.basicConfig(level='INFO'); "
    code += "uwasim.white_noise(numpy.random.default_rng(), 9)"
    first, second = (python(code, NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert (first.count("Compiling"), second) == (1, "")


def test_a_log_of_progress_names_only_steps_that_last(capsys, monkeypatch):
    clock_s = iter([0, 0.1, 1, 3, 4, 5])
    monkeypatch.setattr(output.time, "monotonic", lambda: next(clock_s))
    with output.progress() as on_progress:
        for step, done in [("a", 0), ("a", 4), ("b", 0), ("b", 1), ("b", 2), ("b", 4)]:
            on_progress(step, done, 4)
    assert capsys.readouterr().err == "b: 25%, 0:00:06 left\nb: 100%, 0:00:00 left\n"
