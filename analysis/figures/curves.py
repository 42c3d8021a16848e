"""Measurements along the run. Lines are means over seeds, with bands of one standard deviation."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cnicgan.columns import NUMBERS

from ..cells import Cell, Cells
from ..labels import Block, seed_counts
from ..metrics import accuracy_metric, generation_metric
from ..statistics import summarise, summarise_curve
from ..text import scale_of
from .lines import Lines, explain
from .style import (
    MAX_COLUMNS,
    house_style,
    label_metric,
    panels,
    say_in_place,
    some,
    wrapped,
    wrapped_panels,
)

BUILT_IN_CURVES = (
    "step",
    *(f"{name}_loss" for name in ("discriminator", "generator", "auxiliary", "classifier")),
)
Chooser = Callable[[Cells], str]


@house_style()
def along_the_run(
    blocks: Sequence[Block], mark: Callable[[Axes, Cells, str], None] | None = None
) -> Figure:
    """A column for each block. `mark` adds to a panel, given its cells and its metric."""
    # Original PU has no curve: the others start where it ends.
    blocks = [b._replace(cells=[c for c in b.cells if c.method != "pu"]) for b in blocks]
    columns = some((b for b in blocks if any(c.done for c in b.cells)), MAX_COLUMNS)
    figure, axes, choosers = panels_for(columns)
    lines = Lines([cell for block in columns for cell in block.cells])
    for (title, cells), column in zip(columns, axes, strict=True):
        metrics = [choose_metric(cells) for choose_metric in choosers]
        seeds = [summarise(c, next(filter(c.has, metrics), metrics[0])) for c in cells]
        column[0].set_title(wrapped(f"{title}, {seed_counts(seeds)}"))
        for metric, axis in zip(metrics, column, strict=True):
            for _, look, (cell, *_) in lines.among(cells):
                if cell.has(metric):
                    draw_curve(axis, cell, metric, **look._asdict())
            if not axis.lines:
                say_in_place(axis, "No such run")
            elif mark:
                mark(axis, cells, metric)
            axis.set_xlabel("Alternating step")
            label_metric(axis, metric, cells)
    lines.add_legend(figure)
    explain(figure)
    return figure


def logged_names(cells: Cells) -> list[str]:
    """What users' methods have added to the curves."""
    ends = (point for c in cells for run in c.done for point in run.record.get("curves", [])[-1:])
    return sorted({name for point in ends for name in point} - {*NUMBERS, *BUILT_IN_CURVES})


@house_style()
def logged(blocks: Sequence[Block]) -> Figure:
    """A panel for each of those in each block."""
    cases = [(block, name) for block in blocks for name in logged_names(block.cells)]
    cases = some(cases, 9, lambda case: f"{case[1]} on {case[0].title}")
    figure, axes = wrapped_panels(len(cases))
    lines = Lines([cell for block, _ in cases for cell in block.cells if logged_names([cell])])
    for ((title, cells), name), axis in zip(cases, axes, strict=True):
        for line in lines.among([cell for cell in cells if name in logged_names([cell])]):
            draw_curve(axis, line.cells[0], name, **line.look._asdict())
        axis.set(title=wrapped(title), xlabel="Alternating step")
        label_metric(axis, name, cells)
    lines.add_legend(figure)
    explain(figure)
    return figure


def panels_for(blocks: Sequence[Block]) -> tuple[Figure, np.ndarray, list[Chooser]]:
    """For each block, panels for generation and for accuracy, if any block has that to show."""
    both: list[Chooser] = [generation_metric, accuracy_metric]
    choosers = some(
        pick for pick in both if any(c.has(pick(cells)) for _, cells in blocks for c in cells)
    )
    if len(blocks) == 1:  # A lone column would be a tall strip.
        return *panels(1, len(choosers), height=2.0), choosers
    figure, axes = panels(len(choosers), len(blocks))
    return figure, axes.T, choosers


def draw_curve(axis: Axes, cell: Cell, metric: str, **style: Any) -> None:
    steps, means, stds = summarise_curve(cell, metric) * [[1], *[[scale_of(metric)]] * 2]
    axis.plot(steps, means, **style)
    axis.locator_params("x", nbins=4)
    axis.fill_between(steps, means - stds, means + stds, color=style["color"], alpha=0.15, lw=0)
