from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from numpy.testing import assert_allclose, assert_array_equal
from simulate import small
from simulate.small import BANK

from breeding_sim.errors import InputError
from breeding_sim.seeds import named_streams
from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.export import TRIAL_FILES, write_trial
from breeding_sim.simulate.statistics import wheat_statistics
from breeding_sim.simulate.wheat import run_programme

SAMPLES = {"stage": "preliminary", "years": [7], "lines": [10, 30, 60]}


def run(seed=1, **changes):
    return run_programme(small.programme(**changes), BANK, np.random.default_rng(seed))


def test_years_have_the_columns_of_alphasimrs_table():
    reference = pd.read_csv(Path(__file__).parent / "alphasimr/years.csv")
    years = run().years
    assert set(years) > set(list(reference)[2:])
    assert years.year.tolist() == list(range(1, 9))
    origins = years.filter(like="parents_from")
    assert origins.iloc[0].isna().all()
    assert (origins.iloc[1:].sum(axis=1) == 10).all()


def test_the_course_depends_on_the_seed_but_not_on_what_is_analysed():
    pd.testing.assert_frame_equal(run().years, run(trials=SAMPLES).years, check_exact=True)
    pd.testing.assert_frame_equal(run().years, run(years=10).years[:8], check_exact=True)
    assert not run().years.equals(run(seed=2).years)
    others = run(years=9, trials={**SAMPLES, "years": [2, 7], "lines": [30]})
    assert others.trials[1].dataset.ids == run(trials=SAMPLES).trials[1].dataset.ids


def test_cohorts_advance_one_stage_a_year_and_the_best_become_parents():
    settings, rng = small.programme(), np.random.default_rng(1)
    founders = draw_founders(settings.genome, settings.trait, BANK, rng)
    years = small.seasons(settings, founders, named_streams(rng), {})
    assert [len(stage) for stage in years[0].stages.values()] == [12, 24, 24, 240, 240, 60, 25, 4]
    assert set(years[1].stages["f2"].mothers) <= set(years[0].stages["f1"].ids)
    assert set(years[4].stages["preliminary"].mothers) <= set(years[1].stages["f2"].ids)
    candidates = [years[2].stages[stage].phenotypes for stage in ("preliminary", "advanced", "elite")]
    assert_array_equal(years[3].stages["parents"].phenotypes, np.sort(np.concatenate(candidates))[::-1][:10])
    from_advanced = np.isin(candidates[1], years[3].stages["parents"].phenotypes).sum()
    assert wheat_statistics(years[3])["parents_from_ayt"] == from_advanced


def test_an_advanced_trial_agrees_with_its_years_statistics():
    programme = run()
    assert [(one.name, one.year, one.lines) for one in programme.trials] == [
        ("year7", 7, 25),
        ("year8", 8, 25),
    ]
    trial, row = programme.trials[1], programme.years.iloc[7]
    response, truth = trial.dataset.records.response, trial.truth.values
    assert [truth[effect].var() for effect in truth] == pytest.approx(
        row[[f"ayt_var_{x}" for x in "gadx"]].tolist()
    )
    assert np.corrcoef(response, truth["genetic"])[0, 1] == pytest.approx(row.ayt_cor_y_g)
    assert trial.markers.dosages.shape == (25, row.ayt_snp_maf05)
    assert trial.truth.residual_variance == 6 / 5


def test_samples_are_nested_and_refer_to_their_own_lines():
    trials = run(trials=SAMPLES).trials
    assert [trial.name for trial in trials] == ["year7-lines10", "year7-lines30", "year7-lines60"]
    assert set(trials[0].dataset.ids) < set(trials[1].dataset.ids)
    assert trials[0].dataset.ids != trials[2].dataset.ids[:10]
    for trial in trials:
        rows = [trials[2].dataset.ids.index(name) for name in trial.dataset.ids]
        assert_array_equal(trial.dataset.records.response, trials[2].dataset.records.response[rows])
        genetic = trials[2].truth.values["genetic"][rows]
        assert_allclose(trial.truth.values["genetic"], genetic - genetic.mean(), atol=1e-12)
        assert_allclose([values.mean() for values in trial.truth.values.values()], 0, atol=1e-12)
        counts = trial.markers.dosages.sum(axis=0)
        assert np.minimum(counts, 2 * trial.lines - counts).min() >= trial.lines / 10
        assert trial.truth.residual_variance == 3


def test_a_programme_that_runs_out_of_variation_says_so():
    stages = small.programme().stages.model_dump() | {"parents": 2, "crosses": 1, "f1_per_cross": 6}
    exhausted = {"stages": stages, "years": 500}
    last = run(**exhausted, trials={"years": []}).years.iloc[-1]
    assert last.ayt_seg_qtl == 0
    assert np.isnan(last.ayt_cor_y_g)
    with pytest.raises(InputError, match=r"trials\.min_maf"):
        run(**exhausted, trials={"years": [500]})


def test_an_exported_trial_reads_back_and_is_never_replaced(tmp_path):
    trial, other = run().trials
    write_trial(trial, tmp_path / "trial")
    with pytest.raises(InputError, match="exists already"):
        write_trial(other, tmp_path / "trial")
    assert {path.name for path in (tmp_path / "trial").iterdir()} == set(TRIAL_FILES)
    with open_bed(tmp_path / "trial/genotypes.bed") as bed:
        assert_array_equal(bed.read(), trial.markers.dosages)
        assert tuple(bed.iid) == trial.dataset.ids
        assert set(bed.chromosome) == {"1", "2", "3"}
        assert_allclose(bed.cm_position, bed.bp_position / 10**8 * 143, atol=1e-3)
    phenotypes, truth = (pd.read_csv(tmp_path / f"trial/{name}.csv") for name in ("phenotypes", "truth"))
    assert tuple(phenotypes.id) == tuple(truth.id) == trial.dataset.ids
    assert_allclose(phenotypes["yield"], trial.dataset.records.response)
    assert_allclose(truth.additive, trial.truth.values["additive"])


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"bank_size": 2}, "genome.chromosomes"),
        ({"founders": {"lines": 4}}, "stages.crosses"),
        ({"founders": {"sites": 89}}, "founders.sites"),
        ({"founders": {"size_history": [[20, 5], [10, 5]]}}, "size_history"),
        ({"genome": {"chromosomes": 3, "qtl_per_chromosome": 5}}, "must be even"),
        ({"genome": {"interference": 0.5}}, "genome.interference"),
        ({"stages": {"preliminary": {"lines": 10_001}}}, "preliminary.lines"),
        ({"stages": {"advanced": {"lines": 1001}}}, "advanced.lines"),
        ({"stages": {"elite": {"lines": 101}}}, "elite.lines"),
        ({"stages": {"parents": 1111}}, "parents asks for 1111"),
        ({"stages": {"parents": 10}}, "crosses asks for 100"),
        ({"burn_in": 9}, "burn_in"),
        ({"trials": {"years": [7], "stage": "field"}}, "trials.stage: there is no stage"),
        ({"trials": {"years": [9]}}, "trials.years"),
        ({"trials": {"years": [7, 7]}}, "years lists a number twice"),
        ({"trials": {"years": [7], "lines": [26]}}, "trials.lines"),
    ],
)
def test_impossible_settings_name_their_key(changes, key):
    with pytest.raises(InputError, match=key):
        small.programme(**changes)
