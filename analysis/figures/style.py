"""One look for all figures: each method has its colour, marker and dashes everywhere."""

import textwrap
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, TypeVar

import matplotlib as mpl
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cnicgan.errors import InputError

from ..text import METHOD_LABELS, in_order, method_label, metric_label, scale_of

# A figure stays legible, and quick to draw, however large the sweep.
MAX_PANELS = 6
EAST_ASIAN_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "Source Han Sans", "WenQuanYi Zen Hei"),
    *("Droid Sans Fallback", "Arial Unicode MS", "Hiragino Sans", "Microsoft YaHei", "Yu Gothic"),
)

Panel = TypeVar("Panel")
_omissions: ContextVar[list[str] | None] = ContextVar("omissions", default=None)


class NothingToDraw(InputError):
    def __init__(
        self, reason: str = "these results have no finished runs for this figure."
    ) -> None:
        super().__init__(reason)


class Look(NamedTuple):
    color: str
    marker: str
    linestyle: str


# The colours are Okabe and Ito's, for the colour-blind. Markers and dashes serve in grey.
LOOKS = {
    "pu": Look("#555555", "X", ":"),
    "no-gan": Look("#E69F00", "v", "-."),
    "cgan-p": Look("#56B4E9", "D", ":"),
    "cgan-a": Look("#009E73", "s", "--"),
    "rcgan-u": Look("#0072B2", "^", "-."),
    "cni-cgan": Look("#D55E00", "o", "-"),
}
SPARE_LOOKS = [Look("#CC79A7", "P", "--"), Look("#000000", "*", "-"), Look("#999933", "p", ":")]
RED = "#E3120B"


def look(method: str) -> Look:
    return LOOKS.get(method) or SPARE_LOOKS[zlib.crc32(method.encode()) % len(SPARE_LOOKS)]


@contextmanager
def house_style() -> Iterator[None]:
    """Also a decorator. Without `parse_math`, a dollar sign in a user's name stays one."""
    own: Any = {
        "text.parse_math": False,
        "pdf.fonttype": 42,
        "grid.color": "#e6e6e6",
        # The first comes with matplotlib, so figures are alike everywhere.
        "font.family": ["DejaVu Sans", *_fonts_for_other_scripts()],
        "axes.formatter.useoffset": False,
    }
    with mpl.rc_context(
        {**sns.axes_style("whitegrid"), **sns.plotting_context("paper", 1.1), **own}
    ):
        yield


@cache
def _fonts_for_other_scripts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in EAST_ASIAN_FONTS if name in installed][:2]


def panels(
    rows: int, columns: int, width: float = 3.5, height: float = 2.9
) -> tuple[Figure, np.ndarray]:
    figure = Figure((max(width * columns, 4.8), height * rows + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def some(candidates: Iterable[Panel], most: int = MAX_PANELS) -> list[Panel]:
    """At least one, and the first `most`."""
    if not (found := list(candidates)):
        raise NothingToDraw
    if len(found) > most and (omissions := _omissions.get()) is not None:
        omissions.append(f"Only the first {most} of {len(found)} cases are drawn.")
    return found[:most]


@contextmanager
def collecting_omissions() -> Iterator[list[str]]:
    """Gathers what the figures drawn inside had no room or no font for."""
    omissions: list[str] = []
    token = _omissions.set(omissions)

    def show(message: Any, *rest: Any) -> None:
        if "missing from font" in str(message) or "does not support" in str(message):
            omissions.append("No installed font has some of its characters: install Noto Sans.")
        else:
            usual(message, *rest)

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("always", "Glyph|Matplotlib currently does not support")
            usual, warnings.showwarning = warnings.showwarning, show  # type: ignore[assignment]
            yield omissions
    finally:
        _omissions.reset(token)


def wrapped(title: Any, width: int = 38) -> str:
    """Cut short after four lines, or it would leave its panel no room. The tables have it whole."""
    return textwrap.fill(str(title), width, max_lines=4, placeholder=" …")


def scaled(rows: pd.DataFrame, metric: str) -> pd.Series:
    return rows[metric] * scale_of(metric)


def seed_counts(counts: pd.Series) -> str:
    return f"n={counts.min()}" + (f"–{counts.max()}" if counts.max() > counts.min() else "")


def label_metric(axis: Axes, metric: str, rows: pd.DataFrame, side: str = "y") -> None:
    label = metric_label(metric)
    if metric.startswith("inception") and "cifar10" in set(rows["dataset"]):
        label += "\nnot comparable with the paper"
    axis.set(**{f"{side}label": label})
    low, high = axis.get_ylim() if side == "y" else axis.get_xlim()
    if scale_of(metric) == 100 and high > 101 > low:
        axis.set(**{f"{side}lim": (low, 101)})


def say_in_place(axis: Axes, words: str) -> None:
    axis.text(0.5, 0.5, words, ha="center", va="center", transform=axis.transAxes)
    axis.set(xticks=[], yticks=[])


def add_method_legend(figure: Figure, methods: Iterable[str]) -> None:
    handles = [
        Line2D([], [], label=method_label(method), **look(method)._asdict())
        for method in in_order(methods, METHOD_LABELS)
    ]
    columns = min(len(handles), int(figure.get_figwidth() / 1.4))
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False)
