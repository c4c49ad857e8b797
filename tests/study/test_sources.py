"""A kind of source is one module, which nothing else knows of."""

from typing import Literal

import numpy as np
import pandas as pd
from study_runs import run_jobs

from breeding_sim.data.dataset import Truth
from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.study.planning.fingerprints import PACKAGE
from breeding_sim.study.sources.base import kinds
from breeding_sim.study.sources.folds import FoldsSource
from breeding_sim.study.store.folds import FoldedTrial, Material


class CoinsSource(FoldsSource):
    kind: Literal["coins"] = "coins"
    noise: float = 1

    def material(self, folder, terms):
        rng, ids = np.random.default_rng(folder.seed), [f"coin{number:02}" for number in range(80)]
        markers, _ = select_markers(numbered_genotypes(ids, rng.binomial(2, 0.5, (80, 10))))
        values = markers.matrix().sum(axis=1)
        records = pd.DataFrame({"id": ids, "heads": rng.normal(values, self.noise)})
        truth = Truth({"genetic": values}, self.noise**2)
        trial = FoldedTrial.simulated("toss", records, ids, truth, self.folds, trait="heads")
        return Material(markers=markers, trials=[trial], notes=[])

    def generation(self):
        return "Ten pairs of coins are tossed."


def test_a_new_kind_of_source_runs_through_to_the_report(tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(kinds(), "coins", CoinsSource)
    keys = {"source": {"kind": "coins"}, "scenarios": {"source.noise": [0.1, 5]}}
    scores = run_jobs(tiny(**keys, replicates=1, methods=["A-REML"]), tmp_path, report=True)
    accuracy = scores.query("metric == 'correlation_genetic'").groupby("noise")["value"].mean()
    assert accuracy["0.1"] > 0.99 > accuracy["5"]
    assert "Ten pairs of coins are tossed." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_no_other_module_names_a_kind_of_source():
    assert set(kinds()) == {"programme", "files", "hybrids", "wild", "genotypes"}
    names = [FoldsSource.__name__, *(kind.__name__ for kind in kinds().values())]
    outside = [file for file in PACKAGE.rglob("*.py") if file.parent.name != "sources"]
    assert [file for file in outside if any(name in file.read_text(encoding="utf-8") for name in names)] == []
