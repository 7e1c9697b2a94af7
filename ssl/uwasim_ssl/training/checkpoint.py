"""All that a killed run needs to go on exactly as it would have, in one safetensors file."""

import hashlib
import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from modsets.store import summed_file

Tensors = dict[str, Tensor]

_DIGEST_BYTES = 32

logger = logging.getLogger(__name__)


class Checkpoint(NamedTuple):
    groups: dict[str, Tensors]
    facts: dict[str, Any]


def on_cpu(tensors: Tensors) -> Tensors:
    """Return a copy that safetensors can save and that training will not change."""
    return {
        name: tensor.detach()
        .to("cpu", memory_format=torch.contiguous_format, copy=True)
        .contiguous()
        for name, tensor in tensors.items()
    }


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    tensors = {
        f"{group}/{name}": tensor
        for group, members in checkpoint.groups.items()
        for name, tensor in members.items()
    }
    tensors["facts"] = torch.tensor(list(json.dumps(checkpoint.facts).encode()), dtype=torch.uint8)
    content = safetensors.torch.save(on_cpu(tensors))
    with summed_file(path) as file:
        file.write(content)
        file.write(hashlib.sha256(content).digest())


def load_checkpoint(path: Path) -> Checkpoint | None:
    """Return None if there is no intact checkpoint."""
    if not path.exists():
        return None
    stored = path.read_bytes()
    content, digest = stored[:-_DIGEST_BYTES], stored[-_DIGEST_BYTES:]
    if hashlib.sha256(content).digest() != digest:
        logger.warning("%s is damaged, so training starts again.", path)
        return None
    tensors = safetensors.torch.load(content)
    checkpoint = Checkpoint({}, json.loads(tensors.pop("facts").numpy().tobytes()))
    for key, tensor in tensors.items():
        group, _, name = key.partition("/")
        checkpoint.groups.setdefault(group, {})[name] = tensor
    return checkpoint
