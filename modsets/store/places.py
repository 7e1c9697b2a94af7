"""Where a store lies: in a folder, or under a URL such as s3://bucket/name.zarr."""

from contextlib import suppress
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import Any, cast

Place = str | PathLike[str]


def locate(place: Place) -> Path:
    """Return a folder's path, or for a URL an object that works like one."""
    if isinstance(place, Path) or "://" not in (url := str(place)):
        return Path(place)
    from upath import UPath

    try:
        # Other processes write there too, so no listing may be remembered.
        remote = UPath(url.rstrip("/"), use_listings_cache=False)
        # Rights may end at this prefix, so the bucket's root is looked at only as a last resort.
        try:
            remote.fs.ls(f"{remote.path}/")
        except FileNotFoundError:
            with suppress(PermissionError):
                remote.fs.ls(remote.parts[0])
    except FileNotFoundError:
        raise ValueError(f"the bucket of {url} does not exist") from None
    except ImportError:
        raise
    except Exception as error:  # Each service's library has its own.
        raise ValueError(f"{url} cannot be reached: {error}") from None
    return cast(Path, remote)


def is_remote(path: Any) -> bool:
    return not isinstance(path, Path)


def stem_of(place: Place) -> str:
    """Return a store's or a run's name without its suffix, to name outputs after."""
    return (PurePosixPath(str(place)) if "://" in str(place) else Path(place).resolve()).stem


def remote_sizes(store: Any) -> dict[str, int]:
    """Return the size of every object under a URL, by its key, from one listing."""
    root = store.path.rstrip("/") + "/"
    found = store.fs.find(store.path, detail=True)
    return {name.removeprefix(root): about["size"] for name, about in found.items() if name != root}


def read_into(path: Any, offset: int, buffer: memoryview) -> None:
    """Fill a buffer from a file whose size has been checked."""
    if is_remote(path):
        buffer[:] = path.fs.cat_file(path.path, start=offset, end=offset + len(buffer))
        return
    with path.open("rb") as file:
        file.seek(offset)
        if file.readinto(buffer) < len(buffer):
            raise OSError(f"{path} was cut short while it was read")


def version_of(path: Any) -> Any:
    """Return something that changes whenever a file does."""
    if is_remote(path):
        return path.fs.ukey(path.path)
    status = path.stat()
    return status.st_ino, status.st_mtime_ns
