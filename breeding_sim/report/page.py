"""One self-contained HTML page, with its tables and figures also saved as files."""

import base64
import io
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd

from breeding_sim.errors import InputError
from breeding_sim.files import atomic_path, write_text
from breeding_sim.report.sections import Chart, Section, Table
from breeding_sim.report.spreadsheet import write_csv
from breeding_sim.report.style import figure_style

MOST_ROWS_SHOWN = 200
_PNG_WIDTH = 1400  # pixels


def write_page(sections: Sequence[Section], out: Path, *, title: str, description: str) -> list[Path]:
    """Write report.html, tables/*.csv and figures/* in `out`, and return their paths, the page first.

    Files of those names are replaced: the caller makes sure that `out` is its own.
    """
    sections = [section for section in sections if section.blocks]
    blocks = [block for section in sections for block in section.blocks]
    tables = [block for block in blocks if isinstance(block, Table)]
    charts = [block for block in blocks if isinstance(block, Chart)]
    _refuse_repeats("table", [table.name for table in tables])
    _refuse_repeats("figure", [chart.name for chart in charts])

    drawings = {chart.name: _svg(chart) for chart in charts}
    html = _template().render(
        title=title, description=description, sections=sections, drawings=drawings, most_rows=MOST_ROWS_SHOWN
    )
    written = []
    for table in tables:
        written.append(out / "tables" / f"{table.name}.csv")
        write_csv(table.rows, written[-1])
    for name, drawing in drawings.items():
        written.append(out / "figures" / f"{name}.svg")
        write_text(written[-1], drawing)
    for chart in charts:
        if chart.png:
            written.append(out / "figures" / f"{chart.name}.png")
            _write_png(chart, written[-1])
    # Last, so that a page is never there without its files.
    write_text(out / "report.html", html)
    return [out / "report.html", *written]


def _refuse_repeats(kind: str, names: list[str]) -> None:
    for name, uses in Counter(names).items():
        if uses > 1:
            raise InputError(f"The report has {uses} {kind}s named {name!r}; each needs its own name.")


def _svg(chart: Chart) -> str:
    drawing = io.StringIO()
    with figure_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser draws the text
        chart.figure.savefig(drawing, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return drawing.getvalue()


def _write_png(chart: Chart, target: Path) -> None:
    dpi = _PNG_WIDTH / chart.figure.get_figwidth()
    with figure_style(), atomic_path(target) as partial:
        chart.figure.savefig(partial, format="png", dpi=dpi, metadata={"Software": None})


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("breeding_sim.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "base64": lambda text: base64.b64encode(text.encode()).decode(),
        "cell": _cell,
        "kind": lambda block: type(block).__name__,
    }
    return environment.get_template("page.html")


def _cell(value: object) -> str:
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, float):
        return f"{value:z.4g}" if abs(value) < 1e4 else f"{value:.0f}"
    return str(value)
