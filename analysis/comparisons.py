"""Compares the values of any setting, by differences that are paired by seed."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cnicgan.config import Settings
from cnicgan.errors import InputError, choose, notify, plain
from cnicgan.storage.formats import Document

from . import metrics, sequential
from .cells import TASK, Cell, Cells, cells_of
from .coordinates import (
    RIVALS,
    SIZES_OF_P,
    SWEEP,
    arranged,
    in_order,
    setting_named,
    split,
    varying,
)
from .drift import drift_of
from .labels import label, marked
from .provenance import unlike_starts
from .statistics import LEAST_SEEDS, Difference, best_of, difference, summarise
from .text import DEFAULT, as_scalar, describe, method_label, percent

PLACE = ("dataset", *SIZES_OF_P, "method")


class Pair(NamedTuple):
    ours: Cell
    baseline: Cell
    problem: int
    """Pairs on one problem have the same."""


def compare(
    results: pd.DataFrame | Sequence[pd.DataFrame],
    by: str,
    baseline: Any = None,
    metric: str = "pu_accuracy",
    lower_is_better: bool | None = None,
) -> pd.DataFrame:
    """How each value of the setting `by` differs from the `baseline`, on each problem.

    `results` is one frame from `load_results`, or several. `mean`, `low` and `high` are the mean
    difference and its interval. Those on one problem hold together with 95% confidence, over all
    the `looks` at which a `decide:` may have stopped their seeds.
    `mean_rank` is over the data sets, and 1 is best. Runs are paired with the most similar of the
    baseline's, and `differs` says what else then differs, as it does for a tuned method. Runs are
    never paired across data, a recipe or code that has changed under one name.
    """
    frames = [results] if isinstance(results, pd.DataFrame) else list(results)
    cells = cells_of(pd.concat(frames, ignore_index=True))
    if plain(by) == "arm" and not (cells := [cell for cell in cells if cell.arm]):
        raise InputError("no run belongs to an arm. A sweep file has them under `arms:`.")
    metric, by = metrics.metric_named(cells, metric), setting_named(cells, by)
    cells = [cell for cell in arranged(metrics.having(cells, metric), by) if by in cell.at]
    if by not in varying(cells):
        usable = ", ".join(varying(cells)) or "nothing else"
        raise InputError(
            f"{by} does not vary among the runs that have a {metric}. These do: {usable}."
        )
    base = _baseline(cells, by, baseline)
    drifts = dict(zip((cell.runs for cell in cells), drift_of(cells), strict=True))
    pairs = list(_pairs(cells, by, base, drifts))
    drifted = ", ".join(sorted({name for drift in drifts.values() for name in drift} - {by}))
    changed = f"These differ between runs that go by the same names: {drifted}." * bool(drifted)
    if not pairs:
        raise InputError(f"no run shares its problem with one of {by}={base}. {changed}".strip())
    if changed:
        notify(f"{changed} Runs that differ in them are not paired.")

    gains = [difference(ours, theirs, metric) for ours, theirs, _ in pairs]
    # The question is which values differ from the baseline on a problem, so that is the family.
    distinct = {  # Several sweeps or arms may have the same runs.
        (problem, ours.series, theirs.series, *gain.by_seed)
        for (ours, theirs, problem), gain in zip(pairs, gains, strict=True)
        if len(gain.by_seed) >= LEAST_SEEDS
    }
    judged = Counter(problem for problem, *_ in distinct)
    shared = _shared([pair.baseline for pair in pairs])
    table = pd.DataFrame(
        {"problem": _title(pair, by, shared), "shared": describe(shared)}
        | _row(pair, by, metric, gain, max(1, judged[pair.problem]))
        for pair, gain in zip(pairs, gains, strict=True)
    )
    lower = metrics.lower_is_better(cells, metric) if lower_is_better is None else lower_is_better
    ranks = {} if lower is None else _mean_ranks(table, by, lower)
    rivals: dict[str, dict[Any, Cell]] = defaultdict(dict)
    for pair, problem in zip(pairs, table["problem"], strict=True):
        rivals[problem] |= {cell.runs: cell for cell in (pair.ours, pair.baseline)}
    best = {
        (problem, cell.runs)
        for problem, found in ({} if lower is None else rivals).items()
        for cell in best_of(list(found.values()), metric, bool(lower))
    }
    placed = list(zip(table["problem"], pairs, strict=True))
    return table.assign(
        best=[(problem, pair.ours.runs) in best for problem, pair in placed],
        baseline_best=[(problem, pair.baseline.runs) in best for problem, pair in placed],
        lower_is_better=lower,
        mean_rank=table[by].map(ranks),
        baseline_rank=ranks.get(as_scalar(base), math.nan),
    )


def across_problems(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """From what `compare` gives: a row for each value, over the problems that have each value once.

    Data sets weigh alike. The interval is that of each seed's mean difference, as in DomainBed.
    `improves` is the share of pairs in which the value is better (Agarwal et al. 2021).
    """
    values, rows = list(dict.fromkeys(table[by])), []
    lacking = ["no_winner", "baseline_no_winner"]
    table = table[(table["seeds"] > 0) | (table["pairs_failed"] > 0) | table[lacking].any(axis=1)]
    table = table[~table.duplicated(["problem", by], keep=False)]  # Two arms may share a name.
    whole = table[table.groupby("problem")[by].transform("size") == len(values)]
    sign = {True: -1, False: 1}.get(table["lower_is_better"].iloc[0], math.nan) if len(table) else 1
    for value, pairs in whole.groupby(by, sort=False):
        seeds = pd.DataFrame(pairs["by_seed"].tolist(), pairs["dataset"], dtype=float).dropna(
            axis=1
        )
        failed, is_weak = pairs["pairs_failed"].sum(), pairs["weak_oracle"].any()
        looks = frozenset().union(*pairs["looks"])
        pooled = Difference(
            seeds.groupby(level=0).mean().mean().to_dict(), 0, failed, is_weak, looks
        )
        wins = ((np.sign(seeds * sign) + 1) / 2).groupby(level=0).mean().mean().mean()
        rows.append(
            {by: value, "label": pairs["label"].iloc[0], "problems": pairs["problem"].nunique()}
            | sequential.interval(pooled, len(values))._asdict()
            | {"improves": math.nan if is_weak else wins, "mean_rank": pairs["mean_rank"].iloc[0]}
            | {"pairs_failed": failed, "weak_oracle": is_weak}
            | {name: pairs[name].any() for name in lacking}
        )
    return pd.DataFrame(rows)


def _baseline(cells: Cells, by: str, given: Any) -> Any:
    values = {str(as_scalar(c.at[by])): c.at[by] for c in sorted(cells, key=lambda c: c.position)}
    if given is None:
        usual = [
            name for name in ("pu", "compact") if by in ("method", "recipe") and name in values
        ]
        first = in_order(cells, [by])[:1] if by == "arm" else []
        unchanged = [cell for cell in cells if by not in cell.given and by not in PLACE]
        return next(iter([*usual, *(c.at[by] for c in (*first, *unchanged)), *values.values()]))
    if by == "recipe":
        values |= {label(cell, by): cell.at[by] for cell in cells}
    if (typed := str(as_scalar(given)).strip()) not in values:
        with suppress(ValueError):
            number = float(typed.removesuffix("%")) / (100 if typed.endswith("%") else 1)
            for value in values.values():
                if isinstance(value, int | float) and math.isclose(value, number):
                    return value
    return values[choose(typed, values, f"value of {by}")]


def _pairs(cells: Cells, by: str, baseline: Any, drifts: dict[Any, Settings]) -> Iterator[Pair]:
    """Each cell, with those of the baseline's that are nearest to it on the same problem."""
    of_problem = {*PLACE, *TASK, *(name for cell in cells for name in cell.task)} - {by}
    of_problem -= (
        {"method"} if by == "arm" and any("method" in c.design.of_arms for c in cells) else set()
    )
    names = [name for name in dict.fromkeys([*PLACE, *varying(cells)]) if name in of_problem]
    for problem, group in enumerate(split(cells, names)):
        bases = [cell for cell in group if cell.at[by] == baseline]
        for cell in (cell for cell in group if cell.at[by] != baseline):
            fitting = [
                base
                for base in bases
                if (by in RIVALS or base.method == cell.method)
                and not _unlike(drifts[cell.runs], drifts[base.runs], by)
            ]
            distances = [_distance(cell, base, by) for base in fitting]
            for base, distance in zip(fitting, distances, strict=True):
                if distance == min(distances):
                    yield Pair(cell, base, problem)


def _unlike(ours: Settings, theirs: Settings, by: str) -> list[str]:
    return [name for name in ours if name != by and ours[name] != theirs.get(name, ours[name])]


def _distance(ours: Cell, theirs: Cell, by: str) -> tuple[bool, int, int]:
    unlike = _unlike(ours.at, theirs.at, by)
    of_arms = [n for n in ours.design.of_arms - {by} if ours.reads(n) and theirs.reads(n)]
    unlike += [name for name in of_arms if ours.settings[name] != theirs.settings[name]]
    return "recipe" in unlike, len(unlike), len(theirs.at.keys() & theirs.given.keys())


def _row(pair: Pair, by: str, metric: str, gain: Difference, comparisons: int) -> Document:
    ours, theirs, _ = pair
    score, base = summarise(ours, metric), summarise(theirs, metric)
    return {
        **{name: ours.planned[name] for name in ("dataset", "positive_rate", "method")},
        by: as_scalar(ours.at[by]),
        "baseline": as_scalar(theirs.at[by]),
        "label": marked(label(ours, by), [ours]),
        "baseline_label": marked(label(theirs, by), [theirs]),
        "differs": _differs(ours, theirs, by),
        "metric": metric,
        **{"score": score.mean, "score_std": score.std},
        **{"baseline_score": base.mean, "baseline_std": base.std},
        **sequential.interval(gain, comparisons)._asdict(),
        "looks": tuple(sorted(gain.looks)),
        "by_seed": gain.by_seed,
        **{"seeds_planned": score.planned, "baseline_planned": base.planned},
        **{"seeds_done": score.done, "seeds_failed": score.failed},
        **{"baseline_done": base.done, "baseline_failed": base.failed},
        **{"no_winner": score.lacks_winner, "baseline_no_winner": base.lacks_winner},
        "pairs_failed": gain.failed,
        **{"hidden_labels": score.is_ceiling, "baseline_hidden_labels": base.is_ceiling},
        "weak_oracle": gain.has_weak_oracle,
        "unlike_starts": unlike_starts(run.record for run in (*ours.done, *theirs.done)),
    }


def _differs(ours: Cell, theirs: Cell, by: str) -> str:
    of_ours, of_baseline = _beyond(ours, theirs, by), _beyond(theirs, ours, by)
    parts = [describe(of_ours), f"the baseline has {describe(of_baseline)}" * bool(of_baseline)]
    return "; ".join(filter(None, parts))


def _beyond(one: Cell, other: Cell, by: str) -> Settings:
    """What the user has changed for one cell alone, also where the other does not read it."""
    unlike = {name: one.at[name] for name in _unlike(one.at, other.at, by)}
    for name, value in one.conditions.items():
        is_for_both = name in other.at or (name not in one.at and other.given.get(name) == value)
        if one.reads(name) and not (other.reads(name) or is_for_both or name == by):
            unlike[name] = value
    unlike |= (
        {SWEEP: one.at[SWEEP]}
        if one.at.get(SWEEP, other.at.get(SWEEP)) != other.at.get(SWEEP)
        else {}
    )
    unchanged = one.settings.keys() - {*one.given, "recipe"}
    return {n: value for n, value in unlike.items() if n not in unchanged and value != DEFAULT}


def _shared(baselines: Cells) -> Settings:
    """What the user has changed, and tells no problems apart."""
    changed = {name: value for cell in baselines for name, value in cell.conditions.items()}
    return {n: v for n, v in changed.items() if all(c.settings.get(n) == v for c in baselines)}


def _title(pair: Pair, by: str, shared: Settings) -> str:
    base = pair.baseline
    varied = {by, *(SIZES_OF_P if by in SIZES_OF_P else ())}
    varied |= base.design.of_arms if by == "arm" else set()
    place = {
        "dataset": base.titles["dataset"],
        "positive_rate": percent(base.rate),
        "method": method_label(base.method),
    }
    # The coordinates that are no settings say what else tells its runs apart.
    apart = {n: v for n, v in base.at.items() if n not in base.settings and v != DEFAULT}
    apart |= {name: value for name, value in base.conditions.items() if name in base.at}
    apart |= {name: base.at[name] for name in sorted(base.drifted)}
    apart |= {"recipe": base.titles["recipe"]} if base.planned["recipe"] != "compact" else {}
    words = [text for name, text in place.items() if name not in varied]
    return ", ".join(
        filter(
            None,
            [*words, describe({n: v for n, v in apart.items() if n not in (*varied, *shared)})],
        )
    )


def _mean_ranks(table: pd.DataFrame, by: str, lower_is_better: bool) -> dict[Any, float]:
    """Over the problems that have every value, each data set weighted alike.

    A value with failed seeds comes last, since the mean of its survivors flatters it.
    So does an arm without a winner.
    """
    table = table[~(table["weak_oracle"] | table.duplicated(["problem", by], keep=False))]
    # A baseline that has failed ranks last, and may have left no pairs to rank the others by.
    table = table.assign(has_lost=(table["baseline_failed"] > 0) | table["baseline_no_winner"])
    losses = table["mean"].mask(table["has_lost"], table["score"])
    losses *= 1 if lower_is_better else -1
    table = table.assign(
        value=table[by],
        dataset="" if by == "dataset" else table["dataset"],
        loss=losses.mask((table["seeds_failed"] > 0) | table["no_winner"], math.inf),
    )
    problems = ["dataset", "problem"]
    found = table.pivot(index=problems, columns="value", values="loss")
    if found.empty:
        return {}
    has_lost = table.groupby(problems)["has_lost"].any()
    found[table["baseline"].iloc[0]] = has_lost.map({True: math.inf, False: 0.0})
    return found.dropna().rank(axis=1).groupby("dataset").mean().mean().to_dict()
