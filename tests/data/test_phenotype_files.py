import numpy as np
import pandas as pd
import pytest
from data.input_files import CASES, assert_same_dataset, base_genotypes, base_phenotypes, load_base, written
from hypothesis import given
from hypothesis import strategies as st

from breeding_sim.data.phenotypes import RESERVED_NAMES
from breeding_sim.errors import InputError
from breeding_sim.model.variances import DERIVED

BASE = (CASES / "base/phenotypes.csv").read_text()


def trial():
    """Three records of each line: blocks nested in sites, and no record in the north in 2021."""
    rng = np.random.default_rng(1)
    table = pd.concat([base_phenotypes()] * 3, ignore_index=True)
    year = np.where(table["site"] == "north", 2020, rng.integers(2020, 2022, 120))
    return table.assign(
        year=year,
        block=rng.integers(1, 4, 120),
        plots=rng.integers(1, 4, 120),
        **{"yield": rng.normal(size=120)},
    )


@pytest.mark.parametrize(
    "content",
    [
        BASE.replace(",", "\t").replace(".", ","),
        BASE.replace(",", " , "),
        BASE.replace(",", " "),
        "Yield trial,,,\n,,,\n# exported today\n" + BASE + ",,,\n\n",
        "sep=;\n" + BASE.replace(",", ";"),
        BASE.replace("id,yield,site", "Line,YIELD,Site "),
        BASE.replace("east", "East.", 1).replace("W105", "w105"),
        BASE.replace("7.28", '"7,28"'),
        BASE + "Total,301.2,,\n",
    ],
)
def test_as_people_save_it(tmp_path, content):
    loaded = load_base(phenotypes=written(tmp_path, "trial.csv", content))
    assert_same_dataset(loaded.dataset, load_base().dataset)


@pytest.mark.parametrize(
    ("site", "encoding"),
    [("Гуте", "utf-8"), ("北京", "utf-8-sig"), ("Łódź", "utf-16"), ("Zürich", "cp1252"), ("Ñ°±", "cp1252")],
)
def test_encodings(tmp_path, site, encoding):
    path = written(tmp_path, "trial.csv", BASE.replace("west", site), encoding)
    assert site in load_base(phenotypes=path).phenotypes.factors["site"].levels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("opening", ["北", "x北", "xx北", "x"])
def test_the_encoding_of_a_long_file_is_told_wherever_the_sample_ends(tmp_path, opening, encoding):
    comment = f"## {opening}{opening[-1] * 2**20}\n"
    loaded = load_base(
        phenotypes=written(tmp_path, "t.csv", comment + BASE.replace("west", "Гуте"), encoding)
    )
    assert "Гуте" in loaded.phenotypes.factors["site"].levels
    assert "not UTF-8" not in " ".join(loaded.notes)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("place", [2**20 - 1, 2**20, 3 * 2**20 + 5])
def test_a_late_first_accent_is_read_right(tmp_path, place, encoding):
    content = BASE.replace("west", "Zürich")
    comment = f"##{'x' * (place - content.index('ü') - 3)}\n"
    loaded = load_base(phenotypes=written(tmp_path, "trial.csv", comment + content, encoding))
    assert "Zürich" in loaded.phenotypes.factors["site"].levels


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32"])
def test_text_that_cannot_be_decoded_is_refused(tmp_path, encoding):
    content = BASE.replace("west", "Zürich")
    with pytest.raises(InputError, match="not text in a known encoding"):
        load_base(phenotypes=written(tmp_path, "trial.csv", content, encoding))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BASE.replace("7.28", "7,28"), "Line 2 .* 5 cells"),
        (BASE.replace("7.28", "inf"), "not a number"),
        (BASE.replace("13.4", "-999", 1), "moisture on line 2 is -999"),
        (BASE.replace("7.28", "9999"), "missing_codes"),
        (BASE.replace("W101", ""), "line 2 .* no id"),
        (BASE.replace("W1", "X1"), "No id in id"),
        (BASE.replace("moisture", "yield"), "2 columns called yield"),
        (BASE.replace("yield", "yeild"), "Did you mean yeild"),
    ],
)
def test_faults_name_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load_base(phenotypes=written(tmp_path, "trial.csv", content))


def test_thousands_or_decimals_are_not_guessed(tmp_path):
    table = base_phenotypes()[["id", "yield"]].query("`yield` < 10")
    table["yield"] = [f"{1000 * value:,.0f}" for value in table["yield"]]
    table.to_csv(tmp_path / "trial.csv", index=False)
    options = {"phenotypes": tmp_path / "trial.csv", "factors": [], "covariates": []}
    with pytest.raises(InputError, match=r"may mean 7280 or 7\.28"):
        load_base(**options)
    assert load_base(**options, decimal=".").dataset.records.response[0] == 7280
    assert load_base(**options, decimal=",").dataset.records.response[0] == 7.28


def test_declared_codes_and_real_values(tmp_path):
    path = written(tmp_path, "trial.csv", BASE.replace("7.28", "-9.00").replace("5.45", "Lodged"))
    assert load_base(phenotypes=path, missing_codes=["-9", "lodged"]).summary.records.without_trait == 2
    assert load_base(phenotypes=path, missing_codes=["lodged"], real_values=[-9]).phenotypes.response[0] == -9


def test_ids_are_text(tmp_path):
    names = {"W101": "NA", "W102": "007", "W103": "7"}
    base_phenotypes().replace(names).to_csv(tmp_path / "trial.csv", index=False)
    base_genotypes().rename(index=names).to_csv(tmp_path / "calls.csv")
    data = load_base(phenotypes=tmp_path / "trial.csv", genotypes=tmp_path / "calls.csv").dataset
    yields = dict(zip(data.ids, data.records.response, strict=True))
    assert [yields[name] for name in names.values()] == [7.28, 5.45, 8.68]


def test_the_id_column_is_found_by_its_contents():
    table = base_phenotypes().rename(columns={"id": "entry"}).iloc[:, ::-1]
    assert_same_dataset(load_base(phenotypes=table).dataset, load_base().dataset)
    with pytest.raises(InputError, match="entry, mother"):
        load_base(phenotypes=table.assign(mother="W101"))
    assert len(load_base(phenotypes=table.assign(mother="W101"), id_column="entry").phenotypes) == 40


def test_rival_sheets_must_be_told_apart(tmp_path):
    with pd.ExcelWriter(tmp_path / "trial.xlsx") as book:
        base_phenotypes().to_excel(book, sheet_name="2020")
        base_phenotypes()[:30].to_excel(book, sheet_name="2021")
    with pytest.raises(InputError, match="2020, 2021"):
        load_base(phenotypes=tmp_path / "trial.xlsx")
    assert len(load_base(phenotypes=tmp_path / "trial.xlsx", sheet="2021").phenotypes) == 30


@pytest.mark.parametrize("inner", ["year", "block"])
def test_interactions_span_exactly_the_cells_that_occur(inner):
    loaded = load_base(phenotypes=trial(), factors=[f"site:{inner}", "site", inner], covariates=[])
    fixed, cells = loaded.dataset.records.fixed, loaded.phenotypes.grouping(f"site:{inner}")
    indicators = np.eye(len(cells.levels))[cells.codes]
    assert fixed.shape[1] == len(trial().groupby(["site", inner])) == np.linalg.matrix_rank(fixed)
    assert np.linalg.matrix_rank(np.c_[fixed, indicators]) == fixed.shape[1]


@given(st.permutations(range(120)))
def test_row_order_does_not_matter(order):
    options = {"factors": ["site", "year"], "random": ["site:block"], "weights": "plots", "terms": ()}
    found, expected = (load_base(phenotypes=rows, **options) for rows in (trial().iloc[order], trial()))
    assert_same_dataset(found.dataset, expected.dataset)
    blocks = [loaded.dataset.records.groupings["site:block"].codes for loaded in (found, expected)]
    np.testing.assert_array_equal(*blocks)


def test_every_column_follows_the_records():
    records = load_base(phenotypes=trial(), weights="plots").phenotypes
    plots = records.grouping("plots")
    np.testing.assert_array_equal(np.array(plots.levels, dtype=float)[plots.codes], records.weights)
    pairs = zip(records.response, records.weights, strict=True)
    assert set(pairs) == set(zip(trial()["yield"], trial()["plots"], strict=True))


@pytest.mark.parametrize(("column", "level"), [("site", "east"), ("site", "west"), ("site:block", "west:1")])
def test_an_unseen_level_is_predicted_by_the_average_of_its_peers(column, level):
    loaded = load_base(phenotypes=trial(), factors=["site", "site:block"], covariates=[], random=["year"])
    folds, site = loaded.phenotypes.grouping(column), loaded.phenotypes.grouping("site").codes
    held_out = folds.codes == folds.levels.index(level)
    train, test = loaded.phenotypes.split(held_out)
    assert np.linalg.matrix_rank(train.fixed) == len(train.fixed_names) == test.fixed.shape[1]
    assert train.groupings["year"].levels == test.groupings["year"].levels
    peers = train.response if column == "site" else train.response[site[~held_out] == site[held_out][0]]
    np.testing.assert_allclose(test.fixed @ np.linalg.lstsq(train.fixed, train.response)[0], peers.mean())


def test_a_covariate_that_is_constant_in_training_does_not_stop_a_fold():
    records = load_base(phenotypes=trial(), covariates=["year"]).phenotypes
    train, _ = records.split(records.covariates["year"] == 2021)
    assert train.fixed_names == ("intercept", "site[north]", "site[west]")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"random": ["residual"]}, "its own term"),
        ({"random": ["id"]}, "level for every individual"),
        ({"random": ["site"]}, "absorbed by the fixed factor site"),
        ({"random": ["block:year", "year:block"]}, "exactly as"),
        ({"factors": ["id"]}, "holds the ids"),
        ({"factors": ["moisture"]}, "given twice"),
        ({"random": ["yield"]}, "is the trait"),
        ({"weights": "loss"}, "must be positive"),
        ({"factors": "site"}, "factors"),
    ],
)
def test_impossible_models(options, cause):
    with pytest.raises(InputError, match=cause):
        load_base(phenotypes=trial().assign(loss=-1), **options)


def test_reserved_names_cover_the_models():
    assert RESERVED_NAMES.issuperset(DERIVED)


def test_one_stray_comma_does_not_turn_decimals_into_thousands():
    table = base_phenotypes().assign(**{"yield": ["7,28", *(f"7.{n}" for n in range(101, 140))]})
    with pytest.raises(InputError, match=r"may mean 7\.101 or 7101"):
        load_base(phenotypes=table)
    assert load_base(phenotypes=table, decimal=".").phenotypes.response[:2].tolist() == [7.28, 7.101]
