"""Times `transmit` and replay on one core, and compares replay with the uwa-channels toolbox."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import peers
import scipy.io
import scipy.signal
import soundfile
from timing import UWASIM, best_s, cores, run

import uwasim as uw

RATE_HZ = 48_000
ROUGH = "--receiver-track", "track.csv", "--heave", 0.5, "--wind", 8, "--coherence-time", 0.5

# Here 32 rays lie within 60 dB of the strongest. Scattering splits them into 92 micro-paths.
SCENE = """
frequency_hz = 12000
[environment]
depth_m = 60
[link]
range_m = 1200
source_depth_m = 20
receiver_depth_m = 35
"""

PEER = """
import sys, timeit, numpy as np, uwa_channels
channel, sent = uwa_channels.load_channel(sys.argv[1]), np.load(sys.argv[2])
rows = np.arange(channel["h_hat"].shape[1])
replay = lambda: uwa_channels.replay(sent, 48000, rows, channel, start=int(sys.argv[4]))
np.save(sys.argv[3], replay().T)
print(min(timeit.repeat(replay, number=1, repeat=3)))
"""


def peer_python() -> Path:
    folder = peers.FOLDER / "uwa-channels"
    python, done = folder / "bin/python", folder / "installed"
    if not done.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "-q", "install", "uwa-channels==0.8.0"], check=True)
        done.touch()
    return python


def qpsk(seconds: float) -> np.ndarray:
    """Return 4,000 symbols a second at 12 kHz, in passband."""
    waveform = uw.Waveform(modulation="qpsk", symbol_rate_hz=4000, roll_off=0.25)
    bits = np.random.default_rng(0).integers(2, size=int(8000 * seconds))
    x = uw.modulate(bits, waveform, sample_rate_hz=RATE_HZ, carrier_hz=12e3).samples
    return 0.3 * (x * 1j ** (np.arange(x.size) % 4)).real


def error_db(ours: np.ndarray, theirs: np.ndarray) -> float:
    size = max(ours.shape[1], theirs.shape[1])
    ours, theirs = (np.pad(x, [(0, 0), (0, size - x.shape[1])]) for x in (ours, theirs))
    return float(10 * np.log10(np.sum((ours - theirs) ** 2) / np.sum(theirs**2)))


def measured_files(folder: Path) -> dict[str, Path]:
    """Make ten seconds of 128 fading taps with each kind of motion, and export a sea."""
    rng = np.random.default_rng(1)
    taps = scipy.signal.resample(uw.white_noise(rng, (128, 1, 40)), 400, axis=2)
    taps *= np.exp(-np.arange(128) / 40)[:, None, None]
    time_s = np.arange(80_000)[None] / 8000
    phase = 2 * np.pi * (-9 * time_s + 4 * np.sin(time_s))
    common = {"h_hat": taps, "params": {"fs_delay": 8e3, "fs_time": 40.0, "fc": 12e3}, "version": 1}
    kinds = {
        "taps alone": {},
        "theta_hat": {"theta_hat": phase},
        "phi_hat": {"phi_hat": phase},
        "phi_hat, f_resamp": {"phi_hat": phase, "f_resamp": 1.0005},
    }
    files = {name: folder / f"{index}.mat" for index, name in enumerate([*kinds, "our export"])}
    for name, more in kinds.items():
        scipy.io.savemat(files[name], common | more)
    link = uw.Link(range_m=500, source_depth_m=5, receiver_depth_m=[7, 8], closing_speed_mps=1.5)
    channel = uw.Channel(
        uw.Environment(depth_m=15), link, frequency_hz=12e3, waves=uw.Waves(wind_mps=4)
    )
    uw.write_channel(
        files["our export"], uw.sound_channel(channel, duration_s=5, sample_rate_hz=8e3)
    )
    return files


def compare_replay(folder: Path) -> None:
    print("Replay of 3 s at 48 kHz | uwasim, ms | uwa_channels, ms | ratio | difference, dB")
    sent = qpsk(3)
    np.save(folder / "sent.npy", sent)
    for name, path in measured_files(folder).items():
        channel = uw.read_channel(path)

        def replay(channel: uw.ImpulseResponse = channel) -> uw.Reception:
            return uw.transmit(sent, channel, sample_rate_hz=RATE_HZ, start_s=1)

        files = path, folder / "sent.npy", folder / "theirs.npy"
        peer_s = float(run(peer_python(), "-c", PEER, *files, 8000).output)
        ours_s, heard = best_s(replay), replay()
        ours = np.atleast_2d(heard.samples) * 10 ** (heard.gain_db / 20)
        difference_db = error_db(ours, np.load(folder / "theirs.npy"))
        times = f"{1e3 * ours_s:.1f} | {1e3 * peer_s:.0f} | {peer_s / ours_s:.0f}"
        print(f"{name} | {times} | {difference_db:.0f}")


def time_transmit(folder: Path) -> None:
    (scene := folder / "sea.toml").write_text(SCENE)
    # Back and forth at 2 m/s, so that the number of rays stays the same however long it lasts.
    legs = (f"{50 * leg},{1200 + 100 * (leg % 2)}" for leg in range(122))
    (folder / "track.csv").write_text("\n".join(["time_s,x_m", *legs]))
    rays = uw.Channel(uw.load_scene(scene)).path_count
    print(f"\ntransmit through {rays} moving, fading rays | s | times real time | MB")
    modem, hiss = qpsk(10)[: 10 * RATE_HZ], np.random.default_rng(2).normal(0, 0.1, 10 * RATE_HZ)
    jobs = [
        ("warm-up", modem, 1, ["--snr", 10]),
        ("QPSK, 1 minute", modem, 6, []),
        ("QPSK, 10 minutes", modem, 60, []),
        ("QPSK, 10 minutes, white noise", modem, 60, ["--snr", 10]),
        ("QPSK, 10 minutes, shrimp and a ship", modem, 60, ["--snr", 10, "--noise", "shrimp+ship"]),
        ("all of 0 to 24 kHz, 10 minutes", hiss, 60, []),
        ("QPSK, 100 minutes", modem, 600, []),
    ]
    for name, piece, pieces, more in jobs:
        with soundfile.SoundFile(folder / "in.wav", "w", RATE_HZ, 1) as file:
            for _ in range(pieces):
                file.write(piece)
        files = folder / "in.wav", scene, "--out", folder / "out.wav"
        done = run(UWASIM, "transmit", *files, *ROUGH, *more, cwd=folder)
        (folder / "out.wav").unlink()
        times = f"{done.seconds:.2f} | {10 * pieces / done.seconds:.0f}"
        if name != "warm-up":
            print(f"{name} | {times} | {done.peak_mb:.0f}", flush=True)


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as scratch, cores(1):
        time_transmit(Path(scratch))
        compare_replay(Path(scratch))
