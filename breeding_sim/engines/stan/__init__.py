"""Markov chain Monte Carlo with Stan, with the effects sampled or integrated out."""
