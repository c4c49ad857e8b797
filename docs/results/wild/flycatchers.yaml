title: A simulated trait on collared flycatchers
seed: 2024
replicates: 1
source:
  kind: genotypes
  genotypes: flycatchers/geno.bed
  folds: {file: flycatchers/folds.csv, columns: [fold10]}
methods:
  - {name: bpcrr-fixed, components: {count: &grid [50, best, 1000]}, options: &rough {tolerance: 0.02}}
  - {name: bpcrr, label: BPCRR default, prior: &gamma {additive: gamma}, components: {count: *grid}, options: *rough}
  - {name: unit, like: bpcrr, label: BPCRR unit scaling, prior: *gamma, components: {count: [best, 500], scaling: unit}, options: *rough}
  - {name: animal, prior: {additive: bound}, options: *rough}
  - bayesr
whole_methods:
  - {name: bpcrr-fixed, components: {count: *grid}, options: *rough}
  - {name: bpcrr, label: BPCRR default, prior: *gamma, components: {count: *grid}, options: *rough}
  - {name: animal, prior: {additive: bound}, options: *rough}
  - bayesr
analyses:
  - analysis/aspheim2024/conclusions.py
  - analysis/aspheim2024/variance.py
  - analysis/aspheim2024/components.py
  - analysis/aspheim2024/prediction.py
  - analysis/aspheim2024/cost.py
  - analysis/aspheim2024/two_step.py
  - analysis/aspheim2024/traces.py
