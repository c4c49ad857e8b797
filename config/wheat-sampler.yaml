# Could other settings of Stan's sampler give Table 2 of Hem et al. (2021)? The paper does not state its own.
# These are the three rows that wheat-stability.yaml misses most. It needs `breeding-sim install-stan`.

title: The sampler's settings and the stability of inference
description: >-
  Three Bayesian methods of Hem et al. (2021), sampled with Stan under each combination of warm-up, draws and
  target acceptance rate.

seed: 20213
replicates: 15  # independent programmes, with two trials each
batch_size: 5

source:
  kind: programme
  trials: {years: [23, 28]}

as_published: true
methods:
  - &sampled
    name: A-comp
    engine: stan-latent
    options: {chains: 1, start: zero, intercept_variance: 1000, max_r_hat: null}
  - {<<: *sampled, name: AD-comp}
  - {<<: *sampled, name: ADX-tree}

# Each axis starts from RStan's default. The longer chains are those of makemyprior's vignette on this model.
scenarios:
  methods.options.adapt_delta: [0.8, 0.95]
  methods.options.warmup: [1000, 5000]
  methods.options.draws: [1000, 10000]

analyses:
  - analysis/hem2021/stability.py
