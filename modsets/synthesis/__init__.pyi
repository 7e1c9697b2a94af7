from .rng import layout_of as layout_of
from .source import Source as Source
