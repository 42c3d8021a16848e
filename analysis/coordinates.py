"""Places cells among each other, so that nothing but seeds is ever averaged.

Within a sweep, a cell's coordinates are its arm and its value on each axis. Across sweeps, and for
runs from `train`, they are the settings that the user gave and that vary. A cell lacks a
coordinate that does not apply to it, such as `steps` for a method that takes none, and then
stands beside the cells of every value.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cnicgan.errors import choose
from cnicgan.planning.differences import differences, facts_of
from cnicgan.planning.settings import PLACING

from .cells import Cell, Cells
from .drift import drift_of
from .text import BY_ARM, DATASET_LABELS, DEFAULT, METHOD_LABELS, by_value

# Two ways to size P, of which a cell has one as its coordinate.
SIZES_OF_P = ("positive_rate", "positive_count")
# What is compared, unless the user names something else.
RIVALS = ("arm", "method")
# Tables and figures nest their coordinates in this order, with all others in the middle.
OUTER, INNER = ("dataset", "recipe"), (*SIZES_OF_P, *RIVALS, "seed")
# It tells apart cells that nothing else does.
SWEEP = "sweep"


def arranged(cells: Cells, *named: str) -> list[Cell]:
    """The cells in order, each with its coordinates `at`. Those of the same runs become one.

    The `named` settings are coordinates even if they do not vary.
    """
    if "seed" in named:
        cells = [_of_one_seed(cell, run.seed) for cell in cells for run in cell.runs]
    is_one_design = len({cell.design for cell in cells}) == 1
    places: list[dict[str, Any]] = [{} for _ in cells]
    for name in _candidates(cells, named, is_one_design):
        values = _values(cells, name, name in named, is_one_design)
        if name in named or _tells_apart(cells, values):
            for index, value in values.items():
                places[index][name] = value
    if _tell_the_arms(named, cells, places):
        places = [{n: value for n, value in place.items() if n != "arm"} for place in places]
    drifts = [{} for _ in cells] if is_one_design else drift_of(cells)

    alike = defaultdict(list)
    for cell, place, drift in zip(cells, places, drifts, strict=True):
        at = place | drift
        alike[frozenset(at.items())].append(replace(cell, at=at, drifted=frozenset(drift)))
    return in_order([cell for group in alike.values() for cell in _merged(group)])


def names_of(cells: Cells) -> list[str]:
    """The coordinates that any of these cells has, from the outermost to the innermost."""
    names = dict.fromkeys(name for cell in cells for name in cell.at)
    middle = (name for name in names if name not in (*OUTER, *INNER))
    return [name for name in (*OUTER, *middle, *INNER) if name in names]


def others(cells: Cells, *named: str) -> list[str]:
    """The coordinates that are not among the `named`."""
    return [name for name in names_of(cells) if name not in named]


def varying(cells: Cells) -> list[str]:
    return [n for n in names_of(cells) if len({c.at[n] for c in cells if n in c.at}) > 1]


def split(cells: Cells, names: Sequence[str]) -> list[list[Cell]]:
    """A group for each combination of these coordinates. A cell without one joins each group."""
    if not (names and cells):
        return [list(cells)] if cells else []
    name, rest = names[0], names[1:]
    having = {cell.at[name]: cell for cell in reversed(cells) if name in cell.at}
    if not having:
        return split(cells, rest)
    groups = []
    for value in sorted(having, key=lambda value: _rank(having[value], name)):
        members = [
            cell if name in cell.at else replace(cell, at=cell.at | {name: value})
            for cell in cells
            if cell.at.get(name, value) == value
        ]
        groups += split(members, rest)
    return groups


def in_order(cells: Cells, names: Sequence[str] = ()) -> list[Cell]:
    names = names or names_of(cells)
    return sorted(cells, key=lambda cell: [_rank(cell, name) for name in names])


def setting_named(cells: Cells, typed: str) -> str:
    """One that some sweep gives or varies, as `typed` spells it."""
    given = (name for cell in cells for name in (*cell.design.axes, *cell.given))
    arm = ["arm"] * any(cell.arm for cell in cells)
    return choose(typed, dict.fromkeys([*PLACING, *arm, *given]), "setting")


def _of_one_seed(cell: Cell, seed: int) -> Cell:
    return replace(cell.with_seeds([seed]), planned=cell.planned | {"seed": seed})


def _candidates(cells: Cells, named: Sequence[str], is_one_design: bool) -> list[str]:
    designs = list(dict.fromkeys(cell.design for cell in cells))
    names = ["arm", *(name for design in designs for name in design.axes)]
    if not is_one_design:
        names += ["dataset", "recipe", "method", *(name for cell in cells for name in cell.given)]
        # Each data set has a rate of its own by default.
        if len({(cell.dataset, cell.rate) for cell in cells}) > len({c.dataset for c in cells}):
            names.append("positive_rate")
    if set(named) & set(SIZES_OF_P):
        names = [name for name in names if name not in SIZES_OF_P]
    elif set(names) >= set(SIZES_OF_P):
        by_count = all(
            "positive_rate" not in d.axes and "positive_count" in d.axes for d in designs
        )
        names = [name for name in names if name != SIZES_OF_P[not by_count]]
    return list(dict.fromkeys([*names, *named]))


def _tells_apart(cells: Cells, values: dict[int, Any]) -> bool:
    """A setting that arms stand for does so only if it varies elsewhere, or `--set` has replaced it."""
    left_to_arms = {
        cells[index].design.origin for index, value in values.items() if value is BY_ARM
    }
    stated = {index: value for index, value in values.items() if value is not BY_ARM}
    is_replaced = any(cells[index].design.origin in left_to_arms for index in stated)
    return is_replaced or len(set(stated.values())) > 1


def _values(cells: Cells, name: str, is_named: bool, is_one_design: bool) -> dict[int, Any]:
    """By the index of each cell that the coordinate applies to."""
    if name == "arm":
        return {index: cell.arm or DEFAULT for index, cell in enumerate(cells)}
    readers = {cell.method for cell in cells if cell.reads(name)}

    declared = defaultdict(set)  # A grid may give a method an axis that it does not read.
    for cell in (cell for cell in cells if name in cell.design.axes):
        declared[cell.method].add(cell.planned[name] if name in cell.given else None)

    def applies(cell: Cell) -> bool:
        if name in PLACING or (is_one_design and len(declared[cell.method]) > 1):
            return True
        return cell.reads(name) if cell.record else cell.method in readers

    of_arms = {i for i, cell in enumerate(cells) if name in cell.design.of_arms and not is_named}
    applying = {i: cell for i, cell in enumerate(cells) if i not in of_arms and applies(cell)}
    chosen = {cell.settings[name] for cell in applying.values() if name in cell.given}
    defaults = {
        cell.settings[name]
        for cell in applying.values()
        if name in cell.settings and name not in cell.given
    }

    def value_of(cell: Cell) -> Any:
        # Until a run has ended, its defaults are known only from other runs.
        value = cell.settings.get(name, next(iter(defaults)) if len(defaults) == 1 else None)
        # Defaults that differ between data sets or recipes are still one choice.
        is_spelled = is_named or name in PLACING or value in chosen or len(defaults) == 1
        return value if is_spelled and value is not None else DEFAULT

    return dict.fromkeys(of_arms, BY_ARM) | {i: value_of(cell) for i, cell in applying.items()}


def _tell_the_arms(named: Sequence[str], cells: Cells, places: list[dict[str, Any]]) -> bool:
    """Where each arm is another method, say, a line for each method already is one for each arm."""
    arms = defaultdict(set)
    for cell, place in zip(cells, places, strict=True):
        of_arms = [name for name in named if name in cell.design.of_arms]
        if "arm" in named or not (of_arms and place.keys() >= set(of_arms)):
            return False
        arms[tuple((name, place[name]) for name in of_arms)].add(cell.arm)
    return all(len(alike) == 1 for alike in arms.values())


def _merged(cells: list[Cell]) -> list[Cell]:
    """Cells in one place become one if they are the same runs.

    If not, a sweep is shown as it was last run, and each sweep gets a place for itself.
    """
    kinds: list[Cell] = []
    for cell in sorted(cells, key=lambda cell: -cell.design.written):
        same = next((n for n, kind in enumerate(kinds) if are_alike(kind, cell)), None)
        if same is not None:
            kinds[same] = kinds[same].joined(cell)
        elif all(kind.design.origin != cell.design.origin for kind in kinds):
            kinds.append(cell)
    if len(kinds) == 1:
        return kinds
    names = [cell.design.sweep for cell in kinds]
    if len(set(names)) < len(names) or not all(names):
        names = [cell.design.origin for cell in kinds]
    return [replace(c, at=c.at | {SWEEP: name}) for c, name in zip(kinds, names, strict=True)]


def are_alike(one: Cell, other: Cell) -> bool:
    """Whether their runs differ in nothing but the seed. Runs from Python have no series in common."""
    if one.series == other.series:
        return True
    if not (one.record and other.record):
        return False
    return differences(map(facts_of, (one.record, other.record))).keys() <= {"seed"}


def _rank(cell: Cell, name: str) -> tuple[Any, ...]:
    value = cell.at.get(name, DEFAULT)
    usual: Sequence[Any] = {
        "dataset": list(DATASET_LABELS),
        "method": list(METHOD_LABELS),
        "recipe": ["compact"],
        "arm": cell.design.arms,
    }.get(name, [DEFAULT])
    is_number = isinstance(value, int | float)
    place = usual.index(value) if value in usual else len(usual)
    return place, not is_number, value if is_number else by_value(value)
