"""Chromosomes from genotype files and maps, and each one's principal components."""

from dataclasses import replace

import numpy as np
import pytest
from marker_data import family_dosages, genotypes_of, population

from breeding_sim.data import decompositions
from breeding_sim.data.chromosome_components import ChromosomeComponents
from breeding_sim.data.chromosomes import POOLED, Chromosomes
from breeding_sim.data.genotypes import marker_table, position_name
from breeding_sim.data.markers import select_markers
from breeding_sim.data.readers.genetic_map import on_map
from breeding_sim.errors import InputError


def table_of(sizes):
    labels = [label for label, size in sizes.items() for _ in range(size)]
    return marker_table(
        [(f"m{at}", label and position_name(label, at), "A", "C") for at, label in enumerate(labels)]
    )


def test_scaffolds_and_unplaced_markers_are_pooled():
    scaffolds = {f"scaffold_{number}": 3 for number in range(200)}
    found = Chromosomes.of(
        table_of({"Z": 40, "chr10": 50, "2": 30, "02": 30, "0": 20, "Un": 15, "": 5, **scaffolds})
    )
    assert found.names == ("2", "10", "Z", POOLED)
    assert list(map(len, found.markers)) == [60, 50, 40, 640]
    assert "640 markers" in found.notes()[0] and "200 small scaffolds" in found.notes()[0]


def test_chromosomes_that_pandas_wrote_as_decimals_are_whole_numbers():
    found = Chromosomes.of(table_of({"10.0": 20, "2.0": 20, "2": 10, "0.0": 15}))
    assert found.names == ("2", "10", POOLED)
    assert list(map(len, found.markers)) == [30, 20, 15]


def test_only_the_fifty_largest_stand_alone():
    found = Chromosomes.of(table_of({f"c{number}": 20 + number for number in range(60)}))
    assert found.names == (*(f"c{number}" for number in range(10, 60)), POOLED)


@pytest.mark.parametrize(
    ("sizes", "message"),
    [({"": 50}, "do not say which"), ({"0": 50}, "do not say which"), ({"1": 50, "2": 3}, "of which 1 has")],
)
def test_too_few_chromosomes_are_an_error(sizes, message):
    with pytest.raises(InputError, match=message):
        Chromosomes.of(table_of(sizes))


def test_a_map_needs_no_positions_and_overrules_the_genotypes(tmp_path):
    genotypes, file = genotypes_of(np.zeros((3, 5))), tmp_path / "map.csv"
    file.write_text("Chr;SNP\n2B;m1\nchr7;m0\nNA;m2\n3;m3\n4;m3\n5;elsewhere\n")
    mapped = on_map(genotypes, file)
    assert mapped.markers["position"].tolist() == ["7:0", "2B:1", "", "", ""]
    assert "several places: m3" in mapped.notes[0] and "2 of 5 markers" in mapped.notes[1]
    file.write_text("marker,chromosome\nm0,10.0\nm1,0.0\nm2,\n")
    assert on_map(genotypes, file).markers["position"].tolist() == ["10:0", "", "", "", ""]
    file.write_text("marker,chromosome\nelsewhere,1\n")
    with pytest.raises(InputError, match="No marker of the genotypes"):
        on_map(genotypes, file)


@pytest.mark.parametrize("individuals", [25, 120], ids=["wide", "tall"])
def test_each_chromosome_has_the_fewest_singular_vectors_that_hold_its_share(individuals):
    rng = np.random.default_rng(0)
    genotypes = genotypes_of(family_dosages(individuals, 90, rng, missing=0.05))
    shuffled = table_of({"1": 50, "2": 40}).iloc[rng.permutation(90)].reset_index(drop=True)
    markers = select_markers(replace(genotypes, markers=shuffled))[0]
    found, codes = ChromosomeComponents.of(markers, 1000, 0.8), markers.matrix()
    for columns, scores in zip(
        found.chromosomes.markers, np.split(found.scores, found.counts[:1], axis=1), strict=True
    ):
        left, lengths, _ = np.linalg.svd(codes[:, columns], full_matrices=False)
        count = np.argmax(np.cumsum(lengths**2) >= 0.8 * np.sum(lengths**2)) + 1
        np.testing.assert_allclose(np.abs(scores), np.abs(left * lengths)[:, :count], atol=1e-3)
    effects = rng.normal(size=len(found))
    np.testing.assert_allclose(
        codes @ found.marker_effects(markers, effects), found.scores @ effects, atol=1e-8
    )
    np.testing.assert_allclose(found.spanned(markers, codes.T).T, found.scores, atol=1e-8)
    assert np.sum(codes**2) / np.sum(found.scores**2) - 1 == pytest.approx(found.left_out, rel=1e-4)


def test_a_limit_on_components_costs_long_and_short_chromosomes_alike(monkeypatch):
    markers = population(0, 300, (240, 120, 60))[0].markers
    exact = ChromosomeComponents.of(markers, 60, 0.99)
    held = [one.squared_singular_values.sum() / one.total_sum_of_squares for one in exact.loadings]
    assert len(exact) == 60 and np.ptp(held) < 0.03 and max(held) < 0.95
    monkeypatch.setattr(decompositions, "_QUICKLY_EXACT", 0)
    monkeypatch.setattr(decompositions.limits, "MAX_COMPONENT_CELLS", 300 * 60)
    assert ChromosomeComponents.of(markers, 1000, 0.99).left_out == pytest.approx(exact.left_out, rel=0.01)
