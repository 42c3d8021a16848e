"""A metric against a setting."""

import itertools
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cnicgan.errors import InputError, choose

from ..points import apart_from, blocks, done, settings_named, varying_settings, with_metric
from ..text import (
    METHOD_LABELS,
    block_title,
    by_value,
    in_order,
    marked,
    method_label,
    metric_label,
    percent,
    setting_label,
    value_label,
)
from .style import (
    MAX_COLUMNS,
    SPARE_LOOKS,
    Look,
    NothingToDraw,
    add_legend,
    house_style,
    label_metric,
    leave_out,
    look,
    panels,
    say_in_place,
    scaled,
    seed_counts,
    some,
    wrapped,
    wrapped_panels,
)

MAX_FACETS, MAX_ROWS = 12, 5
MAX_TICK_LABELS, CHARACTER_INCHES = 6, 0.058
# Settings whose values are names that explain themselves.
NAMES = ("dataset", "recipe", "method", "arm")
RATES = ("positive_rate", "positive_count")
# Their upper end matters as much as their lower, which a logarithm would hide.
SHARES = ("negative_share", "prior")


def plot(
    results: pd.DataFrame,
    y: str,
    x: str,
    hue: str = "method",
    row: str | None = None,
    column: str | None = None,
) -> Figure:
    """Any numeric column against any setting that a sweep varies, with a line for each `hue`.

    Settings that vary and are not named get panels of their own, so a mark is a mean over seeds alone.
    """
    points, metric = with_metric(results, y)
    x = choose(x, [*varying_settings(done(points)), "dataset", "method", "seed"], "varying setting")
    hue, row, column = (next(iter(settings_named(points, own)), "") for own in (hue, row, column))
    if len(named := [own for own in (x, hue, row, column) if own]) > len(set(named)) + (x == hue):
        raise InputError("x, hue, row and column each take a setting of their own.")
    return against(points, [metric], x, hue or "method", row, column)


@house_style()
def against(
    points: pd.DataFrame,
    metrics: Sequence[str],
    setting: str,
    hue: str = "method",
    row: str = "",
    column: str = "",
) -> Figure:
    """A panel for each metric and each combination of the other settings."""
    planned, points = points, done(points).sort_values("position", kind="stable")
    metrics = [metric for metric in metrics if points[metric].notna().any()]
    if not metrics:
        raise NothingToDraw
    if hue == "method" and setting == "arm" and any("method" in own for own in points["of_arm"]):
        hue = "arm"
    lacking = planned.loc[~planned[setting].isin(points[setting]), setting].unique()
    leave_out([f"{value_label(setting, own)}, which has no finished run" for own in lacking])
    named = [name for name in (setting, hue, row, column) if name]
    # Titles are short, and say what tells the panels apart.
    departed = {name for own in points["departures"] for name in own}
    constant = [name for name in departed if points[name].nunique(dropna=False) == 1]
    labels = {name: _labels(points, name) for name in named}
    axis = labels[setting] if setting in NAMES else _as_axis(points[setting])
    looks = _looks(points, hue, labels[hue])
    points = apart_from(points, (*named, *constant)).assign(value=axis, line=labels[hue])
    # What `blocks` would keep apart is an axis here.
    blank = {
        own: "" for name in {*named} & {"dataset", "recipe"} for own in (name, f"{name}_title")
    }
    apart = [
        n
        for n in ("positive_rate", "method")
        if n not in named and not (n in RATES and setting in RATES)
    ]
    apart = [
        name
        for name in apart
        if not (name == hue or (name == "method" and hue == "arm" and setting == "arm"))
    ]
    across = {
        name: labels[own] if own else "" for name, own in {"row": row, "column": column}.items()
    }
    facets = list(blocks(points.assign(**blank, **across), apart))

    def title(rows: pd.DataFrame, *more: str) -> str:
        own = [
            f"{percent(rows[n].iloc[0])} labelled" if n in RATES else method_label(rows[n].iloc[0])
            for n in apart
        ]
        return ", ".join(filter(None, [block_title(rows), *own, *more]))

    def draw(axis: Axes, rows: pd.DataFrame, metric: str) -> None:
        draw_against(axis, rows.assign(**{setting: rows["value"]}), metric, setting, looks=looks)

    if row or column:
        lines = [(rows, name) for rows in facets for name in rows["row"].unique()]
        lines = some(lines, MAX_ROWS, lambda line: title(*line))
        heads = some(pd.concat(facets)["column"].unique(), MAX_COLUMNS + 1)
        figure, axes = panels(len(lines), len(heads))
        for (rows, name), along in zip(lines, axes, strict=True):
            for head, own in zip(heads, along, strict=True):
                own.set_title(wrapped(title(rows, name, head), 84 // len(heads)))
                draw(own, rows[(rows["row"] == name) & (rows["column"] == head)], metrics[0])
    elif len(facets) == 1 or len(facets) > MAX_COLUMNS:
        shown = metrics[: 1 if facets[1:] else MAX_FACETS]
        leave_out([metric_label(metric) for metric in metrics[len(shown) :]])
        cases = [(rows, metric) for rows in some(facets, MAX_FACETS, title) for metric in shown]
        figure, flat = wrapped_panels(len(cases), 2.1)
        for (rows, metric), own in zip(cases, flat, strict=True):
            own.set_title(wrapped(title(rows)) if facets[1:] or metric == shown[0] else "")
            draw(own, rows, metric)
    else:
        figure, axes = panels(len(metrics := some(metrics, MAX_ROWS, metric_label)), len(facets))
        for rows, down in zip(facets, axes.T, strict=True):
            down[0].set_title(wrapped(title(rows)))
            for metric, own in zip(metrics, down, strict=True):
                draw(own, rows, metric)
    if setting != hue:
        add_legend(figure, looks, None if hue in NAMES else setting_label(hue))
    return figure


def _labels(points: pd.DataFrame, setting: str) -> pd.Series:
    if setting in ("dataset", "recipe"):
        return points[f"{setting}_title"]
    named = "" if setting in (*NAMES, "positive_rate") else f"{setting_label(setting)} "
    return points[setting].map(lambda value: named + value_label(setting, value))


def _looks(points: pd.DataFrame, hue: str, labels: pd.Series) -> dict[str, Look]:
    """A method has its own everywhere. Other values take theirs in turn."""
    if hue == "method":
        return {method_label(own): look(own) for own in in_order(points["method"], METHOD_LABELS)}
    names = list(labels.unique()) if hue == "arm" else sorted(labels.unique(), key=by_value)
    return dict(zip(names, itertools.cycle(SPARE_LOOKS), strict=False))


def draw_against(
    axis: Axes,
    rows: pd.DataFrame,
    metric: str,
    setting: str,
    bands: bool = False,
    looks: dict[str, Look] | None = None,
) -> None:
    """Marks are means over seeds, and bars or `bands` span all of them.

    With `looks`, the column `line` says which each row has. Otherwise there is a line for each method.
    """
    rows = rows.dropna(subset=metric)
    if looks is None:
        rows = rows.assign(line=rows["method"].map(method_label))
        looks = _looks(rows, "method", rows["line"])
    label = setting_label(setting)
    if rows.empty:
        say_in_place(axis, "No such run")
    elif setting not in NAMES and rows[setting].nunique() == 1:
        _draw_lines(axis, rows.assign(only=rows["line"]), metric, "only", False, looks)
        label += f": {_tick(setting, rows[setting].iloc[0])}"
    else:
        _draw_lines(axis, rows, metric, setting, bands, looks)
    axis.set_xlabel("" if setting in NAMES else wrapped(label))
    label_metric(axis, metric, rows)


def _draw_lines(
    axis: Axes, rows: pd.DataFrame, metric: str, setting: str, bands: bool, looks: dict[str, Look]
) -> None:
    values, lines = (
        list(rows[setting].unique()),
        [name for name in looks if name in set(rows["line"])],
    )
    is_line = rows[setting].astype(str).equals(rows["line"].astype(str))
    places = _places(
        setting, lines if is_line else values if setting == "arm" else _in_order(values)
    )
    are_names = not pd.api.types.is_numeric_dtype(places.index)
    step = 0 if bands or is_line else 0.5 / len(places) / len(lines) if are_names else 0.012
    aside = {name: step * (number - (len(lines) - 1) / 2) for number, name in enumerate(lines)}
    drawn = rows.assign(
        x=rows[setting].map(places) + rows["line"].map(aside), y=scaled(rows, metric)
    )
    for name in lines:
        # Nothing lies between two names.
        style: Any = looks[name]._asdict() | ({"linestyle": "none"} if are_names else {})
        style["err_kws"] = {"alpha": 0.13, "lw": 0} if bands else {"elinewidth": 0.8}
        style |= {"err_style": "band" if bands else "bars", "markeredgewidth": 0, "markersize": 4}
        sns.lineplot(drawn[drawn["line"] == name], x="x", y="y", errorbar=_span, ax=axis, **style)
    labelled = places if are_names else _far_apart(places)
    ticks = [_tick(setting, value) for value in labelled.index]
    inches = axis.get_position().width * axis.figure.bbox.width / axis.figure.dpi / 1.3
    lengths = np.array([max(map(len, tick.splitlines() or [""])) + 1 for tick in ticks])
    needed = (lengths[1:] + lengths[:-1]) / 2 * CHARACTER_INCHES
    is_crowded = (np.diff(labelled.to_numpy()) * inches < needed).any()
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_xticks(labelled, ticks, **slant)
    if is_crowded and (figure := axis.get_figure(root=True)):  # A row's panels share this room.
        room = 0.6 * lengths.max() * CHARACTER_INCHES * 1.3 * axis.get_position().width
        figure.set_figheight(figure.get_figheight() + room)
    axis.set_xlim(-0.15, 1.15)
    counts = seed_counts(rows.groupby(["line", setting]).size())
    axis.text(
        0.98, 0.02, counts, ha="right", va="bottom", color="#595959", transform=axis.transAxes
    )


def _span(values: pd.Series) -> tuple[float, float]:
    """The mean of equal numbers can round to just outside them."""
    return min(values.min(), values.mean()), max(values.max(), values.mean())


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
        if place - places.iloc[kept[-1]] >= 0.99 / MAX_TICK_LABELS:
            kept.append(index)
    return places.iloc[kept]


def _tick(setting: str, value: Any) -> str:
    if setting == "positive_rate":
        return percent(value)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value // 1000:,}k" if value and value % 1000 == 0 else f"{value:,}"
    return f"{value:g}" if isinstance(value, float) else wrapped(marked(value), 24)
