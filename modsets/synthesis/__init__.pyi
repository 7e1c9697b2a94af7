from .rng import layout_of as layout_of
from .synthesizer import Synthesizer as Synthesizer
