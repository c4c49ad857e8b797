"""Breeding programmes: founders, meiosis, traits, crossing and selection. See docs/simulator.md."""
