# Aspheim et al. (2024), Figures 1-4 and S1-S5, on a small simulated population. Their house sparrows are not
# distributed with breeding-sim. docs/aspheim2024.md explains the keys, and how to use your own files.

title: Genomic prediction in a wild population
description: >-
  Ridge regression on principal components (BPCRR) against the animal model and BayesR, as in Aspheim et al.
  (2024): additive variance, accuracy in ten folds of individuals, and CPU time.

seed: 2024
replicates: 20  # populations

source:
  kind: wild
  # With `each_replicate`, a replicate is a new population with new traits, and errors are over populations.
  # With `once`, it repeats the cross-validation with new folds.
  simulate: each_replicate
  individuals: 800  # genotyped and recorded
  markers: 5000
  chromosomes: 10  # of 2 Morgans
  islands: 8
  pairs_per_island: 20
  migration: 0.1  # the chance that an adult hatched on another island
  years: 15  # a generation each
  sampled_years: 4  # the last ones
  traits:
    # The paper's simulation. Among so few markers, about ten have large effects.
    - {name: simulated, marker_shares: [0.95, 0.04, 0.008, 0.002], additive_variance: 0.33, residual_variance: 0.67}
    # Like their body mass, with numbers of our choice. Every marker acts, so that the trait is about as
    # polygenic as the paper's mixture is on 182,848 markers.
    - name: mass
      marker_shares: [0, 0.8, 0.16, 0.04]
      additive_variance: 0.3
      individual_variance: 0.25
      island_variance: 0.05
      year_variance: 0.05
      residual_variance: 0.35
      sex_effect: 0.3
      age_effect: 0.05
      records_per_individual: 2.2
  folds: {count: 10}

# Cross-validated. A list of counts makes a method of each; `best` is the paper's rule.
# The rule and the fixed prior guess a heritability of 0.3.
# A tolerance of 0.02 posterior sd is far below what a correlation can show.
methods:
  - {name: bpcrr-fixed, components: {count: &grid [50, best, 400, 800]}, options: &rough {tolerance: 0.02}}
  - {name: bpcrr, label: BPCRR default, prior: {additive: gamma}, components: {count: *grid}, options: *rough}
  # With every component, unit scaling would make all individuals unrelated.
  - name: bpcrr-unit
    like: bpcrr
    label: BPCRR unit scaling
    prior: {additive: gamma}
    components: {count: [50, best, 400, 600], scaling: unit}
    options: *rough
  - {name: animal, prior: {additive: bound}, options: *rough}
  # Short chains: predictions settle sooner than variances. The report counts the fits that did not converge.
  - {name: bayesr, options: {chains: 2, warmup: 150, iterations: 1000}}
  - {name: two-step-id, like: bayesr-two-step, label: Two-step ID, options: {response: ID, chains: 2, warmup: 100, iterations: 500}}
  - {name: bayesr-two-step, label: Two-step ID+res, options: {response: ID+res, chains: 2, warmup: 100, iterations: 500}}

# Fitted once to all records, for the variances, the times and the traces.
whole_methods:
  - {name: bpcrr-fixed, components: {count: &fine [25, 50, 100, best, 400, 600, 800]}, options: *rough}
  - {name: bpcrr, label: BPCRR default, prior: {additive: gamma}, components: {count: *fine}, options: *rough}
  - {name: animal, prior: {additive: bound}, options: *rough}
  - bayesr
  - {name: two-step-id, like: bayesr-two-step, label: Two-step ID, options: {response: ID}}
  - {name: bayesr-two-step, label: Two-step ID+res, options: {response: ID+res}}

# Scripts that add sections to the report, looked for beside this file and then in the package.
analyses:
  - analysis/aspheim2024/conclusions.py
  - analysis/aspheim2024/variance.py
  - analysis/aspheim2024/components.py
  - analysis/aspheim2024/prediction.py
  - analysis/aspheim2024/cost.py
  - analysis/aspheim2024/two_step.py
  - analysis/aspheim2024/traces.py
