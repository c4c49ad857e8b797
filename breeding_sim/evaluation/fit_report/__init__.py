"""The report of a genetic evaluation, for a breeder."""
