# Two estimators from outside: a scikit-learn regressor, and an R package. They need `pip install scikit-learn`,
# and R with rrBLUP. `breeding-sim init examples FILE` copies this file and their code.

title: A random forest and rrBLUP
seed: 1
replicates: 10

source:
  founders: {lines: 30, base_pairs: 100000000, sites: 2000}
  bank_size: 4
  genome: {chromosomes: 4, qtl_per_chromosome: 200, markers_per_chromosome: 300}
  stages:
    parents: 30
    crosses: 40
    f1_per_cross: 5
    preliminary: {lines: 400}
  years: 8
  trials: {years: [6, 7, 8]}

methods:
  - phenotype
  - A-REML
  - name: forest
    estimator: examples/forest.py:Forest
    options: {n_estimators: 100, min_samples_leaf: 10, max_features: 0.1}
  - name: rrBLUP
    estimator: examples/rrblup.py:RrBlup
    files: [examples/rrblup.R]  # so that editing it reruns these fits
    time_limit: 60

analyses:
  - analysis/hem2021/estimation.py
