"""Compare the simulator with AlphaSimR 2.1.0: founders, traits, meiosis and years 21–30.

    python benchmarks/against_alphasimr.py [--replicates 60] [--bank FOLDER]

z is the difference over its standard error. AlphaSimR's 12 programmes share founders in pairs, so their
standard errors come from 6 pair means, and z has about the tails of Student's t with 5 degrees of freedom.
"""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.founders import Chromosome, load_chromosome, simulate_chromosome
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.meiosis import draw_meioses
from breeding_sim.simulate.settings import AnalysedTrials, WheatProgramme
from breeding_sim.simulate.wheat import run_programme

REFERENCE = Path(__file__).resolve().parents[1] / "tests/simulate/alphasimr"
PAPER = WheatProgramme(trials=AnalysedTrials(years=()))
MINOR_COUNTS = ((1, 1), (2, 2), (3, 5), (6, 10), (11, 15), (16, 20), (21, 25))
CENTIMORGANS = (0, 0.01, 0.03, 0.1, 0.3, 1, 2, 5, 10, 20, 50, 143)


def compare(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """Each frame has one row per independent unit, and one column per statistic."""
    theirs = theirs[ours.columns]
    return _with_z(ours.mean(), ours.sem(), theirs.mean(), theirs.sem())


def compare_founders(bank: Sequence[Chromosome], rng: np.random.Generator) -> pd.DataFrame:
    ours = pd.DataFrame([_chromosome_statistics(chromosome, rng) for chromosome in bank])
    return compare(ours, pd.read_csv(REFERENCE / "founders.csv"))


def compare_traits(
    settings: WheatProgramme, bank: Sequence[Chromosome], replicates: int, rng: np.random.Generator
) -> pd.DataFrame:
    rows = []
    for _ in range(replicates):
        founders = draw_founders(settings.genome, settings.trait, bank, rng)
        trait, qtl = founders.trait, founders.genotypes("qtl")
        rows.append(
            {
                "var_g": founders.genetic_values.var(),
                "var_x": trait.decompose(qtl)["epistasis"].var(),
                "var_d_random_mating": trait.random_mating_dominance_variance(qtl),
                "sd_a": trait.additive.std(),
                "sd_d": trait.dominance.std(),
                "sd_e": trait.epistatic.std(),
            }
        )
    return compare(pd.DataFrame(rows), pd.read_csv(REFERENCE / "traits.csv").groupby("founder_set").mean())


def compare_meiosis(rng: np.random.Generator) -> pd.DataFrame:
    reference = pd.read_csv(REFERENCE / "meiosis.csv")
    ours = pd.Series(
        [
            _recombinant_fraction(row.interference, row.distance_morgan, row.gametes, rng)
            for row in reference.itertuples()
        ]
    )
    theirs = reference.recombinant_fraction
    ours_se, theirs_se = (np.sqrt(share * (1 - share) / reference.gametes) for share in (ours, theirs))
    names = [f"ν {row.interference:g}, {row.distance_morgan:g} M" for row in reference.itertuples()]
    return _with_z(ours, ours_se, theirs, theirs_se).set_axis(names)


def compare_years(
    settings: WheatProgramme, bank: Sequence[Chromosome], replicates: int, rng: np.random.Generator
) -> pd.DataFrame:
    runs = [run_programme(settings, bank, stream).years for stream in rng.spawn(replicates)]
    ours = pd.DataFrame([years.query("year >= 21").drop(columns="year").mean() for years in runs])
    theirs = pd.read_csv(REFERENCE / "years.csv").query("year >= 21").groupby("founder_set").mean()
    return compare(ours.filter(theirs.columns), theirs)


def _with_z(ours: pd.Series, ours_se: pd.Series, theirs: pd.Series, theirs_se: pd.Series) -> pd.DataFrame:
    z = (ours - theirs) / np.hypot(ours_se, theirs_se)
    return pd.DataFrame({"ours": ours, "ours_se": ours_se, "theirs": theirs, "theirs_se": theirs_se, "z": z})


def _chromosome_statistics(chromosome: Chromosome, rng: np.random.Generator) -> dict[str, float]:
    sites = np.sort(rng.choice(len(chromosome.positions), 2000, replace=False))
    alleles, centimorgans = chromosome.alleles[:, sites], 143 * chromosome.positions[sites]
    frequency, derived = alleles.mean(axis=0), alleles.sum(axis=0)
    minor = np.minimum(derived, len(alleles) - derived)
    first, second = np.triu_indices(np.sum(minor >= 3), k=1)
    r2 = np.corrcoef(alleles[:, minor >= 3].T)[first, second] ** 2
    distance = centimorgans[minor >= 3][second] - centimorgans[minor >= 3][first]
    return {
        "exp_het": np.mean(2 * frequency * (1 - frequency)),
        "mean_derived_freq": frequency.mean(),
        **{f"mac_{low}_{high}": np.mean((low <= minor) & (minor <= high)) for low, high in MINOR_COUNTS},
        **{
            f"r2_{near}_{far}cM": r2[(near <= distance) & (distance < far)].mean()
            for near, far in pairwise(CENTIMORGANS)
        },
    }


def _recombinant_fraction(
    interference: float, morgans: float, gametes: int, rng: np.random.Generator
) -> float:
    ends = Loci(np.zeros(2, int), np.array([0, morgans]), np.arange(2))
    meioses = draw_meioses(Genome(np.array([0, 1.5]), ends, ends, interference), gametes, rng)
    parent = np.array([[[0b00], [0b11]]], np.uint64)
    alleles = meioses.recombine(np.arange(gametes), ends, parent, np.zeros(gametes, int))
    return float(np.isin(alleles, [0b01, 0b10]).mean())


def _print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n| {title} | breeding-sim | AlphaSimR | z |\n| --- | --- | --- | --- |")
    for name, row in table.iterrows():
        places = max(0, 1 - int(np.floor(np.log10(row.theirs_se))))
        ours = f"{row.ours:.{places}f} ± {row.ours_se:.{places}f}"
        print(f"| `{name}` | {ours} | {row.theirs:.{places}f} ± {row.theirs_se:.{places}f} | {row.z:+.1f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--replicates", type=int, default=60)
    parser.add_argument(
        "--bank", type=Path, help="a folder of 0.npz, 1.npz, ... to read instead of simulating"
    )
    options = parser.parse_args()
    bank = [
        load_chromosome(options.bank / f"{index}.npz")
        if options.bank
        else simulate_chromosome(PAPER.founders, np.random.default_rng([2021, index]))
        for index in range(PAPER.bank_size)
    ]
    rng = np.random.default_rng(1)
    _print_table("Founder chromosomes", compare_founders(bank, rng))
    _print_table("Founder trait", compare_traits(PAPER, bank, options.replicates, rng))
    _print_table("Recombinant fraction", compare_meiosis(rng))
    _print_table("Years 21–30", compare_years(PAPER, bank, options.replicates, rng))


if __name__ == "__main__":
    main()
