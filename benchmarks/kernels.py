"""How near each kernel is to this machine's limit.

Dense algebra is set against the rate of a large matrix product. A kernel that walks through data is set
against the least that it must do for each element, as NumPy does that on data in the cache. That is a
yardstick and no bound: a fused loop can reach it.
"""

from collections.abc import Callable

import numpy as np
from machine import cpu_seconds
from wheat import Wheat

from breeding_sim.data.dataset import Dataset
from breeding_sim.data.relationships import relationships_from_dosages
from breeding_sim.engines.estimators import estimator_for
from breeding_sim.engines.gaussian.contrasts import ContrastSystem
from breeding_sim.engines.gaussian.deviance import Deviance
from breeding_sim.engines.quadrature.cell_sums import scattered_sums
from breeding_sim.engines.quadrature.options import QuadratureOptions
from breeding_sim.engines.quadrature.tridiagonal import Tridiagonal
from breeding_sim.model.methods import resolve_method
from breeding_sim.model.model import build_model
from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.meiosis import draw_meioses
from breeding_sim.simulate.selfing import selfed_values
from breeding_sim.simulate.verbs import cross, self_pollinate

Job = Callable[[], object]

FAMILIES, SIBS, STATIONS = 250, 10, 15
DIRECTIONS, KNOTS, CELLS, ROWS = 529, 39, 8000, 432  # as in an ADX fit to 100 lines
LARGE = 2000
IN_CACHE = 20_000  # elements


def report(wheat: Wheat) -> None:
    print(f"{'':<40}{'ms':>8}{'at limit':>10}{'of limit':>10}  the limit")
    _simulator(wheat)
    rates = _product_rates(wheat.rng)
    _algebra(wheat, rates)
    _large_algebra(wheat.rng, rates[np.float32])


def _row(kernel: str, job: Job, least_seconds: float, limit: str, repeats: int = 30) -> None:
    seconds = cpu_seconds(job, repeats)
    share = least_seconds / seconds
    print(f"{kernel:<40}{1e3 * seconds:>8.3f}{1e3 * least_seconds:>10.3f}{share:>10.0%}  {limit}")


def _simulator(wheat: Wheat) -> None:
    source, rng = wheat.study.source, wheat.rng
    founders = draw_founders(source.genome, source.trait, wheat.bank, rng)
    f2 = self_pollinate(cross(founders, crosses=FAMILIES, progeny=1, rng=rng), progeny=1, rng=rng)
    genome, parental, gametes = f2.genome, f2.haplotypes("qtl"), np.arange(2 * SIBS * FAMILIES)
    meioses = draw_meioses(genome, len(gametes), rng)
    starts, switches = meioses.locate(gametes, genome.qtl)
    heterozygous = int(np.bitwise_count(parental[:, 0] ^ parental[:, 1]).sum())
    donors = gametes // (2 * SIBS)
    table, places = rng.random(len(genome.qtl)), rng.integers(len(genome.qtl), size=IN_CACHE)
    uniform, look_up, running_sum = (
        cpu_seconds(job, 200) / IN_CACHE
        for job in (lambda: rng.random(IN_CACHE), lambda: table.take(places), table[:IN_CACHE].cumsum)
    )
    made = meioses.recombine(gametes, genome.qtl, parental, donors)

    lines = f"{SIBS * FAMILIES} F3"
    _row(
        f"drawing crossovers, {lines}",
        lambda: draw_meioses(genome, len(gametes), rng),
        uniform * len(meioses.crossovers),
        "a uniform number for each",
    )
    _row(
        f"locating them, {lines}",
        lambda: meioses.locate(gametes, genome.qtl),
        2 * look_up * len(switches),
        "two look-ups for each",
    )
    _row(
        f"genetic values, {lines}",
        lambda: selfed_values(f2.trait, parental, starts, switches),
        (running_sum + look_up) * (heterozygous + len(switches)),
        "a look-up and a running sum for each heterozygous QTL and switch",
    )
    _row(
        f"haplotypes, {lines}",
        lambda: meioses.recombine(gametes, genome.qtl, parental, donors),
        cpu_seconds(made.copy, 30),
        "copying them",
    )


def _product_rates(rng: np.random.Generator) -> dict[type, float]:
    rates = {}
    for precision in (np.float64, np.float32):
        square = rng.random((1000, 1000)).astype(precision)
        other = square.copy()
        rates[precision] = 2e9 / cpu_seconds(lambda a=square, b=other: a @ b, 5)
    return rates


def _algebra(wheat: Wheat, rates: dict[type, float]) -> None:
    double, single = (f"{rate / 1e9:.0f} GFLOPS" for rate in rates.values())
    trial = wheat.trials[0]
    records = build_model(resolve_method("ADX-REML"), trial.dataset).rotated
    size, dosages, columns = len(records.contrasts), trial.markers.dosages, records.effect_covariances[0]
    matrix, explained = records.covariances.mean(axis=0), np.linspace(0.05, 0.95, STATIONS)
    ray = Tridiagonal(matrix.copy())
    factors, deviance = (
        ray.factorise(explained, 1 - explained, records.contrasts),
        Deviance.of(records, restricted=True),
    )

    _row(
        "relationship matrices of a trial",
        lambda: relationships_from_dosages(dosages),
        2 * len(dosages) * dosages.size / rates[np.float32],
        single,
    )
    for kernel, job, operations in (
        ("a ray: tridiagonal form", lambda: Tridiagonal(matrix.copy()), 8 / 3 * size**3),
        ("a ray: rotating a term", lambda: ray.axes.T @ columns, 2 * size * columns.size),
        ("a ray: variances of a term", lambda: factors.quadratic_forms(columns), 5 * STATIONS * columns.size),
        ("likelihood and gradient", lambda: deviance.at(np.ones(4)).gradient(), size**3 + 18 * size**2),
    ):
        _row(kernel, job, operations / rates[np.float64], double)

    cells = np.arange(CELLS)
    basis, weights, taps = (
        wheat.rng.random((DIRECTIONS, KNOTS)),
        wheat.rng.random((2, CELLS)),
        np.ones((CELLS, 1)),
    )
    directions, rows = cells * DIRECTIONS // CELLS, cells % ROWS
    _row(
        "a grid: summing its cells by slice",
        lambda: scattered_sums(basis, directions, rows, taps, weights, ROWS),
        4 * CELLS * KNOTS / rates[np.float64],
        double,
    )
    values = estimator_for("ADX-tree").fit(trial.dataset, rng=wheat.rng).values["genetic"]
    pairs = wheat.rng.random(len(values.weights) * (len(values.weights) + 1) // 2 * len(values.mean))
    _row(
        "the CRPS of a trial's values",
        lambda: values.crps(values.mean),
        cpu_seconds(lambda: np.sqrt(1 / pairs), 30),
        "a division and a root for each pair of components",
    )


def _large_algebra(rng: np.random.Generator, rate: float) -> None:
    dosages, limit = rng.binomial(2, 0.4, (LARGE, LARGE)), f"{rate / 1e9:.0f} GFLOPS"
    data = Dataset.one_record_each(rng.normal(size=LARGE), relationships_from_dosages(dosages))
    system = ContrastSystem(build_model(resolve_method("ADX-tree"), data), QuadratureOptions().tolerance)
    variances, cube = np.array([0.3, 0.1, 0.05, 0.55]), system.size**3
    for kernel, job, operations in (
        (f"a likelihood, {LARGE} lines", lambda: system.evaluate(variances), cube / 3),
        (f"all sds at a node, {LARGE} lines", lambda: system.moments(variances), (2 / 3 + 3) * cube),
    ):
        _row(kernel, job, operations / rate, limit, repeats=5)
