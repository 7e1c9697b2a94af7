"""How fast each waveform is made, beside QPSK in the same recipe: python benchmarks/waveforms.py

Frames are made on one core and not written, since writing costs every class the same.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import uwasim as uw
from modsets.recipes.files import load_recipe
from modsets.synthesis.synthesizer import Synthesizer

SETTINGS = {
    "harbour": {},
    "shallow-sea": {},
    "no channel": {"samples": 1024, "channel": "none"},
}
CHUNK_SAMPLES = 1 << 17  # As a store's.
ROUNDS = 3


def warble(rng, *, samples, sample_rate_hz, bandwidth_hz):
    t = np.arange(samples, dtype=np.float32) / sample_rate_hz
    phase = 10 * np.sin(2 * np.pi * (bandwidth_hz / 30 * t + rng.random()))
    return np.column_stack([np.cos(phase), np.sin(phase)]).view(np.complex64)[:, 0]


def examples_per_s(source):
    rows = CHUNK_SAMPLES // source.recipe.samples
    started_s = time.process_time()
    batch = source.batch(0, 16 * rows)
    for first in range(0, 16 * rows, rows):
        batch.frames(first, first + rows, keep_clean=False)
    return 16 * rows / (time.process_time() - started_s)


def rates(setting, classes):
    base = setting if setting != "no channel" else "harbour"
    sources = [
        Synthesizer(load_recipe(base, modulations=[c], **SETTINGS[setting]), 0) for c in classes
    ]
    return np.max([[examples_per_s(source) for source in sources] for _ in range(ROUNDS)], axis=0)


def main():
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "files")
        folder.mkdir()
        for seed in range(3):
            clip = warble(
                np.random.default_rng(seed), samples=9999, sample_rate_hz=4, bandwidth_hz=1
            )
            np.save(folder / f"{seed}.npy", clip)
        columns = [rates(setting, [*uw.WAVEFORMS, folder, warble]) for setting in SETTINGS]
    qpsk = uw.WAVEFORMS.index("qpsk")
    print(f"{'':18}" + "".join(f"{setting:>14}" for setting in SETTINGS))
    print(f"{'qpsk, examples/s':18}" + "".join(f"{column[qpsk]:14,.0f}" for column in columns))
    for row, name in enumerate([*uw.WAVEFORMS, "a folder", "a function"]):
        print(f"{name:18}" + "".join(f"{column[row] / column[qpsk]:14.2f}" for column in columns))


if __name__ == "__main__":
    main()
