# A first look: the 17 settings of Hem et al. (2021) on a smaller genome and a shorter programme.
# `breeding-sim init wheat FILE` shows every setting; those left out here have the paper's values.

title: A quick wheat study
description: >-
  The 17 settings of Hem et al. (2021) on a few short programmes with a small genome. It shows what a
  study reports, and has too few replicates to tell close methods apart.

seed: 2021
replicates: 8  # independent programmes

source:
  kind: programme
  bank_size: 7  # chromosomes simulated once, from which each replicate draws its own
  genome:
    chromosomes: 7
  years: 15
  trials:
    years: [11, 12, 13, 14, 15]  # whose advanced trials the methods are fitted to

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

# Scripts that add sections to the report, looked for beside this file and then in the package.
analyses:
  - analysis/hem2021/selection.py
  - analysis/hem2021/estimation.py
  - analysis/hem2021/priors.py
  - analysis/hem2021/programme.py
