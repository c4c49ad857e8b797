"""The algebra of a model that is too large for relationship matrices, in products with its packed calls.

`iterative` alone gives means. `system` builds on it what sds and draws need, and `fitting` runs an engine on
that.
"""
