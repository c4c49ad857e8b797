"""A variance for each chromosome: too many for quadrature, so they are sampled."""
