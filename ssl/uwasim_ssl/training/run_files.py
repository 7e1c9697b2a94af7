"""The files of a run: safetensors for the weights, and JSON for all else. Nothing is pickled."""

import hashlib
import json
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
from torch import nn

from modsets.store import GENERATOR, Contents, contents_to_bytes, read_json, write_file
from uwasim_ssl.training.checkpoint import Tensors, on_cpu

PathName = str | PathLike[str]

FORMAT_VERSION = 1
RECORD, WEIGHTS, CHECKPOINT = "run.json", "weights.safetensors", "checkpoint"
SOURCES = "sources.npz"
NEXT_RECORD = "next.json"  # Of a run that is to replace a finished one.


def read_finished(folder: Path) -> tuple[dict[str, Any], Tensors]:
    """Return a finished run's record and weights, after checking both against their checksums."""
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
    return record, safetensors.torch.load(weights)


def read_record(folder: Path, name: str = RECORD) -> dict[str, Any]:
    """Return a run's record, or nothing if the folder is not one of our runs."""
    record = read_json(folder / name)
    return record if record.get("generator") == GENERATOR else {}


def write_record(folder: Path, record: dict[str, Any], name: str = RECORD) -> None:
    record = {"generator": GENERATOR, "format_version": FORMAT_VERSION} | record
    write_file(
        folder / name, json.dumps(record | {"record_sha256": _digest(record)}, indent=1).encode()
    )


def write_weights(folder: Path, model: nn.Module) -> str:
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
