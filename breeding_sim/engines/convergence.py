"""What every sampler does with its chains."""

import numpy as np

from breeding_sim.arrays import Floats, Integers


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


def pareto_smoothed(log_weights: Floats) -> tuple[Floats, float]:
    """Importance weights' logs with the largest smoothed, and their shape k, which should be below 0.7."""
    from arviz_stats.base import array_stats

    # ArviZ takes the logs of the weights' inverses.
    smoothed, shape = array_stats.psislw(-log_weights)
    return smoothed, float(shape)


def evenly_spaced(chains: int, length: int, at_most: int) -> Integers:
    """Rows of chains that follow one another, the same number from each."""
    each = min(length, at_most // chains)
    return (length * np.arange(chains)[:, np.newaxis] + np.arange(each) * length // each).ravel()
