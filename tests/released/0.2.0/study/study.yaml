title: A tiny study
seed: 5
replicates: 2
source:
  founders: {lines: 12, base_pairs: 20000000, sites: 200}
  bank_size: 2
  genome: {chromosomes: 2, qtl_per_chromosome: 50, markers_per_chromosome: 100}
  stages:
    parents: 10
    crosses: 10
    f1_per_cross: 3
    f3_per_f2: 4
    preliminary: {lines: 60}
    advanced: {lines: 30}
    elite: {lines: 3}
  years: 3
  trials: {years: [2, 3]}
as_published: true
scenarios:
  source.trait.heritability: [0.1, 0.3]
methods: [phenotype, A-tree, A-comp-expert, AD-tree-expert, ADX-comp, ADX-tree-expert, ADX-tree-opposite]
top: 5
