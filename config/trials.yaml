# The real case study of Hem et al. (2021), Figures 6 and 7: five times fivefold cross-validation per trial.
# Their hybrid wheat is not distributed with breeding-sim, so this simulates its design. For real data,
# theirs or yours, replace `source` with the commented one. docs/sources.md explains the keys.

title: Cross-validation within trials
description: >-
  The expert tree priors against maximum likelihood, judged by how well they predict held-out phenotypes,
  as in the real case study of Hem et al. (2021).

seed: 2021
replicates: 5  # repeats of the cross-validation, each with new folds

source:
  kind: hybrids
  founders: {lines: 135}  # the parents
  males: 15  # the other 120 are females
  hybrids: 1604
  genome: {chromosomes: 21, markers_per_chromosome: 827}  # 17,367 markers; the paper has 17,372
  # One for each of the paper's eleven trials, in its three groups. It gives the records of Sel13, Sel12 and
  # Had12, and the others take those of their group. The heritabilities are our choice.
  trials:
    - {name: as-Sel13, records: 1739, heritability: 0.6}  # hardly any plots are missing
    - {name: as-Ade13, records: 1739, heritability: 0.4}
    - {name: as-Boh13, records: 1739, heritability: 0.5}
    - {name: as-Hhof12, records: 1739, heritability: 0.7}
    - {name: as-Hoh12, records: 1739, heritability: 0.75}
    - {name: as-Hoh13, records: 1739, heritability: 0.8}
    - {name: as-Sel12, records: 834, heritability: 0.6}  # half of them are
    - {name: as-Boh12, records: 834, heritability: 0.3}
    - {name: as-Had12, records: 1738, heritability: 0.3}  # ML overfitted, so we make these noisy
    - {name: as-Had13, records: 1738, heritability: 0.2}
    - {name: as-Hhof13, records: 1738, heritability: 0.1}
  folds: {count: 5}

# source:
#   kind: files
#   genotypes: genotypes.bed  # any format that `fit` reads; paths start from this file's folder
#   phenotypes: phenotypes.csv
#   traits: [yield]  # several columns make several trials
#   trial_column: trial  # and so do this column's levels; leave it out if there is none
#   folds: {count: 5}

# The paper guesses a higher heritability for these late-stage trials than for its simulated ones.
# A tolerance of 0.02 posterior sd is far below what a correlation or a CRPS can show.
# ML finds the optimum in any units. Add `engine: ml-lbfgs` for the paper's optimiser, which can fail.
methods:
  - {name: A-tree-expert, prior: {heritability: 0.75}, options: {tolerance: 0.02}}
  - A-ML
  - {name: AD-tree-expert, prior: {heritability: 0.75}, options: {tolerance: 0.02}}
  - AD-ML
  - {name: ADX-tree-expert, prior: {heritability: 0.75}, options: {tolerance: 0.02}}
  - ADX-ML

# Scripts that add sections to the report, looked for beside this file and then in the package.
analyses:
  - analysis/hem2021/prediction.py
  - analysis/hem2021/trial_variances.py
