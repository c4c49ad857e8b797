# The study `wheat` under both readings of the paper's "dominance variance 0.5".

title: Expert knowledge in wheat, under two readings of dominance
description: >-
  Inbred founders have no dominance variance. So the 0.5 of Hem et al. (2021) is either the variance of the
  QTL's dominance degrees, or that of the dominance values if the founders mated at random.

seed: 2021
replicates: 200

scenarios:
  source.trait.dominance_by: [degree, variance]

# The paper's raw-scale priors and its way of running ML. They suit only a trait on this scale.
as_published: true
methods:
  - phenotype
  - A-tree
  - A-tree-expert
  - A-comp
  - A-comp-expert
  - A-ML
  - AD-tree
  - AD-tree-expert
  - AD-comp
  - AD-comp-expert
  - AD-ML
  - ADX-tree
  - ADX-tree-expert
  - ADX-tree-opposite
  - ADX-comp
  - ADX-comp-expert
  - ADX-ML

analyses:
  - analysis/hem2021/headline.py
  - analysis/hem2021/conclusions.py
  - analysis/hem2021/selection.py
  - analysis/hem2021/estimation.py
  - analysis/hem2021/programme.py
