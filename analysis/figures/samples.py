"""Grids of generated images, and the confusion matrices behind them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from cnicgan.names import class_names
from cnicgan.storage.formats import Document

from ..cells import Cell
from ..labels import WEAK_ORACLE, WEAK_ORACLE_NOTE
from ..statistics import has_weak_oracle
from .style import (
    MAX_COLUMNS,
    RED,
    add_note,
    house_style,
    panels,
    say_in_place,
    some,
    wrapped,
    wrapped_panels,
)

MAX_GRIDS = 12
MAX_CLASSES_WITH_NUMBERS = 7


class Shown(NamedTuple):
    """A cell by its first finished seed: nothing is picked by how it looks."""

    cell: Cell
    name: str
    problem: str

    @property
    def title(self) -> str:
        return f"{self.name}, {self.problem}"

    @property
    def record(self) -> Document:
        return self.cell.done[0].record


@house_style()
def confusions(chosen: Iterable[Shown]) -> Figure:
    tested = (run for run in chosen if "test_confusion" in run.record)
    runs = some(tested, MAX_COLUMNS, lambda run: run.title)
    figure, axes = panels(2, len(runs), height=2.1)
    sides = {
        "confusion": ("Estimated C", "Generated for"),
        "test_confusion": ("On the test set", "True class"),
    }
    for run, column in zip(runs, axes.T, strict=True):
        names = class_names(run.record)
        for (key, (side, rows_are)), axis in zip(sides.items(), column, strict=True):
            shares = 100 * np.array(run.record[key])
            axis.imshow(shares, cmap="Greys", vmin=0, vmax=100)
            for (row, place), share in np.ndenumerate(shares):
                if len(names) <= MAX_CLASSES_WITH_NUMBERS:
                    color = "white" if share > 50 else "black"
                    axis.text(place, row, f"{share:.0f}", ha="center", va="center", color=color)
            slant = 45 if max(map(len, names[:-1])) > 2 else 0
            axis.set_xticks(
                range(len(names)), names, rotation=slant, ha="right" if slant else "center"
            )
            axis.set_yticks(range(len(names)), names)
            axis.set(title=f"{wrapped(run.problem)}\n{side} (%)", xlabel="Called", ylabel=rows_are)
            axis.grid(False)
    return figure


@house_style()
def sample_grids(chosen: Iterable[Shown], columns: int = 3) -> Figure:
    runs = some(chosen, MAX_GRIDS, lambda run: run.title)
    figure, axes = wrapped_panels(len(runs), 1.0 if min(len(runs), columns) > 2 else 1.45, columns)
    weak = [has_weak_oracle(run.cell, "generator_label_accuracy") for run in runs]
    for axis, run, is_weak in zip(axes, runs, weak, strict=True):
        axis.set_title(wrapped(run.title + WEAK_ORACLE * is_weak, 84 // columns))
        try:
            with Image.open(run.cell.done[0].row["samples_file"]) as image:
                _draw_grid(axis, np.asarray(image), run.record)
        except (OSError, SyntaxError):  # Pillow's word for a broken PNG.
            say_in_place(axis, f"runs/{run.record['run_id']}/samples.png\nis missing or damaged")
    if any(weak):
        add_note(figure, WEAK_ORACLE_NOTE)
    return figure


def _draw_grid(axis: Axes, picture: np.ndarray, record: Document) -> None:
    """A red line above the negatives, and a box where the oracle disagrees."""
    names, classes = class_names(record), len(record["confusion"])
    side = record["data"]["side"]
    rows, columns = picture.shape[0] // side, picture.shape[1] // side
    each = rows // classes
    extent = (0, columns, rows, 0)
    axis.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=extent, interpolation="none")
    if "sample_verdicts" in record:
        wrong = np.array(record["sample_verdicts"]) != np.arange(rows)[:, None] // each
        for row, column in np.argwhere(wrong):
            corner = (column + 0.06, row + 0.06)
            axis.add_patch(Rectangle(corner, 0.88, 0.88, fill=False, color=RED, linewidth=0.7))
    if classes == len(names):
        axis.axhline(rows - each, color=RED, linewidth=1)
    axis.set(anchor="N", xticks=[])
    axis.set_yticks((np.arange(classes) + 0.5) * each, names[:classes])
    axis.grid(False)
