"""The posterior by numerical integration over the variances; docs/algorithms.md gives the method.

`engine` chooses between two schemes, which share `cloud`, `proposal` and `averaging`:

- `grid`, for a few terms: the likelihood is exact along `rays`, and interpolated between `knots`.
- `scattered`, for any others: a `spline` interpolates its `surface`, and the values' `moments`.
"""
