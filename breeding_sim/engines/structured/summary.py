"""From the effects and the components to a `Fit`: overall, in each environment and for each trait."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from breeding_sim.arrays import Floats
from breeding_sim.data.dataset import GENETIC_TERMS
from breeding_sim.engines.structured.effects import Effects, Moments
from breeding_sim.model.distributions import Distribution, NormalMixture
from breeding_sim.model.fit import Fit, Status
from breeding_sim.model.structure.views import Target, View


class Summary(NamedTuple):
    effects: Effects
    moments: Mapping[Target | None, Moments]
    components: Floats  # points × all
    distribution: Callable[[Floats], Distribution]  # of anything, from its values at those points
    centre: Floats  # the components' estimates


def assemble(summary: Summary) -> Fit:
    effects, moments, components, distribution, centre = summary
    values = {
        target: NormalMixture.normal(mean, np.sqrt(variance)) for target, (mean, variance) in moments.items()
    }
    views, matrices = effects.views, effects.views.structure.layer_matrices(centre)

    def fit_of(view: View) -> Fit:
        targets = views.targets[view]
        terms = [name for name in targets if name.removeprefix("candidate_") in (*GENETIC_TERMS, "maternal")]
        return Fit(
            Status.OK,
            {name: values[target] for name, target in targets.items()},
            {name: distribution(own) for name, own in views.variances(view, components).items()},
            unrecorded={name: targets[name].prior_variance(views.structure, matrices) for name in terms},
        )

    overall = fit_of(views.overall)
    return replace(
        overall,
        values={**overall.values, "fixed": values[None]},
        by_environment={name: fit_of(view) for name, view in views.by_environment.items()},
        by_trait={name: fit_of(view) for name, view in views.by_trait.items()},
        correlations={key: distribution(own) for key, own in views.correlations(components).items()},
        draw=effects.draw,
        forecast=effects.forecast,
    )
