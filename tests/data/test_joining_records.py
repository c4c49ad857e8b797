"""Which records are kept and to whom they belong; and the stops that guard both."""

import datetime
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from data.input_files import (
    EXPORTS,
    FAULTS,
    assert_same_dataset,
    base_genotypes,
    base_phenotypes,
    load_base,
    written,
)

from breeding_sim.errors import InputError

BARCODES = {name: f"P1-{141 - int(name[1:])}" for name in base_genotypes().index}


def assert_base(**options):
    assert_same_dataset(load_base(**options).dataset, load_base().dataset)


@pytest.mark.parametrize(
    "where",
    [
        {"year": 2020},
        {"Year": ["2020.0"]},
        {"sown": datetime.date(2020, 4, 1)},
        {"year": 2020, "site": ["EAST", "west", "north"]},
    ],
)
def test_where_keeps_the_records_that_meet_every_column(where):
    first = base_phenotypes().assign(year=2020, sown=pd.Timestamp("2020-04-01"))
    second = first.assign(year=2021, sown=pd.Timestamp("2021-04-01"), **{"yield": "lodged"})
    assert_base(phenotypes=pd.concat([second, first], ignore_index=True), where=where)


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ({"site": ["east", "esat"]}, "esat under site. The values there are: east, north, west"),
        ({"site": "east", "id": "W102"}, "no record in which site is east and id is W102"),
        ({"year": 1}, "no column year"),
    ],
)
def test_where_names_what_it_cannot_find(where, cause):
    with pytest.raises(InputError, match=cause):
        load_base(where=where)


def test_a_trait_may_be_a_level_of_a_long_table():
    assert_base(phenotypes=EXPORTS / "long_traits/phenotypes.csv")


@pytest.mark.parametrize(("traits", "values"), [("variable", "value"), ("name", "value"), ("Trait", "score")])
def test_several_traits_in_one_column_stop(traits, values):
    wide = base_phenotypes().assign(height=np.linspace(70, 90, 40))
    table = wide.melt(["id", "site", "moisture"], var_name=traits, value_name=values)
    with pytest.raises(InputError, match="height, yield"):
        load_base(phenotypes=table, trait=values)
    assert_base(phenotypes=table, trait=values, where={traits: "yield"})


def test_a_transgenic_trait_is_no_mixture_of_traits():
    assert_base(phenotypes=base_phenotypes().assign(trait=["Bt", "none"] * 20))


@pytest.mark.parametrize("trait", ["Yield", "CO_000:0000002", "yield|CO_000:0000002"])
def test_an_ontology_heading_answers_to_either_part(trait):
    assert_base(phenotypes=EXPORTS / "ontology_headings/phenotypes.csv", trait=trait)


@pytest.mark.parametrize("layout", [["name", "sample"], ["sample", "plate", "name"]])
@pytest.mark.parametrize("header", [True, False])
def test_an_id_map_gives_samples_their_names(tmp_path, layout, header):
    pairs = pd.DataFrame({"name": BARCODES.keys(), "sample": BARCODES.values(), "plate": 1})
    pairs[layout].to_csv(tmp_path / "ids.csv", index=False, header=header)
    assert_base(genotypes=base_genotypes().rename(index=BARCODES).T, id_map=tmp_path / "ids.csv")


def test_an_id_map_also_renames_a_ready_matrix(tmp_path):
    data, samples = load_base(terms=["additive"]).dataset, list(BARCODES.values())
    pd.Series(BARCODES).to_csv(tmp_path / "ids.csv")
    matrices = {"additive": pd.DataFrame(data.relationships["additive"], samples, samples)}
    loaded = load_base(
        genotypes=None, relationships=matrices, id_map=tmp_path / "ids.csv", terms=["additive"]
    )
    assert_same_dataset(loaded.dataset, data)


def test_an_id_map_between_like_names_needs_its_heading(tmp_path):
    rotation = "W101,W102\nW102,W103\nW103,W101\n"
    with pytest.raises(InputError, match="which column"):
        load_base(id_map=written(tmp_path, "ids.csv", rotation))
    mixed_up = base_genotypes().rename(index=dict(line.split(",") for line in rotation.split()))
    assert_base(genotypes=mixed_up, id_map=written(tmp_path, "ids.csv", f"line,sample\n{rotation}"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("P1-1,W101\nP1-2,W101\n", "several genotyped samples are called W101: P1-2, P1-1"),
        ("P1-1,W101\nP1-1,W102\n", "P1-1 both W101 and W102"),
        ("a,b\n", "No row"),
        ("", "No row"),
    ],
)
def test_faulty_id_maps(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load_base(
            genotypes=base_genotypes().rename(index=BARCODES), id_map=written(tmp_path, "ids.csv", content)
        )


@pytest.mark.parametrize("template", ["0_{0}", "{0}_{0}", "{0}.CEL", "{0}:C05F2ACXX:5:250020986"])
def test_what_programs_add_to_ids_comes_off_unless_the_records_have_it(template):
    genotypes, records = base_genotypes().rename(index=template.format), base_phenotypes()
    assert_base(genotypes=genotypes)
    loaded = load_base(genotypes=genotypes, phenotypes=records.assign(id=records["id"].map(template.format)))
    assert loaded.dataset.ids == tuple(genotypes.index)


@pytest.mark.parametrize(
    ("names", "cause"),
    [({"W101": "W-101"}, "punctuation: W101 and W-101"), ({"W101": "W101:a", "W102": "W101:b"}, "suffix")],
)
def test_ids_that_are_nearly_alike_stop_until_they_are_dropped(names, cause):
    genotypes = base_genotypes().rename(index=names)
    with pytest.raises(InputError, match=cause):
        load_base(genotypes=genotypes)
    assert load_base(genotypes=genotypes, drop_ungenotyped=True).summary.records.without_genotype == len(
        names
    )


def test_losing_most_records_stops_and_shows_both_files_ids():
    def renamed(count):
        return base_genotypes().rename(index=dict(list(BARCODES.items())[:count]))

    assert len(load_base(genotypes=renamed(20)).phenotypes) == 20
    with pytest.raises(InputError, match=r"only 19 of 40 .* W101, .* P1-20, .*id_map.*drop_ungenotyped"):
        load_base(genotypes=renamed(21))
    assert len(load_base(genotypes=renamed(21), drop_ungenotyped=True).phenotypes) == 19


def test_losing_most_records_to_a_sparse_effect_stops():
    table = base_phenotypes()
    with pytest.raises(InputError, match=r"32 of 40 records .* lack site"):
        load_base(phenotypes=table.assign(site=table["site"][::5]))


@pytest.mark.parametrize("mark", ["/", " x ", "x", "×", "_", "-"])
def test_hybrids_of_genotyped_parents_are_not_dropped_unasked(mark):
    table = base_phenotypes()
    table.loc[:5, "id"] = table["id"][:6] + f"{mark}W140"
    with pytest.raises(InputError, match="parents W101 and W140"):
        load_base(phenotypes=table)


def test_records_entered_twice_stop_but_equal_scores_do_not():
    table = base_phenotypes()
    with pytest.raises(InputError, match="line 41 equals line 1"):
        load_base(phenotypes=pd.concat([table, table], ignore_index=True))
    scores = table.assign(**{"yield": table["yield"].round()})
    assert len(load_base(phenotypes=pd.concat([scores, scores], ignore_index=True)).phenotypes) == 80


def test_zeros_of_counts_scores_and_skewed_traits_pass():
    rng, table = np.random.default_rng(1), pd.concat([base_phenotypes()] * 3, ignore_index=True)
    for values in (
        rng.poisson(6, 120),
        10 * rng.integers(1, 11, 120),
        rng.gamma(2, size=120),
        rng.normal(size=120),
    ):
        values[:6] = 0
        records = table.assign(plot=range(120), **{"yield": values})
        assert len(load_base(phenotypes=records, terms=()).phenotypes) == 120


def test_a_code_may_hold_for_one_column_alone():
    table = pd.read_csv(EXPORTS / "zero_for_missing/phenotypes.csv").replace(
        {"east": 0, "north": 1, "west": 2}
    )
    assert_base(phenotypes=table, missing_codes=["yield=0"])


def test_a_slipped_decimal_stops_until_it_is_kept_or_dropped():
    table = base_phenotypes().replace({7.28: 72.8})
    with pytest.raises(InputError, match="decimal point"):
        load_base(phenotypes=table)
    assert len(load_base(phenotypes=table, real_values=[72.8]).phenotypes) == 40
    assert len(load_base(phenotypes=table, missing_codes=[72.8]).phenotypes) == 39


def test_call_rates_drop_individuals_and_then_markers():
    calls = base_genotypes().astype(float)
    calls.iloc[0, :30] = calls.iloc[1:6, 59] = np.nan
    loaded = load_base(genotypes=calls, min_individual_call_rate=0.9, min_marker_call_rate=0.99)
    assert_same_dataset(loaded.dataset, load_base(genotypes=calls.iloc[1:, :59]).dataset)


def workbook_records(path, trait, **options):
    genotypes = base_genotypes()[:20].set_axis([f"L{number}" for number in range(20)])
    return load_base(genotypes=genotypes, phenotypes=path, trait=trait, covariates=[], **options).phenotypes


def test_a_merged_cell_has_its_value_in_every_row():
    sites = workbook_records(FAULTS / "merged.xlsx", "yield").factors["site"]
    assert dict(zip(sites.levels, np.bincount(sites.codes), strict=True)) == {"North": 20, "South": 20}


@pytest.mark.parametrize(
    ("stored", "is_value"),
    [("><f>C2</f><v/>", False), ("><f>C2</f><v>0</v>", False), (' t="str"><f>C2</f><v></v>', True)],
)
def test_a_formula_without_a_stored_value_stops_where_it_is_used(tmp_path, stored, is_value):
    with zipfile.ZipFile(FAULTS / "merged.xlsx") as source, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as book:
        for name in source.namelist():
            book.writestr(name, re.sub(rb'(?<=<c r="D2").*?(?=</c>)', stored.encode(), source.read(name)))
    assert len(workbook_records(tmp_path / "a.xlsx", "kg")) == 40
    if is_value:
        assert len(workbook_records(tmp_path / "a.xlsx", "yield")) == 39
        return
    for path in (tmp_path / "a.xlsx", FAULTS / "formula.xlsx"):
        with pytest.raises(InputError, match=r"yield on row \d+ is a formula without a stored value"):
            workbook_records(path, "yield")
