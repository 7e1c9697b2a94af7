"""The wheel, away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import modsets

ROOT = Path(__file__).parents[1]
PACKAGES = {"uwasim": ".", "modsets": ".", "uwasim_ssl": "ssl", "uwasim_cli": "cli"}
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["torch", "sklearn", "distributed", "upath", "s3fs", "jinja2"]))
import uwasim
assert uwasim.__file__.startswith(sys.argv.pop(1))
from uwasim_cli.main import main
main()
"""


def test_the_wheel_is_whole_and_generates_without_extras_or_anywhere_to_cache(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for package, parent in PACKAGES.items():
        assert (site / package / "py.typed").exists()
        for path in (ROOT / parent / package).rglob("[!.]*"):
            if "__pycache__" not in path.parts:
                assert (site / path.relative_to(ROOT / parent)).exists()

    # Files in the way stop root too, which permissions would not.
    for folder in [path for path in site.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {key: value for key, value in os.environ.items() if "CACHE" not in key}
    environment |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(site)}

    def uwasim(*arguments):
        command = [sys.executable, "-c", WITHOUT_EXTRAS, site, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    made = uwasim("generate", "--snr", "-9:9:2", "--per-class", "1", "--samples", "512")
    assert made.returncode == 0, made.stderr
    assert modsets.open_dataset(tmp_path / "harbour.zarr").iq.shape == (60, 512)
    assert "pip install 'uwasim[train]'" in uwasim("train", "modulation", "harbour.zarr").stderr
    assert "pip install 'uwasim[s3]'" in uwasim("info", "s3://none/a").stderr
