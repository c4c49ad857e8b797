# The built-in methods. docs/reference/study-file.md explains the keys.
#
# Hem et al. (2021), doi:10.1093/genetics/iyab002, set some priors and ML's starting point on the raw
# scale of their trait. `as_published` holds those settings; without them no fit depends on the units.

phenotype: {label: Phenotype, terms: [], engine: phenotype}

# The default for a user's own data is ADX-tree-broad.
A-tree-broad:
  terms: [additive]
  prior: {kind: broad-tree}
AD-tree-broad:
  terms: [additive, dominance]
  prior: {kind: broad-tree}
ADX-tree-broad:
  terms: [additive, dominance, epistasis]
  prior: {kind: broad-tree}

A-tree:
  terms: [additive]
  prior: {kind: default-tree}
A-tree-expert:
  label: A-tree*
  terms: [additive]
  prior: {kind: expert-tree}
A-comp:
  terms: [additive]
  prior: {kind: default-components}
  as_published: {prior: {unit: 1}}
A-comp-expert:
  label: A-comp*
  terms: [additive]
  prior: {kind: expert-components}
  as_published: {prior: {phenotypic_variance: 1.86}}
A-ML:
  terms: [additive]
  engine: ml
  as_published: {engine: ml-lbfgs}
A-REML:
  terms: [additive]
  engine: reml

AD-tree:
  terms: [additive, dominance]
  prior: {kind: default-tree}
AD-tree-expert:
  label: AD-tree*
  terms: [additive, dominance]
  prior: {kind: expert-tree}
AD-comp:
  terms: [additive, dominance]
  prior: {kind: default-components}
  as_published: {prior: {unit: 1}}
AD-comp-expert:
  label: AD-comp*
  terms: [additive, dominance]
  prior: {kind: expert-components}
  as_published: {prior: {phenotypic_variance: 1.86}}
AD-ML:
  terms: [additive, dominance]
  engine: ml
  as_published: {engine: ml-lbfgs}
AD-REML:
  terms: [additive, dominance]
  engine: reml

ADX-tree:
  terms: [additive, dominance, epistasis]
  prior: {kind: default-tree}
ADX-tree-expert:
  label: ADX-tree*
  terms: [additive, dominance, epistasis]
  prior: {kind: expert-tree}
ADX-comp:
  terms: [additive, dominance, epistasis]
  prior: {kind: default-components}
  as_published: {prior: {unit: 1}}
ADX-comp-expert:
  label: ADX-comp*
  terms: [additive, dominance, epistasis]
  prior: {kind: expert-components}
  as_published: {prior: {phenotypic_variance: 1.86}}
ADX-ML:
  terms: [additive, dominance, epistasis]
  engine: ml
  as_published: {engine: ml-lbfgs}
ADX-REML:
  terms: [additive, dominance, epistasis]
  engine: reml

ADX-tree-opposite:
  label: ADX-tree-opp*
  terms: [additive, dominance, epistasis]
  prior: {kind: expert-tree, additive_share: 0.05, dominance_share: 0.11}

# Aspheim et al. (2024), doi:10.1101/2024.06.01.596874. They chose the number of components by their
# equation 6, and set their priors on the trait's raw scale.
animal:
  label: Animal model
  terms: [additive]
  vanraden: true
  prior: {kind: ridge, additive: broad}
  as_published: {prior: {additive: bound, unit: 1}}
bpcrr:
  label: BPCRR
  terms: [additive]
  components: {count: 1000}
  prior: {kind: ridge, additive: broad}
  as_published: {label: BPCRR default, components: {count: best}, prior: {additive: gamma, unit: 1}}
bpcrr-fixed:
  label: BPCRR fixed
  terms: [additive]
  components: {count: 1000}
  prior: {kind: ridge, additive: fixed}
  as_published: {components: {count: best}, prior: {unit: 1}}
# The two extensions that their discussion proposes.
bpcrr-chromosomes:
  label: BPCRR by chromosome
  terms: [additive]
  components: {by_chromosome: true, explained: 0.99, count: 4000}
  prior: {kind: broad-tree}
bpcrr-dominance:
  label: BPCRR with dominance
  terms: [additive, dominance]
  components: {count: 1000}
  prior: {kind: broad-tree}
bpcrr-chromosomes-dominance:
  label: BPCRR by chromosome with dominance
  terms: [additive, dominance]
  components: {by_chromosome: true, explained: 0.99, count: 4000}
  prior: {kind: broad-tree}
# The published prior is that of hibayes, which expects very little genetic variance; see docs/bayesr.md.
bayesr:
  label: BayesR
  terms: [additive]
  engine: bayesr
  as_published: {options: {prior_heritability: 0.0139, iterations: 2500}}
bayesr-two-step:
  label: BayesR two-step
  terms: [additive]
  engine: bayesr-two-step
  as_published: {options: {dirichlet: [1, 1, 1, 5], prior_heritability: 0.25, response: ID+res, iterations: 2500}}
