"""CPU time and peak memory from a bed file to the BPCRR posterior, on synthetic families.

python benchmarks/large_populations.py 3032 182848 --records 4400
python benchmarks/large_populations.py 30000 50000
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from breeding_sim.data.load import load_data
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.model.fit import Status
from breeding_sim.model.methods import resolve_method

ISLANDS, YEARS, ANCESTRAL_HAPLOTYPES, SEGMENT_MARKERS, FAMILY_SIZE = 8, 15, 24, 200, 6
MISSING_SHARE = 0.005
BED_CODES = np.array([3, 2, 0, 1], dtype=np.uint8)  # of the dosages 0, 1 and 2, and of a missing call


def write_population(folder: Path, individuals: int, markers: int, records: int) -> np.ndarray:
    """Full and half sibs on islands, with segments that recombine freely. Returns the genetic values."""
    rng = np.random.default_rng(1)
    family, padded = np.arange(individuals) // FAMILY_SIZE, -(-individuals // 4) * 4
    families = family[-1] + 1
    parents = np.stack([family, families + family // 3])
    island = family // 3 % ISLANDS
    home = np.zeros(2 * families, dtype=int)
    home[parents] = island
    genetic = np.zeros(individuals)
    with (folder / "geno.bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for start in range(0, markers, SEGMENT_MARKERS):
            count = min(SEGMENT_MARKERS, markers - start)
            frequencies = rng.uniform(0.15, 0.85, (count, 1))
            pool = (rng.random((count, ANCESTRAL_HAPLOTYPES)) < frequencies).astype(np.uint8)
            local = rng.integers(ANCESTRAL_HAPLOTYPES, size=(ISLANDS, 2 * ANCESTRAL_HAPLOTYPES))
            carried = local[home, rng.integers(local.shape[1], size=(2, len(home)))]
            first, second = carried[rng.integers(2, size=parents.shape), parents]
            dosages = pool.take(first, axis=1) + pool.take(second, axis=1)
            genetic += rng.standard_normal(5) @ dosages[rng.integers(count, size=5)]
            dosages.flat[rng.integers(dosages.size, size=int(MISSING_SHARE * dosages.size))] = 3
            codes = np.zeros((count, padded), dtype=np.uint8)
            codes[:, :individuals] = BED_CODES[dosages]
            bed.write((codes[:, ::4] | codes[:, 1::4] << 2 | codes[:, 2::4] << 4 | codes[:, 3::4] << 6).data)
    ids = np.array([f"b{number:07}" for number in range(individuals)])
    (folder / "geno.fam").write_text("".join(f"0 {name} 0 0 0 -9\n" for name in ids))
    (folder / "geno.bim").write_text(
        "".join(f"1 m{number} 0 {number + 1} A C\n" for number in range(markers))
    )

    genetic *= np.sqrt(0.33) / genetic.std()
    who = np.concatenate([np.arange(individuals), rng.integers(individuals, size=records - individuals)])
    year, sex = rng.integers(YEARS, size=records), rng.integers(2, size=individuals)[who]
    trait = (genetic + rng.normal(0, 0.4, individuals) + rng.normal(0, 0.3, ISLANDS)[island])[who]
    trait += 0.5 * sex + rng.normal(0, 0.3, YEARS)[year] + rng.normal(0, 0.7, records)
    table = {"id": ids[who], "sex": sex, "island": island[who], "year": year, "trait": trait}
    pd.DataFrame(table).to_csv(folder / "pheno.csv", index=False)
    return genetic


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("individuals", type=int)
    parser.add_argument("markers", type=int)
    parser.add_argument("--records", type=int, help="at least one for each individual, which is the default")
    parser.add_argument("--components", type=int, default=1000)
    size = parser.parse_args()
    method = resolve_method({"like": "bpcrr", "components": {"count": size.components}})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        genetic = write_population(folder, size.individuals, size.markers, size.records or size.individuals)
        start = time.process_time()

        def report(stage: str) -> None:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(f"{stage}: {time.process_time() - start:.1f} CPU-s so far, peak {peak:.2f} GB", flush=True)

        model = {"trait": "trait", "factors": ["sex"], "random": ["island", "year"]}
        files = {"genotypes": folder / "geno.bed", "phenotypes": folder / "pheno.csv"}
        data = load_data(**files, **model, terms=()).dataset
        report("Read")
        share = data.components(size.components).cumulative_share[-1]
        report(f"Components with {share:.1%} of the markers' variance")
        fit = estimator_for(method).fit(data, rng=np.random.default_rng(1))
        report(f"Posterior, {fit.status.value}")
    if fit.status == Status.FAILED:
        raise SystemExit(fit.message)
    print(f"Correlation with the true values: {np.corrcoef(genetic, fit.values['genetic'].mean)[0, 1]:.3f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
