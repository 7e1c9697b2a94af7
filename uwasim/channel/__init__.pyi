from .batch import Heave as Heave
from .batch import RoughChannels as RoughChannels
from .batch import Sites as Sites
from .multipath import Channels as Channels
from .replayed import replay as replay
