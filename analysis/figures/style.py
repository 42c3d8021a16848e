"""One look for all figures: each method has its colour, marker and dashes everywhere."""

import textwrap
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..text import METHOD_LABELS, in_order, method_label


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
    own: Any = {"text.parse_math": False, "pdf.fonttype": 42, "grid.color": "#e6e6e6"}
    with mpl.rc_context(
        {**sns.axes_style("whitegrid"), **sns.plotting_context("paper", 1.1), **own}
    ):
        yield


def panels(
    rows: int, columns: int, width: float = 3.5, height: float = 2.9
) -> tuple[Figure, np.ndarray]:
    figure = Figure((max(width * columns, 4.8), height * rows + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)


def wrapped(title: Any) -> str:
    return textwrap.fill(str(title), 36)


def add_method_legend(figure: Figure, methods: Iterable[str]) -> None:
    handles = [
        Line2D([], [], label=method_label(method), **look(method)._asdict())
        for method in in_order(methods, METHOD_LABELS)
    ]
    columns = min(len(handles), int(figure.get_figwidth() / 1.4))
    figure.legend(handles=handles, loc="outside lower center", ncols=columns, frameon=False)
