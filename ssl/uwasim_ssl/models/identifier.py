"""The model that names emitters, and says how far a frame is from all that it knows."""

import copy

import torch
from torch import Tensor

from uwasim.core import Integers, Singles
from uwasim_ssl.models.classifier import Classifier
from uwasim_ssl.models.encoder import Encoder
from uwasim_ssl.models.gaussians import fit_gaussians

KNOWN_SHARE = 0.99  # Of the known emitters' captures, whose novelty is under one.


class Identifier(Classifier):
    """A classifier that keeps its encoder as it was before it saw a label.

    Fine-tuning discards what tells the known emitters from others, so embeddings and novelty come
    from the `pretrained` one. Without pretraining it is the final encoder.
    """

    centres: Tensor
    whitening: Tensor
    measures_novelty = True

    def __init__(self, encoder: Encoder, *, classes: int, unit_length: bool = False) -> None:
        super().__init__(encoder, classes=classes, unit_length=unit_length)
        self.pretrained = copy.deepcopy(self.encoder).requires_grad_(False)
        self.register_buffer("centres", torch.zeros(classes, encoder.features))
        self.register_buffer("whitening", torch.zeros(encoder.features, encoder.features))

    def keep_pretrained(self) -> None:
        self.pretrained.load_state_dict(self.encoder.state_dict())

    def novelty(self, embeddings: Tensor) -> Tensor:
        """Return the Mahalanobis distance to the nearest known emitter, in units of the limit."""
        points, centres = (
            rows.double() @ self.whitening.double() for rows in (embeddings, self.centres)
        )
        return torch.cdist(points, centres).amin(dim=1).float()

    @torch.no_grad()
    def fit_novelty(self, embeddings: Singles, labels: Integers, others: Singles) -> None:
        """Fit a Gaussian to each emitter. `others`, more of their captures, set the unit."""
        centres, whitening = fit_gaussians(embeddings, labels)
        self.centres.copy_(torch.from_numpy(centres))
        self.whitening.copy_(torch.from_numpy(whitening))
        distances = self.novelty(torch.from_numpy(others).to(self.centres.device))
        self.whitening /= distances.quantile(KNOWN_SHARE).clamp(min=1e-6)
