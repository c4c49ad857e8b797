# Three ways to breed inbred lines, after Bancic et al. (2025, Crop Science), at a smaller size.
# docs/schemes.md explains schemes, and docs/reference/study-file.md lists every key.

title: Phenotypic, genomic or two-part selection of lines?
description: >-
  After the same fifteen years of phenotypic selection, a programme of doubled haploids goes on for ten years
  in three ways. Which gains most, at what cost, and how much variation does it leave?

seed: 2017
replicates: 20

source:
  species: wheat
  founders: {lines: 50, sites: 1000}
  bank_size: 10  # simulated chromosomes, from which each replicate draws its genome
  genome: {chromosomes: 10, qtl_per_chromosome: 100, markers_per_chromosome: 200, interference: 2.6}
  trait:  # additive, as it states no dominance or epistasis
    mean: 1
    additive_variance: 1
    gxe_variance: 2
    environment_variance: 4
    residual_variance: 4  # of one plot
  environments: {year_share: 1}  # all trials of a year share its weather

  years: 25
  burn_in: 15  # the years that the scenarios share

  # Every step is taken every year. Its first key is its verb, and names its input:
  # `parents` is this year's, and `last f1` is last year's.
  scheme:
    parents: {renew: last eyt, start: founders}  # a rolling list: newcomers replace the oldest
    f1: {cross: parents, crosses: 40}
    dh: {doubled_haploids: last f1, progeny: 25}  # of each F1
    headrow: {trial: last dh, replicates: 0.4444}  # a row tells less than a plot
    pyt: {trial: last headrow, per_family: 5, best: 150}  # `best` is by phenotype, unless `by` says otherwise
    ayt: {trial: last pyt, best: 30, replicates: 4}
    eyt: {trial: last ayt, best: 10, replicates: 8}

  costs: {cross: 30, individual: 1, doubled_haploid: 30, plot: 20, genotype: 15}

  # The methods below are scored on forward prediction: lines that no trial has seen, from earlier records.
  trials:
    stage: dh
    years: [25]
    lines: [200]  # a random sample of them
    records: [pyt, ayt, eyt]
    record_years: 2

scenarios:
  strategy:  # an axis, whose first level is the baseline
    phenotypic: {}
    genomic:
      # A step changes key by key, unless it gets another verb. null ends it.
      source.after_burn_in: &genomic
        headrow: null
        # A model is a step too, trained anew each year. This one is plain ridge regression on the markers.
        gs: {model: A-REML, records: [last pyt, last ayt, last eyt], years: 3, weighted: false, permanent: false}
        parents: {renew: last dh, best: 10, by: gs}
        pyt: {trial: last dh, by: gs}
    two-part:
      # A recurrent population has two cycles a year, and feeds the trials that train its model.
      source.after_burn_in:
        <<: *genomic
        f1: {select: last recurrent, per_family: 1, by: gs}
        cycle2: {cross: f1, best: 20, by: gs, crosses: 40, progeny: 10}
        parents: {select: cycle2, per_family: 1, best: 20, by: gs}
        recurrent: {cross: parents, crosses: 40, progeny: 10, start: {cross: last parents, crosses: 40}}

methods:
  - A-REML
  - {name: bpcrr, label: 50 components, components: {count: 50}}
