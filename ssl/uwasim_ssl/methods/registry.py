"""The training methods by name, with the tasks that each is for."""

from typing import TYPE_CHECKING

from uwasim_ssl.models.parts import PartRegistry

if TYPE_CHECKING:
    from uwasim_ssl.methods.method import Method

METHODS: "PartRegistry[type[Method]]" = PartRegistry(
    "method",
    {
        "supcon": ("methods.supcon:SupCon", "detector", "modulation"),
        "cross-entropy": ("methods.cross_entropy:CrossEntropy", "detector", "modulation", "finder"),
        "byol": ("methods.byol:Byol", "emitter"),
        "moco": ("methods.moco:Moco", "emitter"),
        "augmented": ("methods.fine_tuning:FineTuning", "emitter"),
        "plain": ("methods.fine_tuning:PlainFineTuning", "emitter"),
        "untrained": ("methods.fine_tuning:LinearProbe", "emitter"),
        "classical": ("methods.classical:Classical", "emitter"),
    },
    interface="Method",
    subclasses=True,
)
"""The training methods by name. `METHODS.register(name, cls)` adds a subclass of `Method`."""
