"""The device on which a model runs, and its precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch
from torch import Tensor, nn

from uwasim.core import Singles


class Backend(NamedTuple):
    device: torch.device
    dtype: torch.dtype

    def place(self, model: nn.Module) -> None:
        model.to(self.device)
        for layer in model.modules():
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @contextmanager
    def repeatable(self) -> Iterator[None]:
        """Use deterministic kernels, and leave the caller's random numbers as they were.

        No other device is touched, since asking anything of a card starts CUDA.
        """
        cards, cudnn = [self.device] * (self.device.type == "cuda"), torch.backends.cudnn
        # Not `cudnn.flags`, which reads a switch that `fp32_precision` has replaced.
        usual = cudnn.deterministic, cudnn.benchmark
        cudnn.deterministic, cudnn.benchmark = True, False
        try:
            with torch.random.fork_rng(cards, device_type="cuda"):
                yield
        finally:
            cudnn.deterministic, cudnn.benchmark = usual

    def seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            with torch.cuda.device(self.device):
                torch.cuda.manual_seed(seed)

    def run(self, model: nn.Module, inputs: Singles) -> Tensor:
        """Call a model in mixed precision. Losses are computed outside, in float32."""
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            outputs: Tensor = model(torch.from_numpy(inputs).to(self.device))
        return outputs.float()


def choose_backend(device: str | None, *, large: bool) -> Backend:
    """Take CUDA if it is there, and 16-bit numbers where they are faster."""
    name = (device or "auto").strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and "LOCAL_RANK" in os.environ:  # torchrun starts a process for each card.
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    if name == "cpu":
        abilities = torch.cpu.get_capabilities()
        fast = large and any(abilities.get(key) for key in ("avx512_bf16", "amx_bf16"))
        return Backend(torch.device(name), torch.bfloat16 if fast else torch.float32)

    present = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    if name not in present and not (name == "cuda" and present):
        raise ValueError(
            f"there is no device {device!r} here; choose from "
            f"{', '.join(['auto', 'cpu', *present])}"
        )
    half = (
        torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    )
    return Backend(torch.device(name), half if large else torch.float32)
