"""One look for all figures: each method has its colour, marker and dashes everywhere."""

import textwrap
import warnings
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, TypeVar

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cnicgan.errors import InputError, notify

from ..cells import Cells
from ..labels import WEAK_ORACLE
from ..statistics import LEAST_ORACLE_ACCURACY, has_weak_oracle
from ..text import metric_label, scale_of

# A figure stays legible, and quick to draw, however large the sweep.
MAX_PANELS, MAX_COLUMNS, MOST_NAMED = 6, 3, 30
# Figures are made at the size at which they are printed: a text width of 5.5 inches.
WIDTH, FONT_POINTS = 5.5, 7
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
    "rcgan-u-original": Look("#882255", "<", ":"),
    "cni-cgan": Look("#D55E00", "o", "-"),
    "real-c": Look("#117733", "p", ":"),
    "true-c": Look("#000000", "*", "--"),
}
SPARE_LOOKS = [Look("#CC79A7", "P", "--"), Look("#332288", "h", "-"), Look("#999933", "p", ":")]
SPARE_LOOKS += [Look("#44AA99", ">", "-."), Look("#AA4499", "d", "--"), Look("#661100", "8", ":")]
SPARE_LOOKS += [Look("#88CCEE", "H", "-")]
RED, GREY = "#E3120B", "#595959"


def look(method: str) -> Look:
    return LOOKS.get(method) or SPARE_LOOKS[zlib.crc32(method.encode()) % len(SPARE_LOOKS)]


@contextmanager
def house_style() -> Iterator[None]:
    """Also a decorator. Without `parse_math`, a dollar sign in a user's name stays one."""
    ours: Any = {
        "text.parse_math": False,
        "pdf.fonttype": 42,
        "grid.color": "#e6e6e6",
        # The first comes with matplotlib, so figures are alike everywhere.
        "font.family": ["DejaVu Sans", *_fonts_for_other_scripts()],
        "axes.formatter.useoffset": False,
        **dict.fromkeys(("font.size", "axes.labelsize", "axes.titlesize"), FONT_POINTS),
        **dict.fromkeys(("xtick.labelsize", "ytick.labelsize"), FONT_POINTS),
        **dict.fromkeys(("legend.fontsize", "legend.title_fontsize"), FONT_POINTS),
        **{"lines.linewidth": 1.0, "lines.markersize": 3.5, "grid.linewidth": 0.5},
        **{"axes.linewidth": 0.6, "xtick.major.size": 0, "ytick.major.size": 0},
        **{"axes.titlepad": 4, "xtick.major.pad": 2, "ytick.major.pad": 2, "axes.labelpad": 3},
    }
    with mpl.rc_context({**sns.axes_style("whitegrid"), **sns.plotting_context("paper"), **ours}):
        yield


@cache
def _fonts_for_other_scripts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in EAST_ASIAN_FONTS if name in installed][:2]


def panels(rows: int, columns: int, height: float = 1.75) -> tuple[Figure, np.ndarray]:
    """`height` is that of a row, in inches."""
    width = WIDTH if columns > 1 else 0.65 * WIDTH
    figure = Figure((width, height * rows + 0.35), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def wrapped_panels(
    count: int, height: float = 1.75, most: int = MAX_COLUMNS
) -> tuple[Figure, list[Axes]]:
    """In rows that are as full as can be, and centred where one is not."""
    rows = -(-count // most)
    columns = -(-count // rows)
    figure = Figure(
        (WIDTH if columns > 1 else 0.65 * WIDTH, height * rows + 0.35), layout="constrained"
    )
    grid, axes = figure.add_gridspec(rows, 2 * columns), []
    for row, column in (divmod(number, columns) for number in range(count)):
        first = 2 * column + columns - min(columns, count - row * columns)
        axes.append(figure.add_subplot(grid[row, first : first + 2]))
    return figure, axes


def some(
    candidates: Iterable[Panel], most: int = MAX_PANELS, name: Callable[[Panel], str] = str
) -> list[Panel]:
    """At least one, and the first `most`. The others are named as left out."""
    if not (found := list(candidates)):
        raise NothingToDraw
    leave_out([name(one) for one in found[most:]])
    return found[:most]


def leave_out(names: Sequence[str]) -> None:
    more = f", and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
    words = f"Not drawn: {'; '.join(names[:MOST_NAMED])}{more}."
    if names and (omissions := _omissions.get()) is not None:
        omissions.append(words)
    elif names:
        notify(words)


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


def wrapped(title: Any, width: int = 28) -> str:
    """Cut short after four lines, or it would leave its panel no room. The tables have it whole."""
    return textwrap.fill(str(title), width, max_lines=4, placeholder=" …")


def label_metric(axis: Axes, metric: str, cells: Cells, side: str = "y") -> None:
    label = wrapped(metric_label(metric), 28)
    if metric.startswith("inception") and any(cell.dataset == "cifar10" for cell in cells):
        label += "\nnot comparable with the paper's"
    if any(has_weak_oracle(cell, metric) for cell in cells):
        label += f"\n{WEAK_ORACLE} oracle below {LEAST_ORACLE_ACCURACY:.0%}"
    axis.set(**{f"{side}label": label})
    low, high = axis.get_ylim() if side == "y" else axis.get_xlim()
    if scale_of(metric) == 100 and high > 101 > low:
        axis.set(**{f"{side}lim": (low, 101)})


def say_in_place(axis: Axes, words: str) -> None:
    axis.text(0.5, 0.5, words, ha="center", va="center", transform=axis.transAxes)
    axis.set(xticks=[], yticks=[])


def add_note(figure: Figure, words: str) -> None:
    """How to read it, in the figure itself: a PDF travels without its caption."""
    text = textwrap.fill(words, int(18 * figure.get_figwidth()))
    figure.set_figheight(figure.get_figheight() + 0.13 * (1 + text.count("\n")))
    figure.suptitle(text, x=0.995, ha="right", color=GREY, fontsize=FONT_POINTS)


def add_legend(figure: Figure, looks: dict[str, Look], title: str | None = None) -> None:
    handles = [
        Line2D([], [], label=wrapped(name, 40), **style._asdict()) for name, style in looks.items()
    ]
    longest = max(min(len(name), 40) for name in looks)
    most = max(1, int(figure.get_figwidth() / (0.42 + 0.057 * longest)))
    rows = -(-len(handles) // most)
    figure.set_figheight(figure.get_figheight() + 0.15 * (rows - 1 + bool(title)))
    place: Any = {"loc": "outside lower center", "frameon": False, "columnspacing": 1.2}
    figure.legend(handles=handles, ncols=-(-len(handles) // rows), title=title, **place)
