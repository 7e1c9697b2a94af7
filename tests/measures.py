"""Plain NumPy measurements, and the command line, as tests share them."""

import numpy as np
from click.testing import CliRunner

from uwasim_cli.main import main


def error_db(actual, expected):
    return 10 * np.log10(np.sum(abs(actual - expected) ** 2) / np.sum(abs(expected) ** 2) + 1e-30)


def band_power(samples, rate_hz, center_hz, bandwidth_hz):
    size = samples.size
    inside = abs(np.fft.fftfreq(size, 1 / rate_hz) - center_hz) <= bandwidth_hz / 2
    return np.sum(abs(np.fft.fft(samples.astype(complex))[inside]) ** 2) / size**2


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def uwasim(*arguments):
    """Run a command, given as words or as lines of them."""
    words = [
        word for part in arguments for word in (part.split() if isinstance(part, str) else [part])
    ]
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
