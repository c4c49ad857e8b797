# Table 2 of Hem et al. (2021): how often each setting's inference is stable. The table counts Stan's
# divergences, so this study samples the effects as the paper did. It needs `breeding-sim install-stan`.
# `breeding-sim init wheat FILE` shows every setting; those left out here have the paper's values.

title: The stability of inference
description: >-
  The 13 Bayesian settings of Hem et al. (2021) sampled with Stan, their three ML settings and phenotype
  selection. Each of Stan's fits is also compared with the exact posterior of the same trial.

seed: 20212
replicates: 20  # independent programmes, with ten trials each
batch_size: 5  # replicates in a job, which then lasts a few minutes at most

source:
  kind: programme

# The paper's raw-scale priors and its way of running ML. They suit only a trait on this scale.
as_published: true
methods:
  - phenotype
  - &sampled
    name: A-tree
    engine: stan-latent
    check_against: quadrature
    # The paper does not give its sampler's settings. docs/results/stability.md gives the source of each.
    options:
      chains: 1
      warmup: 1000
      draws: 5000
      adapt_delta: 0.8
      parameterisation: non-centred
      start: zero
      intercept_variance: 1000
      max_r_hat: null  # the paper judges a fit by its divergences alone
  - {<<: *sampled, name: A-tree-expert}
  - {<<: *sampled, name: A-comp}
  - {<<: *sampled, name: A-comp-expert}
  - A-ML
  - {<<: *sampled, name: AD-tree}
  - {<<: *sampled, name: AD-tree-expert}
  - {<<: *sampled, name: AD-comp}
  - {<<: *sampled, name: AD-comp-expert}
  - AD-ML
  - {<<: *sampled, name: ADX-tree}
  - {<<: *sampled, name: ADX-tree-expert}
  - {<<: *sampled, name: ADX-tree-opposite}
  - {<<: *sampled, name: ADX-comp}
  - {<<: *sampled, name: ADX-comp-expert}
  - ADX-ML

# Scripts that add sections to the report, looked for beside this file and then in the package.
analyses:
  - analysis/hem2021/stability.py
  - analysis/hem2021/divergence_bias.py
  - analysis/hem2021/confounding.py
  - analysis/hem2021/selection.py
