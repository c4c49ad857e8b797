"""The posterior by numerical integration over the variances; docs/algorithms.md gives the method."""
