"""Ways to fit a model: quadrature, likelihood and Stan."""
