"""The posterior of a model whose additive variance is split among chromosomes."""

import numpy as np
from pydantic import Field

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import EFFECTS
from breeding_sim.engines.chromosomes.sampling import sample
from breeding_sim.engines.convergence import chain_verdict, evenly_spaced
from breeding_sim.engines.gaussian.equations import EquationSystem
from breeding_sim.engines.weights import reweighted
from breeding_sim.model.distributions import NormalMixture, Sample
from breeding_sim.model.fit import Draws, Fit
from breeding_sim.model.model import Model
from breeding_sim.model.priors.beliefs import Belief
from breeding_sim.model.terms import Term
from breeding_sim.settings import Settings

_ROUGH_DRAWS = 200  # ample for comparing shortlists
_FEWEST_SLICES, _MOST_SLICES = 4, 16
_CHEAP = 1e10  # operations, for the exact variances of all slices


class ChromosomeOptions(Settings):
    """Samples a variance for each chromosome. It fits components by chromosome, and no other model."""

    effective_draws: int = Field(default=400, ge=20, le=100_000)
    """The effective draws of each variance."""


def fit(model: Model, options: ChromosomeOptions, rng: np.random.Generator) -> Fit:
    effective_draws = options.effective_draws
    system = EquationSystem(model)
    prior = model.chromosome_prior
    additive = model.terms[0]
    # Proposals far in the tails overflow, and are turned down.
    with np.errstate(all="ignore"):
        coordinates, diagnostics = sample(system, prior, effective_draws, model.tally, rng)
    split = prior(coordinates)
    of_effects = prior.of_effects(split)

    def draw(count: int, rng: np.random.Generator) -> Draws:
        rows = np.arange(count) * len(coordinates) // count
        values = system.draw(of_effects[rows], rng)
        realised = additive.chromosome_sums(values["components"] ** 2)
        return Draws(model.named(split.variances[rows]), values, chromosome_variances=realised)

    rows = evenly_spaced(1, len(coordinates), effective_draws)
    named = model.named(split.variances)
    # The records say most about a value where the genes have most of the variance.
    rows = rows[np.argsort(named["broad_heritability"][rows])]
    means = system.means(of_effects[rows])
    genetic = {name: means[name] for name in EFFECTS if name in means}

    def under_prior(belief: Belief, tolerance: float) -> Fit:
        """Weighting the same draws also keeps their noise out of the comparison."""
        other = model.with_belief(belief)
        old, new = (one.terms.log_density(split.variances[rows]) for one in (prior, other.chromosome_prior))
        if (weights := reweighted(np.full(len(rows), 1 / len(rows)), new - old)) is None:
            rough = ChromosomeOptions(effective_draws=min(effective_draws, _ROUGH_DRAWS))
            return fit(other, rough, np.random.default_rng(0))
        values = {name: Sample.at_point(weights @ own) for name, own in genetic.items()}
        return Fit(status, values, {name: Sample(own[rows], weights) for name, own in named.items()})

    status, message = chain_verdict(diagnostics, effective_draws / 8)
    return Fit(
        status,
        _values(system, of_effects[rows], means, additive),
        {name: Sample.of_draws(draws) for name, draws in named.items()},
        diagnostics | {"chromosome_spread": float(np.median(split.spread))},
        message,
        draw,
        under_prior=under_prior,
        chromosome_shares=Sample.of_draws(split.shares),
    )


def _values(
    system: EquationSystem, variances: Floats, means: dict[str, Floats], additive: Term
) -> dict[str, NormalMixture]:
    """A normal distribution for each slice of the rows of variances.

    It has the mean and spread of the rows' conditional means, and the conditional variance at their centre.
    """
    count = int(
        np.clip(_CHEAP / (system.size**2 * (system.size + additive.size)), _FEWEST_SLICES, _MOST_SLICES)
    )
    slices = np.array_split(np.arange(len(variances)), count)
    exact = [system.moments(_centre(variances[rows], len(additive.effect_counts))) for rows in slices]
    weights = np.array([len(rows) for rows in slices]) / len(variances)
    return {
        name: NormalMixture(
            target.offset + np.array([means[name][rows].mean(axis=0) for rows in slices]),
            np.sqrt(
                [
                    means[name][rows].var(axis=0) + np.maximum(at[name][1], 0)
                    for rows, at in zip(slices, exact, strict=True)
                ]
            ),
            weights,
        )
        for name, target in system.targets.items()
    }


def _centre(variances: Floats, chromosomes: int) -> Floats:
    """A value's conditional variance grows about as the root of a chromosome's, which varies widely."""
    centre = variances.mean(axis=0)
    centre[:chromosomes] = np.sqrt(variances[:, :chromosomes]).mean(axis=0) ** 2
    return centre
