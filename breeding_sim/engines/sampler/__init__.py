"""A sampler that tunes itself, for the engines whose variances are too many for quadrature."""
