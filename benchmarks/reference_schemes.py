"""Run four schemes, written with the verbs, on AlphaSimR's own founders, effects and environments.

    python benchmarks/reference_schemes.py FOLDER [--replicates 40]

FOLDER holds AlphaSimR 2.1.0's founders, effects and yearly results.
Each statistic is averaged over the last five years of a replicate, and z is the mean difference between
paired replicates over its standard error.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd

from breeding_sim import simulate as sim
from breeding_sim.simulate import Population
from breeding_sim.simulate.founder_panel import FounderPanel
from breeding_sim.simulate.genome import Genome, Loci
from breeding_sim.simulate.settings import FounderFiles
from breeding_sim.simulate.trait import Trait

Years = Iterator[dict[str, float]]
LAST_YEARS = 5
INDEX = {"yield": 0.1937, "second": 0.0568}


def doubled_haploid_lines(founders: Population, theirs: pd.DataFrame, rng: np.random.Generator) -> Years:
    """Doubled haploids in four trials. The years that have marker variances select on a ridge regression."""
    parents, last, history = founders, {}, sim.History(years=3)
    for year in theirs.itertuples():
        trial = {"residual_variance": 4, "environment": NormalDist(0, 2).cdf(year.w), "rng": rng}
        now, row = {}, {}
        if getattr(year, "marker_variance", np.nan) > 0:
            selector = ridge(year.residual_variance / year.marker_variance)
            estimates = sim.model_values(last["dh"], selector, history=history, rng=rng)
            row["gs_accuracy"] = correlation(estimates, last["dh"].genetic_values)
            parents = sim.pool(parents[10:], sim.select(last["dh"], 10, on=estimates))
            entries = sim.select(last["dh"], 150, on=estimates, most_per_family=5)
            now["pyt"] = sim.phenotype(entries, **trial)
        else:
            if "eyt" in last:
                parents = sim.pool(parents[10:], last["eyt"])
            if "dh" in last:
                now["headrow"] = sim.phenotype(last["dh"], replicates=4 / 9, **trial)
            if "headrow" in last:
                now["pyt"] = sim.phenotype(sim.select(last["headrow"], 150, most_per_family=5), **trial)
        for before, stage, count, replicates in (("pyt", "ayt", 30, 4), ("ayt", "eyt", 10, 8)):
            if before in last:
                now[stage] = sim.phenotype(sim.select(last[before], count), replicates=replicates, **trial)
        if "f1" in last:
            now["dh"] = sim.doubled_haploids(last["f1"], progeny=25, rng=rng)
            row |= moments("dh", now["dh"].values(founders.trait.slope), "slope")
        for stage, grown in now.items():
            row |= moments(stage, grown.genetic_values)
            if grown.phenotypes is not None:
                row[f"{stage}_accuracy"] = correlation(grown.phenotypes, grown.genetic_values)
            if stage.endswith("yt") and "marker_variance" in theirs:
                history.add(grown, year=year.year, stage=stage)
        last = now | {"f1": sim.cross(parents, crosses=40, progeny=1, rng=rng)}
        yield row | moments("parents", parents.genetic_values) | {"parents_exp_het": diversity(parents)}


def ridge(shrinkage: float) -> sim.Selector:
    """Unweighted, on unstandardised markers, as in AlphaSimR's RRBLUP."""

    def values(dataset, rng):
        codes = np.hstack([block for _, block in dataset.markers.codes()])
        records, recorded = dataset.records, codes[dataset.records.individual]
        covariance = recorded @ recorded.T + shrinkage * np.eye(len(records))
        solved = np.linalg.solve(covariance, np.column_stack([records.response, records.fixed]))
        years = np.linalg.solve(records.fixed.T @ solved[:, 1:], records.fixed.T @ solved[:, 0])
        return codes @ (recorded.T @ (solved[:, 0] - solved[:, 1:] @ years)).astype(codes.dtype)

    return sim.Selector(values, matrices=())


def hybrids(founders: Population, theirs: pd.DataFrame, rng: np.random.Generator) -> Years:
    """Two pools, whose lines go through three testcross trials with the other pool's testers."""
    parents = {"a": founders[:50], "b": founders[50:]}
    testers, last = {pool: own[:5] for pool, own in parents.items()}, {"a": {}, "b": {}}
    for w in theirs["w"]:
        trial, row = {"residual_variance": 270, "environment": NormalDist().cdf(w), "rng": rng}, {}
        for pool in "ab":
            if "tc3" in last[pool]:
                best = sim.select(last[pool]["tc3"], 10)
                parents[pool] = sim.pool(parents[pool][10:], best)
                testers[pool] = sim.pool(testers[pool][1:], best[:1])
        for pool, other in ("ab", "ba"):
            before, now = last[pool], {}
            if "f1" in before:
                new = sim.doubled_haploids(before["f1"], progeny=20, rng=rng)
                now["tc1"] = sim.phenotype_testcrosses(new, testers[other][:1], **trial)
            for source, stage, count, used, plots in (("tc1", "tc2", 80, 3, 2), ("tc2", "tc3", 20, 5, 4)):
                if source in before:
                    best = sim.select(before[source], count)
                    now[stage] = sim.phenotype_testcrosses(
                        best, testers[other][:used], replicates=plots, **trial
                    )
            for stage, population in (now | {"parents": parents[pool]}).items():
                row |= moments(f"{pool}_{stage}", population.genetic_values)
            row[f"{pool}_parents_exp_het"] = diversity(parents[pool])
            last[pool] = now | {"f1": sim.cross(parents[pool], crosses=20, progeny=1, rng=rng)}
        if "tc3" in last["a"]:
            finalists = last["a"]["tc3"], last["b"]["tc3"]
            values = sim.cross_factorial(*finalists, progeny=1, rng=rng).genetic_values
            row |= moments("hybrid", values)
            row["heterosis"] = values.mean() - sim.pool(*finalists).genetic_values.mean()
        first, second = (own.genotypes("qtl").allele_counts / 100 for own in parents.values())
        yield row | {"pool_divergence": np.mean((first - second) ** 2)}


def livestock(founders: Population, theirs: pd.DataFrame, rng: np.random.Generator) -> Years:
    """Discrete generations, selected by sex on an index of two traits."""
    parents = sim.assign_sexes(founders, males=10)
    for _ in range(len(theirs)):
        young = sim.cross_nested(parents.females, parents.males, progeny=8, rng=rng)
        young = sim.phenotype(
            young, residual_variance={"yield": 2, "second": 16}, residual_correlation=0.2, rng=rng
        )
        parents = sim.select(young, {"F": 50, "M": 10}, on=INDEX)
        (g1, g2), (y1, y2) = map(young.values, INDEX), map(young.phenotypes_of, INDEX)
        qtl, merit = young.genotypes("qtl"), g1 + g2 / 2
        yield {
            **{f"mean_{name}": own.mean() for name, own in (("g1", g1), ("g2", g2), ("merit", merit))},
            **{f"var_{name}": own.var() for name, own in (("g1", g1), ("g2", g2), ("merit", merit))},
            "cor_g": correlation(g1, g2),
            "cor_y": correlation(y1, y2),
            "index_accuracy": correlation(INDEX["yield"] * y1 + INDEX["second"] * y2, merit),
            "pedigree_inbreeding": young.pedigree().inbreeding.mean(),
            "het": qtl.heterozygosity.mean(),
            "exp_het": qtl.expected_heterozygosity.mean(),
        }


# By the name of AlphaSimR's results: the scheme, and its founders.
SCHEMES = {
    "a_line_phenotypic": (doubled_haploid_lines, "line"),
    "b_line_genomic": (doubled_haploid_lines, "line"),
    "d_hybrid": (hybrids, "hybrid"),
    "e_livestock": (livestock, "livestock"),
}
# Of the first trait: its mean, and the mean slope and the sd of the environments.
_FIRST_TRAIT = {"line": (1, 1, 2), "hybrid": (70, 0, 1), "livestock": (0, 0, 1)}


def moments(stage: str, values: np.ndarray, of: str = "g") -> dict[str, float]:
    return {f"{stage}_mean_{of}": values.mean(), f"{stage}_var_{of}": values.var()}


def correlation(first: np.ndarray, second: np.ndarray) -> float:
    return np.corrcoef(first, second)[0, 1]


def diversity(population: Population) -> float:
    return population.genotypes("qtl").expected_heterozygosity.mean()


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


def compare(folder: Path, name: str, replicates: int, rng: np.random.Generator) -> tuple[pd.DataFrame, float]:
    """Both programs' means with z, and our median CPU seconds for a replicate."""
    scheme, kind = SCHEMES[name]
    files = FounderFiles(
        genotypes=folder / f"founders/{kind}.vcf.gz", map=folder / f"founders/{kind}_map.csv"
    )
    panel, effects = sim.read_founders(files), dict(np.load(folder / f"effects/{kind}.npz"))
    results = pd.read_csv(folder / f"{name}.csv").query("year > 0")
    if name == "b_line_genomic":  # it goes on from year 15 of the phenotypic scheme
        burn_in = pd.read_csv(folder / "a_line_phenotypic.csv", usecols=["replicate", "year", "w"])
        results = pd.concat([burn_in.query("year <= 15"), results])
    ours, theirs, seconds = [], [], []
    for number in range(replicates):
        own, start = results[results["replicate"] == number + 1], time.process_time()
        founders = founders_with({key: drawn[number] for key, drawn in effects.items()}, panel, kind)
        years = list(scheme(founders, own, rng))
        seconds.append(time.process_time() - start)
        ours.append(pd.DataFrame(years[-LAST_YEARS:]).mean())
        theirs.append(own.tail(LAST_YEARS).mean())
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
    arguments = parser.parse_args()
    for name in SCHEMES:
        table, seconds = compare(arguments.folder, name, arguments.replicates, np.random.default_rng(1))
        largest = table.z.abs().max()
        print(f"{name}: {len(table)} statistics, largest |z| {largest:.1f}, {seconds:.3f} CPU seconds")
        print(table.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
