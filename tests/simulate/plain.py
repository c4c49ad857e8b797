"""Slow, plain twins of the kernels, written from the formulas in docs/simulator.md."""

import numpy as np


def gamete(parent, morgans, switches):
    strands = [sum(switch <= position for switch in switches) % 2 for position in morgans]
    return parent[strands, np.arange(len(morgans))]


def progeny_alleles(parent_alleles, morgans, cohort):
    meioses = cohort.meioses

    def switches(index):
        crossovers = meioses.crossovers[meioses.starts[index] : meioses.starts[index + 1]]
        return [*crossovers, *meioses.boundaries[:-1][meioses.assorts[index]]]

    return np.array(
        [
            [
                gamete(parent_alleles[donor], morgans, switches(index))
                for donor, index in zip(donors, gametes, strict=True)
            ]
            for donors, gametes in zip(cohort.donors, cohort.gametes, strict=True)
        ]
    )


def values(trait, dosages):
    u = dosages - 1.0
    products = u[:, trait.pairs[:, 0]] * u[:, trait.pairs[:, 1]]
    return trait.intercept + u @ trait.additive + (u == 0) @ trait.dominance + products @ trait.epistatic


def decomposition(trait, dosages):
    u, h = dosages - 1.0, (dosages == 1).astype(float)
    partners = {}
    for (i, j), effect in zip(trait.pairs, trait.epistatic, strict=True):
        partners[i], partners[j] = effect * u[:, j].mean(), effect * u[:, i].mean()
    additive, dominance = np.zeros(len(u)), np.zeros(len(u))
    for i in range(u.shape[1]):
        du, dh = u[:, i] - u[:, i].mean(), h[:, i] - h[:, i].mean()
        slope = du @ dh / (du @ du) if du.any() else 0
        additive += (trait.additive[i] + slope * trait.dominance[i] + partners.get(i, 0)) * du
        dominance += trait.dominance[i] * (dh - slope * du)
    genetic = values(trait, dosages) - values(trait, dosages).mean()
    epistasis = genetic - additive - dominance
    return {"genetic": genetic, "additive": additive, "dominance": dominance, "epistasis": epistasis}
