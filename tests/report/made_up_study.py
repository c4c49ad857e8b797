"""Study results with known answers, and no fitting."""

from itertools import product

import numpy as np
import pandas as pd

from breeding_sim.bundle import BUNDLE
from breeding_sim.data.dataset import Dataset
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.model.methods import resolve_method
from breeding_sim.report.results import FoldedData, Provenance, StudyResults
from breeding_sim.report.sections import Chart, Table
from breeding_sim.report.study_report import run_analysis
from breeding_sim.scoring.fold_metrics import FOLD_METRICS
from breeding_sim.study.spec.study import StudyMethod

OF_POINTS = {"correlation": 0.5, "rmse": 0.6, "bias": 0, "slope": 1, "crps": 0.4}
FAMILIES = OF_POINTS | {"coverage": 0.9, "variance_ratio": 1, "sample_variance_ratio": 1}
METHODS = {
    "ADX-PCM": {"like": "ADX-tree-expert"},
    "ADX-PC0": {"like": "ADX-tree-expert", "prior": {"nonadditive_split": "pc0"}},
    "mine": {"estimator": "my.py:Mine", "terms": []},
}
STATISTICS = ["parents_mean_g", "parents_var_g", "ayt_mean_g", *(f"ayt_var_{part}" for part in "gadxy")]


def made_up_results(
    skills,
    *,
    replicates=12,
    years=(21, 22),
    lines=(0,),
    trials=("yield",),
    axes=None,
    failing=None,
    own_metrics=None,
    folded=False,
    source=None,
):
    """`skills` is each method's true advantage, or a function that gives it from a scenario's levels.

    `failing` is the chance that a method's fit fails. A trial's luck is the same in every scenario.
    A `folded` study has five folds of each of its `trials`, and any other has `years` at sizes of `lines`.
    """
    rng = np.random.default_rng(1)
    methods = [
        StudyMethod(**dict(resolve_method({"name": name, **METHODS.get(name, {})})), family="one family")
        for name in skills
    ]
    keys = {"trial": trials, "fold": "12345"} if folded else {"year": years, "lines": lines}
    datasets = {f"set {number}": values for number, values in enumerate(product(*keys.values()))}
    grid = [dict(zip(axes or {}, levels, strict=True)) for levels in product(*(axes or {}).values())]
    scenarios = {", ".join(map("=".join, levels.items())) or "base": levels for levels in grid}
    rows = []
    for replicate, dataset in product(range(1, replicates + 1), datasets):
        luck = rng.normal()
        for (scenario, levels), method in product(scenarios.items(), methods):
            failed = rng.random() < (failing or {}).get(method.name, 0)
            values = {"stable": float(not failed), "cpu_seconds": rng.random()}
            if not failed:
                skill = skills[method.name]
                merit = (skill(levels) if callable(skill) else skill) + luck + 0.1 * rng.normal()
                values |= _fold_scores(method, merit) if folded else _scores(method, merit)
                values |= dict.fromkeys(own_metrics or (), -merit)
            status, message = ("failed", f"=1+1 <b>singular</b> in row {replicate}") if failed else ("ok", "")
            key = scenario, replicate, dataset, method.name, status
            rows += [(*key, *score, message, *datasets[dataset]) for score in values.items()]
    columns = ["scenario", "replicate", "dataset", "method", "status", "metric", "value", "message", *keys]
    labels = dict.fromkeys(set(columns) - {"replicate", "value", "year", "lines"}, "category")
    dosages = rng.integers(0, 3, (30, 200))
    return StudyResults(
        title="Made up",
        description="Scores drawn at random.",
        scores=pd.DataFrame(rows, columns=columns).astype(labels),
        years=pd.DataFrame() if folded else _years(scenarios, replicates, rng),
        methods=methods,
        example=Dataset.one_record_each(rng.normal(size=30), relationships_from_dosages(dosages)),
        example_truth=None,
        provenance=Provenance({"numpy": np.__version__}, 271828, {"top": 10, "source": source or {}}),
        folded=FoldedData([]) if folded else None,
        scenarios=pd.DataFrame(list(scenarios.values()), list(scenarios)),
        own_metrics=own_metrics or {},
    )


def script_sections(script, results):
    return run_analysis(BUNDLE / "analysis" / f"{script}.py", results)


def script_blocks(script, results):
    return blocks_by_name(script_sections(script, results))


def blocks_by_name(sections):
    """The charts, and the tables."""
    blocks = [block for section in sections for block in section.blocks]
    return [{block.name: block for block in blocks if isinstance(block, kind)} for kind in (Chart, Table)]


def _scores(method, merit):
    scores = {"top_genetic": 5 + merit} | ({} if method.estimator else {"top_additive": 5 + merit})
    effects = ["genetic", *(method.terms or ["additive"] * (not method.estimator))]
    for (family, centre), effect in product((FAMILIES if method.terms else OF_POINTS).items(), effects):
        scores[f"{family}_{effect}"] = centre + (-0.02 if family in ("crps", "rmse") else 0.02) * merit
    return scores


def _fold_scores(method, merit):
    scores = {name.removesuffix("_genetic"): value for name, value in _scores(method, merit).items()}
    kept = {name: value for name, value in scores.items() if name in FOLD_METRICS}
    corrected = {f"corrected_{name}": kept[name] for name in ("correlation", "slope")}
    return (
        kept
        | corrected
        | {"top_share": 0.5 + 0.02 * merit}
        | ({"variance_additive": 1} if method.terms else {})
    )


def _years(scenarios, replicates, rng):
    years = pd.DataFrame(product(range(1, replicates + 1), range(1, 5)), columns=["replicate", "year"])
    for name in STATISTICS:
        years[name] = years["year"] + rng.random(len(years))
    return pd.concat([years.assign(scenario=name) for name in scenarios], ignore_index=True)
