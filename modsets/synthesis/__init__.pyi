from .rng import layout_of as layout_of
from .source import Synthesizer as Synthesizer
