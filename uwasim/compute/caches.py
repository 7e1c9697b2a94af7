"""Where work that can be done again is kept."""

import os
from contextlib import suppress
from pathlib import Path

import platformdirs


def writable_cache(name: str, *, preferred: Path | None = None) -> Path | None:
    """Return a folder in the preferred one or else the user's cache, if either is writable."""
    for parent in filter(None, [preferred, platformdirs.user_cache_path("uwasim")]):
        with suppress(OSError):
            (parent / name).mkdir(parents=True, exist_ok=True)
            if os.access(parent / name, os.W_OK):
                return parent / name
    return None
