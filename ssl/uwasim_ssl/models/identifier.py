"""The model that names emitters, and says how far a frame is from all that it knows."""

import copy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from uwasim.core import Integers, Singles
from uwasim_ssl.models.catalogue import CLASSICAL, Classifier, Encoder

KNOWN_SHARE = 0.99  # Of the known emitters' captures, whose novelty is under one.


class Identifier(Classifier):
    """A classifier that keeps its encoder as it was before it saw a label.

    Fine-tuning discards what tells the known emitters from others, so embeddings and novelty come
    from the `pretrained` one. Without pretraining it is the final encoder.
    """

    centres: Tensor
    whitening: Tensor

    def __init__(self, encoder: Encoder, *, method: str, classes: int) -> None:
        if method == CLASSICAL and encoder.classical:
            encoder = replace(
                encoder, build=encoder.classical, features=encoder.classical().features
            )
        super().__init__(encoder, method=method, classes=classes)
        self.pretrained = copy.deepcopy(self.encoder).requires_grad_(False)
        self.register_buffer("centres", torch.zeros(classes, encoder.features))
        self.register_buffer("whitening", torch.zeros(encoder.features, encoder.features))

    def novelty(self, embeddings: Tensor) -> Tensor:
        """Return the Mahalanobis distance to the nearest known emitter, in units of the limit."""
        points, centres = (
            rows.double() @ self.whitening.double() for rows in (embeddings, self.centres)
        )
        return torch.cdist(points, centres).amin(dim=1).float()

    @torch.no_grad()
    def fit_clusters(
        self, embeddings: Singles, labels: Integers, others: Singles, *, classify: bool
    ) -> None:
        """Fit a Gaussian to each emitter, with one shrunk covariance for all.

        `others` are more captures of the same emitters, which set the unit of novelty. With
        `classify`, the head becomes these Gaussians' linear discriminant.
        """
        from sklearn.covariance import ledoit_wolf

        points = embeddings.astype(np.float64)
        centres = np.stack([points[labels == label].mean(axis=0) for label in np.unique(labels)])
        scatter = points - centres[labels]
        scale = np.maximum(scatter.std(axis=0), 1e-4 * points.std(axis=0)) + 1e-12
        shrunk = ledoit_wolf(scatter / scale, assume_centered=True)[0] + 1e-4 * np.eye(scale.size)
        whitening = np.linalg.cholesky(np.linalg.inv(shrunk)) / scale[:, None]
        self.centres.copy_(torch.from_numpy(centres))
        self.whitening.copy_(torch.from_numpy(whitening))
        distances = self.novelty(torch.from_numpy(others).to(self.centres.device))
        self.whitening /= distances.quantile(KNOWN_SHARE).clamp(min=1e-6)
        if classify:
            # Measured from the middle, the terms stay small enough for float32.
            middle = centres.mean(axis=0)
            weights = (centres - middle) @ whitening @ whitening.T
            self.head.weight.copy_(torch.from_numpy(weights))
            self.head.bias.copy_(
                torch.from_numpy(-np.sum(weights * (centres + middle), axis=1) / 2)
            )
