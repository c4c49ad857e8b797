import csv
import re
import shutil
import string
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from breeding_sim import report
from breeding_sim.errors import InputError
from breeding_sim.report.forest import forest_plot
from breeding_sim.report.page import write_page
from breeding_sim.report.sections import Answer, Chart, Listing, Section, Table, Text
from breeding_sim.report.style import figure_style
from breeding_sim.spreadsheet import write_csv

MARKUP = '"><script>alert(1)</script> $\\frac$'


def test_users_text_stays_text(tmp_path):
    rows = pd.DataFrame({"row": [MARKUP], "panel": MARKUP, "estimate": 1.0, "lower": 0.0, "upper": 2.0})
    with figure_style():
        chart = Chart("forest", MARKUP, forest_plot(rows, axis_label=MARKUP))
    table = Table("rows", MARKUP, rows.rename(columns={"row": MARKUP}))
    blocks = [Text(MARKUP), Answer(MARKUP, MARKUP, MARKUP), Listing(MARKUP, MARKUP), table, chart]
    page, _, figure = write_page([Section(MARKUP, blocks)], tmp_path, title=MARKUP, description=MARKUP)
    assert "&lt;script&gt;" in page.read_text(encoding="utf-8")
    assert "<script" not in page.read_text(encoding="utf-8") + figure.read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex, with booktabs")
def test_tables_compile_in_latex_and_users_text_stays_text(tmp_path):
    texts = [
        r"\unknown{",
        "[2em] a",
        "*x",
        "50% & $5_a#^~",
        "a--b <|>",
        "Pérez α\n\nσ²",
        string.punctuation,
    ]
    rows = pd.DataFrame(
        {"line_id": texts * 7, "Slope": "-0.52 ± 0.11† (7)", "note": "long " * 30, "x": np.nan}
    )
    tables = [Table("odd_names", "100% {odd}\n\n− names", rows), Table("empty", "", rows[:0])]
    write_page([Section("", tables)], tmp_path, title="", description="", for_paper=True)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{array,booktabs,graphicx}\showoutput\begin{document}"
        r"\input{tables/odd_names}\input{tables/empty}\end{document}"
    )
    command = ["pdflatex", "-no-shell-escape", "-interaction=batchmode", "-halt-on-error", "paper"]
    ending = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "paper.log").read_text(encoding="latin-1")
    assert ending.returncode == 0, log[-2000:]
    assert "Overfull" not in log and "Float too large" not in log
    # \showoutput logs each character that is set, after its font.
    typeset = "".join(re.findall(r"\\(?:OT1|TS1)/\S+ (.)$", log, re.MULTILINE))
    assert [typeset.count(text) for text in ("unknown", "[2em]a", "*x", "50%&", "a--b")] == [7] * 5


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_text_is_no_formula_and_numbers_stay_numbers(tmp_path, dtype):
    texts = ["=1+1", "+1", "-x", "@a", "\t=1", "a=b", "a\r=1"]
    write_csv(pd.DataFrame({"=name": pd.Series(texts, dtype=dtype), "n": -1, "x": -0.5}), tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "n", "x"]
    assert rows == [[text, "-1", "-0.5"] for text in ["'=1+1", "'+1", "'-x", "'@a", "'\t=1", *texts[5:]]]


def test_the_package_exports_the_blocks_without_loading_them_at_import():
    assert report.Table is Table and report.forest_plot is forest_plot
    assert all(callable(getattr(report, name)) for name in report.__all__)
    check = "import sys, breeding_sim.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_long_table_is_cut_on_the_page_but_whole_in_its_file(tmp_path):
    table = Table("long", "", pd.DataFrame({"line": range(500)}))
    page, file = write_page([Section("", [table])], tmp_path, title="", description="")
    assert "The first 200 of 500 rows" in page.read_text(encoding="utf-8")
    assert len(pd.read_csv(file)) == 500


@pytest.mark.parametrize("name", ["../outside", "", "a/b", "Upper"])
def test_a_name_cannot_leave_its_folder(name):
    with pytest.raises(InputError, match="cannot name"):
        Table(name, "", pd.DataFrame())


def test_one_table_cannot_overwrite_another(tmp_path):
    table = Table("same", "", pd.DataFrame({"a": [1]}))
    with pytest.raises(InputError, match="2 tables named 'same'"):
        write_page([Section("", [table, table])], tmp_path, title="", description="")
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("error")
def test_ids_in_any_script_reach_the_figure_as_text(tmp_path):
    rows = pd.DataFrame({"row": ["小麦7号"], "panel": "", "estimate": 1.0, "lower": 0.0, "upper": 2.0})
    with figure_style():
        chart = Chart("forest", "", forest_plot(rows, axis_label=""))
    _, figure = write_page([Section("", [chart])], tmp_path, title="", description="")
    assert ">小麦7号</text>" in figure.read_text(encoding="utf-8")
