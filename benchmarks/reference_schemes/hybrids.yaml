# Scheme d: two pools, whose lines go through three trials with the other pool's testers.
replicates: 40

source:
  species: maize
  founders: {lines: 100, pools: 2, split_generations: 100}
  genome: {qtl_per_chromosome: 100, markers_per_chromosome: 200, interference: 2.6}
  trait:
    mean: 70
    additive_variance: 20
    dominance_mean: 0.92
    dominance_variance: 0.3
    gxe_variance: 40
    residual_variance: 270
  years: 20
  scheme:
    a_parents: {renew: last a_tc3, best: 10, start: pool 1}
    a_testers: {renew: last a_tc3, best: 1, start: {select: pool 1, first: 5}}
    a_f1: {cross: a_parents, crosses: 20}
    a_dh: {doubled_haploids: last a_f1, progeny: 20}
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
    hybrid: {cross: a_tc3, fathers: b_tc3, design: factorial}
  statistics: [their_statistics.py:pool_divergence]
