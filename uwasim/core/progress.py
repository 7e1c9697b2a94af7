"""The callback through which every long job reports."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""It is called with the name of a step, how much of that step is done, and how much there is."""


def no_progress(step: str, done: int, total: int) -> None:
    """Report nothing."""
