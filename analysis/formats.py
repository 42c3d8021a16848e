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


def as_markdown(table: pd.DataFrame, caption: str = "") -> str:
    def escaped(text: Any) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", str(text)).replace("\n", "<br>")

    def row(cells: Iterable[Any]) -> str:
        return "| " + " | ".join(map(escaped, cells)) + " |\n"

    rule = "|" + "---|" * len(table.columns) + "\n"
    body = row(table.columns) + rule + "".join(map(row, table.to_numpy()))
    return f"{body}\n{escaped(caption)}\n" if caption else body
