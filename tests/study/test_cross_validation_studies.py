"""Studies whose datasets are folds, through the real Snakemake rules."""

from pathlib import Path

import numpy as np
import pytest
from study_runs import cases_of, run_jobs, run_stages, source_of, work_left
from trial_tables import small_experiment

from breeding_sim.data.load import load_data
from breeding_sim.errors import InputError
from breeding_sim.evaluation.cross_validation import cross_validate
from breeding_sim.evaluation.fold_scheme import FoldScheme
from breeding_sim.study.launcher import run_study, simulate_study
from breeding_sim.study.planning.planner import plan_study
from breeding_sim.study.score_files import load_scores
from breeding_sim.study.sources.base import Needs
from breeding_sim.study.study_files import bundled_studies, load_study
from breeding_sim.yaml_files import as_yaml, read_mapping

GENOTYPES, PHENOTYPES = small_experiment()
TRIALS = read_mapping(bundled_studies()["trials"])
FILES = {"kind": "files", "genotypes": "geno.csv", "phenotypes": "my pheno.csv", "traits": ["yield"]}


def study_in(folder, source, **changes):
    for name, table in {"geno.csv": GENOTYPES, "my pheno.csv": PHENOTYPES}.items():
        if not (folder / name).exists():
            table.to_csv(folder / name, index=False)
    content = TRIALS | {"source": source, "replicates": 1, "methods": ["A-REML"]} | changes
    (folder / "study.yaml").write_text(as_yaml(content))
    return load_study(folder / "study.yaml")


@pytest.fixture
def prepared(tmp_path):
    """The folds of two replicates of some files."""
    return lambda **source: cases_of(study_in(tmp_path, FILES | source), tmp_path, range(1, 3))


def test_a_study_of_files_agrees_with_cv_and_follows_the_files_content(tmp_path):
    source = FILES | {"trial_column": "year", "random": ["pen"], "folds": {"columns": ["family"]}}
    study, out = study_in(tmp_path, source), tmp_path / "out"
    page = run_study(study, out, cores=1, progress=False).read_text()
    assert str(tmp_path) not in page
    assert "simulated" not in page
    scores = load_scores(out).query("metric == 'correlation'").set_index("dataset")["value"]
    assert len(scores) == 3 * 4
    one_year = PHENOTYPES[PHENOTYPES["year"] == 2021]
    data = load_data(genotypes=GENOTYPES, phenotypes=one_year, trait="yield", random=["pen"])
    for fold in cross_validate(data, ["A-REML"], folds=FoldScheme(columns=["family"])).folds.itertuples():
        expected = pytest.approx(fold.correlation, abs=1e-6)
        assert scores[f"2021, fold {fold.fold}"] == expected

    def stages(study):
        return [job.stage for job in plan_study(study, out, cores=1).plan.jobs]

    (tmp_path / "geno.csv").touch()
    assert stages(study) == []
    assert stages(study_in(tmp_path, source, methods=["A-REML", "A-ML"])) == ["fit", "summarise"]
    PHENOTYPES[1:].to_csv(tmp_path / "my pheno.csv", index=False)
    assert stages(study) == ["prepare", "fit", "summarise"]


def test_the_bundled_study_runs_on_a_small_design_and_says_that_it_is_simulated(tmp_path):
    source = {
        "kind": "hybrids",
        "founders": {"lines": 14, "base_pairs": 20_000_000, "sites": 200},
        "genome": {"chromosomes": 2, "qtl_per_chromosome": 50, "markers_per_chromosome": 100},
        "males": 4,
        "hybrids": 36,
        "trials": [{"name": "all", "records": 50}, {"name": "some", "records": 30}],
        "folds": {"count": 3},
    }
    study = study_in(tmp_path, source, methods=TRIALS["methods"][-2:], replicates=2)
    page = run_study(study, tmp_path / "out", cores=1, progress=False).read_text()
    assert "These data are simulated: 10 female and 4 male" in page
    assert {"prediction.svg", "variances.svg"} <= {file.name for file in (tmp_path / "out/figures").iterdir()}
    crps = load_scores(tmp_path / "out").query("metric == 'crps'")
    assert len(crps) == crps["value"].nunique() == 2 * 2 * 2 * 3
    assert len(list((tmp_path / "out/store").rglob("*.npy"))) == 3


def test_one_seed_gives_the_folds_of_cv(tmp_path):
    source = FILES | {"traits": ["height", "yield"], "folds": {"count": 3}}
    cases = cases_of(study_in(tmp_path, source, seed=11), tmp_path, range(1, 3))
    data = load_data(genotypes=GENOTYPES, phenotypes=PHENOTYPES, trait="yield")
    predicted = cross_validate(data, "phenotype", folds=3, repeats=2, seed=11).predictions
    assert {
        (case.replicate, case.keys["fold"]): {case.dataset.ids[one] for one in case.held_out.individual}
        for case in cases
        if case.keys["trial"] == "yield"
    } == predicted.groupby(["repeat", "fold"])["id"].agg(set).to_dict()


def test_a_source_takes_the_readers_options_and_follows_the_id_maps_content(tmp_path):
    GENOTYPES.assign(id="lab-" + GENOTYPES["id"]).to_csv(tmp_path / "geno.csv", index=False)
    pairs = GENOTYPES[["id"]].assign(sample="lab-" + GENOTYPES["id"])[["sample", "id"]]
    pairs.to_csv(tmp_path / "ids.csv", index=False)
    study = study_in(tmp_path, FILES | {"id_map": "ids.csv", "where": {"year": 2021}})
    responses = np.concatenate([case.held_out.response for case in cases_of(study, tmp_path)])
    np.testing.assert_allclose(np.sort(responses), np.sort(PHENOTYPES.query("year == 2021")["yield"]))
    assert ("prepare", "source") not in work_left(study, tmp_path)
    pairs.assign(id=np.roll(pairs["id"], 1)).to_csv(tmp_path / "ids.csv", index=False)
    assert ("prepare", "source") in work_left(study, tmp_path)


def test_folds_from_a_file_are_kept_in_the_store(tmp_path):
    listed = GENOTYPES[["id"]].assign(half=np.arange(len(GENOTYPES)) % 2 + 9)
    listed.to_csv(tmp_path / "halves.csv", index=False)
    study = study_in(tmp_path, FILES | {"folds": {"file": "halves.csv", "columns": ["half"]}})
    cases_of(study, tmp_path)
    place = source_of(study).place
    for name in ("halves.csv", "geno.csv", "my pheno.csv"):
        (tmp_path / name).unlink()
    cases = study.source.cases(place._replace(path=tmp_path / "store" / place.path), range(1, 2), Needs())
    found = {case.keys["fold"]: {case.dataset.ids[one] for one in case.held_out.individual} for case in cases}
    assert list(found) == ["9", "10"]
    assert found["9"] == set(listed["id"][::2]) & set(PHENOTYPES["id"])


def test_matrices_are_stored_only_for_the_methods_that_need_them(tmp_path):
    def stored(*methods):
        scores = run_jobs(study_in(tmp_path, FILES, methods=list(methods)), tmp_path)
        assert set(scores["status"]) == {"ok"}
        return {file.stem for file in tmp_path.glob("store/source-*/*.npy")}

    assert stored("phenotype") == set()
    assert stored("phenotype", "A-REML") == {"additive"}
    grown = study_in(tmp_path, FILES, methods=["phenotype", "A-REML", "AD-REML"])
    assert work_left(grown, tmp_path) == [("fit", "AD-REML"), ("prepare", "source")]
    assert stored("phenotype", "A-REML", "AD-REML") == {"additive", "dominance"}


def test_trials_are_traits_by_levels_and_folds_share_one_matrix(prepared):
    folds = prepared(
        traits=["yield", "height"], trial_column="year", only_trials=[2020, 2022], folds={"count": 2}
    )
    trials = [f"{trait} in {year}" for trait in ("yield", "height") for year in (2020, 2022)]
    assert [fold.name for fold in folds] == 2 * [f"{trial}, fold {fold}" for trial in trials for fold in "12"]
    heights = np.r_[folds[4].dataset.records.response, folds[4].held_out.response]
    np.testing.assert_allclose(np.sort(heights), np.sort(PHENOTYPES.query("year == 2020")["height"]))
    assert set(folds[0].held_out.individual) == set(folds[1].dataset.records.individual)
    assert set(folds[0].held_out.individual) != set(folds[8].held_out.individual)
    assert len({id(fold.dataset.relationships["additive"]) for fold in folds}) == 1
    assert folds[0].dataset.markers.genotypes.ids == tuple(GENOTYPES["id"])


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ({"traits": ["yield", "weight"]}, "my pheno.csv has no column weight"),
        ({"trial_column": "family", "folds": {"count": 13}}, "Trial fam0: Cannot make 13 folds"),
        ({"trial_column": "year", "only_trials": [1999]}, "No record has 1999 in year"),
        ({"genotypes": "absent.bed"}, "no file .*absent.bed"),
        ({"kind": "file"}, "kind must be one of"),
        ({"folds": {"count": 1}}, "source.folds.count"),
    ],
)
def test_a_mistake_is_named_before_any_fit(prepared, source, named):
    with pytest.raises(InputError, match=named):
        prepared(**source)


@pytest.mark.parametrize("name", ["panel.npz", "additive.npy", "data.json"])
def test_prepared_data_that_are_lost_or_cut_short_are_made_again(tmp_path, name):
    study, out = study_in(tmp_path, FILES), tmp_path / "out"
    for damage in (Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:-9])):
        run_stages(study, out, ["prepare"])
        assert ("prepare", "source") not in work_left(study, out)
        damage(next(out.glob(f"store/source-*/{name}")))
        assert ("prepare", "source") in work_left(study, out)


def test_a_metric_of_a_fold_is_given_the_held_out_records(tmp_path):
    (tmp_path / "my.py").write_text(
        "def held_out(fit, truth, data):\n    return len(truth) / (len(truth) + len(data.records))"
    )
    scores = run_jobs(study_in(tmp_path, FILES, metrics=["my.py:held_out"]), tmp_path / "out", report=True)
    assert scores.query("metric == 'held_out'")["value"].sum() == pytest.approx(1)


def test_fold_columns_limit_the_replicates(tmp_path):
    with pytest.raises(InputError, match="only 1, not 2"):
        study_in(tmp_path, FILES | {"folds": {"columns": ["family"]}}, replicates=2)


def test_only_programmes_can_be_simulated_alone(tmp_path):
    with pytest.raises(InputError, match="kind programme"):
        simulate_study(load_study("trials"), tmp_path)


def test_a_large_bed_file_raises_the_first_request(tmp_path):
    """A fit of 100,000 individuals at 50,000 markers has taken 496 seconds and up to 5.4 GB."""
    source = study_in(tmp_path, FILES | {"genotypes": "herd.bim"}).source
    with (tmp_path / "herd.bed").open("wb") as sparse:
        small = source.cost_of_fits([])
        sparse.truncate(100_000 * 50_000 // 4)
    large, [reading] = source.cost_of_fits([]), source.preparations(Needs())
    assert small.megabytes < 5400 < min(large.megabytes, reading.cost.megabytes)
    assert small.seconds < 5 * 496 < large.seconds
