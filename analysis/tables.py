"""Cells as tables: as numbers with a row for each cell, and laid out for reading."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from cnicgan.errors import InputError
from cnicgan.storage.formats import Document

from . import labels
from .cells import NO_WINNER, Cell, Cells, Run, Source, cells_of
from .coordinates import arranged, names_of, others, setting_named, split
from .digits import MISSING, Digits
from .formats import Best
from .labels import CEILING, WEAK_ORACLE, WEAK_ORACLE_NOTE, are_ceilings, label, marked
from .metrics import having, lower_is_better, metric_named
from .statistics import Summary, best_of, summarise
from .text import BY_ARM, as_scalar, describe, metric_label, setting_label

Names = str | Sequence[str]
UNPAIRED = (
    "Cells with different seeds may differ by those alone: compare them by paired differences."
)


@dataclass(frozen=True)
class Table:
    numbers: pd.DataFrame
    readable: pd.DataFrame
    """Text, with its `caption` and the number of its leading `keys` among its `attrs`."""


def cell_text(summary: Summary, digits: Digits, counts_seeds: bool) -> str:
    """Such as `96.0 ± 1.4`, or `96.0 ± 1.4 (2/4), 1 failed`."""
    if summary.lacks_winner:
        return NO_WINNER
    text = digits.with_spread(summary.mean, summary.std) + WEAK_ORACLE * summary.has_weak_oracle
    if counts_seeds:
        text += f" ({summary.done}/{summary.planned})"
    return text + f", {summary.failed} failed" * bool(summary.failed)


class Column:
    """One metric over some cells, with the same digits throughout and the best marked."""

    def __init__(self, cells: Cells, metric: str) -> None:
        self.metric, self.lower_is_better = metric, lower_is_better(cells, metric)
        # A cell that stands in several places is still the same runs.
        self.summaries = {cell.runs: summarise(cell, metric) for cell in cells}
        found = self.summaries.values()
        self.digits = Digits.of(metric, (s.mean for s in found), (s.std for s in found))
        self.usual_seeds = max((summary.planned for summary in found), default=0)
        self.best = self._best(cells)
        self.counts_seeds = any("/" in self.text(cell) for cell in cells)

    def text(self, cell: Cell) -> str:
        summary = self.summaries[cell.runs]
        if cell.done and not summary.done:
            return MISSING  # Its method has no such number.
        text = cell_text(summary, self.digits, summary.done != self.usual_seeds)
        return Best(text) if cell.runs in self.best else text

    def numbers(self, cell: Cell) -> Document:
        summary = self.summaries[cell.runs]
        return {
            **{name: cell.planned[name] for name in ("dataset", "recipe")},
            "conditions": describe(({"arm": cell.arm} if cell.arm else {}) | cell.conditions),
            **{name: cell.planned[name] for name in ("method", "positive_rate")},
            **{name: as_scalar(value) for name, value in cell.at.items() if value is not BY_ARM},
            **({"arm": cell.arm} if cell.arm else {}),
            "metric": self.metric,
            "mean": summary.mean,
            "std": summary.std,
            "seeds_done": summary.done,
            "seeds_planned": summary.planned,
            "seeds_failed": summary.failed,
            "no_winner": summary.lacks_winner,
            "hidden_labels": summary.is_ceiling,
            "weak_oracle": summary.has_weak_oracle,
            "lower_is_better": self.lower_is_better,
            "best": cell.runs in self.best,
            "text": str(self.text(cell)),
        }

    def _best(self, cells: Cells) -> set[tuple[Run, ...]]:
        """On each problem that has rivals."""
        # An Inception Score also rises with samples of the wrong classes.
        if self.lower_is_better is None or self.metric.startswith("inception_score"):
            return set()
        problems: dict[tuple, dict[tuple[Run, ...], Cell]] = defaultdict(dict)
        for cell in (cell for cell in cells if cell.done):
            data = cell.record["data"]["fingerprint"], cell.dataset
            problems[data, cell.rate, describe(cell.task)][cell.runs] = cell
        return {
            cell.runs
            for rivals in problems.values()
            for cell in best_of(list(rivals.values()), self.metric, self.lower_is_better)
        }


def table(results: Source, metric: str, rows: Names = (), columns: Names = ()) -> pd.DataFrame:
    """Any numeric column over seeds: its mean and standard deviation, with a row for each cell.

    With settings for `rows` or `columns` it is laid out by them, as text, for `as_latex`. Any other
    setting that varies joins the rows, so that a cell is a mean over seeds alone.
    """
    made = table_of(cells_of(results), metric, rows, columns)
    return made.readable if rows or columns else made.numbers


def table_of(cells: Cells, metric: str, rows: Names = (), columns: Names = ()) -> Table:
    metric = metric_named(cells, metric)
    down, across = _settings_named(cells, rows), _settings_named(cells, columns)
    if shared := set(down) & set(across):
        raise InputError(f"{shared.pop()} cannot be in both the rows and the columns.")
    cells = arranged(having(cells, metric), *down, *across)
    column = Column(cells, metric)
    down += others(cells, *down, *across)
    readable = laid_out(cells, down, by_coordinates(cells, across, metric, column.text))
    readable.attrs["caption"] = caption([column], labels.in_common(cells), metric_label(metric))
    return Table(as_frame([column.numbers(cell) for cell in cells]), readable)


def sweep_table(cells: Cells, metrics: Sequence[str]) -> Table:
    """A row for each of a sweep's `arranged` cells, and a column for each metric that it has."""
    shown = [metric for metric in metrics if any(cell.has(metric) for cell in cells)]
    columns = [Column(cells, metric) for metric in shown or metrics[:1]]
    headings = [Heading(metric_label(column.metric), {}, column.text) for column in columns]
    readable = laid_out(cells, names_of(cells), headings)
    readable.attrs["caption"] = caption(columns, labels.in_common(cells))
    return Table(as_frame([c.numbers(cell) for cell in cells for c in columns]), readable)


@dataclass(frozen=True)
class Heading:
    """Of a column of numbers."""

    text: str
    at: Document
    """The coordinates of its cells."""
    write: Callable[[Cell], str]

    def among(self, cells: Cells) -> list[Cell]:
        return [c for c in cells if all(c.at.get(name, v) == v for name, v in self.at.items())]


def by_coordinates(
    cells: Cells, across: Sequence[str], metric: str, write: Callable[[Cell], str]
) -> list[Heading]:
    headings = []
    for group in split(cells, across):
        at = {name: group[0].at[name] for name in across if name in group[0].at}
        text = ", ".join(labels.named_label(group[0], name) for name in at) or metric_label(metric)
        headings.append(Heading(marked(text, group, cells), at, write))
    return headings


def laid_out(cells: Cells, down: Sequence[str], headings: Sequence[Heading]) -> pd.DataFrame:
    """A row for each combination of the coordinates `down`."""
    folded = labels.further(down)
    folded = folded if len(folded) > labels.MOST_SPELLED_OUT else []
    groups, rows = split(cells, down), []
    if folded:  # Variants stay in their sweep's order.
        datasets = list(dict.fromkeys(cell.dataset for cell in cells))
        groups.sort(key=lambda group: (datasets.index(group[0].dataset), group[0].position))
    for group in groups:
        keys: dict[str, str] = {}
        for name in down:
            if name not in folded:
                keys[setting_label(name)] = label(group[0], name)
            elif name == folded[0]:
                keys["Conditions"] = labels.changes(group, folded)
        is_marked = bool(keys) and are_ceilings(group)
        if is_marked and not any(CEILING in text for text in keys.values()):
            keys[next(reversed(keys))] += f" {CEILING}"
        texts = [_text(heading, group, is_marked) for heading in headings]
        rows.append([*keys.values(), *texts])
    found = pd.DataFrame(rows, columns=[*keys, *(h.text for h in headings)], dtype=object)
    found.attrs = {"keys": len(keys)}
    return found


def caption(columns: Sequence[Column], in_common: str, what: str = "") -> str:
    summaries: list[Summary] = [s for column in columns for s in column.summaries.values()]
    seeds = max(summary.planned for summary in summaries)
    spread = f"Mean ± standard deviation over {seeds} seeds" if seeds > 1 else "One seed"
    if any(column.counts_seeds for column in columns):
        spread += ", except where a cell gives its (finished/planned) seeds"
    sentences = [f"{what}." * bool(what), f"{spread}.", in_common]
    if any(summary.planned < seeds for summary in summaries):
        sentences.append(UNPAIRED)
    if any(summary.has_weak_oracle for summary in summaries):
        sentences.append(WEAK_ORACLE_NOTE)
    return " ".join(filter(None, sentences))


def as_frame(rows: list[Document]) -> pd.DataFrame:
    """With the coordinates first, whichever rows have them."""
    frame = pd.DataFrame(rows)
    numbers = list(rows[0])[list(rows[0]).index("metric") :] if rows else []
    return frame[[*(name for name in frame if name not in numbers), *numbers]]


def _text(heading: Heading, row: Cells, is_marked: bool) -> str:
    if not (found := heading.among(row)):
        return MISSING
    if len({cell.series for cell in found if cell.done}) > 1:
        raise ValueError(f"runs that differ in more than their seed share the place {found[0].at}")
    cell = max(found, key=lambda cell: len(cell.done))
    text = heading.write(cell)
    is_unmarked = cell.is_ceiling and not (is_marked or CEILING in heading.text)
    return f"{text} {CEILING}" if is_unmarked and text != MISSING else text


def _settings_named(cells: Cells, typed: Names) -> list[str]:
    """From a list, or from a text with commas."""
    names = typed.split(",") if isinstance(typed, str) else typed
    return list(dict.fromkeys(setting_named(cells, name) for name in names if name.strip()))
