"""`import breeding_sim as bs`. The notebook page of the manual is run by test_docs.py."""

import subprocess
import sys
from importlib.metadata import version

import numpy as np
import pytest
from data.input_files import base_genotypes, base_phenotypes, load_base
from scipy import stats
from trial_tables import three_fields

import breeding_sim as bs


def test_the_import_loads_no_heavy_library():
    heavy = "{'numpy', 'pandas', 'pydantic', 'matplotlib'}"
    check = f"import sys, breeding_sim; sys.exit(sorted({heavy} & sys.modules.keys()) or None)"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("package", [bs, bs.simulate, bs.report], ids=lambda package: package.__name__)
def test_every_exported_name_exists(package):
    assert package.__all__
    assert all(getattr(package, name) is not None for name in package.__all__)


def test_the_version_is_the_installed_one():
    assert bs.__version__ == version("breeding-sim")


def test_public_objects_are_brief_and_keep_users_text_as_text(tmp_path):
    marked = {"W101": "<b>W101</b>"}
    data = load_base(
        genotypes=base_genotypes().rename(marked),
        phenotypes=base_phenotypes().replace(marked).rename(columns={"yield": "<i>yield"}),
        trait="<i>yield",
    )
    results = bs.evaluate(data, "A-tree-broad", sensitivity=False, draws=100)
    assert results.save(tmp_path / "fit").is_file()
    prediction = bs.predict(tmp_path / "fit", base_genotypes().rename(marked)[:5])
    assert prediction.save(tmp_path / "new").is_file()
    fit, dataset = results.fit, data.dataset
    for shown in (
        *(data, dataset, dataset.records, dataset.markers, dataset.markers.genotypes, data.panel),
        *(results, results.method, results.draws, fit, fit.values["genetic"], fit.variances["residual"]),
        *(prediction, bs.load_study("quick")),
    ):
        page = shown._repr_html_()
        assert len(repr(shown)) < 200 and "<table" in page and len(page) < 10_000
        assert "<b>" not in page and "<i>" not in page
    assert "&lt;b&gt;W101" in prediction._repr_html_()


def test_a_prior_is_drawn_without_data_unless_it_depends_on_them():
    figure = bs.plot_prior(bs.choose_method("A-tree-broad", guesses={"heritability": None}))
    [axis] = figure.axes
    shares, density = axis.lines[0].get_data()
    np.testing.assert_allclose(density, stats.uniform.pdf(shares))
    assert figure._repr_png_().startswith(b"\x89PNG")
    for method, panels in {"ADX-tree-expert": 3, "A-comp": 1}.items():
        with pytest.raises(bs.InputError, match="depends on the data"):
            bs.plot_prior(method)
        assert len(bs.plot_prior(method, load_base()).axes) == panels


def test_the_prior_that_is_drawn_by_default_is_that_of_the_default_fit():
    phenotypes = three_fields()[1]
    unrelated = bs.load_data(phenotypes=phenotypes, trait="grain", factors=["site"])
    assert bs.plot_prior(data=unrelated).axes[0].get_ylabel() == bs.resolve_method("A-tree-broad").label


def test_a_saved_trial_loads_in_the_order_of_its_truth(tmp_path):
    genome = {"chromosomes": 2, "qtl_per_chromosome": 30, "markers_per_chromosome": 60}
    settings = {
        "founders": {"base_pairs": 20_000_000},
        "genome": genome,
        "years": 1,
        "trials": {"years": [1]},
    }
    run = bs.simulate.run_programme(settings, seed=1)
    run.save(tmp_path)
    [trial], files = run.trials, tmp_path / "trials/year1"
    data = bs.load_data(genotypes=files / "genotypes.bed", phenotypes=files / "phenotypes.csv", trait="yield")
    assert data.dataset.ids == trial.ids
    for shown in (trial.markers, bs.simulate.WheatProgramme(years=40), bs.estimator_for("A-REML")):
        assert len(repr(shown)) < 200
    for call in (bs.evaluate, bs.cross_validate):
        with pytest.raises(bs.InputError, match="estimator_for"):
            call(trial.dataset)


def test_equal_fits_get_equal_scores_and_a_misspelt_metric_is_named():
    twin = bs.resolve_method({"name": "twin", "like": "A-tree-broad"})
    scores = bs.cross_validate(load_base(), ["A-tree-broad", twin], folds=3, repeats=1).scores
    first, second = bs.summarise(scores, "crps").query("rule == 'stable'")["mean"]
    assert first == second
    with pytest.raises(bs.InputError, match="Did you mean correlation"):
        bs.summarise(scores, ["corelation"])
