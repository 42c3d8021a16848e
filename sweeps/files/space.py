"""The `search:` section of a sweep file."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from cnicgan.errors import InputError, blame, choose
from cnicgan.parts.contracts import Metric
from cnicgan.parts.registry import of_kind
from cnicgan.planning.settings import PROBLEM, is_among, parse_name, parse_value
from cnicgan.reading import as_values

OF_THE_HOLDOUT = ("proxy_accuracy", "validation_accuracy", "proxy_auc")
OF_THE_GENERATOR = ("generator_label_accuracy", "inception_score")
PRUNERS = ("median", "none")
RANGE_KEYS = ("low", "high", "log")

# These would change the problem or how it is scored, so trials could not be compared.
FIXED = (*PROBLEM, "threads", "estimate.", "oracle.", "evaluation.")

Dimension = list[Any] | dict[str, Any]
"""A list of choices, or a range with `low`, `high` and `log`."""


@dataclass(frozen=True)
class Search:
    trials: int
    objective: str
    pruner: str
    space: dict[str, Dimension]
    seeds: tuple[int, ...] = ()
    """A trial's score is its mean over these. Without any, it has the grid point's seed."""


class Objective(NamedTuple):
    """What a search can choose by."""

    lower_is_better: bool = False
    metric: str = ""
    """The part that measures it, unless the run itself does."""
    needs: tuple[str, ...] = ("classifier",)


def objectives() -> dict[str, Objective]:
    """Every column that has a direction, and does not come from the test set."""
    found = dict.fromkeys(OF_THE_HOLDOUT, Objective())
    found |= dict.fromkeys(OF_THE_GENERATOR, Objective(needs=("generator", "oracle")))
    for metric in (metric for metric in of_kind(Metric).values() if not metric.reads_test_set):
        for lower, columns in enumerate([metric.higher_is_better, metric.lower_is_better]):
            found |= dict.fromkeys(
                columns, Objective(bool(lower), metric.name, tuple(metric.needs))
            )
    return found


def parse_search(
    section: Any,
    overrides: Mapping[str, Any],
    pinned: Collection[str],
    axes: Collection[str],
    has_arms: bool = False,
) -> Search:
    """A setting that `--set` has `pinned` leaves the space. Arms may have spaces of their own."""
    if not isinstance(section, Mapping):
        raise InputError("it needs `trials:` and `space:` below it.")
    keys = ("trials", "objective", "pruner", "space", "seeds")
    given = {
        choose(key, keys, "key"): value for key, value in (*section.items(), *overrides.items())
    }
    trials = as_values(given.get("trials"))
    if type(trials) not in (int, float) or not (trials >= 1 and trials % 1 == 0):
        raise InputError("trials: give a whole number of 1 or more, such as `trials: 40`.")
    with blame("objective (the test set is never one)"):
        objective = choose(given.get("objective", OF_THE_HOLDOUT[0]), objectives())
    with blame("pruner"):
        pruner = choose(given.get("pruner") or ("none" if "pruner" in given else "median"), PRUNERS)
    with blame("seeds"):
        listed = given.get("seeds", [])
        listed = listed if isinstance(listed, list) else [listed]
        seeds = tuple(dict.fromkeys(parse_value("seed", seed) for seed in listed))
        if seeds and not has_arms and ("seed" in axes or "seed" in pinned):
            raise InputError("seed is set too, which would make a search for each. Keep one.")
        if len(seeds) > 1:
            if "pruner" in given and pruner != "none":
                raise InputError("a trial of several runs cannot be pruned. Remove `pruner`.")
            pruner = "none"
    with blame("space"):
        space = parse_space(given.get("space"), pinned, axes)
        if not (space or has_arms):
            raise InputError("it is empty. Add a line such as `gan.aux_weight: {low: 1, high: 9}`.")
    return Search(int(given["trials"]), objective, pruner, space, seeds)


def parse_space(
    section: Any, pinned: Collection[str], axes: Collection[str]
) -> dict[str, Dimension]:
    if not isinstance(section, Mapping | None):
        raise InputError("it should hold lines such as `gan.aux_weight: {low: 1, high: 9}`.")
    space = {name: dimension for name, dimension in _space(section).items() if name not in pinned}
    for name in space:
        if name in axes:
            raise InputError(f"{name} is also on the grid. Keep it in one place.")
        if is_among(name, FIXED):
            raise InputError(f"{name} changes what is measured. Put it on the grid.")
    return space


def extremes(dimension: Dimension) -> list[Any]:
    return dimension if isinstance(dimension, list) else [dimension["low"], dimension["high"]]


def point_count(space: Mapping[str, Dimension]) -> float:
    def count(dimension: Dimension) -> float:
        if isinstance(dimension, list):
            return len(dimension)
        low, high = extremes(dimension)
        return high - low + 1 if isinstance(low, int) else math.inf

    return math.prod(map(count, space.values()))


def _space(section: Any, prefix: str = "") -> dict[str, Dimension]:
    space: dict[str, Dimension] = {}
    for key, given in section.items() if isinstance(section, Mapping) else ():
        if isinstance(given, Mapping) and not any(str(k).casefold() in RANGE_KEYS for k in given):
            found = _space(given, f"{prefix}{key}.")
        else:
            name = parse_name(f"{prefix}{key}")
            found = {name: (_range if isinstance(given, Mapping) else _choices)(name, given)}
        for name in found.keys() & space.keys():
            raise InputError(f"{name} is given twice. Remove one.")
        space |= found
    return space


def _choices(name: str, given: Any) -> Dimension:
    if given is None or given == []:
        raise InputError(f"{name} is empty. Give a list of choices, or `low` and `high`.")
    choices = given if isinstance(given, list) else [given]
    return list(dict.fromkeys(parse_value(name, choice) for choice in choices))


def _range(name: str, given: Mapping[str, Any]) -> Dimension:
    with blame(name):
        given = {choose(key, RANGE_KEYS, "key"): value for key, value in given.items()}
        if not given.keys() >= {"low", "high"}:
            raise InputError("a range needs both `low` and `high`.")
    low, high = (parse_value(name, given[end]) for end in ("low", "high"))
    log = given.get("log", False)
    with blame(name):
        if type(low) not in (int, float):
            raise InputError("it is no number. Give a list of choices.")
        if not low < high:
            raise InputError(f"low ({low}) must be below high ({high}).")
        if not isinstance(log, bool) or (log and low <= 0):
            raise InputError("`log` is true or false, and true needs a `low` above 0.")
    return {"low": low, "high": high, "log": log}
