"""Breeding programmes: founders, meiosis, traits, crossing and selection. See docs/simulator.md."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
