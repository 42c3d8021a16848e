"""The lines of a figure: which cells each has, and its name and look in every panel."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from ..cells import Cell, Cells
from ..coordinates import RIVALS, in_order
from ..labels import losses, marked, named_label
from ..statistics import Summary, summarise
from ..text import method_label
from .style import LOOKS, SPARE_LOOKS, Look, add_legend, add_note, look


class Line(NamedTuple):
    name: str
    look: Look
    cells: list[Cell]

    @property
    def name_and_failures(self) -> str:
        lost = losses([summarise(cell, "seed") for cell in self.cells])
        return self.name + f" ({', '.join(lost)})" * bool(lost)


class Lines:
    """One for each combination of the coordinates `names`."""

    def __init__(self, cells: Cells, names: Sequence[str] = RIVALS) -> None:
        self.names, self.cells, self.known = names, cells, dict[tuple[Any, ...], Line]()
        self.spare = itertools.cycle([*SPARE_LOOKS, *LOOKS.values()])
        methods = [{cell.method for cell in group} for group in self._groups(cells)]
        # A method has one look everywhere. Other values take theirs in turn.
        self.are_methods = sum(map(len, methods)) == len(set().union(*methods)) == len(methods)
        self.among(cells)

    def among(self, cells: Cells) -> list[Line]:
        found = []
        for group in self._groups(cells):
            key = tuple(group[0].at.get(name) for name in self.names)
            if key not in self.known:
                style = look(group[0].method) if self.are_methods else next(self.spare)
                self.known[key] = Line(self._name(group), style, group)
            found.append(self.known[key]._replace(cells=group))
        return found

    def add_legend(self, figure: Figure) -> None:
        add_legend(figure, {line.name_and_failures: line.look for line in self.known.values()})

    def _groups(self, cells: Cells) -> list[list[Cell]]:
        groups = defaultdict(list)
        for cell in in_order(cells, self.names):
            groups[tuple(cell.at.get(name) for name in self.names)].append(cell)
        return list(groups.values())

    def _name(self, group: Cells) -> str:
        words = [named_label(group[0], name) for name in self.names if name in group[0].at]
        return marked(", ".join(words) or method_label(group[0].method), group, self.cells)


def is_doubtful(summary: Summary) -> bool:
    """Its mark is hollow."""
    return bool(summary.failed or summary.has_weak_oracle)


def explain(figure: Figure, summaries: Sequence[Summary] = ()) -> None:
    words = "Mean ± standard deviation over n seeds."
    if any(summary.done and is_doubtful(summary) for summary in summaries):
        words += " A hollow mark has failed seeds, or a weak oracle."
    add_note(figure, words)
