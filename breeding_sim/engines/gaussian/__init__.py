"""What is exact once the variances are given, for a model without layers.

`system` says what an engine needs. `contrasts` gives it from relationship matrices, and `equations` from
principal components.
"""
