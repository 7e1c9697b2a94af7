"""Small networks over the blind front end."""

import torch
from torch import Tensor, nn

from uwasim_ssl.features import detection_features
from uwasim_ssl.features.blind import MEASUREMENTS, RATE_SPECTRUM, SPECTRA, blind_view
from uwasim_ssl.features.cyclostationary import PROFILE_BINS
from uwasim_ssl.features.views import View
from uwasim_ssl.models.encoder import Encoder
from uwasim_ssl.models.resnet import convolution

_COLOUR = 0.12
_DETECTOR_FEATURES = 128


class _Mirror(nn.Module):
    """In training, turns half of the frames' frequencies over, as conjugating them would."""

    def forward(self, spectra: Tensor) -> Tensor:
        if not self.training:
            return spectra
        chosen = torch.rand(len(spectra), 1, 1, device=spectra.device) < 0.5
        is_frequency = (
            torch.arange(spectra.shape[1], device=spectra.device)[:, None] != RATE_SPECTRUM
        )
        return torch.where(chosen & is_frequency, spectra.flip(2), spectra)


class _Colour(nn.Module):
    """In training, adds smooth bumps to the levels: real noise has them, so they prove nothing."""

    def forward(self, spectra: Tensor) -> Tensor:
        if not self.training:
            return spectra
        knots = torch.randn(len(spectra), 1, 12, device=spectra.device)
        knots *= _COLOUR * torch.rand(len(spectra), 1, 1, device=spectra.device)
        bumps = nn.functional.interpolate(knots, PROFILE_BINS, mode="linear")
        levels, peaks = spectra.tensor_split([detection_features.LEVEL_SPECTRA], dim=1)
        return torch.cat([levels + bumps, peaks], dim=1)


class _MeanAndPeak(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([maps.mean(dim=2), maps.amax(dim=2)], dim=1)


def two_convolutions() -> nn.Module:
    """The paper's detector, up to its linear layer."""
    return nn.Sequential(
        _Mirror(),
        _Colour(),
        convolution(1, detection_features.SPECTRA, 32, 9),
        nn.ReLU(),
        nn.AvgPool1d(8),
        convolution(1, 32, _DETECTOR_FEATURES // 2, 21),
        nn.ReLU(),
        _MeanAndPeak(),
    )


class BlindEncoder(nn.Module):
    """Convolutions over the spectra, joined with a perceptron over the measurements."""

    FEATURES = 64

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = [_Mirror()]
        for inputs, outputs in (SPECTRA, 24), (24, 32), (32, 48), (48, 48):
            layers += [convolution(1, inputs, outputs, 7, 2), nn.ReLU()]
        self.spectra = nn.Sequential(*layers, _MeanAndPeak(), nn.Dropout(0.3), nn.Linear(96, 16))
        self.measurements = nn.Sequential(
            nn.BatchNorm1d(MEASUREMENTS), nn.Linear(MEASUREMENTS, 128), nn.GELU(), nn.Dropout(0.2)
        )
        self.joint = nn.Sequential(
            nn.Linear(16 + 128, 128), nn.GELU(), nn.Linear(128, self.FEATURES)
        )

    def forward(self, rows: Tensor) -> Tensor:
        spectra = rows[:, :-MEASUREMENTS].reshape(-1, SPECTRA, PROFILE_BINS)
        parts = self.spectra(spectra), self.measurements(rows[:, -MEASUREMENTS:])
        features: Tensor = self.joint(torch.cat(parts, dim=1))
        return features


TWO_CONVOLUTIONS = Encoder(
    build=two_convolutions,
    features=_DETECTOR_FEATURES,
    view=View(detection_features.detection_view, cache_as="detection"),
    augmentation=None,
    epochs=15,
    learning_rate=3e-3,
)
BLIND = Encoder(
    build=BlindEncoder,
    features=BlindEncoder.FEATURES,
    view=View(blind_view, cache_as="blind"),
    augmentation=None,
    method="supcon",
    epochs=40,
    batch_size=128,
    learning_rate=0.01,
    weight_decay=0.4,
)
