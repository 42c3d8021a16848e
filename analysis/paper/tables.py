"""The paper's Tables 1 and 2, with its numbers beside ours."""

import csv
import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import pandas as pd

from cnicgan.storage.formats import Document

from ..cells import Cell, Source, cells_of
from ..coordinates import RIVALS, in_order
from ..digits import MISSING, Digits, in_percent
from ..formats import Best
from ..labels import Block, in_common, label, marked
from ..metrics import accuracy_metric, having
from ..statistics import summarise
from ..tables import Column, as_frame, caption
from ..text import metric_label, percent, scale_of
from .items import RATE, blocks_for

SCORE = "inception_score"


def table1(results: Source) -> pd.DataFrame:
    """PU accuracy by data set, method and positive rate, beside the paper's."""
    found = []
    for title, cells in blocks_for(cells_of(results), "table1", [RATE, *RIVALS]):
        metric = accuracy_metric(cells)
        found.append(
            (Block(title, [c for c in having(cells, metric) if c.method != "cgan-p"]), metric)
        )
    return _beside_the_paper(found, lambda cell: {})


def table2(results: Source) -> pd.DataFrame:
    """Inception Score over the positive classes, beside the paper's and the score over all."""
    found = []
    for title, cells in blocks_for(cells_of(results), "table2", [RATE, *RIVALS]):
        if any(cell.method == "cgan-p" for cell in cells):
            cells = [cell for cell in cells if cell.method in ("cgan-p", "cni-cgan")]
            for judge in [c.record["evaluator"] for c in cells if "evaluator" in c.record][:1]:
                title += f"\nown scorer, {in_percent(judge['scorer_accuracy'])}"
            found.append((Block(title, cells), SCORE))
    return _beside_the_paper(found, _of_the_scorer)


def with_the_papers(row: Document) -> str:
    """A cell for the page."""
    text, digits = row["text"], Digits(scale_of(row["metric"]), 2)
    if pd.notna(row["paper"]):
        text += f"\npaper {digits.number(row['paper'])}"
        text += f", {digits.number(row['difference'], '+')}" * bool(row["seeds_done"])
    if pd.notna(row.get("all_classes")):
        text += f"\nall classes {digits.number(row['all_classes'])}"
    return text


def ours_alone(row: Document) -> str:
    """A cell for LaTeX."""
    return Best(row["text"]) if row["best"] else row["text"]


def laid_out(table: pd.DataFrame, write: Callable[[Document], str]) -> pd.DataFrame:
    """Table 1 or 2 as the paper has it, with a column for each rate."""
    rows = []
    for title, block in table.groupby("title", sort=False):
        for index, (name, cells) in enumerate(block.groupby("label", sort=False)):
            texts = {percent(row[RATE]): write(row) for row in cells.to_dict("records")}
            rows.append({"Data set": "" if index else title, "Method": name} | texts)
    columns = ["Data set", "Method", *dict.fromkeys(map(percent, sorted(table[RATE])))]
    found = pd.DataFrame(rows, columns=columns, dtype=object).fillna(MISSING)
    if table["title"].nunique() == 1:  # LaTeX then has it in the caption.
        found["Data set"] = table["title"].iloc[0]
    found.attrs = {"caption": table.attrs["caption"], "keys": 2}
    return found


def published_for(cell: Cell, metric: str) -> dict[str, float]:
    """The paper's numbers at this cell's data set and rate, by method. None on another task."""
    return {
        row["method"]: float(row["value"])
        for row in ([] if cell.task else _published())
        if (row["dataset"], float(row[RATE]), row["metric"]) == (cell.dataset, cell.rate, metric)
    }


@cache
def _published() -> list[dict[str, str]]:
    text = Path(__file__).with_name("published.csv").read_text("utf-8")
    return list(csv.DictReader(text.splitlines()))


def _beside_the_paper(
    blocks: Sequence[tuple[Block, str]], more: Callable[[Cell], Document]
) -> pd.DataFrame:
    blocks = [(block, metric) for block, metric in blocks if block.cells]
    if not blocks:
        return pd.DataFrame()
    columns = {
        metric: Column([c for block, its in blocks if its == metric for c in block.cells], metric)
        for metric in dict.fromkeys(metric for _, metric in blocks)
    }
    rows = []
    for (title, cells), metric in blocks:
        for cell in in_order(cells, [*RIVALS, RATE]):
            row = columns[metric].numbers(cell)
            paper = published_for(cell, metric).get(cell.method, math.nan)
            name = ", ".join(label(cell, name) for name in RIVALS if name in cell.at)
            row |= {"paper": paper, "difference": row["mean"] - paper, "title": title}
            rows.append(row | {"label": marked(name, [cell], cells)} | more(cell))
    table, what = as_frame(rows), " or ".join(map(metric_label, columns))
    notes = " ".join(_notes([block for block, _ in blocks]))
    table.attrs = {"caption": caption(list(columns.values()), notes, f"{what}, by positive rate")}
    return table


def _notes(blocks: Sequence[Block]) -> list[str]:
    """What the sweeps' `base` has changed."""
    notes = {title: in_common(cells, ("recipe", "method")) for title, cells in blocks}
    if len(set(notes.values())) == 1:
        return list(set(notes.values()))
    return [f"For {title.splitlines()[0]}: {note}" for title, note in notes.items() if note]


def _of_the_scorer(cell: Cell) -> Document:
    judge = cell.record.get("evaluator", {})
    return {
        "std_over_splits": summarise(cell, f"{SCORE}_std").mean,
        "all_classes": summarise(cell, f"{SCORE}_all").mean,
        "scorer": judge.get("id"),
        "scorer_accuracy": judge.get("scorer_accuracy"),
    }
