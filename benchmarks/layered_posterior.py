"""The posterior of models with layers, against Stan and against truths that are drawn from the prior.

python benchmarks/layered_posterior.py stan
python benchmarks/layered_posterior.py calibration [TRIALS] [METHOD]
"""

import sys
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from cmdstanpy import CmdStanModel
from scipy import linalg
from threadpoolctl import threadpool_limits

from breeding_sim.data.dataset import Dataset
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.stan.compilation import build
from breeding_sim.engines.stan.installation import find_cmdstan
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.priors.splits import beta_around
from breeding_sim.model.structure.layered import cells_of
from breeding_sim.model.structure.views import Views

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from layered_data import trial

DESIGNS = {
    "common": {"environments": 3, "gxe": "common", "lines": 30, "gaps": 0.2},
    "factor": {"environments": 4, "gxe": "factor", "lines": 30, "gaps": 0.2},
    "unstructured": {"environments": 3, "gxe": "unstructured", "lines": 40, "gaps": 0.2},
    "three traits": {"traits": 3, "lines": 50, "gaps": 0.2},
    "maternal": {"kin": "pedigree", "maternal": True, "lines": 100},
    "field": {"kin": "none", "field": True, "replicates": 3, "lines": 26},
}


def stan_data(data: Dataset) -> dict[str, object]:
    records, count = data.records, len(data.records.environment.levels)
    beta = beta_around(0.4, 0.6)
    return {
        "n_records": len(records),
        "n_environments": count,
        "has_field": int(records.position is not None),
        "response": records.response,
        "environment": records.environment.codes + 1,
        "fixed": records.fixed,
        "related": data.relationships["additive"][np.ix_(records.individual, records.individual)],
        "same_individual": 1.0 * np.equal.outer(records.individual, records.individual),
        "position": np.zeros((len(records), 2), int) if records.position is None else records.position,
        "environment_contrasts": linalg.helmert(count).T,
        "pair_contrasts": linalg.helmert(count * (count - 1) // 2).T,
        "heritability_beta": [beta.first, beta.second],
        "field_beta": [beta.first, beta.second],
    }


def against_stan() -> None:
    with TemporaryDirectory() as folder:
        executable = Path(folder, "layered")
        build("layered", [Path(__file__).with_name("layered.stan")], find_cmdstan(), executable)
        for field in (False, True):
            data = trial(environments=3, gxe="unstructured", lines=30, gaps=0.15, field=field)
            sampling = {"chains": 2, "parallel_chains": 1, "iter_warmup": 300, "iter_sampling": 1000}
            output = CmdStanModel(exe_file=executable).sample(
                stan_data(data), **sampling, inits=0.5, seed=1, output_dir=folder, show_progress=False
            )
            compare(data, output.stan_variables())


def compare(data: Dataset, draws: dict[str, np.ndarray]) -> None:
    fit = estimator_for("A-tree-broad").fit(data, rng=np.random.default_rng(0))
    places, pairs = list(fit.by_environment.values()), []
    for term in ("additive", "residual"):
        variances = draws[term].diagonal(axis1=1, axis2=2).T
        pairs += [(own.variances[term], variance) for own, variance in zip(places, variances, strict=True)]
        for first, second in combinations(range(len(places)), 2):
            correlation = draws[term][:, first, second] / np.sqrt(variances[first] * variances[second])
            pairs.append((fit.correlations[term, str(first), str(second)], correlation))
    for place, own in enumerate(places if data.records.position is not None else ()):
        pairs.append((own.variances["field"], draws["field"][:, place]))
        pairs.append((own.variances["row_correlation"], draws["rho"][:, place, 0]))
        pairs.append((own.variances["column_correlation"], draws["rho"][:, place, 1]))
    rows = [
        {
            "difference in sds": (ours.mean - theirs.mean()) / theirs.std(),
            "its Monte Carlo error": np.hypot(
                fit.diagnostics["integration_error"], array_stats.mcse(theirs.reshape(2, -1)) / theirs.std()
            ),
            "ratio of sds": ours.sd / theirs.std(),
            "Stan's draws in our 95%": np.mean(
                (ours.quantile(0.025) < theirs) & (theirs < ours.quantile(0.975))
            ),
        }
        for ours, theirs in pairs
    ]
    print(f"{len(rows)} parameters; {fit.diagnostics}")
    print(pd.DataFrame(rows).agg(["min", "median", "max"]).round(3).to_string())


def calibration(trials: str = "40", name: str = "A-tree-broad") -> None:
    """Jeffreys' prior on a total cannot be drawn from, but it calibrates any true total."""
    method = resolve_method(name)
    method = method.model_copy(update={"options": {"effective_draws": 100} if method.prior else {}})
    for design, choices in DESIGNS.items():
        data, rng, rows = trial(**choices), np.random.default_rng(0), []
        model = build_model(resolve_method("A-tree-broad"), data)
        structure, views, prior = model.structure, Views(model.structure), model.layered_prior
        for _ in range(int(trials)):
            (parameters,), _ = prior(rng.standard_normal((1, prior.size)))
            effects = np.concatenate(
                [covariance.draw(1, rng)[:, 0] for covariance in structure.at(parameters)]
            )
            response = structure.standardised.units[cells_of(data.records)[1]] * (structure.design @ effects)
            fit = estimator_for(method).fit(
                replace(data, records=replace(data.records, response=response)), rng=rng
            )
            components = structure.components_at(parameters[np.newaxis])
            ranks = {"variances": [], "values": []}
            fits, shown = fit.by_trait | fit.by_environment, views.by_trait | views.by_environment
            for own, view in zip(fits.values() or [fit], shown.values() or [views.overall], strict=True):
                truth = views.variances(view, components)
                ranks["variances"] += [
                    own.variances[term].cdf(truth[term][0]) for term in structure.names if term in truth
                ]
                ranks["values"] += list(
                    own.values["genetic"].cdf(views.targets[view]["genetic"].design @ effects)
                )
            ranks["correlations"] = [
                fit.correlations[key].cdf(own[0]) for key, own in views.correlations(components).items()
            ]
            row = {"ok": fit.status == "ok"}
            for kind in filter(ranks.get, ranks):
                distances = np.abs(np.array(ranks[kind]) - 0.5)
                row |= {f"{kind} {level:.0%}": np.mean(distances < level / 2) for level in (0.5, 0.95)}
            rows.append(row)
        print(f"{design}, {prior.size} parameters")
        print(pd.DataFrame(rows).agg(["mean", "sem"]).round(3).to_string(), flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        {"stan": against_stan, "calibration": calibration}[sys.argv[1]](*sys.argv[2:])
