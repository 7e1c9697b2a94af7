"""Where work that can be done again is kept."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import platformdirs

_IMPORT = re.compile(r"^from ((?:uwasim|modsets)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_EXPORT = re.compile(r"from \.(\S+) import \(?\s*(\w+)")


def source_digest(files: Iterable[Path]) -> str:
    """Return a digest of some modules, and of all of ours that they import, however indirectly."""
    texts: dict[Path, bytes] = {}
    pending = list(files)
    while pending:
        if (file := pending.pop()) in texts or not file.is_file():
            continue
        texts[file] = file.read_bytes()
        for module, names in _IMPORT.findall(texts[file].decode()):
            package, *parts = module.split(".")
            if (spec := find_spec(package)) and spec.origin:
                place = Path(spec.origin).parent.joinpath(*parts)
                inside = _modules_with(place, re.findall(r"\w+", names)) if place.is_dir() else []
                pending += [place.with_suffix(".py"), *(place / f"{name}.py" for name in inside)]
    return hashlib.sha256(b"".join(sorted(texts.values()))).hexdigest()[:12]


def _modules_with(folder: Path, names: list[str]) -> list[str]:
    """Return where some names of a folder are: each is a module, or is exported from one."""
    stub = folder / "__init__.pyi"
    exports = _EXPORT.findall(stub.read_text(encoding="utf-8")) if stub.is_file() else []
    homes = {name: module.replace(".", "/") for module, name in exports}
    return [homes.get(name, name) for name in names]


def prune(keep: Path, pattern: str, *, limit_bytes: float) -> None:
    """Remove the folders beside `keep` that were used longest ago, until the rest fit a limit."""
    with suppress(OSError):  # Another process may be pruning too.
        os.utime(keep)
        folders = [
            folder
            for folder in keep.parent.iterdir()
            if re.fullmatch(pattern, folder.name) and folder != keep and not folder.is_symlink()
        ]
        for folder in sorted(folders, key=lambda folder: -folder.stat().st_mtime_ns):
            limit_bytes -= sum(file.stat().st_size for file in folder.rglob("*"))
            if limit_bytes < 0:
                shutil.rmtree(folder, ignore_errors=True)


def writable_cache(name: str, *, preferred: Path | None = None) -> Path | None:
    """Return a folder in the preferred one or else the user's cache, if either is writable."""
    for parent in filter(None, [preferred, platformdirs.user_cache_path("uwasim")]):
        with suppress(OSError):
            (parent / name).mkdir(parents=True, exist_ok=True)
            if os.access(parent / name, os.W_OK):
                return parent / name
    return None
