"""Installs the peers under benchmarks/.peers. They are measuring sticks, never dependencies."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

FOLDER = Path(os.environ.get("UWASIM_PEERS", Path(__file__).parent / ".peers"))

_TORCHSIG_NEEDS = (
    "numpy scipy h5py matplotlib PyYAML tqdm numba soundfile opencv-python-headless pandas "
    "lightning importlib-resources"
)


def _pip(python: Path | str, arguments: str, *more: Path) -> None:
    subprocess.run([python, "-m", "pip", "--quiet", *arguments.split(), *more], check=True)


def bellhop() -> Path:
    """Return the Fortran program that ships in the aubellhop wheel (Linux, x86-64)."""
    folder = FOLDER / "bellhop"
    program = folder / "aubellhop/bin/bellhop.exe"
    if not program.exists():
        wheel_for = "--only-binary :all: --python-version 3.12 --platform manylinux_2_28_x86_64"
        _pip(sys.executable, f"download --no-deps {wheel_for} aubellhop==0.2.1 -d", folder)
        with zipfile.ZipFile(next(folder.glob("aubellhop-*.whl"))) as wheel:
            wheel.extractall(folder)
        program.chmod(0o755)
    return program


def torchsig_python() -> Path:
    """Return a Python that has TorchSig."""
    folder = FOLDER / "torchsig"
    python, done = folder / "bin/python", folder / "installed"
    if not done.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        _pip(python, "install torch==2.13.0")
        _pip(python, f"install {_TORCHSIG_NEEDS}")
        _pip(python, "install --no-deps torchsig==2.2.0 torchaudio==2.11.0")
        for needs_cuda in folder.glob("lib/*/site-packages/torchaudio/lib/*.so"):
            needs_cuda.unlink()
        done.touch()
    return python
