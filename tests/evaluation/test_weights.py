"""The check of weights on a sample of large data. Here the limits are lowered below the trial's 240."""

import numpy as np
import pandas as pd
import pytest

import breeding_sim as bs
from breeding_sim.data import limits
from breeding_sim.evaluation import weights

IDS = pd.Index([f"a{animal:03}" for animal in range(240)], name="id")
FAMILY = np.arange(240) % 40
PEDIGREE = pd.DataFrame({"id": IDS, "sire": [f"s{n}" for n in FAMILY], "dam": [f"d{n}" for n in FAMILY]})
CALLS = np.random.default_rng(0).integers(0, 3, (240, 30))
GENOTYPES = pd.DataFrame(CALLS, IDS).add_prefix("m")


@pytest.fixture(autouse=True)
def too_many(monkeypatch):
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 200)
    monkeypatch.setattr(weights, "_MOST_INDIVIDUALS", 120)


def records(repeated, *, borne_out):
    """The first `repeated` animals have a second record. Any sample misses some of the 60 pens."""
    rng, animal = np.random.default_rng(1), np.r_[:240, :repeated]
    genetic = CALLS @ rng.normal(0, 0.1, 30) + rng.normal(0, 0.3, 40)[FAMILY]
    stated = np.exp(rng.normal(0, 2, len(animal)))
    response = rng.normal(genetic[animal], stated**-0.5 if borne_out else 1)
    pen, site = rng.integers(60, size=len(animal)), np.where(animal < 234, "large", "small")
    return pd.DataFrame({"id": IDS[animal], "y": response, "w": stated, "pen": pen, "site": site})


def check(table, **options):
    data = bs.load_data(phenotypes=table, weights="w", real_values=table["y"], **{"trait": "y"} | options)
    weights.check_weights(data.dataset, data.phenotypes)


@pytest.mark.parametrize(
    ("options", "repeated"),
    [
        ({"genotypes": GENOTYPES, "factors": ["pen"]}, 0),
        ({"genotypes": GENOTYPES * 0.9, "terms": [], "random": ["pen"]}, 0),
        ({"genotypes": GENOTYPES, "terms": [], "environment": "site"}, 0),
        ({"pedigree": PEDIGREE}, 0),
        ({}, 40),
    ],
    ids=["packed", "dosages", "environments", "pedigree", "unrelated"],
)
def test_a_sample_tells_contradicted_weights_from_right_ones(options, repeated):
    check(records(repeated, borne_out=True), **options)
    with pytest.raises(bs.InputError, match="records contradict"):
        check(records(repeated, borne_out=False), **options)


def test_the_sample_is_bounded_keeps_a_rare_trait_and_ignores_the_order_of_rows(monkeypatch):
    monkeypatch.setattr(weights, "_SAMPLED_RECORDS", 110)
    monkeypatch.setattr(weights, "_FEWEST_SAMPLED", 10)
    fitted = []
    monkeypatch.setattr(weights, "_least_deviance", lambda data: fitted.append(data) or 0)
    table = records(0, borne_out=True)
    table["rare"] = table["pen"].where(table.index < 12)
    for rows in (table, table[::-1]):
        check(rows, pedigree=PEDIGREE, trait=["y", "rare"])
    first, *_, last = fitted
    assert first.ids == last.ids and set(IDS[:12]) < set(first.ids)
    assert len(first.records) == 110
