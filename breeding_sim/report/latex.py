"""Tables as LaTeX, to \\input in a paper that loads the packages array, booktabs and graphicx."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

_LINES_PER_FLOAT = 38
# In characters, which are about half an em. Columns with longer cells are paragraphs, and share the room.
_LONGEST_LINE, _ROOM, _NARROWEST = 30, 60, 18
_CONTINUED = r"\addtocounter{table}{-1}\caption[]{Continued.}"

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau "
    "upsilon phi chi psi omega"
)
_IN_MATHS = {
    **{chr(ord("α") + place): name for place, name in enumerate(_GREEK.split()) if name != "o"},
    **dict(zip("±×÷√†≤≥←→", ["pm", "times", "div", "surd", "dagger", "le", "ge", "gets", "to"], strict=True)),
}
_ESCAPES = str.maketrans(
    {
        **{symbol: rf"$\{name}$" for symbol, name in _IN_MATHS.items()},
        **{symbol: rf"\{symbol}" for symbol in "#$%&_{}"},
        # After a row's end, the first two would be read as its options. The rest would join their neighbours.
        **{symbol: f"{{{symbol}}}" for symbol in "[*`'"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r'\texttt{"}',
        "−": "$-$",
    }
)


def latex_table(name: str, caption: str, headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Floats of at most a page each, scaled down if they are wider than the text. Every string is plain."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    long = [width for width in widths if width > _LONGEST_LINE]
    line = max(min(_ROOM // len(long), max(long)), _NARROWEST) if long else _LONGEST_LINE
    columns = "".join(
        rf">{{\raggedright\arraybackslash}}p{{{line / 2}em}}" if width in long else "l" for width in widths
    )
    lines = [r"% Needs \usepackage{array,booktabs,graphicx}."]
    for number, part in enumerate(_in_pages(rows, line)):
        title = _CONTINUED if number else rf"\caption{{{_escaped(caption)}}}\label{{tab:{name}}}"
        lines += [
            rf"\begin{{table}}[htbp]\centering\small{title}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}\toprule",
            _row(headings) + r" \midrule",
            *map(_row, part),
            r"\bottomrule\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join([*lines, ""])


def _in_pages(rows: Sequence[Sequence[str]], line: int) -> Iterator[list[Sequence[str]]]:
    page: list[Sequence[str]] = []
    used = 0
    for row in rows:
        height = 1 + max(map(len, row)) // line
        if page and used + height > _LINES_PER_FLOAT:
            yield page
            page, used = [], 0
        page.append(row)
        used += height
    yield page


def _row(cells: Sequence[str]) -> str:
    return " & ".join(map(_escaped, cells)) + r" \\"


def _escaped(text: str) -> str:
    text = re.sub(r"[\s\x00-\x1f\x7f]+", " ", unicodedata.normalize("NFC", text))
    text = re.sub(r"(?<![\w-])-(?=\d)", "−", text).translate(_ESCAPES)
    return re.sub("-(?=-)", "-{}", text)
