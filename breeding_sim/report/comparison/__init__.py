"""Which method is best? One set of sections serves simulated programmes, simulated traits and real folds."""
