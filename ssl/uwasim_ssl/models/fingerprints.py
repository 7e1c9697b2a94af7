"""Encoders for emitter identification, on measurements of each block of a frame."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from uwasim_ssl.augmentations.augmentation import Augmentation
from uwasim_ssl.augmentations.blocks import FINGERPRINT_AUGMENTATION, STATISTICS_AUGMENTATION
from uwasim_ssl.features.emitters import fingerprint, statistics
from uwasim_ssl.features.views import View
from uwasim_ssl.models.encoder import Encoder

FEATURES = 64
_WIDTH = 128
_MAX_DEVIATIONS = 10  # A frame that was received badly must not outweigh the rest of its batch.


class Standardiser(nn.Module):
    """Gives columns zero mean and unit deviation, by those of the first batch that it sees."""

    mean: Tensor
    scale: Tensor

    def __init__(self, columns: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(columns))
        self.register_buffer("scale", torch.zeros(columns))

    def forward(self, rows: Tensor) -> Tensor:
        if not self.scale.any():
            deviation, self.mean = torch.std_mean(rows.detach(), dim=0)
            self.scale = 1 / (deviation + 1e-9)
        return ((rows - self.mean) * self.scale).clamp(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def _perceptron(inputs: int) -> nn.Sequential:
    return nn.Sequential(
        Standardiser(inputs),
        nn.Linear(inputs, _WIDTH),
        nn.GELU(),
        nn.Linear(_WIDTH, _WIDTH),
        nn.GELU(),
    )


def _pair(rows: Tensor, columns: slice) -> Tensor:
    return torch.complex(*rows[:, columns].unbind(1))


def _unturned_columns(*, echoes: bool) -> list[int]:
    """Return the measures that are the same at whatever phase the receiver locked."""
    stop = fingerprint.ECHOES.stop if echoes else fingerprint.ECHOES.start
    return [*range(fingerprint.CUBIC.start, stop), fingerprint.PHASE_NOISE]


class ResidualEncoder(nn.Module):
    """A perceptron, averaged over the phases at which the receiver might equally have locked.

    Turning the constellation by one point turns the leakage by as much and the image by twice that.
    """

    def __init__(self, *, echoes: bool) -> None:
        super().__init__()
        self._columns = _unturned_columns(echoes=echoes)
        self.each, self.out = _perceptron(4 + len(self._columns)), nn.Linear(_WIDTH, FEATURES)

    def forward(self, blocks: Tensor) -> Tensor:
        rows = blocks.mean(dim=1)
        order = rows[:, fingerprint.ORDER, None].round()
        turns = int(order.max())
        angle = 2 * math.pi / order * torch.arange(turns, device=rows.device)
        turn = torch.polar(torch.ones_like(angle), angle)
        leakage = _pair(rows, fingerprint.LEAKAGE)[:, None] * turn
        image = _pair(rows, fingerprint.IMAGE)[:, None] * turn * turn
        others = rows[:, None, self._columns].expand(-1, turns, -1)
        copies = torch.cat([torch.view_as_real(leakage), torch.view_as_real(image), others], dim=2)
        hidden = self.each(copies.flatten(0, 1)).unflatten(0, (-1, turns))
        features: Tensor = self.out(hidden.mean(dim=1))
        return features


class FittedImpairments(nn.Module):
    """The fitted hardware impairments, in forms that do not depend on the locked phase."""

    def __init__(self, *, echoes: bool) -> None:
        super().__init__()
        self._columns = _unturned_columns(echoes=echoes)
        self.features = 8 + len(self._columns)

    def forward(self, blocks: Tensor) -> Tensor:
        rows = blocks.mean(dim=1)
        order = rows[:, fingerprint.ORDER].round()
        leakage, image = _pair(rows, fingerprint.LEAKAGE), _pair(rows, fingerprint.IMAGE)
        forms = [
            torch.polar(leakage.abs(), order * leakage.angle()),
            torch.polar(image.abs(), order / 2 * image.angle()),
            torch.polar((leakage * image).abs().sqrt(), image.angle() - 2 * leakage.angle()),
            torch.complex(leakage.abs(), image.abs()),
        ]
        return torch.cat([*map(torch.view_as_real, forms), rows[:, self._columns]], dim=1)


class MeanStatistics(nn.Module):
    features = statistics.COLUMNS

    def forward(self, blocks: Tensor) -> Tensor:
        return blocks.mean(dim=1)


def general_encoder() -> nn.Module:
    return nn.Sequential(
        MeanStatistics(), _perceptron(statistics.COLUMNS), nn.Linear(_WIDTH, FEATURES)
    )


def _on_blocks(
    view: View,
    augmentation: Augmentation,
    build: Callable[[], nn.Module],
    classical: Callable[[], FittedImpairments | MeanStatistics],
) -> Encoder:
    encoder = Encoder(
        build=build,
        features=FEATURES,
        view=view,
        augmentation=augmentation,
        method="byol",
        epochs=None,
        batch_size=128,
        learning_rate=3e-3,
        calibrated=True,
    )
    return replace(
        encoder, classical=replace(encoder, build=classical, features=classical().features)
    )


RESIDUAL, RESIDUAL_MULTIPATH = (
    _on_blocks(
        View(fingerprint.fingerprint_view, cache_as="fingerprint"),
        FINGERPRINT_AUGMENTATION,
        partial(ResidualEncoder, echoes=echoes),
        partial(FittedImpairments, echoes=echoes),
    )
    for echoes in (True, False)
)
GENERAL = _on_blocks(
    View(statistics.statistics_view, cache_as="statistics"),
    STATISTICS_AUGMENTATION,
    general_encoder,
    MeanStatistics,
)
