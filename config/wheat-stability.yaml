# Table 2 of Hem et al. (2021): how often each setting's inference is stable. The table counts Stan's
# divergences, so this study samples the effects as the paper did. It needs `breeding-sim install-stan`.
# `breeding-sim init wheat FILE` shows every setting; those left out here have the paper's values.

title: The stability of inference
description: >-
  The 13 Bayesian settings of Hem et al. (2021) sampled with Stan, their three ML settings and phenotype
  selection. Each of Stan's fits is also compared with the exact posterior of the same trial.

seed: 2021
replicates: 20  # independent programmes, with ten trials each

source:
  kind: programme

# The paper's raw-scale priors and its way of running ML. They suit only a trait on this scale.
as_published: true
methods:
  - phenotype
  - &sampled {name: A-tree, engine: stan-latent, check_against: quadrature}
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
  - analysis/hem2021/selection.py
