"""Every encoder, with its view and the settings that it trains with."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import Tensor, nn

from uwasim_ssl.features.views import RAW
from uwasim_ssl.models import baselines, fingerprints, spectral
from uwasim_ssl.models.resnet import ResNet, resnet50
from uwasim_ssl.models.survey import SurveyEncoder
from uwasim_ssl.models.unet import OutlineEncoder

SUPCON, CROSS_ENTROPY = METHODS = "supcon", "cross-entropy"
BYOL, MOCO, AUGMENTED, PLAIN, UNTRAINED, CLASSICAL = EMITTER_METHODS = (
    "byol",
    "moco",
    "augmented",
    "plain",
    "untrained",
    "classical",
)
_SMALL_STAGES = (24, 1), (32, 1), (48, 1), (64, 1), (64, 1)


@dataclass(frozen=True, kw_only=True, slots=True)
class Encoder:
    view: str
    build: Callable[[], nn.Module]
    features: int
    method: str = CROSS_ENTROPY
    epochs: int | None = 30  # With None, enough for a fixed number of steps.
    batch_size: int = 64
    learning_rate: float = 1e-3
    weight_decay: float = 0.05
    stepped: bool = False  # The paper's schedule: a tenth of the rate after each 30% of the run.
    large: bool = True  # Enough arithmetic for 16-bit numbers to pay on a CPU.
    classical: Callable[[], fingerprints.Classical] | None = None


_SURVEY = Encoder(
    view="survey",
    build=SurveyEncoder,
    features=SurveyEncoder.FEATURES,
    epochs=11,
    batch_size=128,
    learning_rate=6e-3,
    large=False,
)

DETECTORS = {
    "two-conv": Encoder(
        view="lasting",
        build=spectral.two_convolutions,
        features=spectral.DETECTOR_FEATURES,
        epochs=15,
        learning_rate=3e-3,
        large=False,
    ),
    "survey": _SURVEY,
}

CLASSIFIERS = {
    "blind": Encoder(
        view="blind",
        build=spectral.BlindEncoder,
        features=spectral.BlindEncoder.FEATURES,
        method=SUPCON,
        epochs=40,
        batch_size=128,
        learning_rate=0.01,
        weight_decay=0.4,
        large=False,
    ),
    "survey": _SURVEY,
    "resnet50": Encoder(
        view=RAW,
        build=lambda: resnet50(axes=1, inputs=2),
        features=2048,
        method=SUPCON,
        epochs=100,
        batch_size=32,
        learning_rate=0.05,
        weight_decay=0,
        stepped=True,
    ),
    "iq-resnet": Encoder(
        view=RAW,
        build=lambda: ResNet(axes=1, inputs=2, stages=_SMALL_STAGES),
        features=64,
        learning_rate=5e-3,
    ),
    "constellation-resnet50": Encoder(
        view="density", build=lambda: resnet50(axes=2, inputs=1), features=2048
    ),
    "alexnet": Encoder(
        view="three-channel",
        build=baselines.alexnet,
        features=baselines.DENSE_FEATURES,
        learning_rate=2e-4,
    ),
    "vgg": Encoder(
        view="grey",
        build=baselines.vgg16,
        features=baselines.DENSE_FEATURES,
        learning_rate=1e-4,
    ),
    "senet": Encoder(
        view="domains",
        build=baselines.SENet,
        features=baselines.SENet.FEATURES,
        learning_rate=3e-3,
    ),
}

_on_front_end = partial(
    Encoder,
    features=fingerprints.FEATURES,
    method=BYOL,
    epochs=None,
    batch_size=128,
    learning_rate=3e-3,
    large=False,
)
_as_in_paper = partial(
    Encoder, view=RAW, method=BYOL, epochs=1000, batch_size=64, learning_rate=1e-4, weight_decay=0
)

IDENTIFIERS = {
    name: _on_front_end(
        view="fingerprint",
        build=partial(fingerprints.ResidualEncoder, echoes=echoes),
        classical=partial(fingerprints.FittedImpairments, echoes=echoes),
    )
    for name, echoes in [("residual", True), ("residual-multipath", False)]
} | {
    "general": _on_front_end(
        view="statistics",
        build=fingerprints.general_encoder,
        classical=fingerprints.MeanStatistics,
    ),
    "resnet18": _as_in_paper(
        build=lambda: fingerprints.StandardisedResNet([(64, 2), (128, 2), (256, 2), (512, 2)]),
        features=512,
    ),
    "small-resnet": _as_in_paper(
        build=lambda: fingerprints.StandardisedResNet(_SMALL_STAGES), features=64
    ),
}

FINDERS = {
    "outline": Encoder(
        view="tile",
        build=OutlineEncoder,
        features=OutlineEncoder.FEATURES,
        epochs=12,
        batch_size=16,
        learning_rate=5e-3,
        large=False,
    )
}

ENCODERS = DETECTORS | CLASSIFIERS | IDENTIFIERS | FINDERS


class Classifier(nn.Module):
    """An encoder and a linear layer. Under SupCon the embedding between them has unit length."""

    def __init__(self, encoder: Encoder, *, method: str, classes: int) -> None:
        super().__init__()
        self.encoder, self.head = encoder.build(), nn.Linear(encoder.features, classes)
        self._normalise = method == SUPCON

    def forward(self, inputs: Tensor) -> Tensor:
        """Return embeddings in float32, which `head` turns into logits."""
        features: Tensor = self.encoder(inputs).float()
        return nn.functional.normalize(features) if self._normalise else features
