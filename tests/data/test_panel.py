import numpy as np
import pandas as pd
import pytest
from data.input_files import CASES, base_genotypes, load_base, written

from breeding_sim.data import panel_file
from breeding_sim.data.panel_file import load_panel, save_panel
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.errors import InputError

WITH_ALLELES = ["plink_bed/genotypes.bed", "plink_raw/genotypes.raw", "hapmap/genotypes.hmp.txt"]
VCF = "vcf/genotypes.vcf"


def relate(panel, source, **options):
    return panel.relate(read_genotypes(source, like=panel.markers.genotypes), **options)


def assert_reproduces(new, dataset):
    assert new.ids == dataset.ids
    assert new.to_training.keys() == dataset.relationships.keys()
    for term, matrix in dataset.relationships.items():
        np.testing.assert_allclose(new.to_training[term], matrix, atol=1e-10)
        np.testing.assert_allclose(new.to_self[term], np.diag(matrix), atol=1e-10)


@pytest.mark.parametrize(
    "source",
    [
        CASES / "transposed/genotypes.csv",
        CASES / "uncalled_genotypes/genotypes.csv",
        CASES / "inbred_lines/genotypes.csv",
        CASES / "constant_markers/genotypes.csv",
        CASES / VCF,
        base_genotypes()[:37] * 0.9 + 0.05,
    ],
)
def test_a_saved_panel_reproduces_the_training_matrices(tmp_path, source):
    loaded = load_base(genotypes=source)
    save_panel(loaded.panel, tmp_path / "panel.npz")
    assert_reproduces(relate(load_panel(tmp_path / "panel.npz"), source), loaded.dataset)


@pytest.mark.parametrize(
    ("training", "new"),
    [(first, second) for first in WITH_ALLELES for second in WITH_ALLELES if first != second]
    + [(VCF, WITH_ALLELES[0]), (WITH_ALLELES[0], VCF), (WITH_ALLELES[2], VCF)],
)
def test_markers_match_across_formats(training, new):
    loaded = load_base(genotypes=CASES / training)
    related = relate(loaded.panel, CASES / new)
    assert_reproduces(related, loaded.dataset)
    assert (related.match.matched, related.match.unverified) == (60, 0)


def test_new_individuals_equal_explicit_marker_and_marker_pair_codes():
    frame = base_genotypes()
    panel = load_base(genotypes=frame[:30]).panel
    new = relate(panel, frame[30:].iloc[::-1, ::-1])
    additive = (frame - frame[:30].mean()).to_numpy()
    pairs = np.einsum("ij,ik->ijk", additive, additive).reshape(40, -1)
    for term, codes in {"additive": additive, "dominance": frame.to_numpy() == 1, "epistasis": pairs}.items():
        centred = codes - codes[:30].mean(axis=0)
        joint = centred @ centred.T
        joint /= np.exp(np.log(np.diag(joint)[:30]).mean())
        np.testing.assert_allclose(new.to_training[term], joint[30:, :30], atol=1e-10)
        np.testing.assert_allclose(new.to_self[term], np.diag(joint)[30:], atol=1e-10)


def test_absent_and_mismatched_markers_are_reported_and_take_the_mean(tmp_path):
    panel = load_base(genotypes=CASES / VCF).panel
    lines = (CASES / VCF).read_text().splitlines(keepends=True)
    other_strand = lines[7].replace("\tA\tG\t", "\tT\tC\t")
    new = relate(panel, written(tmp_path, "new.vcf", "".join([*lines[:7], other_strand, *lines[9:]])))
    assert (new.match.mismatched, new.match.absent) == (("1A:68017",), ("1A:2546410",))
    codes = (base_genotypes() - base_genotypes().mean()).to_numpy()[:, 2:]
    np.testing.assert_allclose(new.to_training["additive"], codes @ codes.T / panel.divisors["additive"])


def test_where_strands_differ_markers_that_hide_theirs_are_not_used(tmp_path):
    panel = load_base(genotypes=CASES / VCF).panel
    text = (CASES / VCF).read_text().replace("\tA\tG\t", "\tT\tC\t")
    match = relate(panel, written(tmp_path, "new.vcf", text), min_matched=0).match
    markers = panel.markers.genotypes.markers
    hidden = markers["name"][(markers["counted"] + markers["other"]).isin(["AT", "TA", "CG", "GC"])]
    assert len(match.mismatched) > 2 and len(hidden) > 0 and match.ambiguous == tuple(hidden)


def test_files_that_each_count_their_own_minor_allele_are_refused():
    rng = np.random.default_rng(0)
    dosages = rng.binomial(2, rng.uniform(0.1, 0.9, 600), (80, 600))
    frame = pd.DataFrame(dosages, [*base_genotypes().index, *(f"new{row}" for row in range(40))])
    training, new = (part + (part.mean() > 1) * (2 - 2 * part) for part in (frame[:40], frame[40:]))
    assert relate(load_base(genotypes=frame[:40]).panel, frame[40:]).match.matched == 600
    for fitted, candidates in ((training, new), (frame[:40], new), (training, frame[40:])):
        with pytest.raises(InputError, match="option counted_allele"):
            relate(load_base(genotypes=fitted).panel, candidates)


def test_a_table_that_counts_the_other_allele_at_a_tenth_of_the_markers_is_refused():
    rng = np.random.default_rng(0)
    dosages = rng.binomial(2, rng.uniform(0.05, 0.95, 600), (80, 600))
    dosages[40:, ::10] = 2 - dosages[40:, ::10]
    frame = pd.DataFrame(dosages, [*base_genotypes().index, *(f"new{row}" for row in range(40))])
    with pytest.raises(InputError, match="count different alleles"):
        relate(load_base(genotypes=frame[:40]).panel, frame[40:])


def test_too_few_matching_markers_are_refused():
    panel, half = load_base().panel, base_genotypes().iloc[:, :30]
    with pytest.raises(InputError, match="Matched 30 of the fit's 60"):
        relate(panel, half)
    assert relate(panel, half, min_matched=0.5).match.matched == 30


def test_a_repeated_marker_name_is_not_guessed():
    new = relate(load_base().panel, pd.concat([base_genotypes(), base_genotypes()["snp07"]], axis=1))
    assert new.match.ambiguous == ("snp07",)


def test_a_table_that_counts_the_other_allele_is_refused():
    frame = pd.DataFrame(np.random.default_rng(0).binomial(2, 0.1, (40, 60)), index=base_genotypes().index)
    with pytest.raises(InputError, match="count different alleles"):
        relate(load_base(genotypes=frame).panel, 2 - frame)


def test_a_table_of_zeros_and_ones_takes_the_training_coding():
    frame = base_genotypes().clip(upper=1)
    frame.iloc[1:] = base_genotypes().iloc[1:]
    loaded = load_base(genotypes=frame)
    new = relate(loaded.panel, frame[:1])
    np.testing.assert_allclose(new.to_training["additive"], loaded.dataset.relationships["additive"][:1])


def test_foreign_and_future_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="saved training panel"):
        load_panel(CASES / "cases.csv")
    save_panel(load_base().panel, tmp_path / "panel.npz")
    monkeypatch.setattr(panel_file, "FORMAT_VERSION", 2)
    with pytest.raises(InputError, match="has format 1"):
        load_panel(tmp_path / "panel.npz")
