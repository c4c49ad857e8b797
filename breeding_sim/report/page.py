"""One self-contained HTML page, with its tables and figures also saved as files."""

import base64
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path, write_text
from breeding_sim.report.latex import latex_table
from breeding_sim.report.sections import Chart, Section, Table
from breeding_sim.report.style import figure_style
from breeding_sim.spreadsheet import write_csv

_MOST_ROWS_SHOWN = 200
_PNG_WIDTH = 1400  # pixels
# Without these, the same figure gives the same bytes.
_STAMPS = {".svg": ["Date", "Creator"], ".pdf": ["CreationDate", "Creator", "Producer"], ".png": ["Software"]}


class _Cells(NamedTuple):
    """The text of a table as it is shown."""

    headings: list[str]
    rows: list[list[str]]
    cut: str  # a sentence, if these are not all its rows


def write_page(
    sections: Sequence[Section], out: Path, *, title: str, description: str, for_paper: bool = False
) -> list[Path]:
    """Write report.html, tables/*.csv and figures/*.svg in `out`, and return their paths, the page first.

    `for_paper` adds each table as LaTeX, and each figure as PDF. Files of those names are replaced: the
    caller makes sure that `out` is its own.
    """
    sections = [section for section in sections if section.blocks]
    blocks = [block for section in sections for block in section.blocks]
    tables = [block for block in blocks if isinstance(block, Table)]
    charts = [block for block in blocks if isinstance(block, Chart)]
    _refuse_repeats("table", [table.name for table in tables])
    _refuse_repeats("figure", [chart.name for chart in charts])

    # The page and LaTeX show the same text.
    cells = {table.name: _cells(table) for table in tables}
    table_files = {table.name: _write_table(table, cells[table.name], out, for_paper) for table in tables}
    chart_files = {chart.name: _write_chart(chart, out, for_paper) for chart in charts}
    html = _template().render(
        title=title,
        description=description,
        sections=sections,
        cells=cells,
        table_files=table_files,
        chart_files=chart_files,
        drawings={
            name: base64.b64encode((out / files[0]).read_bytes()).decode()
            for name, files in chart_files.items()
        },
    )
    # Last, so that a page is never there without its files.
    write_text(out / "report.html", html)
    return [
        out / "report.html",
        *(out / file for file in chain(*table_files.values(), *chart_files.values())),
    ]


def _refuse_repeats(kind: str, names: list[str]) -> None:
    for name, uses in Counter(names).items():
        if uses > 1:
            raise InputError(f"The report has {uses} {kind}s named {name!r}; each needs its own name.")


def _cells(table: Table) -> _Cells:
    frame = table.rows if table.shown is None else table.shown
    rows = [list(map(_cell, row)) for row in frame.head(_MOST_ROWS_SHOWN).itertuples(index=False, name=None)]
    cut = f"The first {len(rows)} of {len(frame)} rows." if len(rows) < len(frame) else ""
    return _Cells(list(map(str, frame.columns)), rows, cut)


def _write_table(table: Table, cells: _Cells, out: Path, for_paper: bool) -> list[str]:
    """Return the files' names within `out`."""
    csv, tex = f"tables/{table.name}.csv", f"tables/{table.name}.tex"
    write_csv(table.rows, out / csv)
    if not for_paper:
        return [csv]
    write_text(out / tex, latex_table(table.name, f"{table.caption} {cells.cut}", cells.headings, cells.rows))
    return [csv, tex]


def _write_chart(chart: Chart, out: Path, for_paper: bool) -> list[str]:
    """Return the files' names within `out`, the SVG first."""
    formats = {"svg": True, "pdf": for_paper, "png": chart.png}
    names = [f"figures/{chart.name}.{suffix}" for suffix, wanted in formats.items() if wanted]
    _save(chart.figure, [out / name for name in names])
    return names


def _save(figure: Figure, files: Sequence[Path]) -> None:
    with figure_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser draws an SVG's text
        _lay_out(figure)
        for file in files:
            dpi = _PNG_WIDTH / figure.get_figwidth() if file.suffix == ".png" else 150
            with atomic_path(file) as partial:
                figure.savefig(partial, dpi=dpi, metadata=dict.fromkeys(_STAMPS[file.suffix]))


def _lay_out(figure: Figure) -> None:
    """Once for all formats. Measuring ticks is slow, so an empty label is not placed by them."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if not axis.get_label_text():
            axis.set_label_coords(0.5, 0.5)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("breeding_sim.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    return environment.get_template("page.html")


def _cell(value: object) -> str:
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, float):
        return f"{value:z.4g}" if abs(value) < 1e4 else f"{value:.0f}"
    return str(value)
