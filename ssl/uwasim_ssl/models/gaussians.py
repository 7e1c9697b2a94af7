"""A Gaussian for each class of embeddings, with one covariance for all."""

import numpy as np

from uwasim.core import Floats, Integers, Singles


def fit_gaussians(embeddings: Singles, labels: Integers) -> tuple[Floats, Floats]:
    """Return the classes' centres, and the matrix that whitens their shrunk covariance."""
    from sklearn.covariance import ledoit_wolf

    points = embeddings.astype(np.float64)
    centres = np.stack([points[labels == label].mean(axis=0) for label in np.unique(labels)])
    scatter = points - centres[labels]
    scale = np.maximum(scatter.std(axis=0), 1e-4 * points.std(axis=0)) + 1e-12
    shrunk = ledoit_wolf(scatter / scale, assume_centered=True)[0] + 1e-4 * np.eye(scale.size)
    return centres, np.linalg.cholesky(np.linalg.inv(shrunk)) / scale[:, None]
