"""Pedigrees as people write them, and how records and genotypes join them."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from breeding_sim.data import limits
from breeding_sim.data.load import load_data
from breeding_sim.data.readers.pedigrees import read_pedigree
from breeding_sim.errors import InputError

ROWS = [("s", "", ""), ("d", "", ""), ("a", "s", "d"), ("b", "s", ""), ("c", "a", "b"), ("e", "", "c")]
PARENTS = {name: (sire, dam) for name, sire, dam in ROWS}
RECORDS = pd.DataFrame({"id": list("abce"), "weight": [3.1, 2.7, 4.2, 3.3]})


def frame(rows=ROWS, headings=("id", "sire", "dam")):
    return pd.DataFrame(rows, columns=list(headings))


def load(pedigree, records=RECORDS, **options):
    return load_data(phenotypes=records, trait="weight", pedigree=pedigree, **options)


@given(
    st.permutations(ROWS), st.sampled_from(["", "0", "NA", ".", "-", "*", "?", "Unknown", "000", "-9", 0.0])
)
def test_any_order_and_any_code_for_an_unknown_parent(rows, code):
    dataset = load(frame([[cell or code for cell in row] for row in rows])).dataset
    assert dataset.ids == tuple("abcdes")
    assert dataset.pedigree.sire.tolist() == [5, 5, 0, -1, -1, -1]
    assert dataset.pedigree.dam.tolist() == [3, -1, 1, -1, 2, -1]
    assert dataset.pedigree.inbreeding.tolist() == [0, 0, 0.125, 0, 0, 0]


@pytest.mark.parametrize(
    "content",
    [
        "s 0 0\nd 0 0\na s d\nb s 0\nc a b\ne 0 c\n",
        "a s d\nb s 0\nc a b\ne 0 c\n",
        "Tier;Vater;Mutter\na;s;d\nb;s;\nc;a;b\ne;;c\n",
        "Herd book\n\nborn,Dam ID,Animal,Sire ID\n1,d,a,s\n1,,b,s\n2,b,c,a\n3,c,e,\n3,c,e,0\n",
        'animal dam sire\n"1" a d s\n"2" b NA s\n"3" c b a\n"4" e c NA\n',
        "id,father,mother\n0,0,0\na,s,d\nb,s,0\nc,A,b\ne,0,c\n",
    ],
)
def test_layouts(tmp_path, content):
    (file := tmp_path / "pedigree.txt").write_text(content)
    assert read_pedigree(file).parents == PARENTS


def test_an_animal_may_be_numbered_zero():
    assert read_pedigree(frame([(0, -1, -1), (1, -1, -1), (2, 0, 1)])).parents["2"] == ("0", "1")


def test_a_plant_may_be_either_parent_and_be_selfed():
    rows = [("a", "s", "d"), ("b", "a", "a"), ("c", "d", "s"), ("e", "b", "b")]
    assert load(frame(rows, ["line", "female", "male"])).dataset.pedigree.inbreeding.max() == 0.75


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (
            [("s", "c2", ""), ("c2", "a", ""), *ROWS[1:]],
            "a, whose parent is s, whose parent is c2, whose .* a",
        ),
        ([("s", "s", ""), *ROWS[1:]], "makes s its own ancestor"),
        ([*ROWS, ("f", "d", "")], "d is both the sire of f and the dam of a"),
        ([*ROWS, ("a", "s", "b")], "gives a different parents on lines 3 and 7"),
        ([*ROWS, ("", "s", "d")], "Line 7 .* has parents"),
        ([*ROWS, ("007", "", ""), ("f", "7", "")], "leading zeros.*7 and 007"),
        (ROWS[:2], "names no parent"),
        ([("x", "y", "z")], "Most records are of individuals that .* lacks"),
    ],
)
def test_faults_are_named(rows, complaint):
    with pytest.raises(InputError, match=complaint):
        load(frame(rows))


def test_what_cannot_be_told_is_refused(tmp_path, monkeypatch):
    (file := tmp_path / "herd.fam").write_text("f a s d 1 -9\nf b s 0 2 -9\n")
    with pytest.raises(InputError, match="Head the columns id, sire and dam"):
        load(file)
    for parent in ("parent{}", "Parent {} name"):
        with pytest.raises(InputError, match="headed dam"):
            load(frame(headings=["id", parent.format(1), parent.format(2)]), maternal=True)
    with pytest.raises(InputError, match="needs the individuals' pedigree"):
        load(None, maternal=True)
    with pytest.raises(InputError, match="coding describes genotypes"):
        load(frame(), coding="0/1")
    monkeypatch.setattr(limits, "MAX_PEDIGREE", 5)
    file.write_text("# without a header\n" + frame().to_csv(index=False, header=False))
    for pedigree in (frame(), file):
        with pytest.raises(InputError, match="more than 5 rows"):
            load(pedigree)


def test_a_recorded_stranger_is_a_founder_unless_dropped():
    records = pd.concat([RECORDS, pd.DataFrame({"id": ["z"], "weight": [3.0]})], ignore_index=True)
    loaded = load(frame(), records)
    assert loaded.dataset.ids[-1] == "z" and len(loaded.phenotypes) == 5
    assert any("as unrelated founders: z" in note for note in loaded.notes)
    assert len(load(frame(), records, drop_ungenotyped=True).phenotypes) == 4


def test_the_gryphons_pedigree_is_that_of_mcmcglmm(reference_data):
    folder = reference_data / "data/gryphon"
    expected = json.loads((folder / "reference.json").read_text())["pedigree"]
    ids, pedigree = read_pedigree(folder / "pedigree.csv").indexed()
    found = {
        "individuals": len(ids),
        "mean_inbreeding": pedigree.inbreeding.mean(),
        "A_inverse_trace": pedigree.precision.trace(),
        "A_inverse_sum": pedigree.precision.sum(),
        "log_det_A": pedigree.log_determinant,
    }
    assert found == pytest.approx({name: expected[name] for name in found}, rel=1e-7)


def test_mrodes_single_step(reference_data):
    folder = reference_data / "data/mrode"
    expected = json.loads((folder / "reference.json").read_text())["examples"]["single_step"]["recomputed"]
    dataset = load_data(
        phenotypes=folder / "single_step_pheno.csv",
        genotypes=folder / "single_step_geno.csv",
        pedigree=folder / "single_step_pedigree.csv",
        trait="fat",
    ).dataset
    design = np.column_stack([dataset.records.fixed, np.eye(26)[dataset.records.individual]])
    equations = design.T @ design
    equations[1:, 1:] += 245 / 35.241 * dataset.pedigree.precision
    values = np.linalg.solve(equations, design.T @ dataset.records.response)[1:]
    assert_allclose(values[np.argsort(list(map(int, dataset.ids)))], expected["breeding_values"], atol=1e-6)
