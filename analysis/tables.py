"""The tables: each as numbers, a row for a cell, and laid out for reading."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from cnicgan.errors import InputError
from cnicgan.storage.formats import Document

from .digits import MISSING, Digits
from .formats import Best
from .points import (
    BLOCK,
    block_order,
    distinct,
    lower_is_better,
    settings_named,
    summary_metrics,
    task_of,
    varying_settings,
    with_classifier,
    with_metric,
)
from .results import cell as as_cell
from .results import describe
from .statistics import over_seeds
from .text import (
    DATASET_LABELS,
    METHOD_LABELS,
    OWN,
    dataset_titles,
    in_order,
    method_label,
    metric_label,
    percent,
    scale_of,
    setting_label,
    value_label,
    variant_label,
)

CELL = [*BLOCK, "method", "positive_rate"]
EDGE = 0.05
# Their values need no heading.
SELF_EVIDENT = ("dataset", "method", "arm", "recipe", "positive_rate", "classifier.estimator")


def table(
    results: pd.DataFrame,
    metric: str,
    rows: str | Sequence[str] = (),
    columns: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Any numeric column over seeds: its mean and standard deviation, with a row for each cell.

    With settings for `rows` or `columns` it is laid out by them, as text, for `as_latex`. Any other
    setting that varies joins the rows, so that a cell is a mean over seeds alone.
    """
    points, metric = with_metric(results, metric)
    if not (rows or columns):
        return sweep_summary(points, [metric])
    down, across = (settings_named(points, own) for own in (rows, columns))
    if shared := set(down) & set(across):
        raise InputError(f"{shared.pop()} cannot be in both the rows and the columns.")
    cells = _with_settings(cells_of(points := with_classifier(points, metric), metric), points)
    for name in ("dataset", "method", *varying_settings(points), *_departed(points)):
        if cells.groupby([*down, *across, name]).ngroups > cells.groupby([*down, *across]).ngroups:
            down.append(name)
    laid_out: dict[tuple, Document] = {}
    for cell in cells.to_dict("records"):
        row = laid_out.setdefault(
            tuple(map(cell.get, down)), {setting_label(n): cell[n] for n in down}
        )
        named = (cell[n] if n in SELF_EVIDENT else f"{setting_label(n)} {cell[n]}" for n in across)
        row[", ".join(named) or metric_label(metric)] = printed_cell(cell)
    found = pd.DataFrame(laid_out.values(), dtype=object).fillna(MISSING)
    found.attrs = {"caption": f"{metric_label(metric)}. {over_how_many(cells)}", "keys": len(down)}
    return found


def _departed(points: pd.DataFrame) -> list[str]:
    return list(dict.fromkeys(name for departures in points["departures"] for name in departures))


def _with_settings(cells: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """In the sweep's order, with the best marked, and with each setting as its label."""
    firsts = points.sort_values("position").drop_duplicates(CELL)
    names = {"dataset": firsts["dataset_title"], "recipe": firsts["recipe_title"]}
    for name in ("method", "positive_rate", *_departed(points)):
        names[name] = firsts[name].map(partial(value_label, name))
    own = with_best(firsts[CELL].merge(cells))
    return own.assign(**{name: labels.to_numpy() for name, labels in names.items()})


def sweep_summary(points: pd.DataFrame, metrics: Sequence[str] = ()) -> pd.DataFrame:
    """Each metric over seeds, for every combination of the settings that vary in one sweep."""
    points = distinct(points)
    metrics = metrics or summary_metrics(points)
    tables = [cells_of(points, metric) for metric in metrics]
    titles = points[["dataset", "recipe", "dataset_title", "recipe_title"]].drop_duplicates()
    ranks = {
        column: {name: rank for rank, name in enumerate(in_order(points[column], usual))}
        for column, usual in (("dataset", DATASET_LABELS), ("method", METHOD_LABELS))
    }

    has_arms, positions = "arm" in points, points.groupby(CELL)["position"].min().to_dict()

    def place(cell: Document) -> tuple:
        dataset, method = (ranks[column][cell[column]] for column in ranks)
        if has_arms:  # Their order is the sweep's.
            return dataset, positions[tuple(map(cell.get, CELL))]
        return dataset, *block_order(cell), cell["positive_rate"], method

    return pd.DataFrame(sorted(joined(tables).merge(titles).to_dict("records"), key=place))


def summary_for_reading(summary: pd.DataFrame) -> pd.DataFrame:
    rows: dict[tuple, Document] = {}
    for cell in summary.to_dict("records"):
        dataset, recipe, conditions, method, rate = map(cell.__getitem__, CELL)
        row = rows.setdefault(
            (dataset, recipe, conditions, rate, method),
            {
                "Data set": cell["dataset_title"],
                "Recipe": cell["recipe_title"],
                "Conditions": variant_label(conditions),
                "Positive rate": percent(rate),
                "Method": method_label(method),
            },
        )
        if cell["seeds_done"]:
            row[metric_label(cell["metric"])] = cell_text(cell)
    table = pd.DataFrame(list(rows.values())).fillna(MISSING)
    return table.drop(columns=[n for n in ("Recipe", "Conditions") if table[n].nunique() == 1])


def best_trials(
    trials: pd.DataFrame, lower_is_better: bool = False, count: int = 5
) -> pd.DataFrame:
    best = trials[trials["status"] == "done"].sort_values(
        "objective", ascending=lower_is_better, kind="stable"
    )
    best = best.head(count).drop(columns="status")
    return best.map(lambda value: f"{value:.4g}" if isinstance(value, float) else value)


def winners(searches: Iterable[Document]) -> tuple[pd.DataFrame, list[str]]:
    """What each arm's search has chosen, and a warning for each value at the edge of its range."""
    rows, warnings = [], []
    for search in (search for search in searches if search["winner"]):
        own = {
            n: v for n, v in search["departures"].items() if n not in (*search["of_arm"], "holdout")
        }
        place = [
            value_label(n, search["settings"][n]) for n in ("dataset", "positive_rate", "method")
        ]
        problem = ", ".join(filter(None, [*place, describe(own)]))
        for name, value in search["winner"].items():
            edge = _edge_of(value, search["space"][name])
            chosen = {"Setting": setting_label(name), "Chosen": value_label(name, as_cell(value))}
            rows.append(
                {"Problem": problem, "Arm": search["arm"], **chosen, "At the edge": edge or "no"}
            )
            if edge:
                warnings.append(
                    f"On {problem}, {search['arm']} chose {name}={chosen['Chosen']}, at the {edge} "
                    "end of its range. A wider range may find better."
                )
    return pd.DataFrame(rows), warnings


def _edge_of(value: Any, dimension: Any) -> str:
    if isinstance(dimension, list):  # Of two choices each is an end, and 0 is an end by nature.
        is_scale = len(dimension) > 2 and all(type(own) in (int, float) for own in dimension)
        place = sorted(dimension).index(value) / (len(dimension) - 1) if is_scale else 0.5
    else:
        low, own, high = map(
            math.log if dimension["log"] else float, (dimension["low"], value, dimension["high"])
        )
        place = (own - low) / (high - low)
    return "lower" * (place <= EDGE and value != 0) + "upper" * (place >= 1 - EDGE)


def evaluators(records: Collection[Document]) -> pd.DataFrame:
    data = [record["data"] for record in records]
    jpeg = {one["name"] for one in data if one["encoding"] == "jpeg"}
    titles = dataset_titles((one["name"] for one in data), jpeg)
    rows = {
        (
            titles[record["data"]["name"]],
            str(record["settings"]["positive_classes"]),
            judge["id"],
            f"{judge['oracle_accuracy']:.2%}",
            f"{judge['scorer_accuracy']:.2%}",
        )
        for record in records
        if (judge := record.get("evaluator"))
    }
    columns = ["Data set", "Positive classes", "Evaluator", "As oracle", "As scorer"]
    return pd.DataFrame(sorted(rows), columns=columns)


def core_hours(records: Iterable[Document]) -> float:
    """The CPU time of these runs, with each oracle and pretrained classifier counted once."""
    seconds: dict[str, float] = {}
    for record in records:
        seconds[record.get("trained_as") or record["run_id"]] = record.get("cpu_seconds", 0.0)
        seconds |= record.get("shared_cpu_seconds", {})
    return sum(seconds.values()) / 3600


def joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    parts = list(tables)
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def summary_for_print(summary: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """With a column for each setting that varies. Those that do not are in the caption."""
    cells, rows = with_best(summary), dict[tuple, Document]()
    departed = sorted(_departed(points), key=lambda name: name == "arm")
    firsts = points.drop_duplicates(CELL).set_index(CELL)
    for cell in cells.to_dict("records"):
        first = firsts.loc[tuple(cell[name] for name in CELL)]
        own = {
            "Data set": cell["dataset_title"],
            "Positive rate": percent(cell["positive_rate"]),
            "Recipe": cell["recipe_title"],
            **{setting_label(n): value_label(n, first[n]) for n in departed if pd.notna(first[n])},
            "Method": method_label(cell["method"]),
        }
        if cell["hidden_labels"] and not any("[hidden labels]" in text for text in own.values()):
            own["Method"] += " [hidden labels]"
        row = rows.setdefault(tuple(cell[name] for name in CELL), own)
        if cell["seeds_done"]:
            row[metric_label(cell["metric"])] = printed_cell(cell)
    table = pd.DataFrame(rows.values(), dtype=object)
    metrics = [name for name in map(metric_label, summary["metric"].unique()) if name in table]
    settings, is_done = table.drop(columns=metrics), table[metrics].notna().any(axis=1)
    # Of a run that is still to do, only the settings that depart from its recipe are known.
    constant = [
        name for name, own in settings.items() if own.nunique() == 1 and own[is_done].notna().all()
    ]
    fixed = "; ".join(f"{name}: {settings[name].dropna().iloc[0]}" for name in constant)
    varying = settings.drop(columns=constant).fillna("default")
    table = pd.concat([varying, table[metrics].fillna(MISSING)], axis=1)
    caption = f"{over_how_many(summary)} {fixed}{'.' * bool(fixed)}".strip()
    table.attrs = {"caption": caption, "keys": len(settings.columns) - len(constant)}
    return table


def with_best(cells: pd.DataFrame) -> pd.DataFrame:
    """Marks the best mean on each problem. The supervised ceiling does not compete."""
    lower, declared = cells["lower_is_better"].eq(True), cells["lower_is_better"].notna()
    # An Inception Score also rises with samples of the wrong classes.
    judged = declared & ~cells["metric"].str.startswith("inception_score") & ~cells["hidden_labels"]
    merit = cells["mean"].where(~lower, -cells["mean"]).where(judged)
    rivals = merit.groupby([cells[name] for name in ("dataset", "positive_rate", "task", "metric")])
    return cells.assign(best=(merit == rivals.transform("max")) & (rivals.transform("count") > 1))


def printed_cell(cell: dict) -> str:
    return Best(cell["text"]) if cell["best"] else cell["text"]


def over_how_many(cells: pd.DataFrame) -> str:
    counts = cells.loc[cells["seeds_done"] > 0, "seeds_done"]
    if counts.empty or counts.max() == 1:
        return "One seed."
    least = f"{counts.min()} to " * bool(counts.min() < counts.max())
    return f"Mean ± standard deviation over {least}{counts.max()} seeds."


def cells_of(points: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row for each cell: the metric over its seeds, and what the cell is."""
    described = points.assign(
        task=points["departures"].map(task_of),
        hidden_labels=points["hidden_labels"].eq(True),
    )
    about = described.groupby(CELL, dropna=False).agg(
        task=("task", "first"), hidden_labels=("hidden_labels", "any")
    )
    named = {"metric": metric.removesuffix(OWN), "lower_is_better": lower_is_better(points, metric)}
    cells = over_seeds(points, CELL, metric).assign(**named).join(about, on=CELL)
    digits = Digits.of(metric, cells["mean"], cells["std"])
    return cells.assign(text=list(map(digits.with_spread, cells["mean"], cells["std"])))


def cell_text(cell: dict) -> str:
    scale = scale_of(cell["metric"])
    text = f"{cell['text']} ({cell['seeds_done']}/{cell['seeds_planned']})"
    if pd.notna(cell.get("paper")):
        text += f"\npaper {cell['paper'] * scale:.2f}"
        if cell["seeds_done"]:
            text += f", {cell['difference'] * scale:+.2f}"
    if pd.notna(cell.get("all_classes")):
        text += f"\nall classes {cell['all_classes']:.2f}"
    return text
