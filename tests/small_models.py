"""Small random datasets of one trait, and their models."""

import numpy as np
from marker_data import sib_dosages

from breeding_sim.data.dataset import Dataset, Grouping, Records
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model


def trial(seed, lines=20, markers=60, heritability=0.5):
    """One record for each line."""
    rng = np.random.default_rng(seed)
    dosages = sib_dosages(rng, lines, markers)
    genetic = dosages @ rng.normal(size=markers) + (dosages == 1) @ rng.normal(0, 0.5, markers)
    response = (
        3 + genetic / genetic.std() * heritability**0.5 + rng.normal(0, (1 - heritability) ** 0.5, lines)
    )
    return Dataset.one_record_each(response, relationships_from_dosages(dosages))


def parents_and_hybrids(seed, parents, crosses, heritability):
    """The inbred parents have one dominance value between them, so that matrix is singular."""
    rng = np.random.default_rng(seed)
    lines = 2.0 * rng.binomial(1, rng.uniform(0.1, 0.9, 300), (parents, 300))
    pairs = rng.permutation(np.transpose(np.triu_indices(parents, 1)))[:crosses]
    dosages = np.vstack([lines, lines[pairs].mean(axis=1)])
    genetic = dosages @ rng.normal(size=300) + (dosages == 1) @ rng.normal(0, 0.5, 300)
    noise = rng.normal(0, (1 - heritability) ** 0.5, len(dosages))
    response = genetic / genetic.std() * heritability**0.5 + noise
    return Dataset.one_record_each(response, relationships_from_dosages(dosages))


def field_records(seed, lines=10, records=26, groupings=("block",)):
    """Weighted, repeated records with a covariate and random effects. The last line has no record."""
    rng = np.random.default_rng(seed)
    base = trial(seed, lines)
    individual = rng.integers(lines - 1, size=records)
    fixed = np.column_stack([np.ones(records), rng.normal(5, 2, records)])
    weights = rng.choice([0.5, 1.0, 2.0], records)
    groups = {name: Grouping(tuple("abcdefg"), rng.integers(7, size=records)) for name in groupings}
    response = base.records.response[individual] + fixed @ [1, 0.3] + rng.normal(0, 0.7 / weights**0.5)
    response += sum(rng.normal(0, 0.6, 7)[group.codes] for group in groups.values())
    return Dataset(
        base.ids, base.relationships, Records(individual, response, weights, fixed, ("mu", "x"), groups)
    )


def unequal_effects(seed, lines, records, sds):
    """Many records, with random effects whose numbers of levels and sds are the items of `sds`."""
    rng, base = np.random.default_rng(seed), trial(seed, lines, markers=150)
    individual, ones = rng.integers(lines, size=records), np.ones(records)
    groups = {
        f"of{count}": Grouping(tuple(map(str, range(count))), rng.integers(count, size=records))
        for count in sds
    }
    response = base.records.response[individual] + rng.normal(size=records)
    response += sum(rng.normal(0, sd, count)[groups[f"of{count}"].codes] for count, sd in sds.items())
    return Dataset(
        base.ids, base.relationships, Records(individual, response, ones, ones[:, None], ("mu",), groups)
    )


def model_of(method, data, **changes):
    return build_model(resolve_method({"name": method, **changes}), data)
