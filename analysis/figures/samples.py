"""Grids of generated images, and the confusion matrices behind them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from cnicgan.formats import Document

from .style import RED, house_style, panels, wrapped

GRIDS_IN_A_ROW = 4


class Grid(NamedTuple):
    title: str
    record: Document
    picture: np.ndarray


@house_style()
def sample_grids(grids: Sequence[Grid]) -> Figure:
    """A row for each class, a red line above the negatives, and a box where the oracle disagrees."""
    columns = min(len(grids), GRIDS_IN_A_ROW)
    figure, axes = panels(-(-len(grids) // columns), columns, height=2.3)
    for axis, grid in zip(axes.flat, grids, strict=False):
        _draw_grid(axis, grid)
    for axis in axes.flat[len(grids) :]:
        axis.set_axis_off()
    return figure


@house_style()
def confusion_matrices(grids: Sequence[Grid]) -> Figure:
    """The run's final C beside its classifier's confusion on the test set."""
    figure, axes = panels(len(grids), 2, height=3.0)
    sides = {"confusion": ("C", "Generated for"), "test_confusion": ("Test set", "True class")}
    for grid, panel_row in zip(grids, axes, strict=True):
        names = class_names(grid.record)
        for (key, (side, rows_are)), axis in zip(sides.items(), panel_row, strict=True):
            shares = 100 * np.array(grid.record[key])
            labels = {"xticklabels": names, "yticklabels": names}
            style = {"cmap": "Greys", "vmin": 0, "vmax": 100, "cbar": False, "square": True}
            sns.heatmap(shares, annot=True, fmt=".0f", ax=axis, **labels, **style)
            axis.set(title=f"{wrapped(grid.title)}\n{side} (%)", xlabel="Called", ylabel=rows_are)
            axis.tick_params("y", labelrotation=0)
    return figure


def class_names(record: Document) -> list[str]:
    settings, names = record["settings"], record["data"]["class_names"]
    if settings["merge_positives"]:
        return ["positive", "other"]
    return [*(names[number] for number in settings["positive_classes"]), "other"]


def _draw_grid(axis: Axes, grid: Grid) -> None:
    verdicts, names = np.array(grid.record["sample_verdicts"]), class_names(grid.record)
    rows, columns = verdicts.shape
    extent = (0, columns, rows, 0)
    axis.imshow(grid.picture, cmap="gray", vmin=0, vmax=255, extent=extent, interpolation="nearest")
    for row, column in np.argwhere(verdicts != np.arange(rows)[:, None]):
        axis.add_patch(Rectangle((column + 0.06, row + 0.06), 0.88, 0.88, fill=False, color=RED))
    if rows == len(names):
        axis.axhline(rows - 1, color=RED, linewidth=1.5)
    axis.set(title=wrapped(grid.title), xticks=[])
    axis.set_yticks(np.arange(rows) + 0.5, names[:rows])
    axis.grid(False)
