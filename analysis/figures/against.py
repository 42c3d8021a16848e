"""A metric against a setting."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cnicgan.errors import InputError

from ..cells import Cell, Cells, Source, cells_of
from ..coordinates import arranged, others, setting_named, split, varying
from ..labels import label, marked, named_label, seed_counts, title
from ..metrics import having, metric_named
from ..statistics import Summary, summarise
from ..text import metric_label, scale_of, setting_label
from .lines import Lines, explain, is_doubtful
from .style import (
    GREY,
    MAX_COLUMNS,
    Look,
    NothingToDraw,
    house_style,
    label_metric,
    leave_out,
    panels,
    say_in_place,
    some,
    wrapped,
    wrapped_panels,
)

MAX_FACETS, MAX_ROWS = 12, 5
MAX_TICK_LABELS, CHARACTER_INCHES = 6, 0.058
# Settings whose values are names that explain themselves.
NAMES = ("dataset", "recipe", "method", "arm")
# Their upper end matters as much as their lower, which a logarithm would hide.
SHARES = ("negative_share", "prior")


def plot(
    results: Source,
    y: str,
    x: str,
    hue: str | None = None,
    row: str | None = None,
    column: str | None = None,
) -> Figure:
    """Any numeric column against any setting that a sweep varies, with a line for each `hue`.

    By default that is the method, or the arm. Settings that vary and are not named get panels of
    their own, so a mark is a mean over seeds alone.
    """
    metric = metric_named(cells := cells_of(results), y)
    x = setting_named(cells, x)
    hue, row, column = (setting_named(cells, name) if name else "" for name in (hue, row, column))
    named = [name for name in (x, hue, row, column) if name]
    if len(named) > len(set(named)) + (x == hue):
        raise InputError("x, hue, row and column each take a setting of their own.")
    return against(having(cells, metric), [metric], x, hue, row, column)


@house_style()
def against(
    cells: Cells, metrics: Sequence[str], x: str, hue: str = "", row: str = "", column: str = ""
) -> Figure:
    """A panel for each metric and each combination of the other coordinates."""
    named = [name for name in (x, row, column) if name]
    hue = hue or _usual_hue(cells, named)
    cells = arranged(cells, *named, *filter(None, [hue]))
    if not (metrics := [metric for metric in metrics if any(c.has(metric) for c in cells)]):
        raise NothingToDraw
    lines, apart, drawn = Lines(cells, [hue]), others(cells, hue, *named), list[Summary]()
    facets = [group for group in split(cells, apart) if _has_ended(group)]
    waiting = (group for group in split(cells, [x]) if not _has_ended(group))
    leave_out([f"{label(group[0], x)}, which has no finished run" for group in waiting])

    def heading(group: Cells, *more: str) -> str:
        words = [named_label(group[0], n) for n in more if n in group[0].at and n != "dataset"]
        return ", ".join(filter(None, [title(group, apart), *words]))

    def draw(axis: Axes, group: Cells, metric: str) -> None:
        drawn.extend(draw_against(axis, group, metric, x, lines))

    if row or column:
        rows = [group for facet in facets for group in split(facet, [row])]
        rows = some(rows, MAX_ROWS, lambda group: heading(group, row))
        heads = [group[0] for group in split(cells, [column])]
        heads = some(heads, MAX_COLUMNS + 1, lambda cell: named_label(cell, column))
        figure, axes = panels(len(rows), len(heads))
        for group, along in zip(rows, axes, strict=True):
            by_column = {part[0].at.get(column): part for part in split(group, [column])}
            for head, axis in zip(heads, along, strict=True):
                part = by_column.get(head.at.get(column)) or by_column.get(None, [])
                if part:
                    axis.set_title(wrapped(heading(part, row, column), 84 // len(heads)))
                draw(axis, part, metrics[0])
    elif len(facets) == 1 or len(facets) > MAX_COLUMNS:
        shown = metrics[: 1 if facets[1:] else MAX_FACETS]
        leave_out([metric_label(metric) for metric in metrics[len(shown) :]])
        cases = [(group, metric) for group in some(facets, MAX_FACETS, heading) for metric in shown]
        figure, flat = wrapped_panels(len(cases), 2.1)
        for (group, metric), axis in zip(cases, flat, strict=True):
            axis.set_title(wrapped(heading(group)) if facets[1:] or metric == shown[0] else "")
            draw(axis, group, metric)
    else:
        figure, axes = panels(len(metrics := some(metrics, MAX_ROWS, metric_label)), len(facets))
        for group, down in zip(facets, axes.T, strict=True):
            down[0].set_title(wrapped(heading(group)))
            for metric, axis in zip(metrics, down, strict=True):
                draw(axis, group, metric)
    if x != hue:
        lines.add_legend(figure)
    explain(figure, drawn)
    return figure


def draw_against(
    axis: Axes, cells: Cells, metric: str, x: str, lines: Lines, bands: bool = False
) -> list[Summary]:
    """Marks are means, with bars or `bands` of one standard deviation. Returns what it drew."""
    cells = [c for c in cells if c.has(metric) or (_has_ended([c]) and not c.done)]
    groups, name = split(cells, [x]), "" if x in NAMES else setting_label(x)
    if not cells:
        say_in_place(axis, "No such run")
    elif x in lines.names or (len(groups) == 1 and x not in NAMES):
        name += f": {_tick(groups[0][0], x)}" * (len(groups) == 1 and x not in NAMES)
        _draw_side_by_side(axis, cells, metric, lines)
    else:
        _draw_lines(axis, groups, metric, x, lines, bands)
    axis.set_xlabel(wrapped(name))
    axis.margins(y=0.14)  # The count of the seeds stands below the marks.
    label_metric(axis, metric, cells)
    if summaries := [summarise(cell, metric) for cell in cells]:
        corner: Any = {"ha": "right", "va": "bottom", "transform": axis.transAxes}
        axis.text(0.98, 0.02, seed_counts(summaries), color=GREY, **corner)
        axis.set_xlim(-0.15, 1.15)
    return summaries


def _usual_hue(cells: Cells, named: Sequence[str]) -> str:
    varies = [name for name in varying(arranged(cells, *named)) if name not in named]
    rivals = [name for name in ("method", "arm") if name in varies]
    rivals += [name for name in ("method", "arm") if name == named[0]]
    return next(iter(rivals), "" if "method" in named else "method")


def _has_ended(cells: Cells) -> bool:
    return any(run.status != "missing" for cell in cells for run in cell.runs)


def _draw_side_by_side(axis: Axes, cells: Cells, metric: str, lines: Lines) -> None:
    """Each line has one mark, and is named below it."""
    shown = lines.among(cells)
    places = _spread(np.arange(len(shown)))
    for place, line in zip(places, shown, strict=True):
        _draw_marks(axis, [place], line.cells[:1], metric, line.look._replace(linestyle="none"))
    _set_ticks(axis, places, [wrapped(line.name_and_failures, 24) for line in shown])


def _draw_lines(
    axis: Axes, groups: list[list[Cell]], metric: str, x: str, lines: Lines, bands: bool
) -> None:
    cells, values = [cell for group in groups for cell in group], [g[0].at.get(x) for g in groups]
    are_numbers = all(type(value) in (int, float) for value in values)
    along = np.array(values if are_numbers else range(len(values)), float)
    if are_numbers and x not in SHARES and along[0] > 0 and along[-1] > 10 * along[0]:
        along = np.log(along)
    places, shown = dict(zip(values, _spread(along), strict=True)), lines.among(cells)
    step = 0 if bands else 0.012 if are_numbers else 0.5 / len(places) / len(shown)
    for number, line in enumerate(shown):
        aside = step * (number - (len(shown) - 1) / 2)
        # Nothing lies between two names.
        style = line.look if are_numbers else line.look._replace(linestyle="none")
        xs = [places[cell.at.get(x)] + aside for cell in line.cells]
        _draw_marks(axis, xs, line.cells, metric, style, bands)
    ticks = {
        place: marked(_tick(group[0], x), group, cells)
        for place, group in zip(places.values(), groups, strict=True)
    }
    kept = _far_apart(list(ticks)) if are_numbers else list(ticks)
    _set_ticks(axis, np.array(kept), [wrapped(ticks[place], 24) for place in kept])


def _draw_marks(
    axis: Axes, xs: Sequence[float], cells: Cells, metric: str, look: Look, bands: bool = False
) -> None:
    summaries, style = [summarise(cell, metric) for cell in cells], look._asdict()
    means, stds = scale_of(metric) * np.array([(s.mean, s.std) for s in summaries]).T
    axis.plot(xs, means, markeredgewidth=0, markersize=4, **style)
    if bands:
        axis.fill_between(xs, means - stds, means + stds, color=look.color, alpha=0.13, lw=0)
    else:
        axis.vlines(xs, means - stds, means + stds, look.color, linewidth=0.8)
    if any(hollow := [is_doubtful(summary) for summary in summaries]):
        outline: Any = {"marker": look.marker, "edgecolors": look.color, "linewidths": 0.7}
        axis.scatter(np.array(xs)[hollow], means[hollow], 20, "white", zorder=3, **outline)


def _set_ticks(axis: Axes, places: np.ndarray, ticks: list[str]) -> None:
    inches = axis.get_position().width * axis.figure.bbox.width / axis.figure.dpi / 1.3
    lengths = np.array([max(map(len, tick.splitlines() or [""])) + 1 for tick in ticks])
    needed = (lengths[1:] + lengths[:-1]) / 2 * CHARACTER_INCHES
    is_crowded = (np.diff(places) * inches < needed).any()
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_xticks(places, ticks, **slant)
    if is_crowded and (figure := axis.get_figure(root=True)):  # A row's panels share this room.
        room = 0.6 * lengths.max() * CHARACTER_INCHES * 1.3 * axis.get_position().width
        figure.set_figheight(figure.get_figheight() + room)


def _spread(along: np.ndarray) -> np.ndarray:
    """From 0 to 1."""
    return (along - along[0]) / np.ptp(along) if len(along) > 1 else np.array([0.5])


def _far_apart(places: list[float]) -> list[float]:
    kept = places[:1]
    for place in places:
        if place - kept[-1] >= 0.99 / MAX_TICK_LABELS:
            kept.append(place)
    return kept


def _tick(cell: Cell, x: str) -> str:
    if type(value := cell.at.get(x)) is int:
        return f"{value // 1000:,}k" if value and value % 1000 == 0 else f"{value:,}"
    return label(cell, x)
