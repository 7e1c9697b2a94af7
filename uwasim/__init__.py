"""Underwater acoustic channels: arrays in, arrays out."""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, so Numba is imported only if needed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
