"""Matches a name, as a user typed it, against those that are allowed."""

from collections.abc import Sequence


def one_of(what: str, given: str, choices: Sequence[str]) -> str:
    """Return the choice that was meant, in any letter case and with _ for -, or refuse it."""
    names = {choice.replace("_", "-"): choice for choice in choices} | {one: one for one in choices}
    typed = given.strip().lower()
    if (name := names.get(typed) or names.get(typed.replace("_", "-"))) is None:
        raise ValueError(f"unknown {what} {given!r}; choose from {', '.join(choices)}")
    return name
