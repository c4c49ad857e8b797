"""Likelihood and posterior of a model with layers, and the three algebras that they can run on."""
