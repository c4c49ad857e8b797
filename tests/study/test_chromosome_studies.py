"""Every source gives its markers' chromosomes to the methods that need them."""

import numpy as np
import pandas as pd
import pytest
from marker_data import population
from study_runs import cases_of, run_jobs

import breeding_sim as bs
from breeding_sim.data.chromosomes import Chromosomes
from breeding_sim.yaml_files import as_yaml

METHOD = {"name": "both", "like": "bpcrr-chromosomes-dominance", "options": {"effective_draws": 20}}
FOUNDERS = {"lines": 24, "base_pairs": 10**7, "sites": 200}
GENOME = {"chromosomes": 2, "qtl_per_chromosome": 30, "markers_per_chromosome": 60}
STAGES = {"parents": 10, "crosses": 8, "f1_per_cross": 2, "f3_per_f2": 3, "preliminary": {"lines": 40}}
SOURCES = {
    "wild": {"kind": "wild", "founders": FOUNDERS, "individuals": 60, "markers": 80, "chromosomes": 2},
    "files": {
        "kind": "files",
        "genotypes": "g.csv",
        "phenotypes": "p.csv",
        "traits": ["y"],
        "marker_map": "m.csv",
    },
    "programme": {
        "founders": FOUNDERS,
        "bank_size": 2,
        "genome": GENOME,
        "stages": STAGES | {"advanced": {"lines": 25}, "elite": {"lines": 3}},
        "years": 2,
        "trials": {"years": [2]},
        "selection": {"parents": "bpcrr-chromosomes"},
    },
}


@pytest.mark.parametrize("kind", SOURCES)
def test_a_study_fits_by_chromosome(kind, tmp_path):
    data = population(0, 50, (20, 30))[0]
    names = data.markers.genotypes.markers["name"]
    dosages = data.markers.genotypes.read(np.arange(50)).astype(int)
    pd.DataFrame(dosages, data.ids, names).to_csv(tmp_path / "g.csv", index_label="id")
    pd.DataFrame({"id": data.ids, "y": data.records.response}).to_csv(tmp_path / "p.csv", index=False)
    pd.DataFrame({"marker": names, "chr": np.repeat([1, 2], (20, 30))}).to_csv(
        tmp_path / "m.csv", index=False
    )
    source = SOURCES[kind] | ({} if kind == "programme" else {"folds": {"count": 2}})
    content = {"title": "By chromosome", "replicates": 1, "source": source, "methods": [METHOD]}
    (tmp_path / "study.yaml").write_text(as_yaml(content))
    study = bs.load_study(tmp_path / "study.yaml")

    scores = run_jobs(study, tmp_path / "out")
    assert set(scores["status"]) == {"ok"} and scores["metric"].str.startswith("correlation").any()
    markers = cases_of(study, tmp_path / "out")[0].dataset.markers
    assert Chromosomes.of(markers.genotypes.markers).names == ("1", "2")
