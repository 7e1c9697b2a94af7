"""Propagation models, which give the arrivals, the field and the transfer function of a scene."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
