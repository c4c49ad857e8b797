# The study that chose the default prior, ADX-tree-broad. docs/results/default-prior.md has its results.

title: Which prior suits most trials?
description: >-
  Priors for a user who gives no guess, on trials of 50 to 700 inbred lines or hybrids, with heritabilities
  from 0.1 to 0.8, and with weak or strong dominance.

seed: 1
replicates: 4

source:
  bank_size: 10
  genome: {chromosomes: 10, qtl_per_chromosome: 100, markers_per_chromosome: 300}
  trait: {dominance_by: variance, dominance_variance: 0.05}
  programme: trial_designs.py:trials
  options: {lines: 50, heritability: 0.3, hybrids: false}
  years: 1
  trials: {stage: trial, years: [1]}

# A tolerance of 0.03 posterior sd is far below what a CRPS can show.
methods:
  - {name: ADX-tree-broad, options: &rough {tolerance: 0.03}}
  - {name: lower, like: ADX-tree-broad, prior: {heritability: 0.25}, options: *rough}
  - {name: higher, like: ADX-tree-broad, prior: {heritability: 0.55}, options: *rough}
  - {name: vaguer, like: ADX-tree-broad, prior: {concentration: 0.45}, options: *rough}
  - {name: ADX-tree-expert, options: *rough}
  - {name: no-heritability, like: ADX-tree-expert, prior: {heritability: null}, options: *rough}
  - {name: A-tree, options: *rough}

scenarios:
  entries:
    inbred: {}
    hybrid, weak dominance: {source.options.hybrids: true}
    hybrid, strong dominance: {source.options.hybrids: true, source.trait.dominance_variance: 0.6}
  source.options.heritability: [0.1, 0.3, 0.5, 0.8]
  size:  # small trials are noisier and cheaper, so a replicate has more of them
    "50": {source.years: 12, source.trials.years: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}
    "200": {source.options.lines: 200, source.years: 3, source.trials.years: [1, 2, 3]}
    "700": {source.options.lines: 700}

analyses:
  - analysis/default_prior.py
