"""Genetic evaluation of a user's own data: fit, cross-validate and predict."""
