"""The paper's Figures 2 to 7."""

from collections import Counter
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..figures.against import draw_against
from ..figures.curves import along_the_run, draw_curve, panels_for
from ..figures.samples import first_runs, sample_grids
from ..figures.style import (
    LOOKS,
    MAX_COLUMNS,
    MAX_PANELS,
    SPARE_LOOKS,
    add_method_legend,
    house_style,
    label_metric,
    look,
    panels,
    scaled,
    some,
    wrapped,
    wrapped_panels,
)
from ..points import accuracy_metric, apart_from, blocks, done, generation_metric, points_for
from ..results import describe
from ..text import block_title, method_label, percent, variant_label
from .tables import published_for
from .unlabeled import case_title, unlabeled_cases

# In points of accuracy, so that the noise between seeds looks like noise.
LEAST_RANGE = 10
# These have a figure of their own for the baselines.
SHOWN_ELSEWHERE = ("fashion-mnist", "cifar10")
# From the poorest start to the best: viridis, which also darkens steadily in grey.
START_COLORS = ("#B5DE2B", "#4AC16D", "#1F9E89", "#2E6E8E", "#433E85", "#440154")


@house_style()
def figure2(results: pd.DataFrame) -> Figure:
    """Generation and classification against the positive rate. A column for each data set."""
    columns = some(blocks(done(points_for(results, "figure2"))), MAX_COLUMNS, block_title)
    figure, axes, choosers = panels_for(columns)
    for rows, column in zip(columns, axes, strict=True):
        column[0].set_title(wrapped(block_title(rows)))
        for choose_metric, axis in zip(choosers, column, strict=True):
            draw_against(axis, rows, choose_metric(rows), "positive_rate")
    if any(rows["positive_rate"].nunique() > 1 for rows in columns):
        add_method_legend(figure, pd.concat(columns)["method"])
    return figure


def figure3(results: pd.DataFrame) -> Figure:
    """Samples of the methods that use U on the first data set, and CNI-CGAN's on the others."""
    runs = list(first_runs(results, "figure3"))
    return sample_grids(
        run
        for run in runs
        if run["method"] == "cni-cgan"
        or (
            (run["dataset"] == runs[0]["dataset"] or run["dataset"] not in SHOWN_ELSEWHERE)
            and (run["method"] != "cgan-p" or len(runs) == 1)
        )
    )


@house_style()
def figure4(results: pd.DataFrame) -> Figure:
    """CNI-CGAN's generator along the run, with a curve for each initial PU accuracy."""
    points = done(points_for(results, "figure4"))
    ours = points[points["method"] == "cni-cgan"].dropna(subset="generator_label_accuracy")
    columns = some(
        (rows for rows in blocks(ours) if rows["series"].nunique() > 1), MAX_COLUMNS, block_title
    )
    figure, (axes,) = panels(1, len(columns), height=2.6)
    shapes = [*reversed(LOOKS.values()), *SPARE_LOOKS]
    for rows, axis in zip(columns, axes, strict=True):
        metric = generation_metric(rows)
        starts = rows.groupby("series")["pu_accuracy_initial"].mean().sort_values()
        shown = starts.iloc[:: -(-len(starts) // len(START_COLORS))]
        for rank, (series, start) in enumerate(shown.items()):
            runs = rows[rows["series"] == series]
            color = START_COLORS[rank * (len(START_COLORS) - 1) // (len(shown) - 1)]
            style = shapes[rank]._asdict() | {"color": color}
            draw_curve(axis, runs, metric, label=f"{start:.1%}: {_how(runs)}", **style)
        below: Any = {"loc": "upper center", "bbox_to_anchor": (0.42, -0.22), "frameon": False}
        axis.legend(title="Initial PU accuracy", handlelength=1.6, **below)
        axis.set(title=wrapped(block_title(rows)), xlabel="Alternating step")
        label_metric(axis, metric, rows)
    return figure


def figure5(results: pd.DataFrame) -> Figure:
    """PU accuracy against the amount of unlabeled data. A data set's panels share their range."""
    return _against_amounts(points_for(results, "figure5"))


def distributions(results: pd.DataFrame) -> Figure:
    """The same at one positive rate, in the accuracy that does not depend on the test set's mix."""
    return _against_amounts(points_for(results, "distribution"), "balanced_accuracy")


@house_style()
def _against_amounts(points: pd.DataFrame, asked: str = "") -> Figure:
    cells = some(
        (
            c
            for rows in blocks(points[points["method"] != "cgan-p"])
            for c in unlabeled_cases(rows)
            if c["unlabeled_size"].nunique() > 1 and len(done(c))
        ),
        2 * MAX_PANELS,
        lambda rows: f"{block_title(rows)}, {case_title(rows)}",
    )
    figure, axes = wrapped_panels(len(cells), 1.9)
    if len(cells) > 2 and set(Counter(map(block_title, cells)).values()) == {2}:  # In columns.
        axes = [axes[n // 2 + n % 2 * len(cells) // 2] for n in range(len(cells))]
    for rows, axis in zip(map(done, cells), axes, strict=True):
        metric = asked or accuracy_metric(rows)
        axis.set_title(f"{wrapped(block_title(rows))}\n{wrapped(case_title(rows))}")
        draw_against(axis, rows, metric, "unlabeled_size", bands=True)
        alike = pd.concat(cell for cell in cells if block_title(cell) == block_title(rows))
        low, high = scaled(alike, metric).agg(["min", "max"])
        top = min(100.3, max(high + 0.05 * (high - low) + 0.3, (low + high + LEAST_RANGE) / 2))
        axis.set_ylim(min(low - 0.05 * (high - low), top - LEAST_RANGE), top)
    add_method_legend(figure, pd.concat(cells)["method"])
    return figure


def figure6(results: pd.DataFrame) -> Figure:
    """Every method's samples on Fashion-MNIST."""
    runs = first_runs(results, "figure6")
    return sample_grids((run for run in runs if run["dataset"] == "fashion-mnist"), columns=2)


def figure7(results: pd.DataFrame) -> Figure:
    """CGAN-P's samples on CIFAR-10, beside CNI-CGAN's."""
    runs = (run for run in first_runs(results, "figure7") if run["dataset"] == "cifar10")
    return sample_grids((run for run in runs if run["method"] in ("cgan-p", "cni-cgan")), columns=2)


def curves_beside_the_paper(points: pd.DataFrame) -> Figure:
    """A sweep's methods along the run, with a level line where the paper's end."""
    return along_the_run(apart_from(points, ("evaluation.",)), _mark_published)


def _mark_published(axis: Axes, rows: pd.DataFrame, metric: str) -> None:
    if metric != "pu_accuracy":  # The paper's scores come from another network.
        return
    for method, accuracy in published_for(rows, metric)[["method", "paper"]].to_numpy():
        color, words = look(method).color, f" the paper's {method_label(method)}, {accuracy:.2%}"
        axis.axhline(100 * accuracy, color=color, linewidth=0.8, alpha=0.6)
        place = axis.get_yaxis_transform()
        axis.text(0, 100 * accuracy, words, color=color, va="bottom", transform=place)
    axis.margins(y=0.1)


def _how(runs: pd.DataFrame) -> str:
    first = runs.iloc[0]
    own = {n: value for n, value in first["departures"].items() if n not in first["others"]}
    changed = [variant_label(describe(own))] if own else []
    return "\n".join([f"{percent(first['positive_rate'])}, n={len(runs)}", *changed])
