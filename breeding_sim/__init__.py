"""Simulate breeding programmes, fit genomic models under many priors, and learn which method wins."""
