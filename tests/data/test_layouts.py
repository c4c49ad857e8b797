"""The base genotypes as other programs vary their exports. Each must give the base's dosages."""

import numpy as np
import pandas as pd
import pytest
from data.input_files import (
    CASES,
    EXPORTS,
    FAULTS,
    assert_same_dataset,
    base_genotypes,
    base_phenotypes,
    dosages,
    load_base,
    written,
)
from hypothesis import given
from hypothesis import strategies as st

from breeding_sim.data.marker_matching import match_markers
from breeding_sim.data.markers import select_markers
from breeding_sim.data.options import TableOptions
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.errors import InputError

BASE = base_genotypes().astype(float)
BASE.iloc[3, 5] = BASE.iloc[30, 0] = np.nan
ROWS = BASE.T.rename_axis(index="marker", columns=None)
DART_NAMES = [f"{7000 + number // 2}|F|0-{number}:A>G-{number}:A>G" for number in range(60)]


def spelt(frame, *calls):
    """`calls` stand for 0, 1, 2 and no call."""
    return frame.fillna(3).map(lambda dosage: calls[int(dosage)])


def long(first, second, *more):
    alleles = [spelt(BASE, *calls).stack() for calls in (first, second)]
    return pd.concat(alleles, axis=1).rename_axis(["Sample ID", "SNP Name"]).set_axis(more, axis=1)


def final_report(order):
    calls = long("AAG-", "AGG-", "Allele1 - Forward", "Allele2 - Forward").assign(X=0.5)
    return "[Header]\nGSGT Version,2.0.4\nContent,,chip.bpm\n[Data]\n" + order(calls).to_csv()


def kasp_report():
    calls = (
        spelt(BASE, "A:A", "G:A", "G:G", "Uncallable")
        .stack()
        .rename_axis(["SubjectID", "SNPID"])
        .rename("Call")
    )
    assays = "".join(f"{name},1,G,A\n" for name in BASE)
    again = pd.concat([calls, calls[:9].replace("G:A", "A:G"), calls[9:12].map(lambda _: "?")])
    return (
        f"KBiosciences genotyping report\nSNPs\nSNPID,SNPNum,AlleleY,AlleleX\n{assays}Data\n{again.to_csv()}"
    )


def dart(stars):
    report = spelt(ROWS, *"021-").set_axis(DART_NAMES).rename_axis("AlleleID")
    for heading, value in {"RepAvg": 1, "AlnCnt_Rice_v9": 1, "Chrom_Rice_v9": "Chr1"}.items():
        report.insert(0, heading, value)
    return f"{stars * 4}{','.join(['plate1'] * 40)}\n" + report.to_csv()


def rqtl():
    calls = spelt(BASE, *"AHB-").reset_index()
    calls.insert(0, "lodged", [0, 1] * 20)
    lines = calls.to_csv(index=False).splitlines(keepends=True)
    return "".join([lines[0], "," + ",1" * 30 + ",X" * 30 + "\n", *lines[1:]])


def rotated(text):
    return "\n".join(map(",".join, zip(*(line.split(",") for line in text.splitlines()), strict=True)))


def beside(frame, **columns):
    return pd.concat([pd.DataFrame(columns, frame.index), frame], axis=1)


LAYOUTS = {
    "slashes": lambda: spelt(BASE, "A/A", "G/A", "G/G", "-/-").to_csv(),
    "iupac": lambda: spelt(ROWS, *"CYTN").to_csv(),
    "flapjack": lambda: (
        "# fjFile = GENOTYPE\n" + spelt(BASE, "A", "A/T", "T", "-").to_csv(sep="\t", index_label="")
    ),
    "bases and H": lambda: spelt(BASE, *"AHG?").to_csv(),
    "joinmap": lambda: spelt(ROWS, *"ahbu").to_csv(),
    "fluidigm": lambda: spelt(BASE, "XX", "XY", "YY", "No Call").to_csv(),
    "vcf calls": lambda: spelt(ROWS, "0/0", "0|1", "1/1", "./.").to_csv(),
    "stated alleles": lambda: beside(
        spelt(ROWS, "TT", "CT", "CC", "NN"), alleles="T/C", pos=range(60)
    ).to_csv(),
    "kasp grid": lambda: (
        "KBiosciences grid report\nProject,7\n\n"
        + spelt(BASE, "-:-", "TA:-", "TA:TA", "Unused").to_csv(index_label="DNA \\ Assay")
        + ("NTC" + ",NTC" * 60 + "\n") * 2
    ),
    "kasp report": kasp_report,
    "final report": lambda: final_report(lambda calls: calls),
    "final report by marker": lambda: final_report(
        lambda calls: calls.sort_index(level=1).drop(("W104", "snp06"))
    ),
    "illumina matrix": lambda: (
        "[Header]\nNum SNPs\t60\n[Data]\n"
        + spelt(ROWS, "AA|0.91", "AB|0.8", "BB|0.77", "--|0.0").to_csv(sep="\t", index_label="")
    ),
    "genome studio": lambda: pd.concat(
        [spelt(ROWS, "AA", "AB", "BB", "NC").add_suffix(".GType"), (ROWS / 3).add_suffix(".Theta")], axis=1
    ).to_csv(index_label="Name"),
    "axiom suite": lambda: (
        "# a setting, and its value\n" * 90
        + spelt(ROWS, "AA", "AB", "BB", "NoCall")
        .add_suffix(".CEL_call_code")
        .assign(BestProbeset=1)
        .to_csv(sep="\t", index_label="probeset_id")
    ),
    "axiom numbers": lambda: (
        spelt(ROWS, 0, 1, 2, -2).add_suffix(".CEL").to_csv(sep="\t", index_label="probeset_id")
    ),
    "dart": lambda: dart("*,"),
    "dart without stars": lambda: dart(","),
    "blupf90 dosages": lambda: "".join(
        f"{name} {''.join(calls)}\n" for name, calls in spelt(BASE, "0.00", "1.00", "2.00", "5.00").iterrows()
    ),
    "fimpute": lambda: (
        "ID Chip Call...\n"
        + "".join(f"{name} 1 {''.join(calls)}\n" for name, calls in spelt(BASE, *"0125").iterrows())
    ),
    "rqtl": rqtl,
    "rqtl rotated": lambda: rotated(rqtl().replace("lodged", "weight")).split("\n", 1)[1],
    "tassel": lambda: "<Numeric>\n" + (BASE / 2).to_csv(sep="\t", index_label="<Marker>"),
    "unknown annotations": lambda: beside(
        ROWS, Gene="Rht1", Depth=14.2, Score=np.linspace(0.9, 1, 60)
    ).to_csv(),
    "pedigrees": lambda: BASE.assign(Pedigree="P1/P2", Year=2020).to_csv(),
    "rows of positions": lambda: beside(ROWS, chr=7, pos=range(60)).T.to_csv(index_label="id"),
    "remarks on a report": lambda: dart("*,").replace("\n", ",checked\n"),
    "a row of dashes": lambda: ROWS.to_csv().replace("\n", f"\n{',-' * 40}\n", 1),
    "R's header and a last comma": lambda: BASE.to_csv(index_label=False, lineterminator=",\n"),
    "R's header through a spreadsheet": lambda: (
        spelt(BASE, 0, 1, 2, "NA").to_csv(index_label=False).replace("\n", ",\n", 1)
    ),
    "long vcf calls": lambda: (
        spelt(BASE, "0/0", "0/1", "1/1", "./.").stack().rename_axis(["id", "snp"]).rename("call").to_csv()
    ),
    "an empty column": lambda: beside(BASE, **{"": ""}).to_csv(),
    "names with points": lambda: BASE.set_axis([f"1.{number}1" for number in range(60)], axis=1).to_csv(),
    "failed markers first": lambda: pd.concat(
        [spelt(ROWS * np.nan, *"...N").add_suffix("b", axis=0), spelt(ROWS, *"CYTN")]
    ).to_csv(),
    "plates above": lambda: f"Plate{',1' * 40}\n{ROWS.to_csv()}",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(tmp_path, name):
    path = written(tmp_path, "calls.txt", LAYOUTS[name]())
    markers = load_base(genotypes=path, terms=["additive"]).panel.markers
    assert markers.genotypes.ids == tuple(BASE.index)
    only_a = (markers.genotypes.markers["counted"] == "A").to_numpy()  # and H, which names no second allele
    np.testing.assert_array_equal(
        dosages(markers.genotypes), np.where(only_a & (name == "bases and H"), 2 - BASE, BASE)
    )


@pytest.mark.parametrize(
    "case", ["letters_kasp/genotypes.csv", "final_report/genotypes.txt", "plink_traw/genotypes.traw"]
)
def test_named_alleles_line_up_with_another_format(case):
    table = pd.read_csv(EXPORTS / "plink_traw/genotypes.traw", sep="\t")
    table[["COUNTED", "ALT"]], table.iloc[:, 6:] = table[["ALT", "COUNTED"]], 2 - table.iloc[:, 6:]
    training, _ = select_markers(read_genotypes(table))
    aligned, match = match_markers(read_genotypes(EXPORTS / case, like=training.genotypes), training)
    assert (match.matched, match.flipped) == (60, 60)
    np.testing.assert_array_equal(dosages(aligned), dosages(training.genotypes))


@given(
    st.lists(st.integers(0, 39), min_size=1, max_size=3, unique=True),
    st.sampled_from(["letters_kasp", "letters_ab"]),
)
def test_a_few_candidates_in_letters_count_the_training_alleles(rows, case):
    """Among so few, many markers show one allele only."""
    table = pd.read_csv(EXPORTS / case / "genotypes.csv", index_col="id")
    training, _ = select_markers(read_genotypes(table))
    aligned, _ = match_markers(read_genotypes(table.iloc[rows], like=training.genotypes), training)
    np.testing.assert_array_equal(dosages(aligned), base_genotypes().iloc[rows])


def test_darts_two_reports_name_the_same_markers_and_alleles():
    one, two = (read_genotypes(EXPORTS / f"dart_{rows}/genotypes.csv") for rows in ("one_row", "two_rows"))
    pd.testing.assert_frame_equal(one.markers, two.markers)
    assert one.markers.iloc[1].tolist() == ["7001|F|0-21:C>T-21:C>T", "", "T", "C"]
    np.testing.assert_array_equal(dosages(two), base_genotypes())


@pytest.mark.parametrize(
    ("case", "change", "cause"),
    [
        ("dart_two_rows/genotypes.csv", lambda lines: lines[:9] + lines[10:], "lacks its other allele"),
        ("dart_two_rows/genotypes.csv", lambda lines: lines[:-1], "lacks its other allele"),
        (
            "dart_two_rows/genotypes.csv",
            lambda lines: [*lines[:-1], lines[-1][:-1] + "37"],
            "and 37' under W140",
        ),
        (
            "blupf90_snps/genotypes.txt",
            lambda lines: [*lines[:-1], lines[-1][:-1]],
            "Line 40 .* 60 characters",
        ),
        (
            "final_report/genotypes.txt",
            lambda lines: [line.replace("W102", "W101") for line in lines],
            "such as W101",
        ),
    ],
)
def test_damaged_exports(tmp_path, case, change, cause):
    lines = change((EXPORTS / case).read_text().splitlines())
    with pytest.raises(InputError, match=cause):
        read_genotypes(written(tmp_path, "calls.txt", "\n".join(lines)))


def test_two_rows_are_joined_without_their_allele_ids(tmp_path):
    lines = (EXPORTS / "dart_two_rows/genotypes.csv").read_text().splitlines(keepends=True)
    path = written(tmp_path, "calls.csv", "".join(line.partition(",")[2] for line in lines))
    np.testing.assert_array_equal(dosages(read_genotypes(path)), base_genotypes())


def test_dart_names_in_a_header_are_doubted_too():
    table = spelt(BASE, 0, 2, 1, np.nan).set_axis(DART_NAMES, axis=1)
    with pytest.raises(InputError, match="DArT"):
        load_base(genotypes=table)
    assert_same_dataset(load_base(genotypes=table, coding="dart").dataset, load_base(genotypes=BASE).dataset)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("my set.pgen", "plink2 --pfile 'my set' "),
        ("a.bgen", "--bgen a.bgen"),
        ("a.bcf", "bcftools view a.bcf"),
        ("a.ped.gz", "--make-bed"),
        ("a.gds", 'seqGDS2VCF("a.gds"'),
        ("a.RDS", 'readRDS("a.RDS")'),
        ("a.xls", "--convert-to xlsx"),
        ("a.grm.bin", "--relationship"),
    ],
)
def test_other_formats_are_named_with_their_conversion(name, command):
    with pytest.raises(InputError) as error:
        read_genotypes(name)
    assert command in str(error.value)


def inbred_lines(rng, missing):
    calls = rng.random((100, 300)) < rng.beta(0.7, 0.7, 300)
    return np.where(rng.random(calls.shape) < missing, -1, calls)


def named(calls):
    return pd.DataFrame(calls).add_prefix("m").add_prefix("line", axis=0)


@pytest.mark.parametrize("missing", [0.001, 0.05, 0.15])
@pytest.mark.parametrize("codes", [(0, 1, -1), (0, 1, 2), (1, 2, 0)])
def test_a_no_call_code_is_not_taken_for_a_homozygote(codes, missing):
    calls = inbred_lines(np.random.default_rng(1), missing)
    table = named(np.array(codes)[calls])
    with pytest.raises(InputError, match=f"{codes[2]} is .* no call"):
        read_genotypes(table)
    assert (
        np.isnan(dosages(read_genotypes(table, TableOptions(missing_calls=codes[2:])))).sum()
        == (calls < 0).sum()
    )


def populations(rng):
    frequency = rng.beta(0.5, 0.5, 300)
    lines = 2 * (rng.random((200, 300)) < frequency)
    yield rng.binomial(2, frequency, (100, 300))
    yield rng.binomial(2, np.maximum(frequency, 1 - frequency), (100, 300))  # the common allele is counted
    yield rng.binomial(2, 0.5, (100, 300))  # an F2
    yield rng.binomial(2, 0.2, (100, 300))
    yield np.where(rng.random((200, 300)) < 0.02, 1, lines)
    yield (lines[:100] + lines[100:]) // 2  # single crosses
    yield (lines[1:] + lines[0]) // 2  # testcrosses


@pytest.mark.parametrize("shift", [0, 1])
def test_true_homozygotes_pass(shift):
    for calls in populations(np.random.default_rng(2)):
        np.testing.assert_array_equal(dosages(read_genotypes(named(calls - shift))), calls)


def test_candidates_cannot_bring_a_minus_one_to_a_table_of_two_classes():
    calls = inbred_lines(np.random.default_rng(1), 0)
    with pytest.raises(InputError, match="training genotypes were coded 0/1"):
        read_genotypes(named(np.where(np.eye(2, 300), -1, calls[:2])), like=read_genotypes(named(calls)))


def test_a_fixed_marker_without_an_allele_is_no_call_in_candidates_only():
    plain = read_genotypes(FAULTS / "family.raw")
    fixed = (plain.markers["counted"] == "").to_numpy()
    assert select_markers(plain)[1].monomorphic >= fixed.sum() > 20
    candidates = read_genotypes(FAULTS / "family.raw", like=read_genotypes(FAULTS / "training.raw"))
    np.testing.assert_array_equal(dosages(candidates), np.where(fixed, np.nan, dosages(plain)))


def test_tassels_indels():
    genotypes = read_genotypes(FAULTS / "indel.hmp.txt")
    expected = [[0, 1, 2, 0], [0, 1, 2, np.nan], [0, 1, 2, np.nan]]
    np.testing.assert_array_equal(dosages(genotypes).T[[1, 4, 5]], expected)
    assert genotypes.markers.iloc[1].tolist() == ["m2", "1:5", "-", "A"]


def test_an_iid_in_two_families_is_matched_by_both_ids(tmp_path):
    assert read_genotypes(FAULTS / "same_iid.bed").ids == ("f1_1", "f1_2", "f2_1")
    table = pd.read_csv(CASES / "plink_raw/genotypes.raw", sep=" ").assign(FID=["a", "b"] * 20)
    members = table[["FID"]].assign(IID=np.arange(40) // 2)
    records = base_phenotypes().drop(columns="id").assign(IID=members["IID"])
    with pytest.raises(InputError, match="as a column FID"):
        load_base(genotypes=table.assign(**members), phenotypes=records)
    data = load_base(genotypes=table.assign(**members), phenotypes=records.assign(**members)).dataset
    assert data.records.response[data.ids.index("b_1")] == records["yield"][3]
