# One population of the study `wild` at the size of Aspheim et al. (2024): 3032 individuals and 182,848
# markers. `breeding-sim init wild FILE` explains the keys.

title: Genomic prediction in a wild population, at full size
description: >-
  Ridge regression on principal components (BPCRR) against the animal model and BayesR, at the size of the
  house sparrow data of Aspheim et al. (2024).

seed: 2024
replicates: 1

source:
  kind: wild
  individuals: 3032
  markers: 182848
  founders: {lines: 1200, effective_size: 1200, size_history: [[500, 4000]], sites: 30000}
  chromosomes: 10
  islands: 8
  pairs_per_island: 75
  traits:
    - {name: simulated}
    # The paper's heritability and number of records, spread here over all the individuals and not 1,900 of
    # them. The other numbers are our choice. Its wing and tarsus lengths have heritabilities of 0.29 and 0.47.
    - name: mass
      additive_variance: 0.28
      individual_variance: 0.25
      island_variance: 0.05
      year_variance: 0.05
      residual_variance: 0.37
      sex_effect: 0.3
      age_effect: 0.05
      records_per_individual: 1.44
  folds: {count: 10}

methods:
  - {name: bpcrr-fixed, components: {count: &grid [50, 200, 500, best, 1000, 1900]}, options: &rough {tolerance: 0.02}}
  - {name: bpcrr, label: BPCRR default, prior: {additive: gamma}, components: {count: *grid}, options: *rough}
  - {name: bpcrr-unit, like: bpcrr, label: BPCRR unit scaling, prior: {additive: gamma}, components: {count: *grid, scaling: unit}, options: *rough}
  - {name: animal, prior: {additive: bound}, options: *rough}
  # The chains run until they converge. A sweep over so many markers is slow, so there are only two.
  - &bayesr {name: bayesr, options: &chains {chains: 2, warmup: 100, thin: 2}}

whole_methods:
  - name: bpcrr-fixed
    components:
      count: &fine [100, 200, 300, 500, 700, 900, 1100, 1300, 1500, 1700, 1900, best]
    options: *rough
  - {name: bpcrr, label: BPCRR default, prior: {additive: gamma}, components: {count: *fine}, options: *rough}
  - {name: animal, prior: {additive: bound}, options: *rough}
  - *bayesr
  - {name: two-step-id, like: bayesr-two-step, label: Two-step ID, options: {<<: *chains, response: ID}}
  - {name: bayesr-two-step, label: Two-step ID+res, options: {<<: *chains, response: ID+res}}

analyses:
  - analysis/aspheim2024/conclusions.py
  - analysis/aspheim2024/variance.py
  - analysis/aspheim2024/components.py
  - analysis/aspheim2024/prediction.py
  - analysis/aspheim2024/cost.py
  - analysis/aspheim2024/two_step.py
  - analysis/aspheim2024/traces.py
