title: Body weight of heterogeneous-stock mice
seed: 2024
replicates: 1
source:
  kind: files
  genotypes: mice/geno.bed
  phenotypes: mice/pheno.csv
  traits: [weight]
  factors: [sex]
  covariates: [cage_density]
  random: [cage, month]
  folds: {file: mice/folds.csv, columns: [fold10]}
methods:
  - {name: bpcrr-fixed, components: {count: [50, best, 500]}, options: &rough {tolerance: 0.02}}
  - {name: bpcrr, label: BPCRR default, prior: &gamma {additive: gamma}, components: {count: &grid [50, best, 500, 1000]}, options: *rough}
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
