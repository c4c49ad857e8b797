from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from numpy.testing import assert_allclose, assert_array_equal
from simulate import small

from breeding_sim.data.readers import genetic_map
from breeding_sim.errors import InputError
from breeding_sim.simulate import founder_files
from breeding_sim.simulate.base_population import draw_founders
from breeding_sim.simulate.founder_files import read_founders
from breeding_sim.simulate.genotypes import unpack
from breeding_sim.simulate.population_settings import FounderFiles, GenomeSettings, TraitSettings
from breeding_sim.simulate.settings import WheatProgramme
from breeding_sim.simulate.verbs import doubled_haploids
from breeding_sim.simulate.wheat import run_programme

IDS = [f"line{number:02}" for number in range(12)]
MAP = pd.DataFrame(
    {
        "marker": [f"m{number:02}" for number in range(60)],
        "chromosome": np.repeat(["1A", "2A", "10A"], [30, 20, 10]),
        "cM": np.r_[2.5 * np.arange(30), 5 + 4 * np.arange(20), np.arange(10)],
    }
)
BASE_PAIRS = 1000 * np.arange(1, 61)
OUTBRED = np.random.default_rng(1).random((12, 2, 60)) < 0.5
INBRED = OUTBRED[:, [0, 0]]
GENOME = {"qtl_per_chromosome": 7, "markers_per_chromosome": 13}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    MAP.to_csv("map.csv", index=False)
    table(INBRED).to_csv("lines.csv")


def table(alleles):
    return pd.DataFrame(alleles.sum(axis=1, dtype=float), IDS, MAP["marker"].tolist())


def calls(alleles, mark="|"):
    return np.array(
        [[f"{first}{mark}{second}" for first, second in own.T] for own in alleles.astype(int)], object
    )


def write_vcf(cells, names=MAP["marker"], layout="GT"):
    headings = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *IDS]
    lines = ["##fileformat=VCFv4.2", "\t".join(headings)]
    lines.append("\t".join(["1A", "5", "triallelic", "A", "C,T", ".", ".", ".", "GT", *["1|2"] * 12]))
    for chromosome, base, name, own in zip(MAP["chromosome"], BASE_PAIRS, names, cells.T, strict=True):
        lines.append("\t".join([chromosome, str(base), name, "A", "T", ".", "PASS", ".", layout, *own]))
    Path("lines.vcf").write_text("\n".join(lines))
    return "lines.vcf"


def read(genotypes="lines.csv", map="map.csv", **options):
    return read_founders(FounderFiles(genotypes=genotypes, map=map, **options))


def assert_panel(panel, alleles):
    assert panel.ids == tuple(IDS)
    assert_array_equal(panel.alleles, alleles)
    assert np.bincount(panel.sites.chromosomes).tolist() == [30, 20, 10]
    assert_allclose(np.diff(panel.boundaries), [0.725, 0.76, 0.09], atol=1e-5)
    within = panel.sites.morgans - panel.boundaries[panel.sites.chromosomes]
    assert_allclose(100 * within, MAP["cM"] - np.repeat([0, 5, 0], [30, 20, 10]), atol=1e-9)


def test_a_phased_vcf_keeps_its_haplotypes_whatever_its_dosages_say():
    panel = read(write_vcf(calls(OUTBRED) + ":0.5", layout="GT:DS"))
    assert_panel(panel, OUTBRED)
    assert_array_equal(panel.sites.base_pairs, BASE_PAIRS)


def test_inbred_lines_are_the_same_in_every_format_and_order():
    shuffled = table(INBRED).sample(frac=1, random_state=1).T.sample(frac=1, random_state=2)
    (shuffled / 2).to_csv("rows.csv")
    properties = {"iid": IDS, "sid": MAP["marker"], "chromosome": MAP["chromosome"], "cm_position": MAP["cM"]}
    to_bed("lines.bed", table(INBRED).to_numpy(copy=True), properties, num_threads=1)
    MAP.sample(frac=1, random_state=3).to_csv("map.csv", index=False)
    for panel in (
        read(),
        read("rows.csv"),
        read(write_vcf(calls(INBRED, "/"))),
        read("lines.bed", "lines.bim"),
    ):
        assert_panel(panel, INBRED)


def test_maps_as_people_save_them():
    named = MAP.set_axis(["SNP name", "LG", "Position (cM)"], axis=1).assign(pos=BASE_PAIRS)
    named.iloc[:, ::-1].to_csv("semicolons.csv", sep=";", decimal=",", index=False)
    named.to_excel("book.xlsx", startrow=2, index=False)
    from_r = MAP.set_index("marker").set_axis(["chr", "pos"], axis=1)
    from_r.to_csv("r.txt", sep=" ", index_label=False)
    from_r.rename_axis(None).to_csv("r.csv")
    MAP.assign(
        chromosome=np.where(MAP.index % 2, "chr0" + MAP["chromosome"].str.lower(), MAP["chromosome"])
    ).to_csv("mixed.csv")
    for name in ("semicolons.csv", "book.xlsx", "mixed.csv"):
        assert_panel(read(map=name), INBRED)
    for name in ("r.txt", "r.csv"):
        assert_panel(read(map=name, map_unit="cM"), INBRED)
    MAP.assign(cM=MAP["cM"] / 100).to_csv("morgans.csv")
    assert_panel(read(map="morgans.csv", map_unit="M"), INBRED)
    MAP.assign(cM=MAP["cM"] / 100).rename(columns={"cM": "Morgans"}).to_csv("morgans.csv")
    assert_panel(read(map="morgans.csv"), INBRED)


@pytest.mark.parametrize(("heading", "unit"), [("pos", "Mb"), ("Position (Mb)", None)])
def test_megabases_need_their_unit_and_a_recombination_rate(heading, unit):
    MAP.assign(cM=10 * MAP["cM"]).rename(columns={"cM": heading}).to_csv("map.csv")
    with pytest.raises(InputError, match="map_unit"):
        read()
    with pytest.raises(InputError, match="cm_per_mb"):
        read(map_unit=unit)
    assert_panel(read(map_unit=unit, cm_per_mb=0.1), INBRED)


def test_sites_that_failed_their_filter_do_not_shift_the_phases():
    path = Path(write_vcf(calls(OUTBRED)))
    path.write_text(path.read_text().replace("C,T\t.\t.", "C\t.\tLowQual").replace("1|2", "1|0"))
    assert_panel(read(path), OUTBRED)


@pytest.mark.parametrize("names", [MAP["marker"], ["."] * 60])
def test_a_plink_map_without_names_is_matched_by_base_pair(names):
    MAP.assign(marker=".", bp=BASE_PAIRS)[["chromosome", "marker", "cM", "bp"]].to_csv(
        "plink.map", sep=" ", header=False, index=False
    )
    assert_array_equal(read(write_vcf(calls(OUTBRED), names), "plink.map").alleles, OUTBRED)


def test_unusable_sites_are_left_out_and_counted():
    markers, dosages = MAP.copy(), table(INBRED)
    markers.loc[1, "cM"], markers.loc[2, "chromosome"] = np.nan, "chrUn"
    pd.concat([markers.drop(3), MAP.loc[[4]].assign(cM=50), MAP.loc[[7]]]).to_csv("map.csv", index=False)
    dosages["m05"] = 2
    dosages.iloc[:3, 6] = np.nan
    dosages.to_csv("lines.csv")
    panel = read()
    assert_array_equal(panel.alleles, np.delete(INBRED, range(1, 7), axis=2))
    assert panel.notes[0] == (
        "Read 12 founders at 54 sites, on 3 chromosomes of 158 cM in all; left out 4 not on the map (m01, "
        "m02, m03 and 1 more), 1 with over 20% of their calls missing, 1 that do not segregate."
    )


def test_gaps_and_residual_heterozygotes_of_inbred_lines_become_the_commoner_allele():
    dosages = table(INBRED)
    dosages["m00"], dosages["m01"] = [np.nan, 1, 0.6, 0.05] + [2] * 8, [np.nan, 1, 1.4, 1.95] + [0] * 8
    dosages.to_csv("lines.csv")
    panel = read()
    assert panel.alleles[:4, :, :2].sum(axis=1).T.tolist() == [[2, 2, 2, 0], [0, 0, 0, 2]]
    assert "4 missing calls" in panel.notes[1] and "2 unphased" in panel.notes[2]


def test_a_phased_founders_stray_unphased_call_stays_heterozygous():
    cells = calls(OUTBRED)
    cells[0, 0] = "0/1"
    assert read(write_vcf(cells)).alleles[0, :, 0].sum() == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda markers: markers.assign(cM=BASE_PAIRS), "1A is the longest and spans 29,000 cM"),
        (lambda markers: markers.assign(cM=markers["cM"] / 100), "looks like Morgans"),
        (lambda markers: markers.assign(cM=0), "no genetic map"),
        (lambda markers: markers.assign(cM="far"), "not a number"),
        (lambda markers: markers.assign(chromosome=0), "places no marker"),
        (lambda markers: markers[:0], "places no marker"),
        (lambda markers: markers.assign(chromosome=["1A"] + [""] * 59), "chromosome on line 3 is empty"),
        (lambda markers: markers.assign(male_cM=1), "could be the position: cM, male_cM"),
        (lambda markers: markers.rename(columns={"cM": "bp"}), "no header"),
        (lambda markers: markers.assign(marker="x" + markers["marker"]), "No marker of lines.csv"),
    ],
)
def test_faulty_maps_are_refused(change, message):
    change(MAP).to_csv("map.csv", index=False)
    with pytest.raises(InputError, match=message):
        read()


@pytest.mark.parametrize(
    ("dosages", "message"),
    [
        (table(np.r_[OUTBRED[:1], INBRED[1:]]), r"neither inbred nor phased: line00\."),
        (table(INBRED).drop("line03").reindex(IDS), r"missing for line03\."),
        (table(INBRED)[:6].reindex(IDS), "Every mapped site"),
        (table(INBRED)[:1], "do not differ"),
    ],
)
def test_faulty_genotypes_are_refused(dosages, message):
    dosages.to_csv("lines.csv")
    with pytest.raises(InputError, match=message):
        read()


@pytest.mark.parametrize(
    ("module", "limit"),
    [(founder_files, "MAX_FOUNDERS"), (founder_files, "MAX_CALLS"), (genetic_map, "MAX_MARKERS")],
)
def test_size_limits(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 11)
    with pytest.raises(InputError, match="limit"):
        read()


def test_replicates_draw_their_own_loci_on_the_real_haplotypes():
    panel = read(write_vcf(calls(OUTBRED)))
    first, second = (
        draw_founders(GenomeSettings(**GENOME), TraitSettings(), panel, np.random.default_rng(seed))
        for seed in (1, 2)
    )
    assert len(first.genome.qtl) == 21
    assert set(first.genome.qtl.base_pairs) ^ set(first.genome.markers.base_pairs) == set(BASE_PAIRS)
    assert set(first.genome.qtl.base_pairs) != set(second.genome.qtl.base_pairs)
    for kind in ("qtl", "markers"):
        sites = first.genome.loci(kind).base_pairs // 1000 - 1
        assert_array_equal(unpack(first.haplotypes(kind), len(sites)), OUTBRED[:, :, sites])


def test_recombination_follows_the_map_to_the_ends_of_each_chromosome():
    alleles, rng = OUTBRED.copy(), np.random.default_rng(1)
    alleles[0] = [[False], [True]]
    founders = draw_founders(GenomeSettings(**GENOME), TraitSettings(), read(write_vcf(calls(alleles))), rng)
    gametes, genome = doubled_haploids(founders[:1], progeny=20_000, rng=rng), founders.genome
    order = np.argsort(np.r_[genome.qtl.base_pairs, genome.markers.base_pairs])
    copied = np.hstack([gametes.dosages("qtl"), gametes.dosages("markers")])[:, order]
    haldane = (1 - np.exp(-2 * MAP.groupby("chromosome")["cM"].diff().fillna(np.inf)[1:] / 100)) / 2
    z = (np.mean(np.diff(copied) != 0, axis=0) - haldane) / np.sqrt(haldane * (1 - haldane) / 20_000)
    assert np.abs(z).max() < 4


def programme(**changes):
    return small.programme(
        **{"founders": {"genotypes": "lines.csv", "map": "map.csv"}, "genome": GENOME} | changes
    )


def test_a_programme_runs_on_the_files_and_says_what_to_set_when_it_cannot():
    panel, rng = read(), np.random.default_rng(1)
    years = run_programme(programme(), panel, rng).years
    assert years.parents_mean_g[0] == pytest.approx(0, abs=1e-12)
    assert years.parents_mean_g.iloc[-1] > 1
    for changes, message in [
        ({"genome": {}}, "qtl_per_chromosome: 10, markers_per_chromosome: 10"),
        ({"genome": GENOME | {"chromosomes": 2}}, "map has 3"),
        ({"stages": {}}, "at most 66"),
    ]:
        with pytest.raises(InputError, match=message):
            run_programme(programme(**changes), panel, rng)


def test_settings_tell_files_from_simulated_founders():
    assert WheatProgramme.model_validate_json(programme().model_dump_json()) == programme()
    assert programme().founders.files() == [Path("lines.csv"), Path("map.csv")]
    plink = FounderFiles(genotypes="a.b.bed", map="a.b.bim")
    assert plink.files() == [Path("a.b.bed"), Path("a.b.bim"), Path("a.b.fam")]
    for founders, faults in [
        ({"genotypes": "a.vcf", "lines": 5}, ["founders.map", "founders.lines"]),
        ({"map": "map.csv"}, ["founders.genotypes"]),
        ({"lines": 1}, ["founders.lines"]),
    ]:
        with pytest.raises(InputError) as error:
            programme(founders=founders)
        assert [line.split(":")[0].strip() for line in str(error.value).splitlines()[1:]] == faults
    with pytest.raises(InputError, match="has no effect"):
        programme(genome={"morgans_per_chromosome": 2})
