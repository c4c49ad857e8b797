import re

import numpy as np
import pandas as pd
import pytest
from data.input_files import CASES, assert_same_dataset, load_base
from scipy.optimize import minimize_scalar

from breeding_sim.errors import InputError

LISTED = pd.read_csv(CASES / "cases.csv", keep_default_na=False).set_index("case")


def load_case(name):
    case = LISTED.loc[name]
    return load_base(genotypes=CASES / case.genotypes, phenotypes=CASES / case.phenotypes, trait=case.trait)


@pytest.mark.parametrize("name", LISTED.index)
def test_case_behaves_as_listed(name):
    case = LISTED.loc[name]
    if case.expect == "error":
        with pytest.raises(InputError) as error:
            load_case(name)
        messages = str(error.value)
    else:
        loaded = load_case(name)
        messages = " ".join(loaded.notes)
        assert len(loaded.dataset.ids) == 40
        assert all(np.isfinite(matrix).all() for matrix in loaded.dataset.relationships.values())
        if case.expect == "same_as_base" or name == "three_alleles":
            assert_same_dataset(loaded.dataset, load_base().dataset)
    assert case.must_mention.lower() in messages.replace(str(CASES / name), "").lower()


def test_plain_gblup_of_the_base_dataset_gives_rrblups_values():
    data = load_base().dataset
    fixed, response, additive = data.records.fixed, data.records.response, data.relationships["additive"]

    def solve(log_ratio):
        precision = np.linalg.inv(np.exp(log_ratio) * additive + np.eye(40))
        information = fixed.T @ precision @ fixed
        projection = precision - precision @ fixed @ np.linalg.solve(information, fixed.T @ precision)
        deviance = 36 * np.log(response @ projection @ response)
        deviance += np.linalg.slogdet(information)[1] - np.linalg.slogdet(precision)[1]
        return deviance, np.exp(log_ratio) * additive @ projection @ response

    values = solve(minimize_scalar(lambda x: solve(x)[0], bounds=(-5, 5)).x)[1]
    peer = pd.read_csv(CASES / "base/gblup_reml.csv", index_col="id").loc[list(data.ids)].iloc[:, 0]
    np.testing.assert_allclose(values, peer, atol=1e-4)


def test_summaries_count_what_happened():
    markers = load_case("constant_markers").summary.markers
    assert (markers.kept, markers.monomorphic, markers.never_called) == (60, 2, 1)
    assert load_case("three_alleles").summary.markers.multiallelic == 2
    assert load_case("clones").summary.clones == (("W106", "W122", "W134"),)
    assert load_case("several_records").summary.records.used == 75
    assert set(load_case("inbred_lines").dataset.relationships) == {"additive", "epistasis"}
    records = load_case("partial_overlap").summary.records
    assert (records.recorded_individuals, records.ungenotyped_ids) == (33, ("W777",))


def test_loaded_data_show_themselves_briefly():
    loaded = load_base()
    genotypes = loaded.panel.markers.genotypes
    assert repr(loaded) == "<LoadedData: 40 records of yield, 40 individuals, 60 markers>"
    assert repr(genotypes) == "<Genotypes: 40 individuals, 60 markers>"
    assert "W1017.28east13.4" in re.sub(r"<.*?>|\s", "", loaded._repr_html_())
    assert "W1012202111200W102" in re.sub(r"<.*?>|\s", "", genotypes._repr_html_())


def test_aliasing_names_both_columns():
    with pytest.raises(InputError, match="moisture is determined by site,"):
        load_case("aliased_effects")
