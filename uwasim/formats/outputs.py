"""Output files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def require_free(*paths: Path, overwrite: bool) -> None:
    """Refuse outputs that cannot be made, or that would replace something unasked."""
    for path in paths:
        if not path.parent.is_dir():
            raise ValueError(f"there is no folder {path.parent}")
        if path.is_dir():
            raise ValueError(f"{path} is a folder")
        if path.exists() and not overwrite:
            raise ValueError(f"{path} exists; use --overwrite to replace it")


@contextmanager
def new_files(*paths: Path, overwrite: bool) -> Iterator[list[Path]]:
    """Yield names to write under. They become `paths`, of one folder, if no error is raised."""
    require_free(*paths, overwrite=overwrite)
    with tempfile.TemporaryDirectory(".partial", ".", paths[0].parent) as folder:
        drafts = [Path(folder, path.name) for path in paths]
        yield drafts
        require_free(*paths, overwrite=overwrite)
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)


def release_pages(path: Path) -> None:
    """Start writing a file to disk, and free the memory that caches what is written already.

    Reusing that memory can cost a sixth as much as filling new, and pushes out no other files.
    """
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError), path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
