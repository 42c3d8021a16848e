"""The paper's Figures 2 to 7, and the curves and matrices beside them."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..cells import Cell, Cells, Source, cells_of
from ..coordinates import RIVALS, arranged
from ..digits import in_percent
from ..figures.against import draw_against
from ..figures.curves import along_the_run, draw_curve, panels_for
from ..figures.lines import Lines, explain
from ..figures.samples import Shown, confusions, sample_grids
from ..figures.style import (
    LOOKS,
    MAX_COLUMNS,
    MAX_PANELS,
    SPARE_LOOKS,
    house_style,
    label_metric,
    look,
    panels,
    some,
    wrapped,
    wrapped_panels,
)
from ..labels import Block, blocks, seed_counts
from ..metrics import accuracy_metric, generation_metric
from ..statistics import summarise
from ..text import method_label, percent, variant_label
from .items import AMOUNT, CASE, RATE, at_lowest_rate, blocks_for, case_title, cases
from .tables import SCORE, published_for

# In points of accuracy, so that the noise between seeds looks like noise.
LEAST_RANGE = 10
# These have a figure of their own for the baselines.
SHOWN_ELSEWHERE = ("fashion-mnist", "cifar10")
# From the poorest start to the best: viridis, which also darkens steadily in grey.
START_COLORS = ("#B5DE2B", "#4AC16D", "#1F9E89", "#2E6E8E", "#433E85", "#440154")


@house_style()
def figure2(results: Source) -> Figure:
    """Generation and classification against the positive rate. A column for each data set."""
    columns = some(_by_rate(results, "figure2"), MAX_COLUMNS)
    figure, axes, choosers = panels_for(columns)
    lines, drawn = Lines([cell for block in columns for cell in block.cells]), []
    for (title, cells), column in zip(columns, axes, strict=True):
        column[0].set_title(wrapped(title))
        for choose_metric, axis in zip(choosers, column, strict=True):
            drawn += draw_against(axis, cells, choose_metric(cells), RATE, lines)
    if any(len({cell.rate for cell in block.cells}) > 1 for block in columns):
        lines.add_legend(figure)
    explain(figure, drawn)
    return figure


def figure3(results: Source) -> Figure:
    """Samples of the methods that use U on the first data set, and CNI-CGAN's on the others."""
    runs = list(_with_samples(results, "figure3"))

    def is_shown(cell: Cell) -> bool:
        is_here = cell.dataset == runs[0].cell.dataset or cell.dataset not in SHOWN_ELSEWHERE
        return cell.method == "cni-cgan" or (is_here and (cell.method != "cgan-p" or not runs[1:]))

    return sample_grids(run for run in runs if is_shown(run.cell))


@house_style()
def figure4(results: Source) -> Figure:
    """CNI-CGAN's generator along the run, with a curve for each initial PU accuracy."""
    columns = some(by_start(cells_of(results)), MAX_COLUMNS)
    figure, (axes,) = panels(1, len(columns), height=2.6)
    shapes = [*reversed(LOOKS.values()), *SPARE_LOOKS]
    for (title, cells), axis in zip(columns, axes, strict=True):
        metric, shown = generation_metric(cells), cells[:: -(-len(cells) // len(START_COLORS))]
        for rank, cell in enumerate(shown):
            color = START_COLORS[rank * (len(START_COLORS) - 1) // (len(shown) - 1)]
            style = shapes[rank]._asdict() | {"color": color}
            draw_curve(axis, cell, metric, label=_start_label(cell, metric), **style)
        below: Any = {"loc": "upper center", "bbox_to_anchor": (0.42, -0.22), "frameon": False}
        axis.legend(title="Initial PU accuracy", handlelength=1.6, **below)
        axis.set(title=wrapped(title), xlabel="Alternating step")
        label_metric(axis, metric, cells)
    explain(figure)
    return figure


def by_start(cells: Cells) -> Iterator[Block]:
    """The blocks in which CNI-CGAN has several starts, with its cells from the poorest up."""
    pretraining = {name for c in cells for name in c.given if name.startswith("pretrain.")}
    for title, block in blocks_for(cells, "figure4", [RATE, "method", *pretraining], ["method"]):
        ours = [c for c in block if c.method == "cni-cgan" and c.has("generator_label_accuracy")]
        if len(ours) > 1:
            yield Block(title, sorted(ours, key=start_of))


def start_of(cell: Cell) -> float:
    return summarise(cell, "pu_accuracy_initial").mean


def figure5(results: Source) -> Figure:
    """PU accuracy against the amount of unlabeled data. A data set's panels share their range."""
    return _against_amounts(cells_of(results), "figure5")


def distributions(results: Source) -> Figure:
    """The same at one positive rate, in the accuracy that does not depend on the test set's mix."""
    return _against_amounts(cells_of(results), "distribution", "balanced_accuracy")


def figure6(results: Source) -> Figure:
    """Every method's samples on Fashion-MNIST."""
    runs = _with_samples(results, "figure6")
    return sample_grids((run for run in runs if run.cell.dataset == "fashion-mnist"), columns=2)


def figure7(results: Source) -> Figure:
    """CGAN-P's samples on CIFAR-10, beside CNI-CGAN's."""
    runs = (run for run in _with_samples(results, "figure7") if run.cell.dataset == "cifar10")
    return sample_grids((r for r in runs if r.cell.method in ("cgan-p", "cni-cgan")), columns=2)


def training_curves(results: Source) -> Figure:
    """Every method along the run, at each data set's lowest positive rate."""
    return along_the_run(list(map(at_lowest_rate, _by_rate(results, "figure2"))))


def confusion_matrices(results: Source) -> Figure:
    """CNI-CGAN's final C, beside its classifier's true confusion on the test set."""
    runs = _with_samples(results, "figure3")
    return confusions(run for run in runs if run.cell.method == "cni-cgan")


def curves_beside_the_paper(sweep: Cells) -> Figure:
    """A sweep's methods along the run, with a level line where the paper's end."""
    figure = along_the_run(blocks(arranged(sweep, RATE), *RIVALS), _mark_published)
    if any(axis.get_legend() for axis in figure.axes):
        figure.set_figheight(figure.get_figheight() + 0.6)  # Or the legends squash their panels.
    return figure


def _by_rate(results: Source, item: str) -> list[Block]:
    found = blocks_for(cells_of(results), item, [RATE, *RIVALS])
    return [block for block in found if any(cell.done for cell in block.cells)]


def _with_samples(results: Source, item: str) -> Iterator[Shown]:
    """Each method with a generator, at the lowest rate."""
    for title, cells in _by_rate(results, item):
        if drawing := [c for c in cells if c.done and "confusion" in c.done[0].record]:
            rate = min(cell.rate for cell in drawing)
            for line in Lines(cells).among([cell for cell in drawing if cell.rate == rate]):
                yield Shown(line.cells[0], line.name, f"{title}, {percent(rate)}")


@house_style()
def _against_amounts(cells: Cells, item: str, asked: str = "") -> Figure:
    found = (
        Block(title, case)
        for title, block in blocks_for(cells, item, [*CASE, AMOUNT, *RIVALS], [AMOUNT])
        for case in cases([cell for cell in block if cell.method != "cgan-p"])
        if len({cell.at.get(AMOUNT) for cell in case}) > 1 and any(cell.done for cell in case)
    )
    shown = some(found, 2 * MAX_PANELS, lambda case: f"{case.title}, {case_title(case.cells)}")
    figure, axes = wrapped_panels(len(shown), 1.9)
    if len(shown) > 2 and set(Counter(case.title for case in shown).values()) == {2}:  # In columns.
        axes = [axes[n // 2 + n % 2 * len(shown) // 2] for n in range(len(shown))]
    lines, drawn = Lines([cell for case in shown for cell in case.cells]), []
    for (title, case), axis in zip(shown, axes, strict=True):
        metric = asked or accuracy_metric(case)
        axis.set_title(f"{wrapped(title)}\n{wrapped(case_title(case))}")
        drawn += draw_against(axis, case, metric, AMOUNT, lines, bands=True)
        _set_range(
            axis, [c for other in shown if other.title == title for c in other.cells], metric
        )
    lines.add_legend(figure)
    explain(figure, drawn)
    return figure


def _set_range(axis: Axes, cells: Cells, metric: str) -> None:
    if summaries := [summarise(cell, metric) for cell in cells if cell.has(metric)]:
        means, stds = 100 * np.nan_to_num([(s.mean, s.std) for s in summaries]).T
        low, high = min(means - stds), max(means + stds)
        top = min(100.3, max(high + 0.05 * (high - low) + 0.3, (low + high + LEAST_RANGE) / 2))
        axis.set_ylim(min(low - 0.05 * (high - low), top - LEAST_RANGE), top)


def _mark_published(axis: Axes, cells: Cells, metric: str) -> None:
    if metric == SCORE:  # The paper's scores come from another network.
        return
    lines = [
        axis.axhline(
            100 * accuracy,
            color=look(method).color,
            linewidth=0.8,
            alpha=0.6,
            label=f"{method_label(method)}, {in_percent(accuracy, 2)}",
        )
        for method, accuracy in published_for(cells[0], metric).items()
    ]
    if lines:
        below: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.22), "frameon": False}
        tight: Any = {"labelspacing": 0.1, "handlelength": 1}
        axis.legend(handles=lines[::-1], title="The paper's numbers", **below, **tight)
    axis.margins(y=0.1)


def _start_label(cell: Cell, metric: str) -> str:
    changed = {n: v for n, v in cell.given.items() if n in cell.at and n.startswith("pretrain.")}
    seeds = seed_counts([summarise(cell, metric)])
    first = f"{in_percent(start_of(cell))}: {percent(cell.rate)}, {seeds}"
    return "\n".join([first, *[variant_label(changed)] * bool(changed)])
