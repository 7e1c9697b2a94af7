"""The model that a run holds: an encoder and a linear layer."""

from torch import Tensor, nn

from uwasim_ssl.models.encoder import Encoder


class Classifier(nn.Module):
    """An encoder's network, and a linear layer that turns its embeddings into logits.

    Parameters
    ----------
    encoder
        Describes the network, which is built here with new weights.
    classes
        The number of classes.
    unit_length
        Whether embeddings are the features scaled to unit length, as contrastive losses need.

    Attributes
    ----------
    encoder
        The network.
    head
        The linear layer.
    measures_novelty
        Whether the model can tell how far a frame is from every class that it knows.
    """

    measures_novelty = False

    def __init__(self, encoder: Encoder, *, classes: int, unit_length: bool = False) -> None:
        super().__init__()
        self.encoder, self.head = encoder.build(), nn.Linear(encoder.features, classes)
        self._unit_length = unit_length

    def forward(self, inputs: Tensor) -> Tensor:
        """Compute embeddings, to which `head` can be applied.

        Parameters
        ----------
        inputs
            A batch of the encoder's view.

        Returns
        -------
        Tensor
            The float32 embeddings, of shape (frame, feature).
        """
        features: Tensor = self.encoder(inputs).float()
        if features.shape[1:] != (self.head.in_features,):
            raise ValueError(
                f"the encoder declares {self.head.in_features} features, but its network gives "
                f"an array of shape {tuple(features.shape)}"
            )
        return nn.functional.normalize(features) if self._unit_length else features

    def keep_pretrained(self) -> None:
        """Note that the encoder is now as pretraining left it. A plain classifier keeps no copy."""
