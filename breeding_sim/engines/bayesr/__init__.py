"""BayesR: a mixture prior on the effect of every marker, sampled by Markov chains."""
