"""A metric against a setting."""

from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cnicgan.errors import choose

from ..points import (
    apart_from,
    blocks,
    done,
    varying_settings,
    with_metric,
)
from ..text import (
    METHOD_LABELS,
    SETTING_LABELS,
    block_title,
    by_value,
    in_order,
    marked,
    method_label,
    percent,
)
from .style import (
    NothingToDraw,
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
)

MAX_TICK_LABELS, MAX_UPRIGHT_CHARACTERS = 7, 32
RATES = ("positive_rate", "positive_count")
# Their upper end matters as much as their lower, which a logarithm would hide.
SHARES = ("negative_share", "prior")


def plot(results: pd.DataFrame, metric: str, setting: str) -> Figure:
    """Any numeric column against any setting that a sweep varies, with a line for each method."""
    points, metric = with_metric(results, metric)
    known = [*varying_settings(done(points)), "dataset", "method", "seed"]
    setting = choose(setting, known, "varying setting")
    return against(points, [metric], setting)


@house_style()
def against(points: pd.DataFrame, metrics: Sequence[str], setting: str) -> Figure:
    """A panel for each metric and each combination of the other settings."""
    points = apart_from(done(points), (setting,))
    if setting in ("dataset", "recipe"):  # What `blocks` would keep apart is the axis here.
        title = f"{setting}_title"
        points = points.assign(value=points[title], **{setting: "", title: ""})
    else:
        points = points.assign(value=_as_axis(points[setting]))
    by_rate = [] if setting in RATES else ["positive_rate"]
    facets = list(blocks(points, by_rate))
    columns = some([rows for rows in facets if rows["value"].nunique() > 1] or facets)
    metrics = [metric for metric in metrics if points[metric].notna().any()]
    if not metrics:
        raise NothingToDraw
    lying = len(columns) == 1  # A lone column would be a tall strip.
    figure, axes = panels(1, len(metrics)) if lying else panels(len(metrics), len(columns))
    for rows, column in zip(columns, axes if lying else axes.T, strict=True):
        rate = [f"{percent(rows[name].iloc[0])} labelled" for name in by_rate]
        column[0].set_title(wrapped(", ".join(filter(None, [block_title(rows), *rate]))))
        for metric, axis in zip(metrics, column, strict=True):
            draw_against(axis, rows.assign(**{setting: rows["value"]}), metric, setting)
    add_method_legend(figure, pd.concat(columns)["method"])
    return figure


def draw_against(
    axis: Axes, rows: pd.DataFrame, metric: str, setting: str, bands: bool = False
) -> None:
    """Marks are means over seeds, and bars or `bands` span all of them."""
    axis.set_xlabel(SETTING_LABELS.get(setting, setting))
    rows = rows.dropna(subset=metric)
    if rows.empty:
        say_in_place(axis, "No such run")
    elif setting == "method" or rows[setting].nunique() == 1:
        _draw_methods(axis, rows, metric)
        if setting != "method":
            axis.set_xlabel(f"{axis.get_xlabel()}: {_tick(setting, rows[setting].iloc[0])}")
    else:
        _draw_lines(axis, rows, metric, setting, bands)
    label_metric(axis, metric, rows)


def _draw_methods(axis: Axes, rows: pd.DataFrame, metric: str) -> None:
    """Side by side: a dot for each seed, and a larger mark for their mean."""
    methods = in_order(rows["method"], METHOD_LABELS)
    values = rows.assign(score=scaled(rows, metric))
    shared: Any = {
        "x": "method",
        "y": "score",
        "hue": "method",
        "order": methods,
        "hue_order": methods,
    }
    shared |= {"palette": [look(method).color for method in methods], "legend": False, "ax": axis}
    sns.stripplot(values, jitter=False, size=4, alpha=0.45, **shared)
    markers = [look(method).marker for method in methods]
    sns.pointplot(values, errorbar=None, markers=markers, linestyles="none", markersize=6, **shared)
    axis.set_xticks(
        range(len(methods)),
        [wrapped(method_label(m), 14) for m in methods],
        rotation=30,
        ha="right",
    )


def _draw_lines(axis: Axes, rows: pd.DataFrame, metric: str, setting: str, bands: bool) -> None:
    places = _places(setting, _in_order(rows[setting].unique()))
    methods = in_order(rows["method"], METHOD_LABELS)
    spread = scaled(rows, metric).groupby([rows["method"], rows[setting]])
    summary = spread.agg(["mean", "min", "max", "count"])
    for index, method in enumerate(methods):
        own, style = summary.loc[method], look(method)._asdict()
        if bands:
            axis.plot(places[own.index], own["mean"], markersize=4, **style)
            axis.fill_between(
                places[own.index], own["min"], own["max"], color=style["color"], alpha=0.13, lw=0
            )
            continue
        if not pd.api.types.is_numeric_dtype(own.index):
            style["linestyle"] = "none"  # Nothing lies between two names.
        aside = 0.012 * (index - (len(methods) - 1) / 2)
        reach = np.abs([own["mean"] - own["min"], own["max"] - own["mean"]])
        axis.errorbar(places[own.index] + aside, own["mean"], reach, elinewidth=0.9, **style)
    labelled = _far_apart(places)
    counts = summary["count"].groupby(level=1).agg(seed_counts)
    axis.set_xticks(labelled, [f"{_tick(setting, v)}\n{counts[v]}" for v in labelled.index])
    if sum(len(_tick(setting, value)) for value in labelled.index) > MAX_UPRIGHT_CHARACTERS:
        axis.tick_params("x", labelrotation=45)
    axis.set_xlim(-0.15, 1.15)


def _as_axis(values: pd.Series) -> pd.Series:
    """Numbers if all of them are, and otherwise texts."""
    numeric = [
        isinstance(v, Real) and not isinstance(v, bool) and pd.notna(v) for v in values.tolist()
    ]
    if all(numeric):
        return pd.Series(values.tolist(), values.index)
    return pd.Series(["default" if pd.isna(v) else str(v) for v in values.tolist()], values.index)


def _in_order(values: Iterable[Any]) -> list[Any]:
    return sorted(values, key=lambda value: by_value(value) if isinstance(value, str) else value)


def _places(setting: str, values: list[Any]) -> pd.Series:
    """Where each value stands, from 0 to 1: in proportion, or by logarithm if they span decades."""
    along = np.arange(len(values), dtype=float)
    if np.asarray(values).dtype.kind in "if":
        along = np.asarray(values, float)
        if setting not in SHARES and along[0] > 0 and along[-1] > 10 * along[0]:
            along = np.log(along)
    return pd.Series((along - along[0]) / np.ptp(along) if len(values) > 1 else 0.5, values)


def _far_apart(places: pd.Series) -> pd.Series:
    kept = [0]
    for index, place in enumerate(places):
        if place - places.iloc[kept[-1]] >= 1 / MAX_TICK_LABELS:
            kept.append(index)
    return places.iloc[kept]


def _tick(setting: str, value: Any) -> str:
    if setting == "positive_rate":
        return percent(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value // 1000:,}k" if value and value % 1000 == 0 else f"{value:,}"
    return f"{value:g}" if isinstance(value, float) else wrapped(marked(value), 15)
