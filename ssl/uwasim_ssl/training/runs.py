"""A trained model in memory, with the record of how it was made."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import torch

from modsets.store import Contents, contents_from_bytes, joined_contents
from uwasim.core import Singles
from uwasim_ssl.models.classifier import Classifier
from uwasim_ssl.models.encoder import Encoder
from uwasim_ssl.models.identifier import Identifier
from uwasim_ssl.training.backend import Backend
from uwasim_ssl.training.run_files import SOURCES


@dataclass(frozen=True, kw_only=True, slots=True, eq=False)
class Run:
    """A trained model and the record of how it was made, as `train` and `load_run` return it.

    Attributes
    ----------
    path
        The run's folder.
    record
        The contents of `run.json`: the task, the settings, the stores, the metrics and checksums.
    classes
        The name of each class, in the order of the model's outputs.
    encoder
        The description of the model's encoder, with its view.
    model
        The torch module, in evaluation mode.
    backend
        The model's torch `device`, and the `dtype` in which it computes.
    """

    path: Path
    record: dict[str, Any]
    classes: list[str]
    encoder: Encoder
    model: Classifier
    backend: Backend

    @property
    def task(self) -> str:
        """The name of the task that the model was trained for."""
        return str(self.record["task"])

    @property
    def stores_seen(self) -> list[dict[str, Any]]:
        """Every store that the weights learnt from, in this run or in one that it began from."""
        return [self.record["store"], *self.record.get("other_stores", [])]

    @property
    def untraced(self) -> list[dict[str, Any]]:
        """Those of `stores_seen` whose sources the run did not record."""
        if "sources_sha256" in self.record and (self.path / SOURCES).is_file():
            return list(self.record.get("untraced_stores", []))
        return self.stores_seen

    def seen(self, *splits: str) -> Contents:
        """Read what the frames that the run learnt from were made from.

        Parameters
        ----------
        *splits
            "train", "validation" or both.

        Returns
        -------
        Contents
            Their sources, or none if the run did not record them.
        """
        if "sources_sha256" not in self.record or not (self.path / SOURCES).is_file():
            return Contents()
        stored = (self.path / SOURCES).read_bytes()
        if hashlib.sha256(stored).hexdigest() != self.record["sources_sha256"]:
            raise ValueError(f"{self.path} is damaged: {SOURCES} has been altered")
        return joined_contents(contents_from_bytes(stored, split) for split in splits)

    @torch.no_grad()
    def infer(self, view: Singles) -> tuple[Singles, Singles]:
        """Apply the model to inputs. `predict` does this for frames.

        Parameters
        ----------
        view
            Frames under the encoder's view, as float32.

        Returns
        -------
        embeddings : ndarray
            Of shape (frame, feature).
        probabilities : ndarray
            Of shape (frame, class).
        """
        embeddings = self._outputs(self.model, view)
        probabilities = self.model.head(embeddings).softmax(dim=1)
        if not probabilities.isfinite().all():
            raise ValueError(f"{self.path} gives no finite answer for some of these frames")
        return embeddings.cpu().numpy(), probabilities.cpu().numpy()

    @torch.no_grad()
    def embed(self, view: Singles) -> tuple[Singles, Singles]:
        """Apply the encoder as pretraining left it. The function `embed` does this for frames.

        Parameters
        ----------
        view
            Frames under the encoder's view, as float32.

        Returns
        -------
        embeddings : ndarray
            Of shape (frame, feature).
        novelty : ndarray
            Each frame's distance from the nearest known class.

        Raises
        ------
        ValueError
            If the model does not measure novelty, as those of the emitter task do.
        """
        if not self.model.measures_novelty:
            raise ValueError(f"{self.path} is a {self.task} run, and only emitter runs can do this")
        model = cast(Identifier, self.model)
        embeddings = self._outputs(model.pretrained, view)
        return embeddings.cpu().numpy(), model.novelty(embeddings).cpu().numpy()

    def _outputs(self, module: torch.nn.Module, view: Singles) -> torch.Tensor:
        size = self.encoder.batch_size
        firsts = range(0, len(view), size)
        return torch.cat([self.backend.run(module, view[n : n + size]) for n in firsts])
