"""The tasks by name."""

from typing import TYPE_CHECKING

from uwasim_ssl.models.parts import PartRegistry

if TYPE_CHECKING:
    from uwasim_ssl.tasks.task import Task

TASKS: "PartRegistry[type[Task]]" = PartRegistry(
    "task",
    {
        "detector": ("tasks.detector:DetectorTask",),
        "modulation": ("tasks.modulation:ModulationTask",),
        "emitter": ("tasks.emitter:EmitterTask",),
        "finder": ("tasks.finder:FinderTask",),
    },
    interface="Task",
    subclasses=True,
)
"""The tasks by name. `TASKS.register(name, cls)` adds a subclass of `Task`."""
