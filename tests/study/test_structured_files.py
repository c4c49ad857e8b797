"""A study's `files` source gives its fits the datasets that `load_data` makes."""

import numpy as np
import pytest
from study_runs import cases_of
from trial_tables import herd, three_fields

import breeding_sim as bs
from breeding_sim.evaluation.fold_fits import judge_fold
from breeding_sim.yaml_files import as_yaml

GENOTYPES, PLOTS = three_fields()
PEDIGREE, WEIGHTS = herd(count=80)
TABLES = {
    "lines.csv": GENOTYPES.reset_index(),
    "plots.csv": PLOTS,
    "hybrids.csv": PLOTS.assign(female="L0" + PLOTS["row"].astype(str), male="L1" + PLOTS["col"].astype(str)),
    "herd.csv": PEDIGREE,
    "weights.csv": WEIGHTS,
    "calves.csv": GENOTYPES.set_axis(WEIGHTS["id"][:36]).reset_index(),
}
METHOD = {"like": "A-REML", "options": {"variances_as_known": True}}
GRAIN = {"phenotypes": "plots.csv", "traits": ["grain"]}


@pytest.mark.parametrize(
    "source",
    [
        GRAIN | {"environment": "site", "gxe": "common", "field": ["row", "col"], "individual_effect": False},
        GRAIN
        | {"genotypes": "lines.csv", "traits": ["grain", "height"], "index": {"grain": 1, "height": -1}},
        GRAIN | {"genotypes": "lines.csv", "phenotypes": "hybrids.csv", "parents": ["female", "male"]},
        {
            "phenotypes": "weights.csv",
            "traits": ["weight"],
            "pedigree": "herd.csv",
            "genotypes": "calves.csv",
            "maternal": True,
            "lower_is_better": True,
        },
    ],
)
def test_a_study_scores_as_cv_does(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in TABLES.items():
        table.to_csv(name, index=False)
    folds = {"count": 2, "hold_out": "cells" if "environment" in source else "lines"}
    content = {"source": {"kind": "files", "folds": folds, **source}, "replicates": 1, "methods": [METHOD]}
    (tmp_path / "study.yaml").write_text(as_yaml(content))
    study, method = bs.load_study("study.yaml"), bs.resolve_method(METHOD)
    found = []
    for case in cases_of(study, tmp_path, range(1, 2)):
        fit = bs.estimator_for(method).fit(case.dataset, rng=np.random.default_rng(1))
        found.append(judge_fold(fit, 0, case.dataset, case.held_out).metrics)
    options = {"trait" if key == "traits" else key: value for key, value in source.items()}
    lower = options.pop("lower_is_better", False)
    expected = bs.cross_validate(
        bs.load_data(**options), method, folds=bs.FoldScheme(**folds), lower_is_better=lower, seed=study.seed
    )
    for metric in ("corrected_correlation", "top_share"):
        assert [fold[metric] for fold in found] == pytest.approx(expected.folds[metric].tolist(), abs=1e-6)
