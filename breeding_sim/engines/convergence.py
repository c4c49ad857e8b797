"""Judging and thinning the chains of any sampler."""

from collections.abc import Mapping

import numpy as np

from breeding_sim.arrays import Floats, Integers
from breeding_sim.model.fit import Status

MOST_DIVERGENT = 0.01  # of the transitions. Hem et al. (2021) call a fit stable below this
MOST_R_HAT = 1.2  # of the worst of many quantities, in the halves of one chain


def convergence(watched: Floats) -> dict[str, float]:
    """The worst R-hat and effective sample sizes. `watched` is quantities × chains × draws."""
    # Imported on use: it is slow to load, and a likelihood fit does without.
    from arviz_stats.base import array_stats

    _, chains, draws = watched.shape
    if chains == 1:
        # ArviZ gives no R-hat for one chain, so its halves stand in for two.
        watched = watched[..., draws % 2 :].reshape(len(watched), 2, -1)
    # A chain that never moved has no variance to divide by.
    with np.errstate(divide="ignore", invalid="ignore"):
        return {
            "r_hat": float(np.max(array_stats.rhat(watched))),
            "ess_bulk": float(np.min(array_stats.ess(watched, method="bulk"))),
            "ess_tail": float(np.min(array_stats.ess(watched, method="tail", prob=(0.05, 0.95)))),
        }


def chain_verdict(diagnostics: Mapping[str, float], fewest_draws: float = 0) -> tuple[Status, str]:
    """Of a self-tuning sampler. Draws that came from no chain pass."""
    if not (
        diagnostics.get("r_hat", 1) <= MOST_R_HAT
        and diagnostics.get("effective_draws", np.inf) >= fewest_draws
    ):
        return (
            Status.NOT_CONVERGED,
            "The chain has not settled. Raise effective_draws, or fit a simpler model.",
        )
    if (share := diagnostics.get("divergent_share", 0)) >= MOST_DIVERGENT:
        return Status.DIVERGENT, f"{share:.0%} of the chain's transitions diverged. Fit a simpler model."
    return Status.OK, ""


def evenly_spaced(chains: int, length: int, at_most: int) -> Integers:
    """Rows of chains that follow one another, the same number from each."""
    each = min(length, at_most // chains)
    return (length * np.arange(chains)[:, np.newaxis] + np.arange(each) * length // each).ravel()
