"""The jobs of features.py: each feature's input, command, Python call and baseline.

Where a feature has no peer, its baseline is a far simpler job on the same data.
"""

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import peers
import scipy.fft
import scipy.signal
import soundfile
import xarray
from matplotlib.figure import Figure

import modsets
import uwasim as uw
import uwasim_ssl

RATE_HZ = 48_000
_STORE_SAMPLES = 1 << 22  # In a small store.


class Baseline(NamedTuple):
    name: str
    call: Callable[[], Any]


class Job(NamedTuple):
    size: str
    command: str
    call: Callable[[], Any]
    baseline: Baseline


@dataclass(frozen=True)
class Inputs:
    """Makes files in the current folder."""

    seed: int
    scale: int

    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def settings(self, name: str, share: float = 1) -> tuple[dict[str, int], modsets.Recipe]:
        settings = {"seed": self.seed} | ({"unlabelled": 0} if "emitters" in name else {})
        one = modsets.load_recipe(name, per_class=1, unlabelled=0)
        count = self.scale * max(round(share * _STORE_SAMPLES / one.examples / one.samples), 1)
        return settings | {"per_class": count}, modsets.load_recipe(one, per_class=count)

    def store(self, name: str = "shallow-sea") -> tuple[str, str]:
        settings, recipe = self.settings(name, share=1.5 if name == "detection" else 1)
        path = modsets.generate(name, f"{name}-{self.scale}.zarr", **settings)
        return str(path), f"{recipe.examples:,} frames"

    def model(self) -> str:
        store = replace(self, scale=1).store()[0]
        return str(uwasim_ssl.train_modulation(store, "model", epochs=1).path)

    def recording(self, noise: float = 0.02) -> tuple[str, str]:
        """Write noise, with a second of QPSK in every five."""
        rng, seconds = self.rng(), 30 * self.scale
        sound = rng.normal(0, noise, seconds * RATE_HZ)
        for start in range(RATE_HZ, sound.size, 5 * RATE_HZ):
            rate_hz, carrier_hz = rng.integers(500, 2000), rng.uniform(11e3, 13e3)
            qpsk = uw.Waveform(modulation="qpsk", symbol_rate_hz=rate_hz)
            bits = rng.integers(2, size=2 * rate_hz)
            sent = uw.modulate(bits, qpsk, sample_rate_hz=RATE_HZ, carrier_hz=carrier_hz)
            burst = (sent.samples * np.exp(2j * np.pi * carrier_hz * sent.time_s)).real
            sound[start : start + burst.size] += 0.1 * burst
        soundfile.write("in.wav", sound, RATE_HZ)
        return "in.wav", f"{seconds} s at 48 kHz"

    def scene(self, run: str, *, uneven: bool, receivers: int = 1, **more: Any) -> uw.Scene:
        """Write a random shallow sea as case.env, and read it back."""
        rng = self.rng()
        depth_m, range_m = rng.uniform(50, 200), rng.uniform(1000, 4000)
        relief = uw.Relief(
            range_m=np.linspace(0, 1.1 * range_m, 6), depth_m=depth_m * rng.uniform(0.7, 1, 6)
        )
        sea = uw.Environment(
            depth_m=relief if uneven else depth_m,
            sound_speed=uw.SoundSpeed(
                depth_m=np.linspace(0, depth_m, 8), speed_mps=1520 - rng.uniform(0, 6, 8).cumsum()
            ),
            seabed=uw.Seabed.named("sand"),
        )
        link = uw.Link(
            range_m=range_m,
            source_depth_m=rng.uniform(0.1, 0.6) * depth_m,
            receiver_depth_m=np.linspace(0.1, 0.65, receivers) * depth_m,
        )
        if run == "field":
            more["grid"] = uw.Grid(
                range_m=np.linspace(10, range_m, 100 * self.scale),
                depth_m=np.linspace(0, depth_m, 200),
            )
        scene = uw.Scene(environment=sea, link=link, frequency_hz=rng.uniform(1e3, 4e3), **more)
        uw.write_env("case.env", scene, run=run, overwrite=True)
        return uw.load_scene("case.env")


BELLHOP = Baseline(
    "Bellhop", lambda: subprocess.run([peers.bellhop(), "case"], check=True, capture_output=True)
)


def _frames(store: str) -> np.ndarray:
    with xarray.open_zarr(store, chunks=None) as dataset:
        return dataset.iq.values


def _reading(store: str) -> Baseline:
    return Baseline("Read by xarray", partial(_frames, store))


def _transform(store: str) -> Baseline:
    return Baseline("Read and FFT", lambda: scipy.fft.fft(_frames(store)))


def _filtering(path: str) -> Baseline:
    def call() -> None:
        sound = scipy.signal.oaconvolve(soundfile.read(path)[0], np.hanning(RATE_HZ // 10))
        soundfile.write("out.wav", sound, RATE_HZ, "FLOAT")

    return Baseline("A fixed filter", call)


def _picture() -> None:
    figure = Figure(figsize=(10, 5), layout="constrained")
    figure.colorbar(figure.subplots().imshow(np.eye(200)))
    figure.savefig("out.png", dpi=110)


def generate(name: str, inputs: Inputs) -> Job:
    settings, recipe = inputs.settings(name, share=0.2 if name in ("open-sea", "pool") else 1)
    options = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in settings.items())
    shape = recipe.examples, 2 * recipe.samples
    return Job(
        f"{recipe.examples:,} frames",
        f"generate {name} {options} --out out.zarr --overwrite",
        lambda: modsets.generate(name, "out.zarr", overwrite=True, **settings),
        Baseline("NumPy noise", lambda: np.save("out", inputs.rng().standard_normal(shape, "f"))),
    )


def arrivals(uneven: bool, inputs: Inputs) -> Job:
    scene = inputs.scene("arrivals", uneven=uneven, receivers=4 * inputs.scale)

    def call() -> None:
        paths = uw.trace(scene.environment, scene.link, frequency_hz=scene.frequency_hz)
        uw.save_arrivals("out.arr", scene, paths, overwrite=True)

    command = "arrivals case.env --out out.arr --overwrite"
    return Job(f"{4 * inputs.scale} receivers", command, call, BELLHOP)


def rays(inputs: Inputs) -> Job:
    scene = inputs.scene("rays", uneven=True, launch_deg=np.linspace(-20, 20, 50 * inputs.scale))
    return Job(
        f"{50 * inputs.scale} rays",
        "rays case.env --out out.ray --overwrite",
        lambda: uw.save_rays("out.ray", uw.trace_rays(scene), overwrite=True),
        BELLHOP,
    )


def field(uneven: bool, inputs: Inputs) -> Job:
    scene = inputs.scene("field", uneven=uneven)
    return Job(
        f"{20_000 * inputs.scale:,} cells",
        "field case.env --out out.shd --overwrite",
        lambda: uw.save_field("out.shd", uw.trace_field(scene), overwrite=True),
        BELLHOP,
    )


def field_picture(inputs: Inputs) -> Job:
    scene = inputs.scene("field", uneven=True)
    return Job(
        f"{20_000 * inputs.scale:,} cells",
        "field case.env --out out.png --overwrite",
        lambda: uw.plot_field(uw.trace_field(scene)).savefig("out.png", dpi=110),
        Baseline("One picture", _picture),
    )


def profile(inputs: Inputs) -> Job:
    depth_m = np.linspace(0.5, 500, 10_000 * inputs.scale)
    speed_mps = 1500 + 20 * np.exp(-depth_m / 80) + inputs.rng().normal(0, 0.03, depth_m.size)
    table = np.column_stack([depth_m, speed_mps])
    np.savetxt("cast.csv", table, "%.4f", ",", header="depth_m,speed_mps", comments="")
    return Job(
        f"{depth_m.size:,} rows",
        "profile cast.csv",
        lambda: uw.read_cast("cast.csv"),
        Baseline("`genfromtxt`", lambda: np.genfromtxt("cast.csv", delimiter=",", names=True)),
    )


def transmit(inputs: Inputs) -> Job:
    (path, size), scene = inputs.recording(noise=0), inputs.scene("arrivals", uneven=False)
    changes = {"waves": uw.Waves(wind_mps=6), "scattering": uw.Scattering(coherence_time_s=1)}
    return Job(
        size,
        f"transmit {path} case.env --wind 6 --coherence-time 1 --snr 10 --out out.wav --overwrite",
        lambda: uw.transmit(path, scene, "out.wav", snr_db=10, overwrite=True, **changes),
        _filtering(path),
    )


def replay(inputs: Inputs) -> Job:
    path, size = inputs.recording(noise=0)
    link = uw.Link(range_m=500, source_depth_m=5, receiver_depth_m=7)
    sea = uw.Channel(uw.Environment(depth_m=15), link, frequency_hz=12e3, seed=inputs.seed)
    measured = uw.sound_channel(sea, duration_s=31 * inputs.scale, sample_rate_hz=8000)
    uw.write_channel("sea.mat", measured, overwrite=True)
    return Job(
        size,
        f"transmit {path} sea.mat --out out.wav --overwrite",
        lambda: uw.transmit(path, "sea.mat", "out.wav", overwrite=True),
        _filtering(path),
    )


def channel(inputs: Inputs) -> Job:
    scene, seconds = inputs.scene("arrivals", uneven=False), 3 * inputs.scale

    def call() -> None:
        sea = uw.Channel(scene, waves=uw.Waves(wind_mps=6))
        response = uw.sound_channel(sea, duration_s=seconds, sample_rate_hz=1000)
        response.statistics()
        uw.plot_channel(response).savefig("out.png", dpi=110)

    command = (
        f"channel case.env --wind 6 --rate 1000 --duration {seconds} --out out.png --overwrite"
    )
    return Job(f"{seconds} s", command, call, Baseline("One picture", _picture))


def import_(inputs: Inputs) -> Job:
    path, size = inputs.recording()
    return Job(
        size,
        f"import {path} --like shallow-sea --out out.zarr --overwrite",
        lambda: modsets.import_recordings(path, "out.zarr", like="shallow-sea", overwrite=True),
        Baseline(
            "`resample_poly`", lambda: scipy.signal.resample_poly(soundfile.read(path)[0], 1, 12)
        ),
    )


def export(form: str, inputs: Inputs) -> Job:
    store, size = inputs.store()
    out = {"numpy": "out.npy", "sigmf": "out.sigmf-meta", "wav": "wavs"}[form]
    limit = 100 * inputs.scale if form == "wav" else 10**6
    shutil.rmtree("wavs", ignore_errors=True)
    return Job(
        f"{limit:,} frames" if form == "wav" else size,
        f"export {store} --format {form} --limit {limit} --out {out} --overwrite",
        lambda: modsets.export(store, out, form=form, limit=limit, overwrite=True),
        _reading(store),
    )


def inspect(command: str, function: Callable[[str], Any], inputs: Inputs) -> Job:
    store, size = inputs.store()
    return Job(size, f"{command} {store}", lambda: function(store), _reading(store))


def plot(inputs: Inputs) -> Job:
    store, size = inputs.store()
    return Job(
        size,
        f"plot {store} --out out.png --overwrite",
        lambda: modsets.plot(store).savefig("out.png", dpi=110),
        Baseline("One picture", _picture),
    )


def train(task: str, recipe: str, inputs: Inputs) -> Job:
    store, size = inputs.store(recipe)
    function = getattr(uwasim_ssl, f"train_{task}")
    shutil.rmtree("run", ignore_errors=True)
    return Job(
        f"{size}, 3 epochs",
        f"train {task} {store} --epochs 3 --out run --overwrite",
        lambda: function(store, "run", epochs=3, overwrite=True),
        _transform(store),
    )


def evaluate(inputs: Inputs) -> Job:
    (store, size), model = inputs.store(), inputs.model()
    return Job(
        size,
        f"evaluate {model} {store} --out out.html --overwrite",
        lambda: uwasim_ssl.write_report(
            uwasim_ssl.evaluate(model, store), "out.html", overwrite=True
        ),
        _transform(store),
    )


def predict(inputs: Inputs) -> Job:
    (store, size), model = inputs.store(), inputs.model()
    return Job(
        size,
        f"predict {model} {store}",
        lambda: uwasim_ssl.predict(model, store),
        _transform(store),
    )


def scan(inputs: Inputs) -> Job:
    path, size = inputs.recording()
    return Job(
        size,
        f"scan {path}",
        lambda: uwasim_ssl.scan(path),
        Baseline(
            "A spectrogram",
            lambda: scipy.signal.spectrogram(soundfile.read(path)[0], nperseg=1024, noverlap=512),
        ),
    )


JOBS: dict[str, Callable[[Inputs], Job]] = {
    **{f"`generate {name}`": partial(generate, name) for name in modsets.RECIPES},
    "`arrivals`, range-independent": partial(arrivals, False),
    "`arrivals`, range-dependent": partial(arrivals, True),
    "`rays`": rays,
    "`field`, range-independent": partial(field, False),
    "`field`, range-dependent": partial(field, True),
    "`field`, drawn": field_picture,
    "`profile`": profile,
    "`transmit`": transmit,
    "`transmit`, replay": replay,
    "`channel`, drawn": channel,
    "`import`": import_,
    **{f"`export`, {form}": partial(export, form) for form in ("numpy", "sigmf", "wav")},
    "`info`": partial(inspect, "info", modsets.describe),
    "`verify`": partial(inspect, "verify", modsets.verify),
    "`audit`": partial(inspect, "audit", modsets.audit),
    "`plot`": plot,
    "`train modulation`": partial(train, "modulation", "shallow-sea"),
    "`train detector`": partial(train, "detector", "detection"),
    "`train emitter`": partial(train, "emitter", "emitters"),
    "`evaluate`": evaluate,
    "`predict`": predict,
    "`scan`": scan,
}
