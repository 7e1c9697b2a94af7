"""The one writer: a file appears whole or not at all, and never in the place of an input."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURES = (".png", ".svg", ".pdf")
PARTIAL = r"(\.[0-9a-f]{8})?\.partial"  # What the name of anything unfinished ends in.
_DRAFTS = ".uwasim"
_IN_USE = ".in-use"
_DOTS_PER_INCH = 120

_inputs: ContextVar[set[tuple[int, int]] | None] = ContextVar("inputs", default=None)


@contextmanager
def guarding_inputs() -> Iterator[None]:
    """Remember what one command reads, so that it replaces none of it. It is a decorator too."""
    outer = _inputs.get()
    token = _inputs.set(set() if outer is None else outer)
    try:
        yield
    finally:
        _inputs.reset(token)


def note_inputs(*paths: Path) -> None:
    """Say that the present command reads some files or folders. Every reader calls this."""
    if (inputs := _inputs.get()) is not None:
        inputs.update(filter(None, map(_identity, paths)))


def _identity(path: Path) -> tuple[int, int] | None:
    """Return what is the same under every name and link of a local file."""
    if not (isinstance(path, Path) and path.exists()):
        return None
    status = path.stat()
    return status.st_dev, status.st_ino


def require_not_input(path: Path) -> None:
    """Refuse to replace a file or folder that the present command reads."""
    if _identity(path) in (_inputs.get() or ()):
        raise ValueError(f"{path} is an input of this command; the output needs a name of its own")


@contextmanager
def amending() -> Iterator[None]:
    """Let an input be replaced, by a file that keeps all that it held."""
    token = _inputs.set(None)
    try:
        yield
    finally:
        _inputs.reset(token)


def require_free(*paths: Path, overwrite: bool) -> None:
    """Refuse outputs that cannot be made, or that would replace an input, or anything unasked."""
    for path in paths:
        if not path.parent.is_dir():
            raise ValueError(f"there is no folder {path.parent}")
        if path.is_dir():
            raise ValueError(f"{path} is a folder")
        require_not_input(path)
        if os.path.lexists(path) and not overwrite:
            raise ValueError(f"{path} exists; use `overwrite=True` to replace it")


def _partial(path: Path) -> Path:
    # A cluster may run one task twice at once, so each writer has a name of its own.
    return path.with_name(f"{path.name}.{token_hex(4)}.partial")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a name to write under, which becomes `path` if no error is raised.

    This is for the files of a store, a run or a cache, whose owner clears what a kill leaves.
    """
    draft = _partial(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def new_files(*paths: Path, overwrite: bool) -> Iterator[list[Path]]:
    """Yield names to write under. They become `paths`, of one folder, if no error is raised."""
    require_free(*paths, overwrite=overwrite)
    with _drafts_in(paths[0].parent) as folder:
        drafts = [folder / path.name for path in paths]
        yield drafts
        require_free(*paths, overwrite=overwrite)
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)


@contextmanager
def _drafts_in(parent: Path) -> Iterator[Path]:
    """Yield a hidden folder that is locked while it is in use. Remove those that nobody holds."""
    from filelock import FileLock

    for stale in parent.glob(f"{_DRAFTS}.*.partial"):
        if re.fullmatch(re.escape(_DRAFTS) + PARTIAL, stale.name) and not stale.is_symlink():
            with suppress(OSError), FileLock(stale / _IN_USE, blocking=False):
                shutil.rmtree(stale, ignore_errors=True)
    while True:
        (folder := _partial(parent / _DRAFTS)).mkdir()
        lock = FileLock(folder / _IN_USE, blocking=False)
        # Until it is locked, another run may take it for stale.
        with suppress(TimeoutError, FileNotFoundError):
            lock.acquire()
        if lock.is_locked and (folder / _IN_USE).exists():
            break
    try:
        yield folder
    finally:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)


def require_picture(path: Path, *, overwrite: bool) -> None:
    """Refuse, before any work is done, a name that `save_figure` would refuse."""
    if path.suffix.lower() not in PICTURES:
        raise ValueError(f"{path} must end in one of {', '.join(PICTURES)}")
    require_free(path, overwrite=overwrite)


def save_figure(path: Path, figure: "Figure", *, overwrite: bool) -> None:
    require_picture(path, overwrite=overwrite)
    with new_files(path, overwrite=overwrite) as (draft,):
        figure.savefig(draft, dpi=_DOTS_PER_INCH)


def release_pages(path: Path) -> None:
    """Start writing a file to disk, and free the memory that caches what is written already.

    Reusing that memory can cost a sixth as much as filling new, and pushes out no other files.
    """
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError), path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
