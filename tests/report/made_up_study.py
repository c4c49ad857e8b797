"""Study results with known answers, and no fitting."""

from itertools import product

import numpy as np
import pandas as pd

from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.model.methods import resolve_method
from breeding_sim.report.results import Provenance, StudyResults

FAMILIES = {"correlation": 0.5, "crps": 0.4, "coverage": 0.9, "variance_ratio": 1, "sample_variance_ratio": 1}


def made_up_results(
    skills,
    *,
    replicates=12,
    datasets=("year21", "year22"),
    scenarios=("base",),
    failing=None,
    title="Made up",
):
    """`skills` is each method's true advantage. `failing` is the chance that a method's fit fails."""
    rng = np.random.default_rng(1)
    methods = [resolve_method(name) for name in skills]
    rows = []
    for key in product(scenarios, range(1, replicates + 1), datasets):
        luck = rng.normal()
        for method in methods:
            failed = rng.random() < (failing or {}).get(method.name, 0)
            values = {"stable": float(not failed), "cpu_seconds": rng.random()}
            if not failed:
                values |= _scores(method, skills[method.name] + luck + 0.1 * rng.normal())
            status, message = ("failed", "=1+1 <b>singular</b>") if failed else ("ok", "")
            rows += [(*key, method.name, status, *score, message) for score in values.items()]
    columns = ["scenario", "replicate", "dataset", "method", "status", "metric", "value", "message"]
    labels = dict.fromkeys(set(columns) - {"replicate", "value"}, "category")
    dosages = rng.integers(0, 3, (30, 200))
    return StudyResults(
        title=title,
        description="Scores drawn at random.",
        scores=pd.DataFrame(rows, columns=columns).astype(labels),
        years=_years(replicates, rng),
        methods=methods,
        example=Dataset.one_record_each(rng.normal(size=30), relationships_from_dosages(dosages)),
        example_truth=None,
        provenance=Provenance({"numpy": np.__version__}, 271828, {"title": title, "top": 10}),
    )


def _scores(method, merit):
    scores = {"top_genetic": 5 + merit, "top_additive": 5 + merit}
    effects = ["genetic", *(method.terms or ["additive"])]
    for (family, centre), effect in product(FAMILIES.items(), EFFECTS):
        if effect in effects and (method.terms or family in ("correlation", "crps")):
            scores[f"{family}_{effect}"] = centre + (-0.02 if family == "crps" else 0.02) * merit
    return scores


def _years(replicates, rng):
    years = pd.DataFrame(product(range(1, replicates + 1), range(1, 4)), columns=["replicate", "year"])
    for name in ["parents_mean_g", "ayt_mean_g", "ayt_var_g", "ayt_var_a", "ayt_var_d", "ayt_var_x"]:
        years[name] = years["year"] + rng.normal(size=len(years))
    return years
