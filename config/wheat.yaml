# The simulated case study of Hem et al. (2021), doi:10.1093/genetics/iyab002, at its full size.
# Everything under `source` is shown at its default. docs/reference/study-file.md explains every key.

title: Expert knowledge in genomic models of wheat
description: >-
  The simulated case study of Hem et al. (2021): their 17 settings, fitted to the advanced trials of
  years 21 to 30 of a wheat breeding programme.

seed: 2021
replicates: 4000  # independent programmes

source:
  kind: programme

  # Inbred founders, from the coalescent. Rates are per base pair and generation.
  founders:
    lines: 50
    inbred: true
    pools: 1
    split_generations: null  # since several pools split
    base_pairs: 800000000  # of each chromosome
    mutation_rate: 2.0e-9
    recombination_rate: 1.8e-9
    effective_size: 50  # today
    size_history: [  # [generations ago, effective size from then on into the past]
      [10, 100], [20, 200], [30, 300], [40, 400], [50, 500], [60, 600], [70, 700], [80, 800], [90, 900],
      [100, 1000], [200, 2000], [400, 3000], [600, 4000], [800, 5000], [1000, 6000], [2000, 7000],
      [4000, 8000], [6000, 9000], [8000, 10000], [10000, 12000], [20000, 16000], [40000, 20000],
      [60000, 24000], [80000, 28000], [100000, 32000]]
    sites: 10000  # the most that a chromosome keeps, for replicates to draw their loci from
  bank_size: 42  # chromosomes simulated together, from which each replicate draws its own
  replicates_per_bank: 500  # after which a new bank is simulated

  genome:
    chromosomes: 21
    morgans_per_chromosome: 1.43
    qtl_per_chromosome: 1000
    markers_per_chromosome: 1000
    interference: 1  # shape of the gamma gaps between chiasmata: 1 is none, AlphaSimR now uses 2.6

  # The trait in the founders.
  trait:
    name: yield
    mean: 0
    additive_variance: 1
    # Inbred founders have no dominance variance, so the paper's 0.5 has two readings: the variance of
    # the QTL's dominance degrees (degree), or of the dominance values under random mating (variance).
    dominance_by: degree
    dominance_variance: 0.5
    dominance_mean: 0  # of the degrees; above 0, hybrids have heterosis
    epistatic_variance: 0.1
    effect_degrees_of_freedom: null  # for additive effects from Student's t, in place of the normal
    gxe_variance: 0
    environment_variance: 0
    residual_variance: 6  # of one replicate
    heritability: null  # of one replicate, additive / (additive + residual); replaces residual_variance
  other_traits: {}  # for a programme of your own
  correlations: {additive: 0, dominance: 0, epistasis: 0, gxe: 0, residual: 0}  # between traits
  environments: {location_share: 0, year_share: 0, years: []}
  males: null  # founders, in a species with sexes

  # A cohort advances one stage a year, and is selected on its latest phenotype.
  stages:
    parents: 50  # the best lines of last year's three trials
    crosses: 100
    f1_per_cross: 10
    f2_per_f1: 1
    f3_per_f2: 10  # which makes 10,000 F3 lines a year
    headrow_replicates: 0.2
    preliminary: {lines: 1000, replicates: 2}
    advanced: {lines: 100, replicates: 5}
    elite: {lines: 10, replicates: 10}
  years: 30

  # Stages that select on a method's estimates, once the burn-in is over: see genetic-gain.yaml.
  selection: {}
  burn_in: 0
  shortlist: 1110  # the most candidates that are genotyped for a selection

  # Steps of your own, in place of `stages`: see strategies.yaml.
  scheme: {}
  after_burn_in: {}
  fill_pipeline: false  # the pipeline of `stages` is always filled
  budget: null
  costs: {cross: 0, individual: 0, doubled_haploid: 0, plot: 0, testcross: 0, genotype: 0}
  statistics: []  # functions of your own, for years.csv

  # A function of your own, as `my.py:name`, in place of those stages: see docs/programmes-in-python.md.
  programme: null
  options: {}
  programme_files: []

  # The trials that the methods are fitted to.
  trials:
    stage: advanced  # or any other, or a list
    years: [21, 22, 23, 24, 25, 26, 27, 28, 29, 30]
    lines: []  # sizes of nested random samples of each trial; none means every line
    traits: null  # the first
    records: null  # other trials, from which to predict this stage
    record_years: 3
    gxe: null  # these three shape the model of those records
    field: false
    together: false
    min_maf: 0.05  # rarer markers are left out

# The paper's raw-scale priors and its way of running ML. They suit only a trait on this scale.
as_published: true
methods:
  - phenotype
  - A-tree
  - A-tree-expert
  - A-comp
  - A-comp-expert
  - A-ML
  - AD-tree
  - AD-tree-expert
  - AD-comp
  - AD-comp-expert
  - AD-ML
  - ADX-tree
  - ADX-tree-expert
  - ADX-tree-opposite
  - ADX-comp
  - ADX-comp-expert
  - ADX-ML

top: 10  # lines selected, for the scores top_genetic and top_additive

# Scripts that add sections to the report, looked for beside this file and then in the package.
analyses:
  - analysis/hem2021/headline.py
  - analysis/hem2021/conclusions.py
  - analysis/hem2021/selection.py
  - analysis/hem2021/estimation.py
  - analysis/hem2021/priors.py
  - analysis/hem2021/confounding.py
  - analysis/hem2021/programme.py
