"""Priors of the variances: as users state them (`beliefs`, `trees`), and as the engines need them."""
