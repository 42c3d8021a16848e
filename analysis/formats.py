"""Tables as CSV and Markdown, in which users' text stays text."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

from cnicgan.names import inert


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
