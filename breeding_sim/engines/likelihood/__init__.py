"""Point estimates of the variances by maximum likelihood, restricted or not."""
