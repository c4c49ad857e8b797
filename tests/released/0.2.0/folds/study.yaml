title: Folds
seed: 5
replicates: 2
source:
  kind: files
  genotypes: ../../../cases/base/genotypes.csv
  phenotypes: ../../../cases/base/phenotypes.csv
  traits: [yield]
  trial_column: site
  folds: {count: 2}
methods: [A-REML, A-tree-expert]
