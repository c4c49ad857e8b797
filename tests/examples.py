"""The examples of the manual and of `--help`, and small files with the names that they use."""

import gzip
import re
import shlex
import shutil
import textwrap
from itertools import product

import numpy as np
import pandas as pd
from data.input_files import CASES, load_base


def blocks(text):
    """The language and content of each fenced block."""
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```$", text, re.DOTALL | re.MULTILINE)
    return [(language, textwrap.dedent(content)) for language, content in found]


def commands(script):
    """The arguments of each `breeding-sim` line, with the script's own variables filled in."""
    for name, value in re.findall(r'^(\w+)="(.*)"$', script, re.MULTILINE):
        script = script.replace(f"${name}", value)
    lines = re.findall(r"^ *(?:\S*/)?breeding-sim (.*)", script.replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def write_example_files(folder):
    """The base case under every name that an example gives it, and other designs on its 40 individuals."""
    shutil.copytree(CASES / "base", folder / "tests/cases/base")
    records = pd.read_csv(CASES / "base/phenotypes.csv")
    row, rng = np.arange(len(records)), np.random.default_rng(1)
    records = records.assign(
        family=row // 8,
        year=2020 + row // 20,
        block=row // 4 % 2,
        sex=row // 5 % 2,
        cage=row % 7,
        herd=row % 7,
        island=row % 3,
        age=1 + row % 4,
    )
    records = records.assign(**dict.fromkeys(["weight", "milk", "hdl", "mass"], records["yield"]))
    records["height"] = 80 + 3 * records["yield"] + rng.normal(0, 3, len(records))
    records.to_excel(folder / "trial.xlsx", index=False)
    tables = dict.fromkeys(["trial", "plots", "pheno", "records", "mice", "birds"], records)
    tables |= _replicated_trials(records, rng) | _hybrids(records, rng) | _herd(records)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    _write_genotypes(folder)
    (folder / "tree.yaml").write_text("root: {split: pc0, children: [additive, residual], median: 0.1}")


def _write_genotypes(folder):
    vcf = (CASES / "vcf/genotypes.vcf").read_bytes()
    for name in ("lines", "seedlings", "parents"):
        (folder / f"{name}.vcf.gz").write_bytes(gzip.compress(vcf))
    for name, suffix in product(["geno", "herd", "mice", "birds", "some", "calves"], ["bed", "bim", "fam"]):
        shutil.copy(CASES / f"plink_bed/genotypes.{suffix}", folder / f"{name}.{suffix}")
    (folder / "calves.fam").write_text((folder / "geno.fam").read_text().replace("W", "C"))
    data = load_base().dataset
    for name, term in {"A": "additive", "D": "dominance"}.items():
        pd.DataFrame(data.relationships[term], data.ids, data.ids).to_csv(folder / f"{name}.csv")


def _replicated_trials(records, rng):
    """Two plots of each individual: at two sites, or in the two replicates of one field."""
    plots = pd.concat([records[["id", "yield"]]] * 2, ignore_index=True)
    plots["yield"] += rng.normal(0, 0.7, len(plots))
    copy = plots.index // len(records)
    place = np.concatenate([first + rng.permutation(len(records)) for first in (0, len(records))])
    nursery = plots.rename(columns={"id": "variety"}).assign(rep=copy, row=place // 8, col=place % 8)
    return {"sites": plots.assign(site=np.take(["east", "west"], copy)), "nursery": nursery}


def _hybrids(records, rng):
    """A factorial of ten females and four males, of which a few crosses are only planned."""
    crosses = pd.DataFrame(product(records["id"][:10], records["id"][10:14]), columns=["female", "male"])
    own = records.set_index("id")["yield"]
    yields = crosses["female"].map(own) + crosses["male"].map(own) + rng.normal(size=len(crosses))
    planned = crosses.index % 9 == 0
    return {
        "hybrids": crosses.assign(**{"yield": yields})[~planned],
        "planned": crosses[planned].assign(id=lambda table: table["female"] + "x" + table["male"]),
    }


def _herd(records):
    """The individuals as offspring of five sires and ten dams, and then as the parents of calves."""
    ids, row = records["id"], records.index
    herd = pd.DataFrame({"id": ids, "sire": [f"S{n}" for n in row // 8], "dam": [f"D{n}" for n in row % 10]})
    calves = pd.DataFrame({"id": ids.str.replace("W", "C"), "sire": ids[0], "dam": ids[1]})
    return {"herd": herd, "weights": records.assign(dam=herd["dam"]), "calves": calves}
