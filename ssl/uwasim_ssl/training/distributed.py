"""Training as one of several processes, which torchrun starts. Alone, all of this does nothing.

Every rank draws the same batch and computes its own part of it. Outputs are gathered before the
loss, so a contrastive loss sees the whole batch, and the gradient is that of one process.
"""

import atexit
import os
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed, nn

Value = TypeVar("Value")

_PATIENCE = timedelta(hours=2)  # For the others' share of a front end's features.


def join(device: torch.device) -> None:
    """Meet the other processes, if torchrun started any and the caller has not met them."""
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and not distributed.is_initialized():
        if device.type == "cuda":
            torch.cuda.set_device(device)
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE
        )
        atexit.register(distributed.destroy_process_group)


def count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def index() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def wait_for_all() -> None:
    if count() > 1:
        distributed.barrier()


def agreed(value: Value) -> Value:
    """Return the first rank's value."""
    values = [value]
    if count() > 1:
        distributed.broadcast_object_list(values)
    return values[0]


def share_buffers(module: nn.Module) -> None:
    """Give every rank the first one's running statistics."""
    if count() > 1:
        for buffer in module.buffers():
            distributed.broadcast(buffer, 0)


def parallel(module: nn.Module) -> nn.Module:
    # A static graph may leave some weights unused, as SupCon leaves the linear layer.
    return nn.parallel.DistributedDataParallel(module, static_graph=True) if count() > 1 else module


def own_part(size: int) -> slice:
    each = size // count()
    return slice(index() * each, (index() + 1) * each)


def pooled(values: Tensor) -> tuple[Tensor, int]:
    """Return all ranks' values in order, with no gradient, and where this rank's begin."""
    if count() == 1:
        return values, 0
    parts = [torch.empty_like(values) for _ in range(count())]
    distributed.all_gather(parts, values.detach().contiguous())
    return torch.cat(parts), index() * len(values)


def gathered(outputs: Tensor) -> Tensor:
    """Return all ranks' outputs in order, with a gradient that their average makes whole."""
    if count() == 1:
        return outputs
    parts = list(pooled(outputs)[0].chunk(count()))
    outputs.register_hook(lambda gradient: gradient * count())  # type: ignore[no-untyped-call]
    parts[index()] = outputs
    return torch.cat(parts)
