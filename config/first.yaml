# What `make study` runs: one finding of Hem et al. (2021), in under three minutes on two cores.
# The programme has the paper's full size. The study `wheat` has all 17 methods, which take thousands of
# replicates to tell apart, and `breeding-sim init wheat FILE` shows every key.

title: Does expert knowledge select better wheat?
description: >-
  In the wheat programme of Hem et al. (2021), a model with additive, dominance and epistatic effects chooses
  10 of 100 lines. It is fitted by maximum likelihood or under the expert's tree prior, and set against the
  phenotype alone.

seed: 2021
replicates: 40  # independent programmes, with ten trials each

source:
  kind: programme
  bank_size: 21  # one genome's chromosomes, which each replicate deals out anew

as_published: true
methods: [phenotype, ADX-ML, ADX-tree-expert]

analyses:
  - analysis/hem2021/headline.py
