# Scheme e: discrete generations, selected by sex on an index of two traits.
replicates: 40

source:
  species: cattle
  founders: {lines: 60}
  males: 10
  genome: {chromosomes: 10, qtl_per_chromosome: 100, markers_per_chromosome: 200, interference: 2.6}
  trait: {residual_variance: 2}
  other_traits:
    second: {additive_variance: 4, residual_variance: 16}
  correlations: {additive: -0.4, residual: 0.2}
  years: 20
  scheme:
    born: {cross: last parents, design: nested, progeny: 8}
    young: {trial: born}
    parents: {select: young, best: {F: 50, M: 10}, by: {yield: 0.1937, second: 0.0568}, start: founders}
  statistics: [their_statistics.py:merit]
