"""Measurements along the run. Lines are means over seeds, and bands span all of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cnicgan.columns import NUMBERS

from ..points import accuracy_metric, at_lowest_rate, blocks, done, generation_metric, points_for
from ..text import block_title, percent
from .style import (
    MAX_COLUMNS,
    add_method_legend,
    house_style,
    label_metric,
    look,
    panels,
    say_in_place,
    scaled,
    seed_counts,
    some,
    wrapped,
    wrapped_panels,
)

BUILT_IN_CURVES = (
    "step",
    *(f"{name}_loss" for name in ("discriminator", "generator", "auxiliary", "classifier")),
)


def training_curves(results: pd.DataFrame) -> Figure:
    """Every method along the run, at each data set's lowest positive rate."""
    return along_the_run(points_for(results, "figure2"))


@house_style()
def along_the_run(
    points: pd.DataFrame, mark: Callable[[Axes, pd.DataFrame, str], None] | None = None
) -> Figure:
    """`mark` adds to a panel, given its runs and its metric."""
    points = done(points[points["method"] != "pu"])  # It has no curve: the others start there.
    columns = some(map(at_lowest_rate, blocks(points)), MAX_COLUMNS, block_title)
    figure, axes, choosers = panels_for(columns)
    for rows, column in zip(columns, axes, strict=True):
        rate, seeds = percent(rows["positive_rate"].iloc[0]), rows.groupby("method").size()
        column[0].set_title(wrapped(f"{block_title(rows)}, {rate} labelled, {seed_counts(seeds)}"))
        metrics = [choose_metric(rows) for choose_metric in choosers]
        for metric, axis in zip(metrics, column, strict=True):
            for method, runs in rows.dropna(subset=metric).groupby("method"):
                draw_curve(axis, runs, metric, **look(str(method))._asdict())
            if not axis.lines:
                say_in_place(axis, "No such run")
            elif mark:
                mark(axis, rows, metric)
            axis.set_xlabel("Alternating step")
            label_metric(axis, metric, rows)
    add_method_legend(figure, pd.concat(columns)["method"])
    return figure


def logged_names(points: pd.DataFrame) -> list[str]:
    """What users' methods have added to the curves."""
    names = {name for r in done(points)["record"] for point in r["curves"][-1:] for name in point}
    return sorted(names - {*NUMBERS, *BUILT_IN_CURVES})


@house_style()
def logged(points: pd.DataFrame) -> Figure:
    """A panel for each of those, on each problem."""
    points = done(points)
    cases = [(rows, n) for rows in blocks(points, ["positive_rate"]) for n in logged_names(rows)]
    cases = some(cases, 9, lambda case: f"{case[1]} on {block_title(case[0])}")
    figure, axes = wrapped_panels(len(cases))
    for (rows, name), axis in zip(cases, axes, strict=True):
        for method, runs in rows.groupby("method"):
            if name in logged_names(runs):
                draw_curve(axis, runs, name, **look(str(method))._asdict())
        axis.set(title=wrapped(block_title(rows)), xlabel="Alternating step")
        label_metric(axis, name, rows)
    add_method_legend(figure, [m for m, runs in points.groupby("method") if logged_names(runs)])
    return figure


def panels_for(
    cases: list[pd.DataFrame],
) -> tuple[Figure, np.ndarray, list[Callable[[pd.DataFrame], str]]]:
    """For each case, panels for generation and for accuracy, if any case has that to show."""
    both: list[Callable[[pd.DataFrame], str]] = [generation_metric, accuracy_metric]
    choosers = some(pick for pick in both if any(rows[pick(rows)].notna().any() for rows in cases))
    if len(cases) == 1:  # A lone column would be a tall strip.
        return *panels(1, len(choosers), height=2.0), choosers
    figure, axes = panels(len(choosers), len(cases))
    return figure, axes.T, choosers


def draw_curve(axis: Axes, runs: pd.DataFrame, metric: str, **style: Any) -> None:
    measured = (point for record in runs["record"] for point in record["curves"])
    curves = pd.DataFrame(measured, columns=["step", metric], dtype=float)
    along = scaled(curves, metric).groupby(curves["step"]).agg(["mean", "min", "max"])
    axis.plot(along.index, along["mean"], **style)
    axis.locator_params("x", nbins=4)
    axis.fill_between(
        along.index, along["min"], along["max"], color=style["color"], alpha=0.15, lw=0
    )
