"""From Stan's draws to a `Fit`, with the sampler's diagnostics."""

from collections.abc import Mapping

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.engines.convergence import MOST_DIVERGENT, convergence, evenly_spaced
from breeding_sim.engines.stan.options import StanOptions
from breeding_sim.engines.stan.regression import Regression
from breeding_sim.engines.stan.sampling import Chains
from breeding_sim.model.distributions import Sample
from breeding_sim.model.fit import Draws, Fit, Status
from breeding_sim.model.model import Model

# Scoring sorts the draws of every individual, and more than these add little to their accuracy.
_VALUE_DRAWS = 2000


def fit_from_draws(
    model: Model,
    regression: Regression,
    options: StanOptions,
    chains: Chains,
    *,
    fixed: Floats,
    effects: Floats,
) -> Fit:
    """`fixed` and `effects` are draws of the regression's coefficients."""
    log_variance = chains.variables["log_variance"]
    variances = model.named(np.exp(log_variance) * regression.unit**2)
    by_term = np.split(effects, np.cumsum(regression.term_sizes)[:-1], axis=1)

    def values_at(rows: np.ndarray) -> dict[str, Floats]:
        values = {
            term.name: regression.unit * draws[rows] @ root.T
            for term, root, draws in zip(model.terms, regression.roots, by_term, strict=True)
        }
        values["genetic"] = np.sum([values[term] for term in GENETIC_TERMS if term in values], axis=0)
        values["fixed"] = regression.least_squares + fixed[rows] @ regression.to_fixed.T
        return values

    def draw(count: int, rng: np.random.Generator) -> Draws:
        chain_count = min(options.chains, count)
        rows = evenly_spaced(chain_count, options.draws, count)
        at_rows = {name: draws[rows] for name, draws in variances.items()}
        return Draws(at_rows, values_at(rows), chain_count, chains.divergent[rows])

    diagnostics = _diagnose(log_variance, variances, chains, options)
    status, message = _verdict(diagnostics, options)
    values = values_at(evenly_spaced(options.chains, options.draws, _VALUE_DRAWS))
    return Fit(
        status,
        values={name: Sample.of_draws(draws) for name, draws in values.items()},
        variances={name: Sample.of_draws(draws) for name, draws in variances.items()},
        diagnostics=diagnostics,
        message=message,
        draw=draw,
    )


def _diagnose(
    log_variance: Floats, variances: Mapping[str, Floats], chains: Chains, options: StanOptions
) -> dict[str, float]:
    """R-hat and effective sample sizes are the worst over the variances and the heritability."""
    watched = np.vstack([log_variance.T, variances["broad_heritability"]]).reshape(
        -1, options.chains, options.draws
    )
    return {
        "divergences": float(chains.divergent.sum()),
        "divergent_share": float(chains.divergent.mean()),
        "max_treedepth_share": float(np.mean(chains.treedepth >= options.max_treedepth)),
        **convergence(watched),
    }


def _verdict(diagnostics: Mapping[str, float], options: StanOptions) -> tuple[Status, str]:
    if diagnostics["divergent_share"] >= MOST_DIVERGENT:
        return Status.DIVERGENT, (
            f"{diagnostics['divergent_share']:.1%} of the transitions diverged, so the estimates may be "
            "biased. The engine quadrature gives the exact posterior."
        )
    if options.max_r_hat is not None and not diagnostics["r_hat"] <= options.max_r_hat:
        return (
            Status.NOT_CONVERGED,
            f"R-hat is {diagnostics['r_hat']:.2f}: the chains disagree. Take more draws.",
        )
    return Status.OK, ""
