"""CPU time and peak memory of the report at the paper's size: 40,000 trials × 17 methods × 25 metrics."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.bundle import BUNDLE
from breeding_sim.data.dataset import EFFECTS, Dataset
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.model.methods import catalogue, resolve_method
from breeding_sim.report.metric_names import FAMILIES
from breeding_sim.report.results import Provenance, StudyResults
from breeding_sim.report.study_report import write_study_report

REPLICATES = 4000


def random_scores(methods: list[str], rng: np.random.Generator) -> pd.DataFrame:
    metrics = [f"{family}_{effect}" for family in FAMILIES for effect in EFFECTS]
    levels = {
        "replicate": range(REPLICATES),
        "dataset": [f"year{year}" for year in range(21, 31)],
        "method": methods,
        "metric": ["stable", *metrics],
    }
    index = pd.MultiIndex.from_product(levels.values())
    columns = {
        name: pd.Categorical.from_codes(codes, level)
        for name, codes, level in zip(levels, index.codes, index.levels, strict=True)
    }
    for name, text in {"scenario": "base", "status": "ok", "message": ""}.items():
        columns[name] = pd.Categorical.from_codes(np.zeros(len(index), np.int8), [text])
    values = rng.random(len(index))
    values[columns["metric"] == "stable"] = 1
    replicates = index.codes[0].astype(np.int32)
    return pd.DataFrame({**columns, "replicate": replicates, "value": values}, copy=False)


def main() -> None:
    rng = np.random.default_rng(0)
    names = [name for name in catalogue() if "REML" not in name][:17]
    matrices = relationships_from_dosages(rng.integers(0, 3, (100, 1000)))
    results = StudyResults(
        title="Benchmark",
        description="Random scores.",
        scores=random_scores(names, rng),
        years=pd.DataFrame(),
        methods=[resolve_method(name) for name in names],
        example=Dataset.one_record_each(rng.normal(size=100), matrices),
        example_truth=None,
        provenance=Provenance({}, 0, {}),
    )
    scripts = [
        BUNDLE / "analysis" / "hem2021" / f"{name}.py"
        for name in ("headline", "conclusions", "selection", "estimation", "priors")
    ]
    start = time.process_time()
    with tempfile.TemporaryDirectory() as out:
        write_study_report(results, scripts, Path(out))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{len(results.scores):,} scores: {time.process_time() - start:.0f} CPU s, {peak:.0f} MB at peak")


if __name__ == "__main__":
    main()
