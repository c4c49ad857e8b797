"""Founders, meiosis, traits, crossing and selection. See docs/programmes-in-python.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
