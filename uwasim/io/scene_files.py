"""Scenes by name or from a file."""

from os import PathLike
from pathlib import Path

from uwasim.io.scene_toml import read_toml
from uwasim.ocean.scene import Scene

SCENES = {path.stem: path for path in sorted(Path(__file__).with_name("scenes").glob("*.toml"))}
"""The TOML file of each built-in scene, by the name that `load_scene` takes."""


def built_in(name: str) -> Path | None:
    """Return the TOML file of a built-in scene, however its name was typed."""
    return SCENES.get(name.strip().lower().replace("_", "-").replace(" ", "-"))


def load_scene(source: str | PathLike[str]) -> Scene:
    """Return a built-in scene, or the one in a TOML file or a Bellhop `.env` file.

    Parameters
    ----------
    source
        A name in `SCENES`, or the path of a file. Files that it names are found beside it.

    Returns
    -------
    Scene
        The environment, the link and the frequency.

    Raises
    ------
    ValueError
        If there is no such scene, or it has a mistake. The message names the key or the line.

    Examples
    --------
    >>> scene = load_scene("harbour")
    >>> scene.environment.depth_m, scene.link.range_m, scene.frequency_hz
    (10, 60, 25000)
    """
    path = built_in(str(source)) or Path(source)
    if not path.is_file():
        raise ValueError(f"{source} is neither a file nor a built-in scene ({', '.join(SCENES)})")
    if path.suffix.lower() == ".env":
        from uwasim.io.bellhop.env_reader import read_env

        return read_env(path)
    try:
        return read_toml(path)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{source}: {error}") from None
