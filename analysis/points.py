"""Chooses the runs that a figure or a table shows, and keeps apart what may not be averaged.

A point is a run as one sweep planned it. Its `departures` are the settings that are not its
recipe's, and its `conditions` spell those out.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import pandas as pd

from cnicgan.columns import NUMBERS
from cnicgan.errors import InputError, choose
from cnicgan.planning.differences import DATA
from cnicgan.storage.formats import Document

from .drift import drift_of
from .results import ASKED_BY, GRID, METRICS, PYTHON, SETTINGS, cell, describe
from .text import DATASET_LABELS, OWN, by_value, dataset_titles, in_order, short_names

# Runs that share these may be averaged over seeds, and compared across methods and rates.
BLOCK = ["dataset", "recipe", "conditions"]

# With any of these changed it is another problem, and not another way to solve the same.
TASK = {
    *("positive_classes", "merge_positives", "positive_counts", "positive_bias", "holdout"),
    *("unlabeled_type", "unlabeled_size", "unlabeled_shares", "negative_share", "prior"),
    *("negative_classes", "test_negative_classes", "prior_shares", "image_size", "image_fit", DATA),
    *("unlabeled", "splits"),
}
USUAL_MEASURES = ("classification", "generation")

# Tables, figures and comparisons add these to the points.
WORKING_COLUMNS = {
    *("sweep", "shows", "position", "series", "departures", "drift", "conditions", "others"),
    *("tuned", "of_arm", "arm"),
    *("dataset_title", "recipe_title", "value", "problem", "task", "score", DATA),
}

# What an item varies on purpose, by the start of the setting's name.
OWN_AXES = {
    "figure4": ("pretrain.",),
    "figure5": (
        "unlabeled_type",
        "unlabeled_size",
        "pretrain.balanced",
        "pretrain.augment",
        "evaluation.",
    ),
}
OWN_AXES["distribution"] = OWN_AXES["figure5"]

_remembered: ContextVar[tuple[pd.DataFrame | None, dict]] = ContextVar("points", default=(None, {}))


def points_of(results: pd.DataFrame, asked_by: Sequence[str] = (GRID,)) -> pd.DataFrame:
    """A row for each grid point. A pruned trial does not satisfy one."""
    _require_plans(results)
    frame, known = _remembered.get()
    if frame is results and (key := tuple(asked_by)) not in known:
        known[key] = _points_of(results, asked_by)
    return (
        known[tuple(asked_by)].copy(deep=False)
        if frame is results
        else _points_of(results, asked_by)
    )


@contextmanager
def unchanging(results: pd.DataFrame) -> Iterator[None]:
    """Inside, the points of this frame are worked out once."""
    token = _remembered.set((results, {}))
    try:
        yield
    finally:
        _remembered.reset(token)


def _as_arms(plans: list[Document]) -> list[Document]:
    """An arm's name stands for the settings that it has given or found, which are in `tuned`."""

    # What one arm sets belongs to the others too, which have it from the sweep's `base`.
    of_arms: dict[str, set[str]] = defaultdict(set)
    for plan in plans:
        of_arms[plan["sweep"]].update(plan["of_arm"])
    plans = [p | {"of_arm": sorted(of_arms[p["sweep"]])} if p["arm"] else p for p in plans]

    def cell_of(plan: Document) -> tuple[str, ...]:
        stated = plan["departures"] | plan["settings"]
        return plan["arm"], describe(
            {n: v for n, v in stated.items() if n not in (*plan["of_arm"], "seed")}
        )

    series = defaultdict(set)
    for plan in (plan for plan in plans if plan["arm"] and plan["by"] == GRID):
        series[cell_of(plan)].add(plan["series"])
    found = []
    for plan in plans:
        arm, departures = plan["arm"] * (plan["by"] == GRID), plan["departures"]
        tuned = {
            name: value for name, value in departures.items() if arm and name in plan["of_arm"]
        }
        if arm:  # Two sweeps may mean different things by one name.
            name = f"{arm} ({plan['sweep']})" if series[cell_of(plan)] - {plan["series"]} else arm
            departures = {n: v for n, v in departures.items() if n not in tuned} | {"arm": name}
        found.append(plan | {"departures": departures, "tuned": tuned})
    return found


def _points_of(results: pd.DataFrame, asked_by: Sequence[str]) -> pd.DataFrame:
    rows = (
        results.drop(columns=list(ASKED_BY), errors="ignore")
        .rename(columns=own_column)
        .explode("plans")
        .dropna(subset="plans")
    )
    rows = rows.loc[[plan["by"] in asked_by for plan in rows["plans"]]].reset_index(drop=True)
    plans = rows.pop("plans").tolist()
    plans = [
        plan | {"drift": drift, "departures": plan["departures"] | drift}
        for plan, drift in zip(plans, drift_of(plans, rows["record"].tolist()), strict=True)
    ]
    stated, plans = [plan["departures"] for plan in plans], _as_arms(plans)
    given = [
        own | plan["departures"] | plan["settings"] for own, plan in zip(stated, plans, strict=True)
    ]
    planned: dict[str, Any] = {}
    for name in sorted({name for settings in given for name in settings}):
        stored = (record["settings"].get(name) if record else None for record in rows["record"])
        planned[name] = [cell(s.get(name, value)) for s, value in zip(given, stored, strict=True)]
    for name in ("sweep", "shows", "position", "series", "departures", "drift", "tuned", "of_arm"):
        planned[name] = pd.Series([plan[name] for plan in plans], dtype=object)
    # All at once, because pandas warns when a hundred columns have been set one by one.
    rows = rows.drop(columns=list(planned), errors="ignore").join(pd.DataFrame(planned)).copy()
    rows.loc[rows["status"] != "done", METRICS] = float("nan")
    jpeg = set(rows.loc[rows["data_encoding"] == "jpeg", "dataset"])
    recipes = {n: short.removesuffix(".yaml") for n, short in short_names(rows["recipe"]).items()}
    return rows.assign(
        conditions=rows["departures"].map(describe),
        dataset_title=rows["dataset"].map(dataset_titles(rows["dataset"], jpeg)),
        recipe_title=rows["recipe"].map(recipes),
    )


def _require_plans(results: pd.DataFrame) -> None:
    if not {"plans", "record"} <= set(results):
        raise InputError("this data frame has no `plans` column. Take it from `load_results`.")


def points_for(results: pd.DataFrame, item: str, *also: str) -> pd.DataFrame:
    """The points of the sweeps that show `item` or `also`, and of those that do not say.

    Of those, each data set and recipe keeps the closest to the recipe. So an ablation does not
    enter a main table while its reference is there, and alone it is named by its `conditions`.
    """
    return distinct(_closest(_eligible(results, item, *also))[0])


def with_tuned_methods(results: pd.DataFrame, item: str) -> tuple[pd.DataFrame, int]:
    """As `points_for`, with tuned methods beside the others, each named by its settings.

    A method counts as tuned if a sweep has it in one variant only, or if it is in no other row.
    Also returns how many runs are still left out.
    """
    main, rest = _closest(_eligible(results, item))
    blocks_by_task = {_problem(point): point["others"] for point in main.to_dict("records")}
    cell = ["dataset", "recipe", "method", "positive_rate"]
    alone = (
        rest["series"].groupby([rest[name] for name in ["sweep", *cell]]).transform("nunique") == 1
    )
    in_main = rest.set_index(["sweep", *cell]).index.isin(main.set_index(["sweep", *cell]).index)
    absent = ~rest.set_index(cell[:3]).index.isin(main.set_index(cell[:3]).index)
    tuned = []
    for point in rest[(alone & ~in_main) | absent].to_dict("records"):
        if (shared := blocks_by_task.get(_problem(point))) is not None:
            own = {n: value for n, value in point["others"].items() if shared.get(n) != value}
            point["method"] += f" ({describe(own)})"
            point["conditions"] = describe(shared)
        tuned.append(point)
    shown = distinct(pd.concat([main, pd.DataFrame(tuned)], ignore_index=True) if tuned else main)
    return shown, len(set(done(rest)["run_id"]) - set(shown["run_id"]))


def is_for(shows: list[str] | None, item: str, *also: str) -> bool:
    """Our own study of the distribution takes only the sweeps that ask for it."""
    return item != "distribution" if shows is None else not {item, *also}.isdisjoint(shows)


def _eligible(results: pd.DataFrame, item: str, *also: str) -> pd.DataFrame:
    points = points_of(results)
    eligible = [is_for(shows, item, *also) for shows in points["shows"]]
    return apart_from(points.loc[eligible], OWN_AXES.get(item, ()))


def _closest(points: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Those that are closest to their recipe on their data set, and the rest."""
    distance = points["others"].map(len)
    closest = distance == distance.groupby([points["dataset"], points["recipe"]]).transform("min")
    return points[closest], points[~closest]


def task_of(settings: Document) -> str:
    """Those of the settings that change what is to be learned, in words."""
    return describe({name: value for name, value in settings.items() if name in TASK})


def _problem(point: Document) -> tuple[str, ...]:
    return point["dataset"], point["recipe"], task_of(point["others"])


def apart_from(points: pd.DataFrame, varied: tuple[str, ...]) -> pd.DataFrame:
    """With `conditions` that leave out the settings that a figure varies."""
    others = points["departures"].map(
        lambda departures: {n: value for n, value in departures.items() if not n.startswith(varied)}
    )
    return points.assign(others=others, conditions=others.map(describe))


def distinct(points: pd.DataFrame) -> pd.DataFrame:
    """A point that several sweeps planned counts once."""
    whole = points.assign(conditions=points["departures"].map(describe))
    return points[~whole.duplicated([*BLOCK, "positive_rate", "run_id"])]


def done(points: pd.DataFrame) -> pd.DataFrame:
    return points[points["status"] == "done"]


def blocks(points: pd.DataFrame, also: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """The points of each data set, recipe and set of conditions; the default recipe first."""
    for dataset in in_order(points["dataset"], DATASET_LABELS):
        groups = [rows for _, rows in points[points["dataset"] == dataset].groupby([*BLOCK, *also])]
        yield from sorted(groups, key=lambda rows: block_order(rows.iloc[0]))


def block_order(point: Mapping[str, Any]) -> tuple[Any, ...]:
    return point["recipe"] != "compact", point["recipe"], by_value(point["conditions"])


def at_lowest_rate(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["positive_rate"] == rows["positive_rate"].min()]


def with_classifier(points: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Without the methods that have no accuracy to show."""
    lacking = points.loc[(points["status"] == "done") & points[metric].isna(), "method"]
    return points[~points["method"].isin(["cgan-p", *lacking])]


def unlike_starts(records: Iterable[Document]) -> int:
    """In how many cases these runs share a pretraining's id, but not its weights.

    That happens when it was made more than once, on processors that round differently.
    """
    seen: dict[tuple[str, str], set[Any]] = defaultdict(set)
    for record in records:
        oracle = record.get("evaluator", {}).get("id")
        # The pretraining comes last, after any estimate of π that it needed.
        for shared in [job for job in record.get("shared_cpu_seconds", {}) if job != oracle][-1:]:
            # Format 1 did not always have the checksum, but the accuracy shows most differences.
            seen[shared, "accuracy"].add(record.get("metrics", {}).get("pu_accuracy_initial"))
            seen[shared, "checksum"].add(record.get("shared_checksums", {}).get(shared))
    return len({shared for (shared, _), found in seen.items() if len(found - {None}) > 1})


def accuracy_metric(rows: pd.DataFrame) -> str:
    """Without hidden labels there is no test set, and proxy accuracy stands in."""
    stands_in = rows["pu_accuracy"].isna().all() and rows["proxy_accuracy"].notna().any()
    return "proxy_accuracy" if stands_in else "pu_accuracy"


def summary_metrics(rows: pd.DataFrame) -> list[str]:
    """The usual three, and any from a metric that is not measured by default."""
    measures = (one for record in done(rows)["record"] for one in record["measures"])
    names = (n for one in measures if one["metric"] not in USUAL_MEASURES for n in one["values"])
    own = set(map(own_column, names)) & set(rows)
    distances = "frechet_distance" if rows["frechet_distance"].notna().any() else "inception_score"
    return [accuracy_metric(rows), "generator_label_accuracy", distances, *sorted(own)]


def with_metric(
    results: pd.DataFrame, name: str, asked_by: Sequence[str] = (GRID, PYTHON)
) -> tuple[pd.DataFrame, str]:
    """The points, and the numeric column among them that `name` spells."""
    _require_plans(results)
    numeric = results.select_dtypes(["number", "bool"]).columns
    metric = choose(name, [column for column in numeric if isinstance(column, str)], "metric")
    # A setting's column has what was planned, and is needed as that.
    own = metric + OWN if metric in SETTINGS or _is_setting(results, metric) else own_column(metric)
    copied = results.drop(columns=own, errors="ignore").join(
        results[metric].astype(float).rename(own)
    )
    points = distinct(
        points_of(copied.drop(columns=[metric] * (own_column(metric) != metric)), asked_by)
    )
    points.loc[points["status"] != "done", own] = float("nan")
    if points[own].isna().all():
        raise InputError(f"no finished run has a {metric}. `cnicgan evaluate` adds metrics.")
    return points, own


def own_column(name: Any) -> Any:
    """A user's column goes by another name wherever ours would take its place."""
    return name + OWN if name in WORKING_COLUMNS else name


def _is_setting(results: pd.DataFrame, name: str) -> bool:
    return any(record and name in record["settings"] for record in results["record"])


def lower_is_better(points: pd.DataFrame, metric: str) -> bool | None:
    """As the metric declares it, if it does."""
    name = metric.removesuffix(OWN)
    if name in NUMBERS:
        return NUMBERS[name].lower_is_better
    measures = [one for record in done(points)["record"] for one in record["measures"]]
    if any(one["metric"] == "classification" and name in one["values"] for one in measures):
        return False  # A class's recall.
    declared = {one["lower_is_better"].get(name) for one in measures} - {None}
    return declared.pop() if len(declared) == 1 else None


def generation_metric(rows: pd.DataFrame) -> str:
    """As in the paper, CIFAR-10's generators are judged by their Inception Score."""
    return "inception_score" if rows["dataset"].iloc[0] == "cifar10" else "generator_label_accuracy"


def varying_settings(points: pd.DataFrame) -> list[str]:
    """Those that take several values on one data set, but for the method and the seed."""
    departed = sorted({name for departures in points["departures"] for name in departures})
    by_dataset = points.groupby("dataset")
    names = ["positive_rate", "recipe", *sorted(departed, key=lambda name: name != "arm")]
    return [name for name in names if by_dataset[name].nunique(dropna=False).gt(1).any()]


def settings_named(points: pd.DataFrame, typed: str | Sequence[str] | None) -> list[str]:
    """From a list, or from a text with commas."""
    names = typed.split(",") if isinstance(typed, str) else typed or ()
    departed = (name for departures in points["departures"] for name in departures)
    known = dict.fromkeys(["dataset", "method", "recipe", "positive_rate", *departed])
    return [choose(name, known, "varying setting") for name in names if name.strip()]
