"""Compares the values of any setting, by differences that are paired by seed."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from cnicgan.errors import InputError, choose, notify, plain
from cnicgan.planning.differences import differences
from cnicgan.storage.formats import Document

from . import points as pointing
from .points import task_of, unlike_starts, varying_settings, with_metric
from .results import GRID, PYTHON, SEARCH, cell, describe
from .statistics import LEAST_SEEDS, by_seed, interval, paired
from .text import DATASET_LABELS, OWN, by_value, in_order, method_label, percent

PLACE = ["dataset", "positive_rate", "method"]


def compare(
    results: pd.DataFrame | Sequence[pd.DataFrame],
    by: str,
    baseline: Any = None,
    metric: str = "pu_accuracy",
    lower_is_better: bool | None = None,
) -> pd.DataFrame:
    """How each value of the setting `by` differs from the `baseline`, on each problem.

    `results` is one frame from `load_results`, or several. `mean`, `low` and `high` are the mean
    difference and its interval. Those on one problem hold together with 95% confidence.
    `mean_rank` is over the data sets, and 1 is best. Runs are paired with the most similar of the
    baseline's, and `differs` says what else then differs, as it does for a tuned method. Runs are
    never paired across data, a recipe or code that has changed under one name.
    """
    frames = [results] if isinstance(results, pd.DataFrame) else list(results)
    points, metric = with_metric(
        pd.concat(frames, ignore_index=True), metric, (GRID, PYTHON, SEARCH)
    )
    if plain(by) == "arm":  # Trials and other sweeps' runs belong to none.
        points = points.loc[["arm" in departures for departures in points["departures"]]]
        if points.empty:
            raise InputError(
                "no finished run belongs to an arm. A sweep file has them under `arms:`."
            )
    known = dict.fromkeys(["method", "dataset", *varying_settings(points)])
    by = choose(
        by, [name for name in known if points[name].nunique(dropna=False) > 1], "varying setting"
    )
    points = _arranged(points.dropna(subset=metric), by)
    baseline = _baseline(points, by, baseline)
    pairs, name = list(_pairs(points, by, baseline)), metric.removesuffix(OWN)
    drifted = ", ".join(sorted({n for drift in points["drift"] for n in drift} - {by}))
    changed = f"These differ between runs that go by the same names: {drifted}." * bool(drifted)
    if not pairs:
        raise InputError(
            f"no run with a {name} shares its problem with one of {by}={baseline}. {changed}".strip()
        )
    if changed:
        notify(f"{changed} Runs that differ in them are not paired.")

    gains = [paired(ours, theirs, metric) for ours, theirs in pairs]
    # The question is which values differ from the baseline on a problem, so that is the family.
    places = [theirs["problem"].iloc[0] for _, theirs in pairs]
    judged = Counter(
        p for p, found in zip(places, gains, strict=True) if found.count() >= LEAST_SEEDS
    )
    shared, rows = _shared([theirs.iloc[0] for _, theirs in pairs]), []
    for (ours, theirs), found in zip(pairs, gains, strict=True):
        one, other, seeds = ours.iloc[0], theirs.iloc[0], found.dropna().index
        rows.append(
            {
                "problem": _title(other, _varied(points, by), shared),
                "shared": describe(shared),
                **{name: one[name] for name in PLACE},
                by: one["value"],
                "baseline": baseline,
                "differs": _difference(one["others"], other["others"]),
                "metric": name,
                "score": by_seed(ours, metric)[seeds].mean(),
                "score_std": by_seed(ours, metric)[seeds].std(),
                "baseline_score": by_seed(theirs, metric)[seeds].mean(),
                "baseline_std": by_seed(theirs, metric)[seeds].std(),
                **interval(found, max(1, judged[other["problem"]]))._asdict(),
                "by_seed": found.dropna().to_dict(),
                "hidden_labels": ours["hidden_labels"].eq(True).any(),
                "unlike_starts": unlike_starts(pd.concat([ours, theirs])["record"]),
            }
        )
    table = pd.DataFrame(rows)
    lower = pointing.lower_is_better(points, metric) if lower_is_better is None else lower_is_better
    ranks = {} if lower is None else _mean_ranks(table, by, lower)
    return table.assign(
        lower_is_better=lower,
        mean_rank=table[by].map(ranks),
        baseline_rank=ranks.get(baseline, math.nan),
    )


def across_problems(table: pd.DataFrame, by: str) -> pd.DataFrame:
    """From what `compare` gives: a row for each value, over the problems that have every value.

    Data sets weigh alike. The interval is that of each seed's mean difference, as in DomainBed.
    `improves` is the share of pairs in which the value is better (Agarwal et al. 2021).
    """
    values, rows = list(dict.fromkeys(table[by])), []
    whole = table[table.groupby("problem")[by].transform("nunique") == len(values)]
    sign = {True: -1, False: 1}.get(table["lower_is_better"].iloc[0], math.nan)
    for value, own in whole.groupby(by, sort=False):
        seeds = pd.DataFrame(own["by_seed"].tolist(), own["dataset"], dtype=float).dropna(axis=1)
        wins = (np.sign(seeds * sign) + 1) / 2
        found = interval(seeds.groupby(level=0).mean().mean(), len(values))
        rows.append(
            {by: value, "problems": own["problem"].nunique(), **found._asdict()}
            | {
                "improves": wins.groupby(level=0).mean().mean(axis=None),
                "mean_rank": own["mean_rank"].iloc[0],
            }
        )
    return pd.DataFrame(rows)


def _arranged(points: pd.DataFrame, by: str) -> pd.DataFrame:
    """With each point's `value`, the `problem` that it solves, and its `others` settings."""
    varied = {by} | _varied(points, by) & {"recipe"}
    others = [
        {
            n: v
            for n, v in (point["departures"] | {"recipe": point["recipe_title"]}).items()
            if n not in varied
        }
        for point in points.to_dict("records")
    ]
    place = [name for name in PLACE if name not in _varied(points, by)]
    tasks = map(task_of, others)
    problems = [(*where, task) for where, task in zip(points[place].to_numpy(), tasks, strict=True)]
    values = points["recipe_title" if by == "recipe" else by].astype(object)
    return points.assign(
        value=values.where(values.notna(), "default"), others=others, problem=problems
    )


def _varied(points: pd.DataFrame, by: str) -> set[str]:
    """Arms may be methods or recipes."""
    return {by, *(name for names in points["of_arm"] for name in names if by == "arm")}


def _baseline(points: pd.DataFrame, by: str, given: Any) -> Any:
    values = {str(value): value for value in points.sort_values("position")["value"]}
    if given is None:
        unchanged = points.loc[
            [by not in departures for departures in points["departures"]], "value"
        ]
        usual = [values[name] for name in ("pu", "compact") if name in values]
        return next(
            iter(usual + (list(unchanged) if by not in PLACE else []) + list(values.values()))
        )
    typed = str(cell(given)).strip()
    with suppress(ValueError):
        number = float(typed.removesuffix("%")) / (100 if typed.endswith("%") else 1)
        for value in values.values():
            if isinstance(value, int | float) and math.isclose(value, number):
                return value
    return values[choose(typed, values, f"value of {by}")]


def _pairs(
    points: pd.DataFrame, by: str, baseline: Any
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each series of seeds, with those of the baseline's that are nearest to it on the same problem."""
    order = {name: rank for rank, name in enumerate(in_order(points["dataset"], DATASET_LABELS))}
    problems = [rows for _, rows in points.groupby("problem", sort=False)]
    for rows in sorted(
        problems, key=lambda r: (order[r["dataset"].iloc[0]], by_value(r["problem"].iloc[0]))
    ):
        rows = rows.sort_values(["position", "series"], kind="stable")
        own_settings = rows["others"].map(describe)
        groups = rows.groupby([rows["value"].map(str), own_settings], sort=False)
        series = [own.drop_duplicates("seed") for _, own in groups]
        bases = [own for own in series if own["value"].iloc[0] == baseline]
        for own in series if bases else ():
            fitting = [base for base in bases if not _drift_between(own, base) - {by}]
            if own["value"].iloc[0] != baseline and fitting:
                least = min(_distance(own, base) for base in fitting)
                yield from ((own, base) for base in fitting if _distance(own, base) == least)


def _drift_between(ours: pd.DataFrame, theirs: pd.DataFrame) -> set[str]:
    return set(
        differences(
            {n: cell(v) for n, v in rows["drift"].iloc[0].items()} for rows in (ours, theirs)
        )
    )


def _distance(ours: pd.DataFrame, theirs: pd.DataFrame) -> tuple[bool, int, int]:
    one, other = (rows["others"].iloc[0] for rows in (ours, theirs))
    unlike = [name for name in one.keys() | other.keys() if one.get(name) != other.get(name)]
    return "recipe" in unlike, len(unlike), len(other)


def _difference(ours: Document, theirs: Document) -> str:
    own, other = (
        {n: v for n, v in a.items() if b.get(n) != v} for a, b in ((ours, theirs), (theirs, ours))
    )
    return "; ".join(
        filter(None, [describe(own), f"the baseline has {describe(other)}" * bool(other)])
    )


def _shared(baselines: list[pd.Series]) -> Document:
    """The departures that tell no problems apart, though some data set has them by default."""
    departures = {n: v for one in baselines for n, v in one["others"].items() if n != "recipe"}
    return {n: v for n, v in departures.items() if all(one[n] == cell(v) for one in baselines)}


def _title(baseline: pd.Series, varied: set[str], shared: Document) -> str:
    place = {
        "dataset": baseline["dataset_title"],
        "positive_rate": percent(baseline["positive_rate"]),
        "method": method_label(baseline["method"]),
    }
    others = {
        n: v
        for n, v in baseline["others"].items()
        if n not in shared and (n, v) != ("recipe", "compact")
    }
    return ", ".join(
        filter(None, [*(text for n, text in place.items() if n not in varied), describe(others)])
    )


def _mean_ranks(table: pd.DataFrame, by: str, lower_is_better: bool) -> dict[Any, float]:
    """Over the problems that have every value, each data set weighted alike."""
    table = table.assign(value=table[by], dataset="" if by == "dataset" else table["dataset"])
    gains = (
        table.groupby(["dataset", "problem", "value"], sort=False)["mean"]
        .mean()
        .unstack(sort=False)
    )
    gains[table["baseline"].iloc[0]] = 0.0
    ranks = gains.dropna().rank(axis=1, ascending=lower_is_better)
    return ranks.groupby("dataset").mean().mean().to_dict()
