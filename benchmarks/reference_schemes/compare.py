"""Run the five schemes of this folder on AlphaSimR's own founders, effects and environments.

    python benchmarks/reference_schemes/compare.py FOLDER [--replicates 40] [--seed 1]

FOLDER holds AlphaSimR 2.1.0's founders, effects and yearly results.
Each statistic is averaged over the last five years of a replicate, and z is the mean difference between
paired replicates over its standard error. The seconds are those of a whole replicate, from its effects on.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from breeding_sim import load_study
from breeding_sim.simulate import Population, read_founders
from breeding_sim.simulate.circumstances import Environments
from breeding_sim.simulate.founder_panel import FounderPanel
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.population_settings import FounderFiles
from breeding_sim.simulate.settings import AnalysedTrials
from breeding_sim.simulate.trait import Trait
from breeding_sim.study.spec.scenarios import scenarios_of

LAST_YEARS = 5
# By the name of AlphaSimR's results: our study, its scenario, and their founders.
SCHEMES = {
    "a_line_phenotypic": ("lines.yaml", "scheme=a_line_phenotypic", "line"),
    "b_line_genomic": ("lines.yaml", "scheme=b_line_genomic", "line"),
    "c_two_part": ("lines.yaml", "scheme=c_two_part", "line"),
    "d_hybrid": ("hybrids.yaml", "base", "hybrid"),
    "e_livestock": ("livestock.yaml", "base", "livestock"),
}
# Their names for our columns, where the two differ.
_THEIR_NAMES = {
    **{f"{trial}_cor_y_g": f"{trial}_accuracy" for trial in ("headrow", "pyt", "ayt", "a_tc1", "b_tc1")},
    **{f"young_{moment}_g": f"{moment}_g1" for moment in ("mean", "var")},
    **{f"young_{moment}_g_second": f"{moment}_g2" for moment in ("mean", "var")},
    "young_inbreeding": "pedigree_inbreeding",
    "young_het": "het",
    "young_exp_het": "exp_het",
    "hybrid_heterosis": "heterosis",
    "pyt_accuracy": "gs_accuracy",
    "ayt_accuracy": "of_last_years_pyt",
    "f1_accuracy": "cycle1_accuracy",
    "parents_accuracy": "cycle2_accuracy",
    "cycle2_accuracy": "of_the_best_of_each_family",
}
# Of the first trait: its mean, and the mean slope and the sd of the environments.
_FIRST_TRAIT = {"line": (1, 1, 2), "hybrid": (70, 0, 1), "livestock": (0, 0, 1)}


def founders_with(effects: dict[str, np.ndarray], panel: FounderPanel, kind: str) -> Population:
    """Schemes without markers get a token one."""
    sites, order = panel.sites, np.argsort(effects["qtl"])
    rows = {"qtl": effects["qtl"][order], "markers": np.sort(effects.get("markers", [0]))}
    loci = [Loci(sites.chromosomes[own], sites.morgans[own], sites.base_pairs[own]) for own in rows.values()]
    genome = Genome(panel.boundaries, *loci, interference=2.6)
    alleles = {name: panel.alleles[:, :, own] for name, own in rows.items()}
    drawn = {key: Trait.from_additive(effects[key][order].astype(float)) for key in effects.keys() - rows}
    base = Population.from_alleles(genome, drawn["a"], **alleles).genotypes("qtl")
    mean, mean_slope, environment_sd = _FIRST_TRAIT[kind]
    first = replace(drawn["a"], dominance=drawn["d"].additive) if "d" in drawn else drawn["a"]
    if "k" in drawn:
        first = replace(first, slope=drawn["k"].with_mean(mean_slope, base), environment_sd=environment_sd)
    others = [replace(drawn["a2"], name="second").with_mean(0, base)] if "a2" in drawn else []
    return Population.from_alleles(genome, [first.with_mean(mean, base), *others], **alleles)


def compare(folder: Path, name: str, replicates: int, seed: int) -> tuple[pd.DataFrame, float]:
    """Both programs' means with z, and our median CPU seconds for a replicate."""
    study, scenario, kind = SCHEMES[name]
    source = scenarios_of(load_study(Path(__file__).with_name(study)))[scenario].study.source
    files = FounderFiles(
        genotypes=folder / f"founders/{kind}.vcf.gz", map=folder / f"founders/{kind}_map.csv"
    )
    panel, effects = read_founders(files), dict(np.load(folder / f"effects/{kind}.npz"))
    results = pd.read_csv(folder / f"{name}.csv").query("year > 0")
    if results["year"].min() > 1:  # it goes on from the phenotypic scheme
        burn_in = pd.read_csv(folder / "a_line_phenotypic.csv", usecols=["replicate", "year", "w"])
        results = pd.concat([burn_in[burn_in["year"] < results["year"].min()], results])
    ours, theirs, seconds, failures = [], [], [], []
    for number in range(replicates):
        own, start = results[results["replicate"] == number + 1], time.process_time()
        founders = founders_with({key: drawn[number] for key, drawn in effects.items()}, panel, kind)
        years = tuple(own["w"] / founders.trait.environment_sd) if "w" in own else ()
        changes = {
            "environments": Environments(year_share=1, years=years),
            "trials": AnalysedTrials(years=()),
        }
        paired = source.model_copy(update=changes)
        yearly = paired.runner(failures)(seed, number + 1, founders).years.rename(columns=_THEIR_NAMES)
        seconds.append(time.process_time() - start)
        # The first cycle's candidates are those that the year before left.
        first_cycle = yearly.filter(regex="^recurrent_(mean|var)_g$").shift()
        yearly = yearly.join(first_cycle.rename(columns=lambda name: name.replace("recurrent", "cycle1")))
        ours.append(yearly.drop(columns="year").tail(LAST_YEARS).mean())
        theirs.append(own.tail(LAST_YEARS).mean().dropna())
    assert not failures, failures[0]
    here, there = pd.DataFrame(ours).align(pd.DataFrame(theirs), join="inner", axis=1)
    table = {
        "ours": here.mean(),
        "alphasimr": there.mean(),
        "z": (here - there).mean() / (here - there).sem(),
    }
    return pd.DataFrame(table), float(np.median(seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--schemes", nargs="+", choices=SCHEMES, default=list(SCHEMES))
    arguments = parser.parse_args()
    for name in arguments.schemes:
        table, seconds = compare(arguments.folder, name, arguments.replicates, arguments.seed)
        largest = table.z.abs().max()
        print(f"{name}: {len(table)} statistics, largest |z| {largest:.1f}, {seconds:.3f} CPU seconds")
        print(table.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
