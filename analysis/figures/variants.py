"""Variants of a run side by side: an ablation."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..points import accuracy_metric, distinct, done
from ..text import DATASET_LABELS, METHOD_LABELS, in_order, percent, variant_label
from .style import (
    add_method_legend,
    house_style,
    label_metric,
    look,
    panels,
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
    datasets = some(points[points["dataset"] == name] for name in names)
    labelled = [rows.assign(variant=_labels(rows)) for rows in datasets]
    lines = min(max(rows["variant"].nunique() for rows in labelled), MAX_VARIANTS)
    spacing = 0.32 + 0.05 * points["method"].nunique()
    figure, axes = panels(len(datasets), 2, width=4.3, height=0.9 + spacing * lines)
    for rows, pair in zip(labelled, axes, strict=True):
        order = pd.Index(rows["variant"].unique()[:MAX_VARIANTS])
        rows = rows[rows["variant"].isin(order)]
        methods = in_order(rows["method"], METHOD_LABELS)
        metrics = (accuracy_metric(rows), "generator_label_accuracy")
        for metric, axis in zip(metrics, pair, strict=True):
            for method, runs in rows.dropna(subset=metric).groupby("method"):
                own = scaled(runs, metric).groupby(runs["variant"]).agg(["mean", "min", "max"])
                aside = 0.7 / len(methods) * (methods.index(method) - (len(methods) - 1) / 2)
                reach = np.abs([own["mean"] - own["min"], own["max"] - own["mean"]])
                style = look(str(method))._asdict() | {"linestyle": "none"}
                axis.errorbar(
                    own["mean"], order.get_indexer(own.index) + aside, xerr=reach, **style
                )
            label_metric(axis, metric, rows, "x")
            axis.set(ylim=(len(order) - 0.5, -0.5), yticks=range(len(order)), yticklabels=[])
            axis.locator_params("x", nbins=5)
        pair[1].set_visible(rows["generator_label_accuracy"].notna().any())
        seeds = rows.groupby(["variant", "method"]).size().groupby(level=0).agg(seed_counts)
        pair[0].set_yticklabels([wrapped(f"{name} ({seeds[name]})", 28) for name in order])
        pair[0].set_title(wrapped(rows["dataset_title"].iloc[0]))
    add_method_legend(figure, points["method"])
    return figure


def _labels(rows: pd.DataFrame) -> pd.Series:
    labels = rows["conditions"].map(variant_label)
    if rows["recipe"].nunique() > 1:
        labels = rows["recipe_title"] + ", " + labels
    if rows["positive_rate"].nunique() > 1:
        labels = rows["positive_rate"].map(percent) + ", " + labels
    return labels
