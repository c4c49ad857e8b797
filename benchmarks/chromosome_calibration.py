"""The chromosomes' shares and the values of bpcrr-chromosomes against the truth, on the mice's genotypes.

    python benchmarks/chromosome_calibration.py INDIVIDUALS TRIALS

It needs BREEDING_SIM_REFERENCE_DATA.
"""

import sys

import numpy as np
import pandas as pd
import reference_data
from threadpoolctl import threadpool_limits

from breeding_sim.data.chromosomes import Chromosomes
from breeding_sim.data.dataset import Dataset, Records
from breeding_sim.data.genotypes import Genotypes
from breeding_sim.data.markers import select_markers
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.evaluation.tables.variances import chromosome_table
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.seeds import random_stream

GENES, HERITABILITY = 1000, 0.5
# How many genes of one chromosome make a further part of the variance, and how large a part.
TRAITS = {"polygenic": (1, 0.0), "one large gene": (1, 0.3), "one large chromosome": (50, 0.3)}


def trial(genotypes: Genotypes, individuals: int, trait: str, number: int) -> dict:
    rng, (large_genes, large_share) = random_stream(number, trait, individuals), TRAITS[trait]
    rows = np.sort(rng.choice(len(genotypes.ids), individuals, replace=False))
    markers = select_markers(genotypes.of_individuals(rows), min_maf=0.02)[0]
    codes, chromosomes = markers.matrix(), Chromosomes.of(markers.genotypes.markers).markers
    large, effects = rng.integers(len(chromosomes)), np.zeros(codes.shape[1])
    for among, count, share in [
        (len(effects), GENES, 1 - large_share),
        (chromosomes[large], large_genes, large_share),
    ]:
        genes, sizes = rng.choice(among, count, replace=False), rng.normal(size=count)
        effects[genes] += sizes * np.sqrt(HERITABILITY * share) / np.std(codes[:, genes] @ sizes)
    genetic = codes @ effects
    truth = np.array([np.var(codes[:, columns] @ effects[columns]) for columns in chromosomes])
    truth /= truth.sum()
    records = Records.one_each(rng.normal(genetic, np.sqrt(1 - HERITABILITY)))
    data = Dataset(markers.genotypes.ids, {}, records, markers)

    method = resolve_method("bpcrr-chromosomes")
    fit, plain = (estimator_for(one).fit(data, rng=rng) for one in (method, "bpcrr"))
    assert fit.draw is not None
    table = chromosome_table(fit, fit.draw(500, rng), build_model(method, data))
    assert table is not None
    covered = (table["lower"] < truth) & (truth < table["upper"])
    flagged, values = table["probability_above"] >= 0.99, fit.values["genetic"]
    accuracy, of_plain = (np.corrcoef(one.values["genetic"].mean, genetic)[0, 1] for one in (fit, plain))
    of_large = {"true": truth, "estimated": table["share"], "covered": covered, "flagged": flagged}
    return {
        "trait": trait,
        "ok": fit.status == "ok",
        "shares covered": covered.mean(),
        "wrongly flagged": np.any(flagged & (truth <= table["marker_share"])),
        **{f"large: {name}": float(column[large]) for name, column in of_large.items() if large_share},
        "values covered": np.mean((values.quantile(0.025) < genetic) & (genetic < values.quantile(0.975))),
        "accuracy": accuracy,
        "gain over bpcrr": accuracy - of_plain,
    }


def main(individuals: str, trials: str) -> None:
    genotypes = read_genotypes(reference_data.genotype_file("mice"))
    rows = [trial(genotypes, int(individuals), trait, one) for trait in TRAITS for one in range(int(trials))]
    print(pd.DataFrame(rows).groupby("trait", sort=False).agg(["mean", "sem"]).T.round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
