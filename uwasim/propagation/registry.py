"""The propagation models by name."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from uwasim.core.registry import Registry

if TYPE_CHECKING:
    from uwasim.propagation.model import PropagationModel

DEFAULT_MODEL = "rays"

PROPAGATION_MODELS: "Registry[Callable[[], PropagationModel]]" = Registry(
    "propagation model", {"rays": "uwasim.propagation.rays.model:RayModel"}
)
"""The subclasses of `PropagationModel` that `model=`, `--model` and a recipe's `channel` name."""


def propagation_model(model: "str | PropagationModel") -> "PropagationModel":
    """Return a model that is given as itself or by its name."""
    return PROPAGATION_MODELS.named(model)() if isinstance(model, str) else model
