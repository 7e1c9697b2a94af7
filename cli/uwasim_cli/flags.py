"""Turns the parameters that a library's error names into the flags of the running command."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import click

_PARAMETER = re.compile(r"`(\w+)(?:=True|='([^'`]*)')?`")


@contextmanager
def naming_flags() -> Iterator[None]:
    """Reword an error's `carrier_hz` as --carrier, and its `tune='fixed'` as --tune fixed."""
    flags = {option.name: option.opts[0] for option in click.get_current_context().command.params}

    def as_flag(match: re.Match[str]) -> str:
        name, value = match.groups()
        return " ".join(filter(None, [flags[name], value])) if name in flags else match[0]

    try:
        yield
    except ValueError as error:
        raise ValueError(_PARAMETER.sub(as_flag, str(error))) from None
