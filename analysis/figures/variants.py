"""Variants of a run side by side: an ablation."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..points import accuracy_metric, distinct, done
from ..results import describe
from ..text import DATASET_LABELS, METHOD_LABELS, block_title, in_order, percent, variant_label
from .style import (
    WIDTH,
    add_method_legend,
    house_style,
    label_metric,
    look,
    scaled,
    seed_counts,
    some,
    wrapped,
)

MAX_VARIANTS = 20


@house_style()
def variants(points: pd.DataFrame) -> Figure:
    """A line for each variant, in the sweep's order. Bars span all seeds."""
    points = distinct(done(points)).sort_values("position")
    names = in_order(points["dataset"], DATASET_LABELS)
    datasets = some((points[points["dataset"] == name] for name in names), name=block_title)
    shared = set.intersection(*(set(map(str, own.items())) for own in points["departures"]))
    labelled = [rows.assign(variant=_labels(rows, shared)) for rows in datasets]
    lines = max(wrapped(f"{v} (n=9)").count("\n") + 1 for rows in labelled for v in rows["variant"])
    spacing = max(0.25 + 0.025 * points["method"].nunique(), 0.13 * lines)
    # Without phase 3, a method with a generator leaves the accuracy as it was.
    has_learned = not points["pu_accuracy"].equals(points["pu_accuracy_initial"])
    shows_accuracy = has_learned or bool(points["generator_label_accuracy"].isna().any())
    heights = [0.5 + spacing * min(rows["variant"].nunique(), MAX_VARIANTS) for rows in labelled]
    figure = Figure((WIDTH, sum(heights) + 0.4), layout="constrained")
    axes = figure.subplots(
        len(datasets), 1 + shows_accuracy, squeeze=False, height_ratios=[h - 0.5 for h in heights]
    )
    for rows, pair in zip(labelled, axes, strict=True):
        order = pd.Index(some(rows["variant"].unique(), MAX_VARIANTS))
        rows = rows[rows["variant"].isin(order)]
        methods = in_order(rows["method"], METHOD_LABELS)
        metrics = [accuracy_metric(rows)] * shows_accuracy + ["generator_label_accuracy"]
        for metric, axis in zip(metrics, pair, strict=True):
            for method, runs in rows.dropna(subset=metric).groupby("method"):
                own = scaled(runs, metric).groupby(runs["variant"]).agg(["mean", "min", "max"])
                aside = 0.7 / len(methods) * (methods.index(method) - (len(methods) - 1) / 2)
                reach = np.abs([own["mean"] - own["min"], own["max"] - own["mean"]])
                style = look(str(method))._asdict() | {"linestyle": "none", "elinewidth": 0.8}
                axis.errorbar(
                    own["mean"], order.get_indexer(own.index) + aside, xerr=reach, **style
                )
            label_metric(axis, metric, rows, "x")
            axis.set(ylim=(len(order) - 0.5, -0.5), yticks=range(len(order)), yticklabels=[])
            axis.locator_params("x", nbins=4)
        pair[-1].set_visible(rows["generator_label_accuracy"].notna().any())
        seeds = rows.groupby(["variant", "method"]).size().groupby(level=0).agg(seed_counts)
        pair[0].set_yticklabels([wrapped(f"{name} ({seeds[name]})", 28) for name in order])
        pair[0].set_title(wrapped(rows["dataset_title"].iloc[0]))
    add_method_legend(figure, points["method"])
    return figure


def _labels(rows: pd.DataFrame, shared: set[str]) -> pd.Series:
    """Without the departures that all runs have."""
    own = ({n: v for n, v in d.items() if str((n, v)) not in shared} for d in rows["departures"])
    labels = pd.Series([variant_label(describe(departures)) for departures in own], rows.index)
    if rows["recipe"].nunique() > 1:
        labels = rows["recipe_title"] + ", " + labels
    if rows["positive_rate"].nunique() > 1:
        labels = rows["positive_rate"].map(percent) + ", " + labels
    return labels
