# A study of your own estimator, to start from: `breeding-sim init own mine.yaml` copies this file and
# my_parts.py. It is small enough to run in a minute. docs/own-parts.md explains the keys.

title: My estimator against the others
seed: 1
replicates: 10  # independent programmes; the report says how many more each open question needs

# A small programme. Delete all of `source` for the wheat programme of Hem et al. (2021), whose
# settings `breeding-sim init wheat FILE` lists.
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
  - ADX-tree-expert
  - name: my-kernel
    estimator: my_parts.py:GaussianKernel
    options: {bandwidth: 1.0}  # given to the class
    time_limit: 60  # seconds for one fit, after which it counts as failed

metrics:
  - {function: my_parts.py:selected_merit, better: higher}

analyses:
  - analysis/hem2021/estimation.py  # from the package: correlation, CRPS, coverage and variances
  - my_parts.py

# Take the comment signs away to run every combination, with common random numbers:
# scenarios:
#   source.trait.heritability: [0.1, 0.3]  # of one plot
#   methods.my-kernel.options.bandwidth: [0.5, 1.0, 2.0]
