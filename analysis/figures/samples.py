"""Grids of generated images, and the confusion matrices behind them."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from cnicgan.names import class_names
from cnicgan.storage.formats import Document

from ..points import at_lowest_rate, blocks, done, points_for
from ..text import METHOD_LABELS, block_title, in_order, method_label, percent
from .style import (
    MAX_COLUMNS,
    RED,
    house_style,
    panels,
    say_in_place,
    some,
    wrapped,
    wrapped_panels,
)

MAX_GRIDS = 12
MAX_CLASSES_WITH_NUMBERS = 7


@house_style()
def confusion_matrices(results: pd.DataFrame) -> Figure:
    """CNI-CGAN's final C, beside its classifier's true confusion on the test set."""
    ours = (run for run in first_runs(results, "figure3") if run["method"] == "cni-cgan")
    runs = some((run for run in ours if "test_confusion" in run["record"]), MAX_COLUMNS, _title)
    figure, axes = panels(2, len(runs), height=2.1)
    sides = {
        "confusion": ("Estimated C", "Generated for"),
        "test_confusion": ("On the test set", "True class"),
    }
    for run, column in zip(runs, axes.T, strict=True):
        names = class_names(run["record"])
        for (key, (side, rows_are)), axis in zip(sides.items(), column, strict=True):
            shares = 100 * np.array(run["record"][key])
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
            axis.set(title=f"{wrapped(run['title'])}\n{side} (%)", xlabel="Called", ylabel=rows_are)
            axis.grid(False)
    return figure


def first_runs(results: pd.DataFrame, item: str) -> Iterator[pd.Series]:
    """Each method's first seed at the lowest rate: nothing is picked by how it looks."""
    points = done(points_for(results, item))
    drawing = points.loc[["confusion" in record for record in points["record"]]]
    for rows in map(at_lowest_rate, blocks(drawing)):
        title = f"{block_title(rows)}, {percent(rows['positive_rate'].iloc[0])}"
        for method in in_order(rows["method"], METHOD_LABELS):
            yield rows[rows["method"] == method].assign(title=title).sort_values("seed").iloc[0]


@house_style()
def sample_grids(chosen: Iterable[pd.Series], columns: int = 3) -> Figure:
    runs = some(chosen, MAX_GRIDS, _title)
    figure, axes = wrapped_panels(len(runs), 1.0 if min(len(runs), columns) > 2 else 1.45, columns)
    for axis, run in zip(axes, runs, strict=True):
        axis.set_title(wrapped(_title(run), 84 // columns))
        try:
            with Image.open(run["samples_file"]) as image:
                _draw_grid(axis, np.asarray(image), run["record"])
        except (OSError, SyntaxError):  # Pillow's word for a broken PNG.
            say_in_place(axis, f"runs/{run['run_id']}/samples.png\nis missing or damaged")
    return figure


def _title(run: pd.Series) -> str:
    return f"{method_label(run['method'])}, {run['title']}"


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
