"""Scores `scan` on real recordings, and times it: python benchmarks/scan.py DATA

DATA holds the public recordings that docs/results.md names. Those in HELD_OUT had no part in
tuning, and are reported apart.
"""

import argparse
import csv
import math
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import torch
from timing import UWASIM, cores, run

import uwasim_ssl
from modsets.recipes.files import load_recipe
from modsets.synthesis.synthesizer import Synthesizer
from uwasim.core.resampling import resample
from uwasim.core.stream import Stream
from uwasim.io.recordings import open_recording
from uwasim_ssl.scanning.classify import FAMILIES

HELD_OUT = ("CI01", "SB01", "il01", "kr01", "shaonian", "swiatowid")
HELD_OUT += ("10.5k",)
SENT = {name: name for name in ("bpsk", "qpsk", "8psk", "2fsk", "4fsk", "8fsk", "ofdm", "fh-fsk")}
SENT |= {"zp-ofdm": "ofdm", "linear-chirp": "chirp", "hyperbolic-chirp": "chirp"}
CHANNELS = {"no channel": {"channel": "none"}, "shallow sea": {}}


def of_part(paths, part):
    held = part == "held out"
    return [path for path in sorted(paths) if any(name in path.name for name in HELD_OUT) == held]


def brief(found):
    return "; ".join(
        f"{one.label} {one.probability:.2f} at {one.start_s:.2f}-{one.end_s:.2f} s, "
        f"{one.center_hz:.0f} ± {one.bandwidth_hz / 2:.0f} Hz"
        for one in found[:7]
    ) + (f"; and {len(found) - 7} more" if len(found) > 7 else "")


def satellites(data, part, model):
    folder = data / "modulation/satellites"
    rows = {row["file"]: row for row in csv.DictReader((folder / "labels.csv").open())}
    right = []
    for path in of_part(folder.glob("*.wav"), part):
        row, found = rows[path.name], uwasim_ssl.scan(path, model=model)
        longest = sorted(found, key=lambda one: -one.duration_s)[:1]
        if row["modulation"] == "BPSK":
            miss_hz = abs(longest[0].center_hz - float(row["measured_carrier_hz"])) if found else 0
            near = miss_hz <= 0.1 * float(row["baud"])
            right.append(bool(found) and longest[0].label == "bpsk" and near)
        print(f"  {path.name} ({row['modulation']}), longest: {brief(longest)}")
    print(f"BPSK files right: {sum(right)} of {len(right)}")


def others(data, part, model):
    paths = [*data.glob("underwater_signals/*.wav"), *data.glob("modulation/inmarsat/*")]
    for path in of_part([*paths, data / "sigmf/dmr_call_48k.sigmf-meta"], part):
        print(f"  {path.name}: {brief(uwasim_ssl.scan(path, model=model))}")


def noise_alone(clips, model):
    alarms = anything = 0
    for path in clips:
        found = uwasim_ssl.scan(path, model=model)
        anything += bool(found)
        alarms += any(FAMILIES[one.label] in ("psk", "fsk", "ofdm") for one in found)
        if found:
            print(f"  {path.name}: {brief(found)}")
    print(f"Noise clips with PSK, FSK or OFDM: {alarms} of {len(clips)}; with anything: {anything}")


def with_burst(clip, name, settings, seed, snr_db):
    """Return a clip with one second of a signal in it, and that signal's start and band."""
    rng, rate_hz = np.random.default_rng(seed), clip.sample_rate_hz
    width_hz = 400 * 12.5 ** rng.random()
    center_hz = rng.uniform(2000 + width_hz / 2, min(0.42 * rate_hz, 18_000) - width_hz / 2)
    recipe = load_recipe(
        "shallow-sea",
        modulations=name,
        noise="none",
        samples=10_000,
        sample_rate_hz=8000,
        carrier_hz=center_hz,
        offset_hz=0,
        bandwidth_hz=width_hz,
        burst_s=1,
        burst_start_s=0.05,
        **settings,
    )
    frame = Synthesizer(recipe, seed).batch(0, 1).frames(0, 1, keep_clean=False)[0][0]
    baseband = Stream.of(frame, sample_rate_hz=8000, carrier_hz=center_hz)
    burst = resample(baseband, sample_rate_hz=rate_hz, carrier_hz=None).read()[0]
    sound = clip.read(0, min(clip.samples, int(6 * rate_hz)))[0].copy()
    first = int(rng.uniform(0.3 * rate_hz, sound.size - burst.size - 0.3 * rate_hz))
    during = slice(int(0.05 * rate_hz), int(1.05 * rate_hz))
    spectrum = abs(np.fft.rfft(sound[first:][during] * np.hanning(int(rate_hz)) ** 0.1)) ** 2
    in_band = 2 * spectrum[int(center_hz - width_hz / 2) : int(center_hz + width_hz / 2)].sum()
    noise = in_band / rate_hz / np.sum(np.hanning(int(rate_hz)) ** 0.2)
    gain = np.sqrt(noise * 10 ** (snr_db / 10) / np.mean(burst[during] ** 2))
    sound[first : first + burst.size] += gain * burst
    return Stream.of(sound, sample_rate_hz=rate_hz), first / rate_hz + 0.05, center_hz, width_hz


def match(found, start_s, center_hz, width_hz):
    """Return the longest detection that lies mostly in a burst's time and centres in its band."""
    inside = [
        one
        for one in found
        if abs(one.center_hz - center_hz) < width_hz / 2
        and min(one.end_s, start_s + 1) - max(one.start_s, start_s) > 0.5 * one.duration_s
    ]
    return max(inside, key=lambda one: one.duration_s, default=None)


def bursts(clips, model, count, snr_db, first_seed):
    streams, chances = [open_recording(path) for path in clips], []
    for title, settings in CHANNELS.items():
        tally = {family: np.zeros(3, int) for family in ("psk", "fsk", "ofdm", "chirp")}
        for seed in range(first_seed, first_seed + count):
            name, clip = list(SENT)[seed % len(SENT)], streams[seed % len(streams)]
            sound, *place = with_burst(clip, name, settings, seed, snr_db)
            one, family = match(uwasim_ssl.scan(sound, model=model), *place), FAMILIES[SENT[name]]
            tally[family] += 1, one is not None, one is not None and FAMILIES[one.label] == family
            if one and one.label != "unknown":
                chances.append((one.probability, one.label == SENT[name]))
        sent, found, right = sum(tally.values())
        print(
            f"Bursts at {snr_db:g} dB, {title}: {found / sent:.1%} of {sent} found; "
            f"{right / found:.1%} of those in the right family. Sent, found, right: "
            + "; ".join(f"{family} {' '.join(map(str, row))}" for family, row in tally.items())
        )
    said, right = np.array(chances).T
    groups = np.digitize(said, [0.5, 0.7, 0.9])
    print(
        "Mean probability against share of right labels: "
        + "; ".join(
            f"{said[groups == n].mean():.2f} {right[groups == n].mean():.2f} ({sum(groups == n)})"
            for n in np.unique(groups)
        )
    )


def speed(data, model, minutes):
    """Time the command on one core: each 48 kHz clip over and over, and then all end to end."""
    paths = [*sorted(data.glob("ocean_noise/*/*.wav")), *data.glob("underwater_signals/*MB02*")]
    streams = [stream for stream in map(open_recording, paths) if stream.sample_rate_hz == 48_000]
    sounds = [stream.read()[0] for stream in streams]

    def times_real_time(sound):
        stream = Stream.of(np.resize(sound, 42 * 48_000), sample_rate_hz=48_000)
        started_s = time.perf_counter()
        uwasim_ssl.scan(stream, model=model, workers=1)
        return 42 / (time.perf_counter() - started_s)

    with cores(1), tempfile.TemporaryDirectory() as folder:
        torch.set_num_threads(1)
        _, *each = map(times_real_time, [sounds[0], *sounds])
        print(
            "Each clip, times real time: lowest, median, highest", np.percentile(each, [0, 50, 100])
        )
        loop, path = np.concatenate(sounds), Path(folder, "long.wav")
        with soundfile.SoundFile(path, "w", 48_000, 1) as file:
            for _ in range(loops := math.ceil(minutes * 60 * 48_000 / loop.size)):
                file.write(loop)
        done = run(UWASIM, "scan", path, *(["--model", model] if model else []))
    seconds = loops * loop.size / 48_000
    print(f"All, {seconds:.0f} s: {seconds / done.seconds:.0f} times, peak {done.peak_mb:.0f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="*", default=["tuning", "held out"])
    parser.add_argument("--model", help="a folder from `uwasim train scanner`")
    parser.add_argument("--bursts", type=int, default=220, help="in each part and channel")
    parser.add_argument("--snr", type=float, default=0, help="of the bursts, in dB")
    parser.add_argument("--minutes", type=float, default=30, help="of audio to time")
    options = parser.parse_args()
    if options.minutes:
        speed(options.data, options.model, options.minutes)
    for part in options.parts:
        print(f"\n{part.upper()}")
        clips = of_part(options.data.glob("ocean_noise/*/*.wav"), part)
        satellites(options.data, part, options.model)
        others(options.data, part, options.model)
        noise_alone(clips, options.model)
        if options.bursts:
            bursts(clips, options.model, options.bursts, options.snr, 10_000 * (part != "tuning"))


if __name__ == "__main__":
    main()
