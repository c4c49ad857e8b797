# An outbred crop that is sold as clones, such as cassava or strawberry, so dominance counts in the product.
# docs/schemes.md explains schemes, and docs/reference/study-file.md lists every key.

title: What should a clonal programme genotype?
description: >-
  After eight shared years, three programmes get the same budget. One stays phenotypic, one genotypes the clones
  in its trials, and one all its seedlings. Genotypes are paid for with fewer seedlings. Which has the best
  clones twelve years on?

seed: 2023
replicates: 60

source:
  # A short history of one effective size is quick to simulate.
  founders: {lines: 40, inbred: false, base_pairs: 50000000, mutation_rate: 2.5e-8, recombination_rate: 2.0e-8,
             effective_size: 200, size_history: [], sites: 1000}
  bank_size: 20
  genome: {chromosomes: 10, morgans_per_chromosome: 1, qtl_per_chromosome: 100, markers_per_chromosome: 100}
  trait:
    additive_variance: 1
    dominance_mean: 0.3  # so inbreeding depresses the trait
    dominance_variance: 0.2
    gxe_variance: 0.5
    residual_variance: 3

  years: 20
  burn_in: 8

  scheme:
    parents: {renew: last stage2, best: 10, start: {select: founders, first: 20}}
    seedlings: {cross: parents, crosses: 30, progeny: 20}
    nursery: {trial: seedlings, replicates: 0.1, cost_each: 3}  # a look at one plant, at a price of its own
    clones: {clone: last nursery, best: 100}
    stage1: {trial: clones}
    stage2: {trial: last stage1, best: 30, locations: 2, replicates: 2}
    stage3: {trial: last stage2, best: 5, locations: 4, replicates: 3}

  costs: {cross: 30, individual: 2, plot: 30, genotype: 10}
  # After the burn-in, each scenario raises as many seedlings of a cross as this pays for.
  budget: {per_year: 15000, adjust: seedlings.progeny}

  trials: {stage: stage1}  # the methods below are scored on it, in the last year

scenarios:
  genotyped:
    nothing: {}
    tested clones:
      # A model makes one plot tell enough to cross a clone a year sooner.
      source.after_burn_in:
        gs: {model: A-REML, records: [last stage1, last stage2], years: 3}
        parents: {renew: last stage1, by: gs}
        stage2: {by: gs}
    seedlings:
      # The model replaces the nursery, and the best seedlings are crossed untested.
      source.after_burn_in:
        gs: {model: A-REML, records: [last stage1, last stage2], years: 3}
        nursery: null
        clones: {clone: last seedlings, by: gs}
        parents: {renew: last seedlings, per_family: 1, by: gs}

methods: [phenotype, A-REML, AD-REML]
