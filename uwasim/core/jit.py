"""The decorators that compile kernels, and their cache on disk."""

import logging
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from uwasim.core.caches import prune, source_digest, writable_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Callers allocate every array. Without Numba's runtime there is no reference counting in loops.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_KERNEL = b"\n@kernel"
_KEPT_BYTES = 1e8  # Of the kernels of other versions.


@cache
def _cache_folder(package: str) -> str | None:
    """Name a package's cache for all kernel sources: Numba misses edits to another file."""
    folders = [Path(sys.modules[name].__path__[0]) for name in dict.fromkeys(["uwasim", package])]
    sources = (path for folder in folders for path in folder.rglob("*.py"))
    digest = source_digest(path for path in sources if _KERNEL in path.read_bytes())
    usual = Path(numba.config.CACHE_DIR or folders[-1] / "__pycache__")
    folder = writable_cache(f"kernels-{digest}", preferred=usual)
    if folder and not any(folder.iterdir()):
        prune(folder, r"kernels-[0-9a-f]{12,16}", limit_bytes=_KEPT_BYTES)
    return str(folder) if folder else None


def kernel(function: Function) -> Function:
    """Compile a loop that Python calls. It checks no bounds, so its caller must."""
    folder = _cache_folder(function.__module__.partition(".")[0])
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        return cast(Function, numba.njit(cache=folder is not None, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual_folder


def subroutine(function: Function) -> Function:
    """Compile a large function that only kernels call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each caller."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
    )


def summing(function: Function) -> Function:
    """Like `subroutine`, but sums may be reordered, so that they vectorise."""
    compiler = numba.njit(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, **_OPTIONS)
    return cast(Function, compiler(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the pause when a kernel is not yet in the cache."""

    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].__module__.startswith("uwasim"):
            self.given = True
            logging.getLogger(__name__).info(
                "Compiling the kernels for this machine. This happens once for each feature."
            )

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
