"""Scores of single fits, and their summaries with Monte Carlo errors."""
