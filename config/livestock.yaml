# A closed nucleus herd with discrete generations, selected for two traits that pull against each other.
# docs/schemes.md explains schemes, and docs/reference/study-file.md lists every key.

title: Truncation or optimal contributions in a closed herd?
description: >-
  After five shared generations, parents are ranked on their own records or on genomic models, and are either
  the best of each sex or given optimal contributions. What does holding inbreeding to 1% a generation cost?

seed: 1997
replicates: 20

source:
  species: cattle
  # The history is shorter than the species' own, which takes some minutes more.
  founders: {lines: 60, size_history: [[6, 250], [18, 1000]], sites: 1000}
  males: 10  # of the founders; progeny are then of either sex
  bank_size: 20
  genome: {chromosomes: 10, qtl_per_chromosome: 100, markers_per_chromosome: 100, interference: 2.6}
  trait: {name: milk, additive_variance: 1, residual_variance: 2}
  other_traits:
    fertility: {additive_variance: 4, residual_variance: 16}
  correlations: {additive: -0.4, residual: 0.2}

  years: 20  # each is a generation
  burn_in: 5

  scheme:
    calves:
      cross: last herd
      best: {F: 50, M: 10}
      by: {milk: 0.1937, fertility: 0.0568}  # the Smith-Hazel index for a merit of milk + fertility / 2
      design: nested  # each dam has one sire, and the sires have equal shares
      progeny: 8
    herd: {trial: calves, start: {trial: founders}}  # one record of each trait, on every animal

  costs: {individual: 100, plot: 20, genotype: 30}  # a plot is here one animal's records
  statistics: [livestock_merit.py:merit]  # a function of your own adds columns to years.csv, and to the report

  trials: {stage: herd, traits: [milk, fertility]}  # the methods below are scored on each trait

# Two axes give four scenarios.
scenarios:
  ranking:
    own records: {}
    genomic:
      # Without `records`, a model is trained on the phenotypes of the candidates that it ranks.
      source.after_burn_in.milk_ebv: {model: A-REML, trait: milk}
      source.after_burn_in.fertility_ebv: {model: A-REML, trait: fertility}
      source.after_burn_in.calves.by: {milk_ebv: 1, fertility_ebv: 0.5}  # estimates take the economic weights
  parents:
    truncation: {}
    optimal:
      source.after_burn_in.calves.inbreeding_rate: 0.01
      source.after_burn_in.calves.crosses: 50
      source.after_burn_in.calves.best: null  # null puts a key back to its default
      source.after_burn_in.calves.design: null

methods: [phenotype, A-REML]
