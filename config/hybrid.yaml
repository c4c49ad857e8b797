# Two pools of maize, whose lines are tested in hybrids with the other pool's testers.
# `breeding-sim init strategies FILE` explains the simpler steps, and docs/schemes.md all of them.

title: How early should a hybrid programme recycle its lines?
description: >-
  After eight shared years, new parents come from the third testcross trial as before, a year sooner from the
  second, or two years sooner from the first, with or without a genomic model. At equal cost, which has the
  best hybrids twelve years on?

seed: 2025
replicates: 30

source:
  species: maize
  founders:
    lines: 100
    pools: 2  # `pool 1` and `pool 2`
    split_generations: 100
    size_history: [[20, 200], [60, 600]]  # shorter than the species' own, which takes a minute more
    sites: 1000
  bank_size: 20
  genome: {qtl_per_chromosome: 100, markers_per_chromosome: 100, interference: 2.6}
  trait:
    mean: 70
    additive_variance: 20
    dominance_mean: 0.92  # dominance that is mostly upwards gives heterosis
    dominance_variance: 0.3
    gxe_variance: 40
    residual_variance: 270

  years: 20
  burn_in: 8

  scheme:
    a_parents: {renew: last a_tc3, best: 10, start: pool 1}
    a_testers: {renew: last a_tc3, best: 1, start: {select: pool 1, first: 5}}  # a start can be a step
    a_f1: {cross: a_parents, crosses: 20}
    a_dh: {doubled_haploids: last a_f1, progeny: 20}
    # With testers, a line's phenotype is the mean of its hybrids with them.
    a_tc1: {trial: a_dh, testers: b_testers, tester_count: 1}
    a_tc2: {trial: last a_tc1, best: 80, testers: b_testers, tester_count: 3, replicates: 2}
    a_tc3: {trial: last a_tc2, best: 20, testers: b_testers, replicates: 4}

    b_parents: {renew: last b_tc3, best: 10, start: pool 2}
    b_testers: {renew: last b_tc3, best: 1, start: {select: pool 2, first: 5}}
    b_f1: {cross: b_parents, crosses: 20}
    b_dh: {doubled_haploids: last b_f1, progeny: 20}
    b_tc1: {trial: b_dh, testers: a_testers, tester_count: 1}
    b_tc2: {trial: last b_tc1, best: 80, testers: a_testers, tester_count: 3, replicates: 2}
    b_tc3: {trial: last b_tc2, best: 20, testers: a_testers, replicates: 4}

    # Every line of one pool with every line of the other. They only measure the programme, so they are free.
    hybrid: {cross: a_tc3, fathers: b_tc3, design: factorial, cost_each: 0}

  costs: {cross: 30, doubled_haploid: 30, testcross: 10, plot: 20, genotype: 15}
  # Genotypes are paid for with fewer lines: after the burn-in, both numbers are as large as this allows.
  budget: {per_year: 91200, adjust: [a_dh.progeny, b_dh.progeny]}

  trials: {stage: a_tc1}  # the methods below are scored on it, in the last year

scenarios:
  recycling:
    third trial: {}
    second trial:
      source.after_burn_in:
        a_parents: {renew: last a_tc2}  # `best` and `start` stay as they were
        b_parents: {renew: last b_tc2}
    first trial:
      source.after_burn_in:
        a_parents: {renew: last a_tc1}
        b_parents: {renew: last b_tc1}
    first trial with a model:
      source.after_burn_in:
        # Each pool has its own model, trained on the testcrosses of its lines.
        a_model: {model: A-REML, records: [last a_tc1, last a_tc2, last a_tc3], years: 1}
        b_model: {model: A-REML, records: [last b_tc1, last b_tc2, last b_tc3], years: 1}
        a_parents: {renew: last a_tc1, by: a_model}
        b_parents: {renew: last b_tc1, by: b_model}

methods: [phenotype, A-REML]
