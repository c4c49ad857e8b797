"""Common random numbers: with one seed, a changed setting changes only what it has to."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from simulate import small
from simulate.small import BANK, GENOME, at_random

from breeding_sim.seeds import named_streams
from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.wheat import run_programme


def founders(**changes):
    settings = small.programme(**changes)
    return draw_founders(settings.genome, settings.trait, BANK, np.random.default_rng(1))


def seasons(selectors=None, **changes):
    streams = named_streams(np.random.default_rng(2))
    return small.seasons(small.programme(**changes), founders(**changes), streams, selectors or {})


def residuals(season, stage):
    return season.stages[stage].phenotypes - season.stages[stage].genetic_values


def test_fewer_markers_are_a_subset_and_change_nothing_else():
    genomes = (GENOME, GENOME | {"markers_per_chromosome": 20})
    many, few = (
        run_programme(small.programme(genome=genome), BANK, np.random.default_rng(1)) for genome in genomes
    )
    of_markers = ["ayt_het", "ayt_exp_het", "ayt_snp_maf05"]
    pd.testing.assert_frame_equal(
        *(run.years.drop(columns=of_markers) for run in (many, few)), check_exact=True
    )
    assert_array_equal(many.trials[0].phenotypes, few.trials[0].phenotypes)
    many, few = many.trials[0].markers, few.trials[0].markers
    shared = np.isin(many.base_pairs, few.base_pairs)
    assert 0 < shared.sum() < len(shared)
    assert_array_equal(many.dosages[:, shared], few.dosages)


def test_fewer_qtl_are_a_subset_and_leave_the_markers_alone():
    many, few = founders(), founders(genome=GENOME | {"qtl_per_chromosome": 10})
    assert set(few.genome.qtl.morgans) < set(many.genome.qtl.morgans)
    assert_array_equal(few.dosages("markers"), many.dosages("markers"))


@pytest.mark.parametrize(("dominance", "epistasis"), [(2, 1), (1, 2), (0, 1), (1, 0)])
def test_other_variances_scale_the_same_effects(dominance, epistasis):
    base = founders().trait
    trait = founders(
        trait={"dominance_variance": 0.5 * dominance**2, "epistatic_variance": 0.1 * epistasis**2}
    ).trait
    scale = trait.additive[0] / base.additive[0]
    assert_allclose(trait.additive, scale * base.additive)
    assert_allclose(trait.dominance, scale * dominance * base.dominance)
    assert_allclose(trait.partners[1], scale * epistasis * base.partners[1])


def test_another_residual_variance_scales_the_same_residuals():
    for usual, noisy in zip(seasons(), seasons(trait={"residual_variance": 24}), strict=True):
        for stage in ("headrow", "preliminary", "advanced", "elite"):
            assert_allclose(residuals(noisy, stage), 2 * residuals(usual, stage), atol=1e-12)


@pytest.mark.parametrize("selection", ["parents", "preliminary", "advanced", "elite"])
def test_selectors_leave_the_burn_in_alone_and_later_draws_aligned(selection):
    usual, other = (
        run_programme(small.programme(burn_in=3), BANK, np.random.default_rng(1), selectors=selectors).years
        for selectors in ({}, {selection: at_random()})
    )
    pd.testing.assert_frame_equal(usual[:3], other[:3], check_exact=True)
    assert not usual[3:4].equals(other[3:4])
    usual, other = seasons()[-1], seasons({selection: at_random()}, burn_in=3)[-1]
    assert_allclose(residuals(usual, "advanced"), residuals(other, "advanced"), atol=1e-12)
    assert_array_equal(*(season.stages["f3"].cohort.meioses.crossovers for season in (usual, other)))


def test_no_two_years_or_stages_share_their_draws():
    first = [
        residuals(season, stage)[0] / np.sqrt(season.stages[stage].plots.of_trait(0).residual_variances[0])
        for season in seasons()
        for stage in ("headrow", "preliminary", "advanced", "elite")
    ]
    assert len(np.unique(np.round(first, 9))) == 32
