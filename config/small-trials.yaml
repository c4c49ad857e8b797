# Hem et al. (2021) end by proposing their priors for genotype × environment and for several traits.

title: Do priors pay more when a small trial must estimate more?
description: >-
  Forty doubled haploids have one plot at each of four sites, and each plot records yield and protein. The
  scenarios share those records. They differ in what the model of yield has to estimate from them.

seed: 2027
replicates: 100

source:
  species: wheat
  founders: {lines: 50, sites: 1000}
  bank_size: 10
  genome: {chromosomes: 10, qtl_per_chromosome: 100, markers_per_chromosome: 200}
  trait: {additive_variance: 1, gxe_variance: 1, residual_variance: 6}
  other_traits:
    protein: {additive_variance: 1, residual_variance: 2}
  correlations: {additive: -0.5}
  years: 1
  scheme:
    f1: {cross: founders, crosses: 8}
    dh: {doubled_haploids: f1, progeny: 5}
    pyt: {trial: dh, locations: 4}
  trials: {stage: pyt, records: [pyt]}

scenarios:
  model:
    yield alone: {}
    common GxE: {source.trials.gxe: common}
    unstructured GxE: {source.trials.gxe: unstructured}
    with protein: {source.trials.together: true, source.trials.traits: [yield, protein]}

# The first is the rival of the others. The expert keeps the paper's guesses, and the default for the interaction.
methods: [A-REML, A-tree-expert, A-tree-broad]

analyses:
  - analysis/prior_payoff.py
