# What the models would do for the programme of Hem et al. (2021), who let only the phenotypes select.
# `breeding-sim init wheat FILE` shows the programme's settings.

title: Genetic gain from selecting on the models
description: >-
  After the same twenty years of phenotypic selection, each programme goes on for ten years in three ways.
  A model chooses the parents among the 1110 lines in trials, by their additive values, and the elite lines
  among the 100 advanced ones, by their genetic values.

seed: 2021
replicates: 40

source:
  burn_in: 20  # years
  years: 30
  trials:
    years: [30]

# The stages that can select on a method are preliminary, advanced, elite and parents.
scenarios:
  selection:
    phenotype: {}
    REML:
      source.selection: {parents: A-REML, elite: ADX-REML}
    expert prior:
      # The expert's heritability of 0.25 is for the mean of five plots. A selector's is for one plot.
      source.selection:
        parents: {name: A-tree-expert, prior: {heritability: 0.0625}}
        elite: {name: ADX-tree-expert, prior: {heritability: 0.0625}}

methods:  # scored on the last advanced trial
  - phenotype
