"""Learning-rate schedules: the factor on the rate, by the share of a stage done and its epoch."""

import math
from collections.abc import Callable

Schedule = Callable[[float, int], float]

_WARM_UP = 0.05


def cosine(share: float, epoch: int) -> float:
    return min(share / _WARM_UP + 0.01, 1) * (1 + math.cos(math.pi * min(share, 1))) / 2


def constant(share: float, epoch: int) -> float:
    return 1.0


def stepped(share: float, epoch: int) -> float:
    """A tenth after each 30% of the run, as in the modulation paper."""
    return 0.1 ** int(share / 0.3)


def stepped_by_epoch(share: float, epoch: int) -> float:
    """A tenth after each 100 epochs, as in the emitter paper; sooner if the run is cut short."""
    return min(0.1 ** (epoch // 100), stepped(share, epoch))
