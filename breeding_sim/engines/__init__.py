"""Ways to fit a model: quadrature, likelihood, Stan, BayesR and a user's own."""
