# Doubled-haploid lines: schemes a, b and c, which share their first fifteen years.
replicates: 40

source:
  genome: {chromosomes: 10, qtl_per_chromosome: 100, markers_per_chromosome: 200, interference: 2.6}
  trait: {mean: 1, gxe_variance: 2, environment_variance: 4, residual_variance: 4}
  years: 25
  burn_in: 15
  scheme:
    parents: {renew: last eyt, start: founders}
    f1: {cross: parents, crosses: 40}
    dh: {doubled_haploids: last f1, progeny: 25}
    headrow: {trial: last dh, replicates: 0.4444444444444444}
    pyt: {trial: last headrow, per_family: 5, best: 150}
    ayt: {trial: last pyt, best: 30, replicates: 4}
    eyt: {trial: last ayt, best: 10, replicates: 8}
  trials: {stage: pyt}
  statistics: [their_statistics.py:lines]

scenarios:
  scheme:
    a_line_phenotypic: {}
    b_line_genomic:
      source.after_burn_in: &genomic
        headrow: null
        gs: {model: A-REML, records: [last pyt, last ayt, last eyt], years: 3, weighted: false, permanent: false}
        parents: {renew: last dh, best: 10, by: gs}
        pyt: {trial: last dh, by: gs}
    c_two_part:
      source.after_burn_in:
        <<: *genomic
        f1: {select: last recurrent, per_family: 1, by: gs}
        cycle2: {cross: f1, best: 20, by: gs, crosses: 40, progeny: 10}
        parents: {select: cycle2, per_family: 1, best: 20, by: gs}
        recurrent: {cross: parents, crosses: 40, progeny: 10, start: {cross: last parents, crosses: 40}}
