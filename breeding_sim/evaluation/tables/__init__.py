"""The tables of a fit. Predictions share those of values and of combining abilities."""
