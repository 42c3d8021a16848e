"""Tables for booktabs that fit a page as they are, and in which users' text stays text."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from .formats import Best
from .latex_text import escaped

NEEDS = r"% Needs \usepackage{booktabs}."
# In points: a text width of 5.5 inches, the font's em, and the space between two columns.
TEXT_WIDTH, EM, GAP = 5.5 * 72.27, 9.6, 8.0
LEAST_TEXT_WIDTH, MOST_LINES, LONGEST_WORD = 75.0, 42, 8
# In ems, each rounded up. Anything else is taken to be one em wide.
WIDTHS = {
    **dict.fromkeys("abcdeghknopqsuvxyz0123456789_*/?é", 0.54),
    **dict.fromkeys("fijlrt .,:;'()[]!-|I", 0.37),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw+−±=<>×#&", 0.78),
}
A_NUMBER = re.compile(r"([-+−]?\d[\d.,e-]*%?( ± \S+| to \S+)?|–)†?( \(\d+/\d+\))?(, \d+ failed)?|")


def as_latex(table: pd.DataFrame, caption: str = "", label: str = "") -> str:
    """One `table` float; or several, if it is too wide or too long for one.

    The columns that say what a row is are repeated: the leading ones of text, or as many as
    `table.attrs["keys"]`. A row whose first cell is empty belongs to the group above it.
    """
    caption, parts = _fitted(table, caption)
    floats = [page for columns in parts for page in _pages(columns)]
    name, lines = re.sub(r"[^a-zA-Z0-9.]", "-", label), [NEEDS]
    for number, (columns, widths) in enumerate(floats):
        heading = rf"  \caption{{{escaped(_breakable(caption))}}}\label{{tab:{name}}}\smallskip"
        if number:
            heading = rf"  Table~\ref{{tab:{name}}}, continued.\par\smallskip"
        opening = [r"\begin{table}[htbp]", r"  \centering\small\setlength{\tabcolsep}{4pt}\sloppy"]
        lines += [*opening, heading, *_tabular(columns, widths), r"\end{table}"]
        lines += [r"\clearpage"] * (number % 10 == 9)  # LaTeX holds only so many floats back.
    return "\n".join(lines) + "\n"


def as_tabular(table: pd.DataFrame) -> str:
    """Without a float, for a caption of the user's own. Ours is a comment above it."""
    caption, parts = _fitted(table, "")
    lines = [NEEDS, f"% {' '.join(caption.split())}", r"{\small\setlength{\tabcolsep}{4pt}%"]
    for number, columns in enumerate(parts):
        lines += [r"  \par\medskip\noindent"] * bool(number) + _tabular(columns, _widths(columns))
    return "\n".join(lines) + "}\n"


Column = list[str]
"""Its heading, and then its cells."""


def _fitted(table: pd.DataFrame, caption: str) -> tuple[str, Iterator[list[Column]]]:
    """The caption, which takes the constant columns, and as many tables as the width calls for."""
    caption, keys = caption or table.attrs.get("caption", ""), table.attrs.get("keys")
    cells = [[_text(cell) for cell in row] for row in table.to_numpy()]
    columns = [[_text(name), *body] for name, *body in zip(table.columns, *cells, strict=True)]
    if keys is None:
        keys = next((n for n, column in enumerate(columns) if _is_numeric(column)), 1)
    constant = [c for c in columns[:keys] if len(c) > 2 and len(set(c[1:])) == 1]
    caption = " ".join([caption, *(f"{c[0]}: {c[1]}." for c in constant if c[1])]).strip()
    named, values = [column for column in columns[:keys] if column not in constant], columns[keys:]
    if _least_width(named) > 0.75 * TEXT_WIDTH:
        named = [_merged(named)]
    return caption, _that_fit(named, values)


def _text(cell: Any) -> str:
    text = re.sub(r"(?<![\w-])-(?=\d)", "−", str(cell)).replace("\n", ", ")
    return Best(text) if isinstance(cell, Best) else text


def _is_numeric(column: Column) -> bool:
    return all(A_NUMBER.fullmatch(cell) for cell in column[1:])


def _width(text: str) -> float:
    return (
        EM * sum(WIDTHS.get(sign, 1.0) for sign in text) * (1.15 if isinstance(text, Best) else 1)
    )


def _breakable(text: str) -> str:
    """A path or a setting's name may break after its punctuation, and a very long word anywhere."""
    text = re.sub(r"([_/=]|(?<=[a-z])\.)(?=\w)", "\\1\N{ZERO WIDTH SPACE}", text)
    return re.sub(
        r"[^\s\u200b]{22,}",
        lambda word: "\N{ZERO WIDTH SPACE}".join(re.findall(f".{{1,{LONGEST_WORD}}}", word[0])),
        text,
    )


def _least(column: Column) -> float:
    """Headings and text wrap, and numbers do not."""
    texts = column[:1] if _is_numeric(column) else column
    words = (word for text in texts for word in re.split("[ \u200b]", _breakable(text)))
    body = max(map(_width, column[1:]), default=0)
    return max(*map(_width, words), body if _is_numeric(column) else min(body, LEAST_TEXT_WIDTH))


def _least_width(columns: Sequence[Column]) -> float:
    return sum(_least(column) + GAP for column in columns)


def _merged(columns: list[Column]) -> Column:
    def joined(cells: Sequence[str]) -> str:
        named = zip((column[0] for column in columns), cells, strict=True)
        return "; ".join(f"{name}: {cell}" for name, cell in named if cell not in ("", "default"))

    return [
        "Conditions",
        *(
            joined(row) or "default"
            for row in zip(*(column[1:] for column in columns), strict=True)
        ),
    ]


def _that_fit(named: list[Column], values: list[Column]) -> Iterator[list[Column]]:
    """As few tables as hold all columns, about equally full."""
    for count in range(1, len(values) + 1):
        each = math.ceil(len(values) / count)
        parts = [named + values[first : first + each] for first in range(0, len(values), each)]
        if each == 1 or all(_least_width(part) <= TEXT_WIDTH for part in parts):
            return iter(parts)
    return iter([named])


def _widths(columns: list[Column]) -> list[float]:
    """What room is left goes to text first, and then to headings."""
    widths = list(map(_least, columns))
    for first in (1, 0):
        wanted = [
            max(0, max(map(_width, column[first:]), default=0) - w)
            for column, w in zip(columns, widths, strict=True)
        ]
        share = min(1, max(0, TEXT_WIDTH - sum(widths) - GAP * len(widths)) / (sum(wanted) or 1))
        widths = [width + share * more for width, more in zip(widths, wanted, strict=True)]
    return widths


def _pages(columns: list[Column]) -> Iterator[tuple[list[Column], list[float]]]:
    widths, (heading, *rows) = _widths(columns), zip(*columns, strict=True)
    page, lines, group = list[Sequence[str]](), 0.0, ""
    rule = any(not row[0] for row in rows) / 2
    for row in rows:
        height = max(
            math.ceil(_width(cell) / width + 0.15) if _width(cell) > width else 1
            for cell, width in zip(row, widths, strict=True)
        )
        if page and lines + height > MOST_LINES:
            yield list(map(list, zip(heading, *page, strict=True))), widths
            page, lines = [], 0.0
        group = row[0] or group
        page.append(row if page else (group, *row[1:]))
        lines += height + rule * bool(row[0])
    yield list(map(list, zip(heading, *page, strict=True))), widths


def _tabular(columns: list[Column], widths: list[float]) -> list[str]:
    numeric = list(map(_is_numeric, columns))

    def line(cells: Sequence[str], edge: str) -> str:
        written = []
        for cell, width, right in zip(cells, widths, numeric, strict=True):
            text = rf"\textbf{{{escaped(cell)}}}" if isinstance(cell, Best) else escaped(cell)
            if _width(cell) > width + 0.01:
                side = r"\raggedleft" if right else r"\raggedright"
                text = escaped(_breakable(cell))
                text = rf"\textbf{{{text}}}" if isinstance(cell, Best) else text
                text = rf"\parbox[{edge}]{{{width:.0f}pt}}{{{side}\strut{{}}{text}\strut}}"
            written.append(text)
        return "    " + " & ".join(written) + r" \\"

    heading, *rows = zip(*columns, strict=True)
    grouped, body = any(row[0] == "" for row in rows), list[str]()
    for number, row in enumerate(rows):
        body += [r"    \midrule"] * (not number or (grouped and row[0] != "")) + [line(row, "t")]
    sides = "".join("r" if right else "l" for right in numeric)
    opening = [rf"  \begin{{tabular}}{{@{{}}{sides}@{{}}}}", r"    \toprule", line(heading, "b")]
    return [*opening, *body, r"    \bottomrule", r"  \end{tabular}"]
