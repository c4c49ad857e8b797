import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
from data.input_files import (
    CASES,
    assert_same_dataset,
    base_genotypes,
    base_phenotypes,
    dosages,
    load_base,
    written,
)

from breeding_sim.data import limits
from breeding_sim.data.readers.genotypes import read_genotypes
from breeding_sim.errors import InputError

VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT a b c\n"
HAPMAP_HEADER = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode a b c\n"
TEXT_FILES = [
    "base/genotypes.csv",
    "transposed/genotypes.csv",
    "vcf/genotypes.vcf",
    "hapmap/genotypes.hmp.txt",
    "plink_raw/genotypes.raw",
]


def vcf(folder, *sites):
    lines = [f"chr1 {base} . A G . PASS . {site}\n" for base, site in enumerate(sites, 1)]
    return written(folder, "calls.vcf", (VCF_HEADER + "".join(lines)).replace(" ", "\t"))


@pytest.mark.parametrize("name", TEXT_FILES)
@pytest.mark.parametrize(
    "resave",
    [
        lambda text: (text + "\n\n").encode(),
        lambda text: text.replace("\n", " \r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["blank lines", "windows", "utf-16", "gzip"],
)
def test_text_formats_survive_resaving(tmp_path, name, resave):
    content = resave((CASES / name).read_text())
    path = tmp_path / ("calls.gz" if content.startswith(b"\x1f\x8b") else "calls.txt")
    path.write_bytes(content)
    assert_same_dataset(load_base(genotypes=path).dataset, load_base().dataset)


def test_frames_and_tables_in_other_layouts(tmp_path):
    frame = base_genotypes()
    frame.to_excel(tmp_path / "calls.xlsx", startrow=2, startcol=1)
    frame.reset_index().to_csv(tmp_path / "numbered.csv")
    frame.to_csv(tmp_path / "from_r.txt", sep=" ", index_label=False, quoting=2)
    frame.astype(float).to_csv(tmp_path / "european.csv", sep=";", decimal=",")
    annotated = frame.T.assign(chrom=1, pos=range(60))
    for source in [frame, frame.T, frame.reset_index(), frame.assign(sex=1), annotated, *tmp_path.iterdir()]:
        loaded = load_base(genotypes=source)
        assert_same_dataset(loaded.dataset, load_base().dataset)
        assert loaded.summary.markers.monomorphic == 0


def test_vcf_calls_and_dosages(tmp_path):
    sites = ["GT 0|1 ./. 1", "GT:DP 1/1:9 ./1:3 0/0", "GT:DS 0/1:0.75 1/1:. 0/0", "DS 0.5 2 ."]
    genotypes = read_genotypes(vcf(tmp_path, *sites))
    expected = [[1, np.nan, 2], [2, np.nan, 0], [0.75, 2, 0], [0.5, 2, np.nan]]
    np.testing.assert_array_equal(dosages(genotypes).T, expected)
    assert genotypes.markers.iloc[0].tolist() == ["1:1", "1:1", "G", "A"]


@pytest.mark.parametrize("site", ["GT 0/0 0/0/1/1 1/1", "GT 0/0 1/2 1/1", "DS 0 2.5 1", "DS 0 x 1"])
def test_vcf_refuses_what_is_not_diploid(tmp_path, site):
    with pytest.raises(InputError, match="b has"):
        read_genotypes(vcf(tmp_path, site))


def test_hapmap_calls(tmp_path):
    sites = {"A/G": "A R N", "NA": "TT NN C/T", "+/-": "+ 0 -", "A/C": "-- cc AC", "A/C/T": "AA CC TT"}
    lines = [
        f"m{at} {alleles} 1 {at} +{' NA' * 6} {calls}\n" for at, (alleles, calls) in enumerate(sites.items())
    ]
    genotypes = read_genotypes(written(tmp_path, "calls.hmp.txt", HAPMAP_HEADER + "".join(lines)))
    expected = [[0, 1, np.nan], [2, np.nan, 1], [0, 1, 2], [np.nan, 2, 1]]
    np.testing.assert_array_equal(dosages(genotypes).T, expected)
    assert (genotypes.markers["counted"].tolist(), genotypes.multiallelic) == (["G", "T", "-", "C"], 1)


@pytest.mark.parametrize(("suffix", "lost"), [(".fam", 1), (".fam", 4), (".bim", 1)])
def test_plink_files_that_do_not_belong_together(tmp_path, suffix, lost):
    shutil.copytree(CASES / "plink_bed", tmp_path, dirs_exist_ok=True)
    path = tmp_path / f"genotypes{suffix}"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[lost:]))
    with pytest.raises(InputError, match="edited, cut short"):
        read_genotypes(tmp_path / "genotypes.bed")


def test_minus_one_beside_two_must_be_declared():
    frame = base_genotypes()
    frame.loc["W103", "snp02"] = -1
    with pytest.raises(InputError, match="W103 has '-1' under snp02"):
        load_base(genotypes=frame)
    declared = load_base(genotypes=frame, missing_calls=[-1])
    assert_same_dataset(declared.dataset, load_base(genotypes=frame.replace(-1, np.nan)).dataset)


def test_zero_and_one_alone_are_homozygotes_unless_declared():
    frame = (base_genotypes() > 1).astype(int)
    assert_same_dataset(load_base(genotypes=frame).dataset, load_base(genotypes=2 * frame).dataset)
    assert "dominance" in load_base(genotypes=frame, coding="0/1/2").dataset.relationships


def test_numbered_ids_and_markers_need_the_orientation():
    frame = pd.DataFrame(
        base_genotypes().to_numpy(), [f"{n}" for n in range(40)], [f"{n}" for n in range(60)]
    )
    options = {"genotypes": frame.T, "phenotypes": base_phenotypes().assign(id=range(40))}
    with pytest.raises(InputError, match="markers_in"):
        load_base(**options)
    assert load_base(**options, markers_in="rows").summary.markers.kept == 60


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("id,m1,m2\n", "no genotypes"),
        ("id,m1,m2\na,0,1\nb,2\n", "Line 3 .* 2 cells"),
        ('id,m1,m2\n"a,0,1\nb,2,1\n', "quotation mark"),
        ("id,m1,m2\na,AA,AB\nb,AAB,BB\n", "b has 'AAB' under m1"),
        ("id,m1,m2\na,0,1\nb,AB,2\n", "b has 'AB' under m1"),
        ("a,0,1,2,0\nb,1,1,2,2\n", "no header"),
        ("m1,m2\n0,1\n1,2\n2,0\n1,1\n", "no names"),
        ("id,m1,m2\na,2,1\nb,2,1\n", "None of the 2"),
    ],
)
def test_faulty_tables_name_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        load_base(genotypes=written(tmp_path, "calls.csv", content))


def test_unreadable_files(tmp_path):
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress((CASES / TEXT_FILES[0]).read_bytes())[:-40])
    for path in [tmp_path / "cut.csv.gz", tmp_path / "absent.bed", tmp_path / "absent.xlsx", tmp_path]:
        with pytest.raises(InputError, match="Cannot read"):
            read_genotypes(path)


@pytest.mark.parametrize("name", [*TEXT_FILES, "plink_bed/genotypes.bed"])
def test_too_many_individuals_are_refused_unless_no_matrix_is_wanted(monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_INDIVIDUALS", 39)
    with pytest.raises(InputError, match="more than 39 individuals"):
        load_base(genotypes=CASES / name, matrices="always")
    assert load_base(genotypes=CASES / name, terms=()).dataset.relationships == {}


@pytest.mark.parametrize(
    "limit", ["MAX_TEXT_FILE_BYTES", "MAX_PARSED_CALL_BYTES", "MAX_RECORDS", "MAX_FIXED_COLUMNS"]
)
def test_other_limits(monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="limit"):
        load_base()


def test_a_haploid_dosage_counts_twice(tmp_path):
    np.testing.assert_array_equal(dosages(read_genotypes(CASES / "faults/haploid_ds.vcf")).T, [[2, 0, 1, 2]])
    sites = [
        "GT:DS 1:1 .:0.5 ./.:0.5",
        "GT:DS 1:2 0:0.25 0/1:1",
    ]  # the second is on the diploid scale already
    np.testing.assert_array_equal(
        dosages(read_genotypes(vcf(tmp_path, *sites))).T, [[2, 1, 0.5], [2, 0.25, 1]]
    )


def test_calls_without_reads_are_missing_unless_imputed(tmp_path):
    sites = {
        "GT:AD:DP 0/0:0,0:0 0/0:10,0:10 1/1": [np.nan, 0, 2],
        "GT:AD 0/0:0,0 1/1:0,5 ./.:0,0": [np.nan, 2, np.nan],
        "GT:DP:FT 0/1:9:LowGQ 0/1:9:PASS 0|1:0:.": [np.nan, 1, 1],
        "GT:DP:DS 0/0:0:0.25 1/1:0:2 0/1:.:1": [0.25, 2, 1],
    }
    genotypes = read_genotypes(vcf(tmp_path, *sites))
    np.testing.assert_array_equal(dosages(genotypes).T, list(sites.values()))
    assert "Took 3 calls" in " ".join(genotypes.notes)


def test_sites_that_failed_their_filter_are_left_out(tmp_path):
    path = vcf(tmp_path, *["GT 0/0 0/1 1/1"] * 3)
    path.write_text(path.read_text().replace("PASS", "q10;s50", 1).replace("PASS", ".", 1))
    assert read_genotypes(path).markers["name"].tolist() == ["1:2", "1:3"]
    path.write_text(path.read_text().replace("PASS", "q10").replace("\t.\t.\t.\t", "\t.\tq10\t.\t"))
    with pytest.raises(InputError, match="bcftools annotate -x FILTER"):
        read_genotypes(path)
