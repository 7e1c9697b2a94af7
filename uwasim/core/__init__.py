"""Signals, paths and impulse responses, and the plumbing that every other folder shares."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
