"""The Gaussian mixed model, its priors, and the result of fitting it."""
