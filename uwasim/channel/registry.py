"""The channels that need no scene, by name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from uwasim.core.registry import Registry

if TYPE_CHECKING:
    from uwasim.channel.model import ChannelModel

CHANNELS: "Registry[Callable[[Any], ChannelModel]]" = Registry(
    "channel", {"none": "uwasim.channel.simple:NoChannel"}
)
"""The channels that `transmit` takes in place of a scene, and that a recipe's `channel` names.

Each is a subclass of `SimpleChannel`, or any function from an array of seeds to a `ChannelModel`
with one link for each seed.
"""
