import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from simulate import small
from simulate.small import BANK

from breeding_sim.data.genotypes import numbered_genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.errors import InputError
from breeding_sim.simulate.selection import Selector, select_on_model
from breeding_sim.simulate.verbs import doubled_haploids, phenotype, pool, select, self_pollinate
from breeding_sim.simulate.wheat import run_programme

SELECTIONS = ("parents", "preliminary", "advanced", "elite")


def run(selectors, seed=1, **changes):
    return run_programme(small.programme(**changes), BANK, np.random.default_rng(seed), selectors=selectors)


def watching(seen, matrices=()):
    """Selects on phenotype, and keeps each dataset in `seen`."""
    return Selector(lambda dataset, rng: seen.append(dataset) or dataset.records.response, matrices)


def gblup(dataset, rng):
    additive, records = dataset.relationships["additive"], dataset.records
    centred = records.response - np.average(records.response, weights=records.weights)
    return additive @ np.linalg.solve(additive + np.diag(6 / records.weights), centred)


@pytest.fixture
def lines(rng):
    selfed = self_pollinate(small.random_population(rng, individuals=2)[0], progeny=15, rng=rng)
    return pool(
        phenotype(selfed[:20], residual_variance=6, replicates=2, rng=rng),
        phenotype(selfed[20:], residual_variance=6, replicates=5, rng=rng),
    )


def test_a_selector_sees_weighted_records_segregating_markers_and_their_matrices(lines, rng):
    seen = []
    select_on_model(lines, 3, watching(seen, ("additive", "dominance")), rng=rng)
    [dataset], dosages = seen, lines.dosages("markers")
    assert_array_equal(dataset.records.response, lines.phenotypes)
    assert dataset.records.weights.tolist() == [2] * 20 + [5] * 10
    assert list(dataset.relationships) == ["additive", "dominance"]
    expected = select_markers(numbered_genotypes(dataset.ids, dosages))[0]
    assert len(expected.mean_dosage) < dosages.shape[1]
    for term, matrix in dataset.relationships.items():
        [(_, codes)], [(_, expected_codes)] = dataset.markers.codes(term), expected.codes(term)
        assert_allclose(codes, expected_codes, atol=1e-6)
        product = codes @ codes.T
        assert_allclose(matrix, product / np.exp(np.log(np.diag(product)).mean()), atol=1e-5)


def test_only_the_shortlist_can_be_kept(lines, rng):
    worst_first = Selector(lambda dataset, rng: -dataset.records.response, ())
    ranked = sorted(lines.phenotypes, reverse=True)
    assert select_on_model(lines, 2, worst_first, shortlist=5, rng=rng).phenotypes.tolist() == [
        ranked[4],
        ranked[3],
    ]
    assert select_on_model(lines, 1, worst_first, rng=rng).phenotypes.tolist() == ranked[-1:]


def test_a_selector_cannot_change_the_phenotypes(lines, rng):
    def in_place(dataset, rng):
        return np.negative(dataset.records.response, out=dataset.records.response)

    lowest = lines.phenotypes.min()
    assert select_on_model(lines, 1, Selector(in_place, ()), rng=rng).phenotypes == [lowest]


def test_without_a_segregating_marker_phenotypes_decide(lines, rng):
    clone = doubled_haploids(lines[:1], progeny=1, rng=rng)[np.zeros(9, int)]
    grown, seen = phenotype(clone, residual_variance=1, rng=rng), []
    assert_array_equal(
        select_on_model(grown, 2, watching(seen), rng=rng).phenotypes, select(grown, 2).phenotypes
    )
    assert not seen


def test_each_selection_ranks_its_shortlist_after_the_burn_in():
    seen = {name: [] for name in SELECTIONS}
    watched = run({name: watching(seen[name]) for name in SELECTIONS}, burn_in=6, shortlist=55)
    sizes = {name: [len(dataset.ids) for dataset in datasets] for name, datasets in seen.items()}
    assert sizes == {"parents": [55] * 2, "preliminary": [120] * 2, "advanced": [55] * 2, "elite": [25] * 2}
    usual = run({})
    for column in ("parents_mean_g", "ayt_mean_g", "parents_from_ayt", "eyt_accuracy"):
        assert_array_equal(watched.years[column], usual.years[column])
    assert_array_equal(usual.years.eyt_accuracy[1:], usual.years.ayt_cor_y_g[:-1])


def test_gblup_chooses_parents_more_accurately_than_phenotypes():
    selectors = {"parents": Selector(gblup, ("additive",))}
    differences = [
        run(selectors, seed, years=2, trials={"years": []}).years.parents_accuracy[1]
        - run({}, seed, years=2, trials={"years": []}).years.parents_accuracy[1]
        for seed in range(10)
    ]
    assert np.mean(differences) > 3 * np.std(differences, ddof=1) / np.sqrt(10)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda: run({"headrow": watching([])}), "no selection 'headrow'"),
        (lambda: run({"elite": Selector(lambda dataset, rng: [1.0], ())}), "each of the 25 candidates"),
        (lambda: run({"elite": Selector(lambda dataset, rng: np.full(25, np.nan), ())}), "finite"),
        (lambda: Selector(gblup, ("A",)), "matrices are among"),
    ],
)
def test_impossible_selectors_are_refused(request_, message):
    with pytest.raises(InputError, match=message):
        request_()


def test_a_model_needs_phenotypes(rng):
    with pytest.raises(InputError, match="no phenotypes"):
        select_on_model(small.random_population(rng)[0], 2, watching([]), rng=rng)
