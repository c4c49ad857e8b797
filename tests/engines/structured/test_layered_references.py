"""REML against the fits of peers and of independent code, at the tolerances that those state."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from layered_data import records_of

from breeding_sim.data.dataset import Dataset
from breeding_sim.data.pedigree import Pedigree
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.structured.blocks import BlockSystem
from breeding_sim.engines.structured.choice import cheapest_system
from breeding_sim.engines.structured.likelihood import Likelihood
from breeding_sim.engines.structured.search import maximise
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.model.structure.layered import LEAST_RESIDUAL
from breeding_sim.model.structure.views import Views


class Reference:
    """The third-party datasets, and what peers made of them."""

    def __init__(self, folder):
        self.folder = folder / "data"

    def fits(self, name):
        return json.loads((self.folder / name / "reference.json").read_text())["fits"]

    def table(self, name, file):
        return pd.read_csv(self.folder / name / file, dtype={"id": str, "sire": str, "dam": str})

    def pedigree(self, name, file="pedigree.csv"):
        table = self.table(name, file)
        ids = pd.Index(table["id"])
        return tuple(ids), Pedigree(ids.get_indexer(table["sire"]), ids.get_indexer(table["dam"]))

    def wheat(self, gxe, **more):
        genotypes = pd.read_csv(self.folder / "wheat599/geno.csv.gz", index_col=0)
        ids = tuple(genotypes.index)
        records = records_of(self.table("wheat_gxe", "pheno.csv"), ids, ["yield"], environment="env", **more)
        return Dataset(ids, _by_mean_diagonal(genotypes.to_numpy()), records, gxe=gxe)

    def maize(self):
        with open_bed(self.folder / "maize_hybrids/geno.bed") as bed:
            ids, dosages = tuple(bed.iid), bed.read()
        records = records_of(self.table("maize_hybrids", "pheno.csv"), ids, ["grain_yield", "grain_moisture"])
        return Dataset(ids, _by_mean_diagonal(dosages), records)

    def gryphons(self, traits, file="pheno.csv", **more):
        ids, pedigree = self.pedigree("gryphon")
        table = self.table("gryphon", file).dropna(subset=traits, how="all")
        return Dataset(ids, {}, records_of(table, ids, traits, **more), pedigree=pedigree)

    def field(self, name):
        table = self.table(name, "pheno.csv").dropna(subset=["yield"])
        ids = tuple(sorted(set(table["id"])))
        return Dataset(ids, {}, records_of(table, ids, ["yield"], field=("row", "col")), unrelated=True)


def _by_mean_diagonal(dosages):
    matrix = relationships_from_dosages(dosages, ["additive"])["additive"]
    return {"additive": matrix / matrix.diagonal().mean()}


@pytest.fixture(scope="module")
def reference(reference_data):
    return Reference(reference_data)


def reml(data, **changes):
    method = resolve_method({"like": "A-REML", **changes}).for_estimates_alone()
    fit = estimator_for(method).fit(data, rng=np.random.default_rng(0))
    assert fit.status == "ok"
    return fit


def assert_matches(fit, expected, names, *, interior=True):
    """`names` gives the fit's term for each of the reference's."""
    assert fit.diagnostics["log_likelihood"] == pytest.approx(expected["loglik_standard"], abs=1e-3)
    for key, known in expected["variances"].items():
        term, _, labels = key.removesuffix("]").partition("[")
        term, labels = names.get(term, term), labels.split(",") if labels else []
        own = [{**fit.by_environment, **fit.by_trait}[label].variances[term] for label in labels]
        found = own[0] if own else fit.variances[term]
        estimate = found.mean
        if len(set(labels)) == 2:
            estimate = fit.correlations[term, *labels].mean * np.sqrt(own[0].mean * own[1].mean)
        elif interior:
            assert found.sd == pytest.approx(known["se"], rel=0.01), key
        assert estimate == pytest.approx(known["estimate"], rel=1e-3, abs=0.01 * known["se"]), key


WHEAT = {
    "cs": ("common", False, True),
    "cs_hetres": ("common", False, False),
    "us": ("unstructured", False, False),
    "us_usres": ("unstructured", True, False),
}


@pytest.mark.parametrize("name", WHEAT)
def test_wheat_in_four_environments(reference, name):
    gxe, non_marker, shared = WHEAT[name]
    data = reference.wheat(gxe, permanent=non_marker)
    fit, expected = reml(data, shared_residual=shared), reference.fits("wheat_gxe")[f"direct_{name}"]
    assert_matches(fit, expected, {"A": "additive", "AxE": "additive:environment"}, interior=gxe == "common")
    known = reference.table("wheat_gxe", "reference_values.csv").pivot(index="id", columns="env")
    for environment, own in fit.by_environment.items():
        values = known[f"direct_{name}", environment].loc[list(data.ids)]
        assert own.values["genetic"].mean == pytest.approx(values.to_numpy(), abs=1e-3)


def test_a_held_out_fifth_of_the_wheat_is_predicted_as_the_reference_does(reference):
    data, held = reference.wheat("unstructured"), reference.table("wheat_gxe", "folds.csv")["cv2_fold"] == 1
    fit = reml(replace(data, records=data.records.of_records(~held.to_numpy())))
    forecast = fit.forecast(data.records.of_records(held.to_numpy()), 0, np.random.default_rng(0))
    known = reference.table("wheat_gxe", "reference_values.csv")["cv2_us_usres"][held]
    # The reference's folds are converged to a twentieth of a standard error.
    assert forecast.mean == pytest.approx(known.to_numpy(), abs=0.01)


def test_two_traits_of_maize(reference):
    data = reference.maize()
    fit = reml(data)
    assert_matches(fit, reference.fits("maize_two_traits")["direct_bivariate"], {"A": "additive"})
    known = reference.table("maize_two_traits", "reference_values.csv").set_index("id").loc[list(data.ids)]
    for trait, own in fit.by_trait.items():
        assert own.values["genetic"].mean == pytest.approx(
            known[f"direct_bivariate.{trait}"].to_numpy(), abs=2e-3
        )


GRYPHONS = {
    "bwt": (["bwt"], {}),
    "bwt_maternal": (["bwt"], {"factors": ["sex"], "random": ["byear", "mother"]}),
    "laydate": (["laydate"], {"file": "pheno_repeated.csv", "factors": ["age"]}),
    "bivariate": (["bwt", "tarsus"], {}),
}


@pytest.mark.parametrize("name", GRYPHONS)
def test_gryphons(reference, name):
    traits, choices = GRYPHONS[name]
    data, expected = reference.gryphons(traits, **choices), reference.fits("gryphon")[f"direct_{name}"]
    fit = reml(data)
    assert_matches(fit, expected, {"A": "additive", "permanent": "individual"})
    for moment, key in (("mean", "estimate"), ("sd", "se")):
        known = [effect[key] for effect in expected["fixed_effects"].values()]
        assert getattr(fit.values["fixed"], moment) == pytest.approx(known, rel=1e-3)
    known = reference.table("gryphon", "reference_values.csv").set_index("id").loc[list(data.ids)]
    assert fit.values["genetic"].mean == pytest.approx(
        known.filter(regex=f"{name}(.bwt)?$").iloc[:, -1].to_numpy(), abs=2e-3
    )


@pytest.mark.parametrize("name", ["field_nebraska", "field_slatehall76"])
def test_fields(reference, name):
    data, fits = reference.field(name), reference.fits(name)
    fit = reml(data)
    names = {
        "rho_row": "row_correlation",
        "rho_col": "column_correlation",
        "nugget": "residual",
        "id": "additive",
    }
    assert_matches(fit, fits["direct_ar1_nugget_random_id"], names)
    trend = reference.table(name, "reference_field.csv").set_index(["row", "col"])[
        "direct_ar1_nugget_random_id"
    ]
    known = trend.loc[list(map(tuple, data.records.position))].to_numpy()
    assert fit.values["field"].mean == pytest.approx(known, abs=1e-3 * known.std())

    # With the varieties as fixed effects, and then without the nugget too.
    structure = build_model(resolve_method("A-REML"), data).structure
    records = replace(data.records, fixed=np.eye(len(data.ids))[data.records.individual])
    _, field, _ = structure.terms
    for model, terms in {"direct_ar1_nugget": structure.terms[1:], "direct_ar1": (field,)}.items():
        own = replace(structure, records=records, terms=terms)
        point, failure = maximise(Likelihood(BlockSystem(own, np.zeros(len(records), int))), 100)
        assert not failure
        assert -(point.deviance + own.deviance_constant(True)) / 2 == pytest.approx(
            fits[model]["loglik_standard"], abs=1e-3
        )
        correlations = [fits[model]["variances"][axis]["estimate"] for axis in ("rho_row", "rho_col")]
        assert point.components[1:3] == pytest.approx(correlations, rel=1e-3)


def test_the_lattice_of_slate_hall_with_fixed_varieties(reference):
    table, expected = reference.table("field_slatehall76", "pheno.csv"), reference.fits("field_slatehall76")
    blocks = {f"rep:{side}": table["rep"].astype(str) + table[side].astype(str) for side in ("row", "col")}
    ids = tuple(sorted(set(table["id"])))
    records = records_of(table.assign(**blocks), ids, ["yield"], random=["rep", *blocks])
    structure = build_model(resolve_method("A-REML"), Dataset(ids, {}, records, unrelated=True)).structure
    records = replace(records, fixed=np.eye(len(ids))[records.individual])
    own = replace(structure, records=records, terms=structure.terms[1:])
    point, failure = maximise(Likelihood(BlockSystem(own, np.zeros(len(records), int))), 100)
    known = {name.lower(): own for name, own in expected["lme4_lattice"]["variances"].items()}
    assert not failure and point.components * own.standardised.units**2 == pytest.approx(
        [known[name] for name in own.names], rel=1e-3
    )


def test_a_single_step_in_mice(reference):
    ids, pedigree = reference.pedigree("mice_single_step")
    genotyped = reference.table("mice_single_step", "design.csv").query("genotyped == 1")["id"]
    with open_bed(reference.folder / "mice/geno.bed") as bed:
        dosages = bed.read(np.s_[[list(bed.iid).index(name) for name in genotyped], :], dtype=float)
    frequencies = dosages.mean(axis=0) / 2
    centred = dosages - 2 * frequencies
    vanraden = centred @ centred.T / np.sum(2 * frequencies * (1 - frequencies))
    single_step = pedigree.with_genotypes(np.array([ids.index(name) for name in genotyped]), vanraden)
    records = records_of(reference.table("mice", "pheno.csv"), ids, ["body_length"], factors=["sex"])
    for name, own in {"pedigree": pedigree, "single_step": single_step}.items():
        fit = reml(Dataset(ids, {}, records, pedigree=own))
        assert_matches(fit, reference.fits("mice_single_step")[f"rrblup_{name}"], {"A": "additive"})


@pytest.mark.parametrize(
    ("example", "traits", "choices", "variances"),
    [
        ("animal", ["wwg"], {"factors": ["sex"]}, [[[20]], [[40]]]),
        ("two_traits", ["wwg", "pwg"], {"factors": ["sex"]}, [[[20, 18], [18, 40]], [[40, 11], [11, 30]]]),
        (
            "maternal",
            ["weight"],
            {"factors": ["herd", "pen"], "random": ["dam"]},
            [[[150, -40], [-40, 90]], [[40]], [[350]]],
        ),
    ],
)
def test_mrodes_examples_at_their_given_variances(reference, example, traits, choices, variances):
    known = json.loads((reference.folder / "mrode/reference.json").read_text())["examples"][example]
    ids, pedigree = reference.pedigree("mrode", known["files"][0])
    records = records_of(reference.table("mrode", known["files"][1]), ids, traits, **choices)
    data = Dataset(ids, {}, records, pedigree=pedigree, maternal=example == "maternal")
    views = Views(build_model(resolve_method("A-REML"), data).structure)
    roots = []
    for term, matrix in zip(views.structure.terms, variances, strict=True):
        units = views.structure.standardised.units[[layer.trait for layer in term.layers]]
        floor = term.is_residual * LEAST_RESIDUAL * np.eye(len(units))
        roots.append(np.linalg.cholesky(matrix / np.outer(units, units) - floor).ravel())
    point = Likelihood(cheapest_system(views)).at(np.concatenate(roots))
    overall = views.targets[views.overall]
    targets = {
        "breeding_values": overall["genetic"],
        "direct": overall["genetic"],
        "maternal": overall.get("maternal"),
    }
    targets |= {trait: views.targets[view]["genetic"] for trait, view in views.by_trait.items()}
    published, tolerance = known["published"], known["tolerance"]
    compared = published.keys() & targets.keys()
    assert len(compared) == len(variances[0])
    for name in compared:
        assert targets[name].design @ point.estimates[0] == pytest.approx(published[name], abs=tolerance)
    if example == "animal":
        sds = np.sqrt(point.error_variance(overall["genetic"]))
        assert sds == pytest.approx(published["prediction_error_sd"], abs=tolerance)
