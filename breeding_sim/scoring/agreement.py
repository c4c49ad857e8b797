"""How far a fit is from the exact posterior of the same trial."""

from typing import Any

import numpy as np
from numpy.linalg import norm

from breeding_sim.data.dataset import EFFECTS
from breeding_sim.model.fit import Fit
from breeding_sim.scoring.metrics import SELECTED_ON, top_overlap

HIGH_HERITABILITY = 0.9  # the latent sampler diverges where the residual variance is small

_VARIANCES = (*EFFECTS, "residual", "broad_heritability")


def score_agreement(fit: Fit, reference: Fit, *, top: int) -> dict[str, float]:
    """Every metric that both fits define; docs/stan.md lists them. Signs are `fit` minus `reference`."""
    scores: dict[str, Any] = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        for name in _VARIANCES:
            if name in fit.variances and name in reference.variances:
                found, exact = fit.variances[name], reference.variances[name]
                scores[f"exact_shift_{name}"] = (found.mean - exact.mean) / exact.sd
                if name == "broad_heritability":
                    high = np.array(HIGH_HERITABILITY)
                    scores["exact_bias_heritability"] = found.mean - exact.mean
                    scores["exact_bias_high_heritability"] = exact.cdf(high) - found.cdf(high)
                    scores["exact_sd_ratio_heritability"] = found.sd / exact.sd
        for effect in SELECTED_ON:
            if effect in fit.values and effect in reference.values:
                found, exact = fit.values[effect], reference.values[effect]
                scores[f"exact_distance_{effect}"] = norm(found.mean - exact.mean) / norm(exact.sd)
                scores[f"exact_sd_ratio_{effect}"] = norm(found.sd) / norm(exact.sd)
                scores[f"exact_top_{effect}"] = top_overlap(found.mean, exact.mean, top)
    return {metric: float(value) for metric, value in scores.items() if np.isfinite(value)}
