"""Tables as CSV, Markdown and LaTeX, in which users' text stays text."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from cnicgan.names import inert

LATEX = {
    **{special: "\\" + special for special in "&%$#_{}"},
    **{bracket: "{" + bracket + "}" for bracket in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "–": "--",
    "−": "$-$",
    "π": r"$\pi$",
    "×": r"$\times$",
    "é": r"\'e",
    "\n": ", ",
}


class Best(str):
    """A cell that LaTeX sets in bold."""


def as_csv(table: pd.DataFrame) -> str:
    texts = table.select_dtypes(include=["object", "string"]).columns
    safe = table.assign(**{name: table[name].map(inert) for name in texts})
    return safe.to_csv(index=False, lineterminator="\n")


def as_markdown(table: pd.DataFrame) -> str:
    def row(cells: Iterable[Any]) -> str:
        escaped = (re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", str(cell)) for cell in cells)
        return "| " + " | ".join(escaped).replace("\n", "<br>") + " |\n"

    rule = "|" + "---|" * len(table.columns) + "\n"
    return row(table.columns) + rule + "".join(map(row, table.to_numpy()))


def as_latex(table: pd.DataFrame, caption: str = "", label: str = "") -> str:
    """A float for booktabs. A row whose first cell is empty belongs to the group above it."""

    def escaped(cell: Any) -> str:
        text = re.sub(r"(?<![\w-])-(?=\d)", "−", str(cell)).translate(str.maketrans(LATEX))
        return rf"\textbf{{{text}}}" if isinstance(cell, Best) else text

    def row(cells: Iterable[Any]) -> str:
        return "    " + " & ".join(map(escaped, cells)) + r" \\"

    rows, body = table.to_numpy(), []
    grouped = any(cells[0] == "" for cells in rows)
    for number, cells in enumerate(rows):
        body += [r"    \midrule"] * (not number or (grouped and cells[0] != "")) + [row(cells)]
    numeric = [all(re.match(r"[-+–]?(\d|$)", str(cell)) for cell in column) for column in rows.T]
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"  \centering\small",
        rf"  \caption{{{escaped(caption)}}}",
        rf"  \label{{tab:{re.sub(r'[^a-zA-Z0-9.]', '-', label)}}}",
        rf"  \begin{{tabular}}{{{''.join('r' if right else 'l' for right in numeric)}}}",
        r"    \toprule",
        row(table.columns),
        *body,
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
