"""The examples of the manual and of `--help`, and small files with the names that they use."""

import gzip
import re
import shlex
import shutil
import textwrap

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
    """The base case, with every column that an example names."""
    records = pd.read_csv(CASES / "base/phenotypes.csv")
    row = np.arange(len(records))
    records = records.assign(
        family=row // 8, year=2020 + row // 20, block=row // 4 % 2, sex=row // 5 % 2, cage=row % 7
    )
    records["weight"] = records["yield"]
    records.to_excel(folder / "trial.xlsx", index=False)
    for name in ("trial", "plots", "pheno"):
        records.to_csv(folder / f"{name}.csv", index=False)
    vcf = (CASES / "vcf/genotypes.vcf").read_bytes()
    for name in ("lines", "seedlings"):
        (folder / f"{name}.vcf.gz").write_bytes(gzip.compress(vcf))
    for suffix in ("bed", "bim", "fam"):
        shutil.copy(CASES / f"plink_bed/genotypes.{suffix}", folder / f"geno.{suffix}")
    (folder / "tree.yaml").write_text("root: {split: pc0, children: [additive, residual], median: 0.1}")
    data = load_base().dataset
    for name, term in {"A": "additive", "D": "dominance"}.items():
        pd.DataFrame(data.relationships[term], data.ids, data.ids).to_csv(folder / f"{name}.csv")
