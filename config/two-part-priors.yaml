# The two-part programme of strategies.yaml. Its model chooses parents twice a year, long before they are tested.

title: Does the prior change the gain of a two-part programme?
description: >-
  After the same fifteen years of phenotypic selection, a two-part programme runs for ten years. Its model is
  fitted by REML or under a tree prior, to about 40, 150 or 570 records.

seed: 2027
replicates: 200

source:
  species: wheat
  founders: {lines: 50, sites: 1000}
  bank_size: 10
  genome: {chromosomes: 10, qtl_per_chromosome: 100, markers_per_chromosome: 200, interference: 2.6}
  trait: {mean: 1, additive_variance: 1, gxe_variance: 2, environment_variance: 4, residual_variance: 4}
  environments: {year_share: 1}
  years: 25
  burn_in: 15
  scheme:
    parents: {renew: last eyt, start: founders}
    f1: {cross: parents, crosses: 40}
    dh: {doubled_haploids: last f1, progeny: 25}
    headrow: {trial: last dh, replicates: 0.4444}
    pyt: {trial: last headrow, per_family: 5, best: 150}
    ayt: {trial: last pyt, best: 30, replicates: 4}
    eyt: {trial: last ayt, best: 10, replicates: 8}
  after_burn_in:
    headrow: null
    gs: {model: A-REML, records: [last pyt], years: 1, permanent: false}
    f1: {select: last recurrent, per_family: 1, by: gs}
    cycle2: {cross: f1, best: 20, by: gs, crosses: 40, progeny: 10}
    parents: {select: cycle2, per_family: 1, best: 20, by: gs}
    recurrent: {cross: parents, crosses: 40, progeny: 10, start: {cross: last parents, crosses: 40}}
    pyt: {trial: last dh, by: gs}

scenarios:
  fit:
    REML: {}
    expert tree: {source.after_burn_in.gs.model: A-tree-expert}
    broad tree: {source.after_burn_in.gs.model: A-tree-broad}
  records:
    "40": {source.after_burn_in.pyt.best: 40}
    "150": {}
    "570":
      source.after_burn_in.gs.records: [last pyt, last ayt, last eyt]
      source.after_burn_in.gs.years: 3
