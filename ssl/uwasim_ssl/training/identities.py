"""Compares stores by what they record of their making, without reading their frames."""

from typing import Any

from modsets.synthesis import layout_of

Identity = dict[str, Any]
"""A store's checksum, seed and recipe, and for an import what it was made from."""


def share_examples(one: Identity, other: Identity) -> bool:
    """Tell whether two stores hold some of the same channels, payloads or sound."""
    if "imported" in one and "imported" in other:
        return bool(one["imported"]["recordings_sha256"] == other["imported"]["recordings_sha256"])
    if "imported" in one or "imported" in other:
        return False
    return one["seed"] == other["seed"] and layout_of(one["recipe"]) == layout_of(other["recipe"])


def splits_cross(one: Identity, other: Identity) -> bool:
    """Tell whether what one store trains on may be among the other's tests."""
    if "imported" not in one or not share_examples(one, other):
        return False
    return bool(one["imported"]["splits_sha256"] != other["imported"]["splits_sha256"])


def same_fleet(one: Identity, other: Identity) -> bool:
    """Tell whether an emitter's name means one device in two stores. An import's is the user's."""
    if "imported" in one or "imported" in other:
        return True
    return bool(one["recipe"].get("fleet_seed") == other["recipe"].get("fleet_seed"))
