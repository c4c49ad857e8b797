# The methods of the study `trials` on real hybrids. ../hybrid-wheat.md says whose they are.
title: Grain yield of the maize hybrids of Technow et al. (2014)
seed: 2021
replicates: 5
source:
  kind: files
  genotypes: maize_hybrids/geno.bed
  phenotypes: maize_hybrids/pheno.csv
  traits: [grain_yield]
  folds: {count: 5}
methods:
  - {name: A-tree-expert, prior: &guess {heritability: 0.75}, options: &rough {tolerance: 0.02}}
  - A-ML
  - {name: AD-tree-expert, prior: *guess, options: *rough}
  - AD-ML
  - {name: ADX-tree-expert, prior: *guess, options: *rough}
  - ADX-ML
analyses:
  - analysis/hem2021/prediction.py
  - analysis/hem2021/trial_variances.py
