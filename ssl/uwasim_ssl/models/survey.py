"""A small network over the survey view."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from uwasim_ssl.features import survey
from uwasim_ssl.features.views import View
from uwasim_ssl.models.encoder import Encoder
from uwasim_ssl.models.resnet import convolution

_PARTS = (
    (1, *survey.WHOLE_SHAPE),
    (1, *survey.CLOSE_SHAPE),
    (survey.BY_FREQUENCY, survey.BINS),
    (survey.BY_OTHERS, survey.BINS),
    (survey.MEASUREMENTS,),
)


def _pictures(*widths: int) -> nn.Module:
    layers: list[nn.Module] = [nn.Conv2d(1, widths[0], 4, 2, 1), nn.ReLU()]
    for inputs, outputs in pairwise(widths):
        layers += [convolution(2, inputs, outputs, 3, 2), nn.ReLU()]
    return nn.Sequential(*layers, convolution(2, widths[-1], widths[-1], 3), nn.ReLU())


def _profiles(*widths: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [convolution(1, inputs, outputs, 5, 2), nn.ReLU()]
    return nn.Sequential(*layers)


class SurveyEncoder(nn.Module):
    """Convolutions over each part of the view, pooled and joined by a perceptron."""

    FEATURES = 96

    def __init__(self) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            [
                _pictures(16, 24, 32),
                _pictures(16, 16, 24),
                _profiles(survey.BY_FREQUENCY + 1, 32, 32, 48, 48),
                _profiles(survey.BY_OTHERS + 1, 24, 32, 32),
            ]
        )
        self.joint = nn.Sequential(
            nn.BatchNorm1d(2 * (32 + 24 + 48 + 32) + survey.MEASUREMENTS),
            nn.Linear(2 * (32 + 24 + 48 + 32) + survey.MEASUREMENTS, 160),
            nn.GELU(),
            nn.Dropout(0.1),
            nn.Linear(160, self.FEATURES),
            nn.GELU(),
        )

    def forward(self, rows: Tensor) -> Tensor:
        flat = torch.split(rows, [math.prod(shape) for shape in _PARTS], dim=1)
        *parts, measurements = (
            x.reshape(-1, *shape) for x, shape in zip(flat, _PARTS, strict=True)
        )
        if self.training and torch.rand(()) < 0.5:  # Conjugating the frames would do this.
            parts[:3] = [part.flip(-1) for part in parts[:3]]
        place = torch.linspace(-1, 1, survey.BINS, device=rows.device).expand(len(rows), 1, -1)
        parts[2:] = [torch.cat([part, place], dim=1) for part in parts[2:]]
        pooled = [measurements]
        for branch, part in zip(self.branches, parts, strict=True):
            maps = branch(part).flatten(2)
            pooled += [maps.mean(dim=2), maps.max(dim=2).values]
        features: Tensor = self.joint(torch.cat(pooled, dim=1))
        return features


SURVEY = Encoder(
    build=SurveyEncoder,
    features=SurveyEncoder.FEATURES,
    view=View(survey.survey_view, cache_as="survey"),
    augmentation=None,
    epochs=11,
    batch_size=128,
    learning_rate=6e-3,
)
