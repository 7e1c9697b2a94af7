"""The kind of registry that holds encoders, methods and tasks. It imports none until asked."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import TypeVar

from uwasim.core import Registry

Part = TypeVar("Part")


class PartRegistry(Registry[Part]):
    """A registry that checks what is registered, and knows which tasks each part is for.

    Parameters
    ----------
    kind
        What one part is called in messages, such as "encoder".
    parts
        For each built-in name, the text "module:name" of the part within `uwasim_ssl`, and then
        the tasks that it is for.
    interface
        The name in `uwasim_ssl` of the class that describes a part.
    subclasses
        Whether a part is a subclass of that class, and not an instance.
    """

    def __init__(
        self, kind: str, parts: Mapping[str, tuple[str, ...]], *, interface: str, subclasses: bool
    ) -> None:
        super().__init__(kind, {name: f"uwasim_ssl.{line[0]}" for name, line in parts.items()})
        self._tasks = {name: line[1:] for name, line in parts.items()}
        self._interface, self._subclasses = interface, subclasses

    def register(self, name: str, part: Part) -> None:
        """Add a part of your own, or replace one that you added before.

        Parameters
        ----------
        name
            What options and runs will call it: lower-case letters, digits, hyphens and
            underscores. It may not be the name of a built-in part.
        part
            An `Encoder`, or a subclass of `Method` or of `Task`, as the registry asks.

        Raises
        ------
        TypeError
            If the part is of another kind.
        """
        base = resolve_name(f"uwasim_ssl:{self._interface}")
        is_subclass = isinstance(part, type) and issubclass(part, base)
        if not (is_subclass if self._subclasses else isinstance(part, base)):
            raise TypeError(
                f"the {self._kind} {name} must be "
                f"{'a subclass' if self._subclasses else 'an instance'} of "
                f"uwasim_ssl.{self._interface}, got {part!r}"
            )
        super().register(name, part)

    def _definition(self, part: Part) -> object:
        return getattr(part, "build", part)

    def names_for(self, task: str) -> list[str]:
        """List the parts that a task can use, without importing any.

        A part of your own serves every task, and a task of your own can use every part.

        Parameters
        ----------
        task
            The task's name.

        Returns
        -------
        list of str
            The names of the parts.
        """
        if not any(task in tasks for tasks in self._tasks.values()):
            return list(self)
        return [name for name in self if task in self._tasks.get(name, [task])]

    def is_built_in(self, name: str) -> bool:
        """Tell whether a part comes with the package.

        Parameters
        ----------
        name
            The part's name.

        Returns
        -------
        bool
            False for a part that was registered from outside.
        """
        return name in self._tasks

    def needed_by(self, owner: object, name: str) -> Part:
        """Look up a part that a run or a report names.

        Parameters
        ----------
        owner
            What names the part, for the message.
        name
            The part's name.

        Returns
        -------
        object
            The part.

        Raises
        ------
        ValueError
            If it is not registered. Runs hold no code, so a user's part must be registered first.
        """
        if name not in self:
            raise ValueError(
                f"{owner} needs the {self._kind} {name!r}, which is not registered; first load the "
                f"extension that calls uwasim_ssl.{self._kind.upper()}S.register({name!r}, ...)"
            )
        return self[name]
