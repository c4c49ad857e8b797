"""A fresh trial of inbred lines or of hybrids each year, for default-prior.yaml."""

from breeding_sim.simulate.verbs import cross, doubled_haploids, phenotype


def trials(founders, rng, lines, heritability, hybrids):
    """The heritability is broad-sense, among the entries of each trial."""
    inbreds = max(30, lines // 10) if hybrids else lines
    while True:
        f1 = cross(founders, crosses=inbreds // 10, progeny=1, rng=rng)
        entries = doubled_haploids(f1, progeny=10, rng=rng)
        if hybrids:
            entries = cross(entries, crosses=lines, progeny=1, rng=rng)
        noise = entries.genetic_values.var() * (1 / heritability - 1)
        yield {"trial": phenotype(entries, residual_variance=noise, rng=rng)}
