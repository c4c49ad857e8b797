# How wrong can the expert be? Hem et al. (2021), doi:10.1093/genetics/iyab002, tried one wrong prior.
# The programme is theirs: `breeding-sim init wheat FILE` shows its settings.

title: How wrong can the expert be?
description: >-
  The expert's tree for additive, dominance and epistatic variance, with one guess at a time moved away from
  the expert's, against methods that need no guess. The non-additive split shrinks either towards the guess
  (PCM) or towards additivity (PC0).

seed: 2021
replicates: 100

source:
  trials:
    years: [22, 24, 26, 28, 30]

methods:
  - phenotype
  - ADX-REML
  - A-tree
  - ADX-tree
  - {name: ADX-PCM, like: ADX-tree-expert, prior: {nonadditive_split: pcm}}
  - {name: ADX-PC0, like: ADX-tree-expert, prior: {nonadditive_split: pc0}}

# Every combination of the levels is run. A method that a level does not change is fitted only once.
scenarios:
  dominance:  # the two readings of the paper's "dominance variance 0.5"
    degree: {source.trait.dominance_by: degree}
    variance: {source.trait.dominance_by: variance}
  guess:
    expert: {}  # a heritability of 0.25, and an additive share of 0.85
    heritability 0.02: {methods.prior.heritability: 0.02}
    heritability 0.1: {methods.prior.heritability: 0.1}
    heritability 0.5: {methods.prior.heritability: 0.5}
    heritability 0.75: {methods.prior.heritability: 0.75}
    heritability 0.9: {methods.prior.heritability: 0.9}
    additive 0.05: {methods.prior.additive_share: 0.05}
    additive 0.25: {methods.prior.additive_share: 0.25}
    additive 0.5: {methods.prior.additive_share: 0.5}
    additive 0.95: {methods.prior.additive_share: 0.95}
    additive 0.99: {methods.prior.additive_share: 0.99}

analyses:
  - analysis/prior_sensitivity.py
