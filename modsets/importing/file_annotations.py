"""The annotations of each recording, matched to it from tables by its name."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from modsets.importing.annotations.annotation import Annotation
from modsets.importing.annotations.tables import read_annotations
from modsets.importing.files import File
from uwasim.io import files_under

_TABLES = (".txt", ".csv", ".tsv")

Parts = tuple[str, ...]


def annotations_by_file(
    labels: Path, files: list[File], notes: list[str], *, named: set[str]
) -> dict[File, list[Annotation]]:
    """Read a table, or a folder that has one for each recording."""
    if not labels.exists():
        raise ValueError(
            f"`labels` takes folder, annotations, none or a table; there is no file {labels}"
        )
    names, given = _Names(files), defaultdict(list)
    for table in files_under(labels, _TABLES) if labels.is_dir() else [labels]:
        own = names.of_table(table) if files[1:] or labels.is_dir() else files
        if labels.is_dir() and len(own) != 1:
            notes.append(f"{table} is named after no one recording, and is not read.")
            continue
        annotations = read_annotations(table, notes, named=named)
        if files[1:]:
            annotations = list(map(_with_file, annotations))
        found = names.match(
            {one.file: one.where for one in annotations[::-1] if one.file}, table.parent
        )
        for one in annotations:
            if one.file is None and len(own) != 1:
                raise ValueError(f"{one.where} names no file, and there are {len(files)}")
            if file := found[one.file] if one.file else own[0]:
                given[file].append(one)
        if others := [one.file for one in annotations if one.file and not found[one.file]]:
            notes.append(
                f"Left out {len(others):,} rows of recordings that are not imported, "
                f"such as {others[0]}."
            )
    if not given:
        raise ValueError(f"{labels} has no rows for any of the recordings")
    return given


def _with_file(one: Annotation) -> Annotation:
    if one.file is not None or "recording" not in one.columns:
        return one
    columns = dict(one.columns)
    return replace(one, file=columns.pop("recording"), columns=columns)


def _parts(written: str) -> Parts:
    name = normalize("NFC", written).replace("\\", "/").casefold()
    parts = PurePosixPath(name.replace(".sigmf-data", ".sigmf-meta")).parts
    return tuple(part for part in parts if part not in ("/", ".."))


class _Names:
    """Every end of each recording's path, with its suffix and without."""

    def __init__(self, files: list[File]) -> None:
        self._known: dict[Parts, list[File]] = defaultdict(list)
        for file in files:
            whole = _parts(file.path.absolute().as_posix())
            for parts in {whole, (*whole[:-1], PurePosixPath(whole[-1]).stem)}:
                for first in range(len(parts)):
                    self._known[parts[first:]].append(file)

    def of_table(self, table: Path) -> list[File]:
        """Return the recordings that a table is named after, as `a.Table.1.selections.txt` is."""
        *folders, name = _parts(table.absolute().as_posix())
        for stop in range(len(name) - 1, 0, -1):
            if name[stop] in "._- " and (found := self._longest((*folders, name[:stop]))[1]):
                return found
        return []

    def _longest(self, parts: Parts) -> tuple[Parts, list[File]]:
        """Return the recordings that end most like a path, and the folders before that end."""
        first = next((n for n in range(len(parts)) if parts[n:] in self._known), len(parts))
        return parts[:first], self._known.get(parts[first:], [])

    def match(self, written: dict[str, str], folder: Path) -> dict[str, File | None]:
        """Return the recording that each name means, or None for one that was not imported.

        A table made elsewhere begins its paths with other folders. But if it knows ours for one
        recording, then its paths beside that folder are of other recordings.
        """
        ends = {name: self._longest(_parts(name)) for name in written}
        roots = {
            root
            for name, (root, found) in ends.items()
            if found and len(_parts(name)) > len(root) + 1
        }
        folders = {
            _parts(name)[:-1] for name, (root, found) in ends.items() if found and root in roots
        }
        chosen: dict[str, File | None] = {}
        claims: dict[File, tuple[Parts, str]] = {}
        for name, (root, found) in ends.items():
            is_beside = _parts(name)[:-1] not in folders and any(
                root[:n] in roots for n in range(len(root) - (not found))
            )
            there = [
                path for path in (folder / name, Path(name)) if len(name) < 250 and path.is_file()
            ]
            is_other = there and not any(
                path.samefile(file.path) for path in there for file in found
            )
            if is_beside or (is_other and root):
                chosen[name] = None
                continue
            if len(found) != 1:
                matches = " and ".join(file.name for file in found[:2]) or "none of the recordings"
                raise ValueError(f"{written[name]}: {name} matches {matches}")
            if root and claims.setdefault(found[0], (root, name))[0] != root:
                raise ValueError(
                    f"{written[name]}: {name} and {claims[found[0]][1]} both match {found[0].name}"
                )
            chosen[name] = found[0]
        return chosen
