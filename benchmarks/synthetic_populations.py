"""Synthetic populations as bed files with records. The large ones also return their true values."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from bed_reader import create_bed, to_bed

_NO_CALL = -127  # as bed-reader writes it
_CHROMOSOMES = 30  # of the herds


class Population(NamedTuple):
    truth: pd.DataFrame  # by id, each genetic term's values
    variances: dict[str, float]  # realised
    factors: list[str]
    random: list[str]


def full_sibs(folder: Path, sizes: Iterable[int]) -> None:
    """Full-sib families of the same founders, with additive and dominant genes and a heritability of 0.4.

    Each size has the files SIZE.bed and SIZE.csv, with the traits y and y0 to y9.
    """
    rng, markers, chromosomes, founder_count, family_size = np.random.default_rng(1), 2000, 10, 60, 10
    founders = rng.random((founder_count, 2, markers)) < rng.uniform(0.1, 0.9, markers)
    additive, dominance = rng.normal(size=markers), rng.normal(0, 0.5, markers)
    switches = np.where(np.arange(markers) % (markers // chromosomes), chromosomes / markers, 0.5)
    for count in sizes:
        parents = rng.integers(founder_count, size=(2, count // family_size)).repeat(family_size, axis=1)
        strands = np.logical_xor.accumulate(rng.random((2, count, markers)) < switches, axis=2)
        dosages = np.where(strands, founders[parents, 0], founders[parents, 1]).sum(axis=0, dtype=np.int8)
        ids, names = [f"n{count}-{k}" for k in range(count)], [f"m{k}" for k in range(markers)]
        alleles = {"allele_1": ["A"] * markers, "allele_2": ["C"] * markers}
        to_bed(folder / f"{count}.bed", dosages, {"iid": ids, "sid": names, **alleles})
        genetic = dosages @ additive + (dosages == 1) @ dominance
        traits = {
            name: 0.4**0.5 * genetic / genetic.std() + rng.normal(0, 0.6**0.5, count)
            for name in ("y", *(f"y{run}" for run in range(10)))
        }
        pd.DataFrame({"id": ids, **traits}).to_csv(folder / f"{count}.csv", index=False)


def write_bed(folder: Path, individuals: int, markers: int, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """From blocks of markers × individuals, each a chromosome or part of one. Returns the ids."""
    ids = np.array([f"b{number:07}" for number in range(individuals)])
    properties = {
        "iid": ids,
        "sid": [f"m{number}" for number in range(markers)],
        "chromosome": ["1"] * markers,
        "bp_position": np.arange(markers) + 1,
        "allele_1": ["A"] * markers,
        "allele_2": ["C"] * markers,
    }
    with create_bed(folder / "geno.bed", individuals, markers, properties, num_threads=1) as bed:
        for dosages in blocks:
            for of_marker in dosages.astype(np.int8):
                bed.write(of_marker)
    return ids


def herds(
    folder: Path, individuals: int, markers: int, *, dominance: float = 0.0, hidden_genes: bool = False
) -> Population:
    """Livestock: five generations of half and full sibs in herds, after 100 generations of 200 parents.

    Chromosomes are one Morgan long. Sires are a hundredth of a generation, and vary widely in use, as
    herds do in size. One animal in 20 has no record. The 3,000 genes are among the markers unless hidden.
    """
    rng, generation = np.random.default_rng(1), individuals // 5
    matings = [rng.integers(200, size=(2, 200)) for _ in range(100)]
    for size in np.diff([0, *range(generation, 5 * generation, generation), individuals]):
        before = matings[-1].shape[1]
        use = rng.lognormal(0, 0.8, min(before // 2, max(size // 100, 20)))
        sires = rng.choice(len(use), size, p=use / use.sum())
        matings.append(np.stack([sires, before // 2 + rng.integers(min(before // 2, size // 3), size=size)]))
    values = np.zeros((2, individuals))

    def chromosome(count: int) -> np.ndarray:
        genes = min(3000 // _CHROMOSOMES, count)
        loci = count + genes * hidden_genes
        alleles = rng.random((2 * loci, 2, 200)) < 0.5
        haplotypes = np.packbits(alleles, axis=0)
        for parents in matings[:100]:
            haplotypes = _offspring(haplotypes, parents, rng)
        alleles = np.unpackbits(haplotypes, axis=0, count=2 * loci)
        common = np.sort(np.argsort(np.abs(alleles.mean(axis=(1, 2)) - 0.5))[: 19 * loci // 10])
        haplotypes = np.packbits(alleles[np.sort(rng.choice(common, loci, replace=False))], axis=0)
        generations = [haplotypes := _offspring(haplotypes, parents, rng) for parents in matings[100:]]
        both = np.concatenate(generations, axis=2)
        shifts = np.arange(7, -1, -1, dtype=np.uint8)[:, np.newaxis]
        dosages = np.vstack([(first >> shifts & 1) + (second >> shifts & 1) for first, second in both])[:loci]
        causal = rng.choice(loci, genes, replace=False)
        values[0] += rng.standard_normal(genes) @ dosages[causal]
        values[1] += rng.standard_normal(genes) @ (dosages[causal] == 1)
        return np.delete(dosages, causal, axis=0) if hidden_genes else dosages

    counts = np.diff(np.linspace(0, markers, _CHROMOSOMES + 1).astype(int))
    ids = write_bed(folder, individuals, markers, map(chromosome, counts))
    variances = {"additive": 0.3, "dominance": dominance, "herd": 0.15, "residual": 0.55 - dominance}
    values -= values.mean(axis=1, keepdims=True)
    values *= np.sqrt([[0.3], [dominance]]) / values.std(axis=1, keepdims=True)
    sizes = rng.lognormal(0, 0.8, individuals // 100)
    herd, sex = rng.choice(len(sizes), individuals, p=sizes / sizes.sum()), rng.integers(2, size=individuals)
    year = np.minimum(np.arange(individuals) // generation, 4)
    trait = values.sum(axis=0) + _standard(len(sizes), 0.15, rng)[herd] + 0.5 * sex + 0.1 * year
    trait += _standard(individuals, variances["residual"], rng)
    table = pd.DataFrame({"id": ids, "sex": sex, "year": year, "herd": herd, "trait": trait})
    table[rng.random(individuals) > 0.05].to_csv(folder / "pheno.csv", index=False)
    truth = pd.DataFrame({"additive": values[0], "dominance": values[1]}, ids)
    return Population(truth, variances, ["sex", "year"], ["herd"])


def _offspring(haplotypes: np.ndarray, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Haplotypes are bytes of eight loci × 2 × individuals, and cross over between bytes."""
    length, count = len(haplotypes), parents.size
    switches = np.zeros((length, count), dtype=bool)
    crossovers = rng.poisson(count)
    switches[rng.integers(length, size=crossovers), rng.integers(count, size=crossovers)] = True
    switches[0] = rng.random(count) < 0.5
    first, second = haplotypes.take(parents.ravel(), axis=2).swapaxes(0, 1)
    return np.where(np.logical_xor.accumulate(switches), first, second).reshape(length, 2, -1)


def _standard(count: int, variance: float, rng: np.random.Generator) -> np.ndarray:
    draws = rng.standard_normal(count)
    return (draws - draws.mean()) * np.sqrt(variance) / draws.std()


def islands(folder: Path, individuals: int, markers: int, *, records: int) -> Population:
    """A wild population: small families on eight islands, with missing calls and repeated records.

    Segments of 200 markers recombine freely, and each has 24 ancestral haplotypes.
    """
    rng, island_count, years, ancestral, segment = np.random.default_rng(1), 8, 15, 24, 200
    family = np.arange(individuals) // 6
    families = family[-1] + 1
    parents = np.stack([family, families + family // 3])
    island = family // 3 % island_count
    home = np.zeros(2 * families, dtype=int)
    home[parents] = island
    genetic = np.zeros(individuals)

    def segments() -> Iterator[np.ndarray]:
        for start in range(0, markers, segment):
            count = min(segment, markers - start)
            frequencies = rng.uniform(0.15, 0.85, (count, 1))
            pool = (rng.random((count, ancestral)) < frequencies).astype(np.int8)
            local = rng.integers(ancestral, size=(island_count, 2 * ancestral))
            carried = local[home, rng.integers(local.shape[1], size=(2, len(home)))]
            first, second = carried[rng.integers(2, size=parents.shape), parents]
            dosages = pool.take(first, axis=1) + pool.take(second, axis=1)
            genetic[:] += rng.standard_normal(5) @ dosages[rng.integers(count, size=5)]
            dosages.flat[rng.integers(dosages.size, size=int(0.005 * dosages.size))] = _NO_CALL
            yield dosages

    ids = write_bed(folder, individuals, markers, segments())
    genetic *= np.sqrt(0.33) / genetic.std()
    who = np.concatenate([np.arange(individuals), rng.integers(individuals, size=records - individuals)])
    year, sex = rng.integers(years, size=records), rng.integers(2, size=individuals)[who]
    trait = (genetic + rng.normal(0, 0.4, individuals) + rng.normal(0, 0.3, island_count)[island])[who]
    trait += 0.5 * sex + rng.normal(0, 0.3, years)[year] + rng.normal(0, 0.7, records)
    table = {"id": ids[who], "sex": sex, "island": island[who], "year": year, "trait": trait}
    pd.DataFrame(table).to_csv(folder / "pheno.csv", index=False)
    truth = pd.DataFrame({"additive": genetic - genetic.mean(), "dominance": 0.0}, ids)
    return Population(truth, {"additive": 0.33}, ["sex"], ["island", "year"])
