"""A trained model's folder: safetensors weights, and JSON for all else. Nothing is pickled."""

import hashlib
import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from modsets.store import (
    GENERATOR,
    Contents,
    contents_from_bytes,
    contents_to_bytes,
    joined_contents,
    read_json,
    write_file,
)
from uwasim.core import Singles
from uwasim.io import note_inputs
from uwasim_ssl.models.catalogue import ENCODERS, Classifier, Encoder
from uwasim_ssl.models.identifier import Identifier
from uwasim_ssl.training.backend import Backend, choose_backend
from uwasim_ssl.training.checkpoint import on_cpu

FORMAT_VERSION = 1
RECORD, WEIGHTS, CHECKPOINT = "run.json", "weights.safetensors", "checkpoint"
SOURCES = "sources.npz"
NEXT_RECORD = "next.json"  # Of a run that is to replace a finished one.
DETECTOR, MODULATION, EMITTER, FINDER = "detector", "modulation", "emitter", "finder"


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Run:
    """A trained model, and the record of how it was made."""

    path: Path
    record: dict[str, Any]
    model: Classifier
    backend: Backend

    @property
    def task(self) -> str:
        return str(self.record["task"])

    @property
    def classes(self) -> list[str]:
        classes = list(self.record["classes"])
        if self.task != EMITTER or "sources_sha256" in self.record:
            return classes
        # Such a run numbers its emitters, and its stores have their names.
        fleets = self.record.get("fleets", [self.record["store"]])
        listed = (fleet.get("imported", {}).get("emitter_names") for fleet in fleets)
        names = {str(number): name for number, name in enumerate(next(filter(None, listed), []))}
        return [names.get(number, number) for number in classes]

    @property
    def encoder(self) -> Encoder:
        return ENCODERS[self.record["settings"]["encoder"]]

    @property
    def stores_seen(self) -> list[dict[str, Any]]:
        """Every store that the weights learnt from, in this run or in one that it began from."""
        return [self.record["store"], *self.record.get("other_stores", [])]

    @property
    def untraced(self) -> list[dict[str, Any]]:
        """Those of `stores_seen` whose frames and sources `seen` does not know."""
        if "sources_sha256" in self.record and (self.path / SOURCES).is_file():
            return list(self.record.get("untraced_stores", []))
        return self.stores_seen

    def seen(self, *splits: str) -> Contents:
        """Return what the frames were made from that it had for "train" or "validation"."""
        if "sources_sha256" not in self.record or not (self.path / SOURCES).is_file():
            return Contents()
        stored = (self.path / SOURCES).read_bytes()
        if hashlib.sha256(stored).hexdigest() != self.record["sources_sha256"]:
            raise ValueError(f"{self.path} is damaged: {SOURCES} has been altered")
        return joined_contents(contents_from_bytes(stored, split) for split in splits)

    def inherit(self, task: str, asked: dict[str, Any]) -> dict[str, Any]:
        """Return the settings for a run that begins from this one, whose model it must share."""
        if task != self.task:
            raise ValueError(f"{self.path} is a {self.task} run, not a {task} run")
        own = {key: self.record["settings"][key] for key in ("encoder", "method")}
        for key, value in own.items():
            if str(asked.get(key) or value).strip().lower().replace("_", "-") != value:
                raise ValueError(f"the {key} of {self.path} is {value}, not {asked[key]}")
        return asked | own

    def require_frames(self, source: object, *, samples: int, sample_rate_hz: float | None) -> None:
        """Refuse frames unlike those that the model was trained on."""
        if self.task == FINDER:
            raise ValueError(f"{self.path} labels no frames: it finds bursts for `scan`")
        trained_hz, trained_samples = self.record["sample_rate_hz"], self.record["samples"]
        if sample_rate_hz not in (None, trained_hz):
            raise ValueError(
                f"{source} has a sample rate of {sample_rate_hz:g} Hz, but {self.path} was "
                f"trained at {trained_hz:g} Hz; `import --like` makes frames to match a store"
            )
        if samples != trained_samples:
            raise ValueError(
                f"{source} has frames of {samples} samples, but {self.path} was "
                f"trained on {trained_samples}"
            )

    @torch.no_grad()
    def infer(self, view: Singles) -> tuple[Singles, Singles]:
        """Return the embeddings and class probabilities of frames under the encoder's view."""
        embeddings = self._outputs(self.model, view)
        probabilities = self.model.head(embeddings).softmax(dim=1)
        if not probabilities.isfinite().all():
            raise ValueError(f"{self.path} gives no finite answer for some of these frames")
        return embeddings.cpu().numpy(), probabilities.cpu().numpy()

    @torch.no_grad()
    def embed(self, view: Singles) -> tuple[Singles, Singles]:
        """Return an emitter run's pretrained embeddings of frames, and their novelty."""
        if not isinstance(self.model, Identifier):
            raise ValueError(f"{self.path} is a {self.task} run, and only emitter runs can do this")
        embeddings = self._outputs(self.model.pretrained, view)
        return embeddings.cpu().numpy(), self.model.novelty(embeddings).cpu().numpy()

    def _outputs(self, module: torch.nn.Module, view: Singles) -> torch.Tensor:
        size = self.encoder.batch_size
        firsts = range(0, len(view), size)
        return torch.cat([self.backend.run(module, view[n : n + size]) for n in firsts])


def load_run(path: Run | str | PathLike[str], *, device: str | None = None) -> Run:
    """Load a finished run, after checking its weights and its record against their checksums."""
    folder = path.path if isinstance(path, Run) else Path(path)
    note_inputs(folder, folder / RECORD, folder / WEIGHTS, folder / SOURCES)
    if isinstance(path, Run):
        return path
    record = read_record(folder)
    if not record:
        raise ValueError(
            f"{folder} is not a uwasim run" if folder.exists() else f"there is no run at {folder}"
        )
    if record.get("format_version") != FORMAT_VERSION:
        raise ValueError(
            f"{folder} has format version {record.get('format_version')}, "
            "which needs a newer uwasim"
        )
    if record.pop("record_sha256", None) != _digest(record):
        raise ValueError(f"{folder} is damaged: {RECORD} has been altered")
    if "weights_sha256" not in record:
        raise ValueError(f"{folder} is unfinished; run the same train command to resume it")
    weights = (folder / WEIGHTS).read_bytes()
    if hashlib.sha256(weights).hexdigest() != record["weights_sha256"]:
        raise ValueError(f"{folder} is damaged: {WEIGHTS} has been altered")

    encoder = ENCODERS[record["settings"]["encoder"]]
    with torch.device("meta"):
        model = (Identifier if record["task"] == EMITTER else Classifier)(
            encoder, method=record["settings"]["method"], classes=len(record["classes"])
        )
    model.load_state_dict(safetensors.torch.load(weights), assign=True)
    backend = choose_backend(device, large=encoder.large)
    backend.place(model.eval())
    return Run(path=folder, record=record, model=model, backend=backend)


def read_record(folder: Path, name: str = RECORD) -> dict[str, Any]:
    """Return a run's record, or nothing if the folder is not one of our runs."""
    record = read_json(folder / name)
    return record if record.get("generator") == GENERATOR else {}


def write_record(folder: Path, record: dict[str, Any], name: str = RECORD) -> None:
    record = {"generator": GENERATOR, "format_version": FORMAT_VERSION} | record
    write_file(
        folder / name, json.dumps(record | {"record_sha256": _digest(record)}, indent=1).encode()
    )


def write_weights(folder: Path, model: Classifier) -> str:
    """Write the weights and return their checksum."""
    weights = safetensors.torch.save(on_cpu(model.state_dict()))
    write_file(folder / WEIGHTS, weights)
    return hashlib.sha256(weights).hexdigest()


def write_sources(folder: Path, seen: dict[str, Contents]) -> str:
    """Write what each split's frames were made from, and return its checksum."""
    write_file(folder / SOURCES, stored := contents_to_bytes(seen))
    return hashlib.sha256(stored).hexdigest()


def _digest(record: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()
