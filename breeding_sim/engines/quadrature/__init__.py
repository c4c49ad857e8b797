"""The posterior by numerical integration over the variances; docs/mathematics.md gives the method."""
