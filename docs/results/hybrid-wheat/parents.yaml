# The population of Hem et al.'s real case study, without markers. ../hybrid-wheat.md says where yields.txt is.
title: The hybrid wheat of Zhao et al. (2015), from its parents
seed: 2021
replicates: 5
source:
  kind: files
  phenotypes: yields.txt
  traits: [Yield]
  parents: [Female, Male]
  folds: {count: 5}
methods:
  - {name: A-tree-expert, prior: {heritability: 0.75}}
  - A-ML
analyses:
  - analysis/hem2021/prediction.py
  - analysis/hem2021/trial_variances.py
