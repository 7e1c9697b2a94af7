"""Figures of rays, arrivals, fields and channels, and the saving of results in any form."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
