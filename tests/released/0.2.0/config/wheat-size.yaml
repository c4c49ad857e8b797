# The effect of a trial's size in Hem et al. (2021), Figures S14 to S16.
# `breeding-sim init wheat FILE` shows every setting; those left out here have the paper's values.

title: The size of the trial
description: >-
  The expert tree priors and maximum likelihood, fitted to 100 to 700 lines of the preliminary trial in
  year 21 of the wheat programme of Hem et al. (2021).

seed: 2021
replicates: 1000  # independent programmes

source:
  kind: programme
  years: 21
  trials:
    stage: preliminary
    years: [21]
    lines: [100, 200, 300, 400, 500, 600, 700]  # nested random samples

# The paper's raw-scale priors and its way of running ML. They suit only a trait on this scale.
as_published: true
methods:
  - A-tree-expert
  - A-ML
  - AD-tree-expert
  - AD-ML
  - ADX-tree-expert
  - ADX-ML

# Scripts that add sections to the report, looked for beside this file and then in the package.
analyses:
  - analysis/hem2021/size.py
