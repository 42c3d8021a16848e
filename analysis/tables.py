"""The tables: each as numbers, a row for a cell, and laid out for reading."""

from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from cnicgan.storage.formats import Document

from .points import (
    BLOCK,
    block_order,
    distinct,
    summary_metrics,
    with_metric,
)
from .statistics import over_seeds
from .text import (
    DATASET_LABELS,
    METHOD_LABELS,
    dataset_titles,
    decimals_of,
    in_order,
    method_label,
    metric_label,
    percent,
    scale_of,
    variant_label,
)

CELL = [*BLOCK, "method", "positive_rate"]


def table(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Any numeric column over seeds: its mean and standard deviation, with a row for each cell."""
    points, metric = with_metric(results, metric)
    return sweep_summary(points, [metric])


def sweep_summary(points: pd.DataFrame, metrics: Sequence[str] = ()) -> pd.DataFrame:
    """Each metric over seeds, for every combination of the settings that vary in one sweep."""
    points = distinct(points)
    metrics = metrics or summary_metrics(points)
    tables = [over_seeds(points, CELL, metric).assign(metric=metric) for metric in metrics]
    titles = points[["dataset", "recipe", "dataset_title", "recipe_title"]].drop_duplicates()
    ranks = {
        column: {name: rank for rank, name in enumerate(in_order(points[column], usual))}
        for column, usual in (("dataset", DATASET_LABELS), ("method", METHOD_LABELS))
    }

    def place(cell: Document) -> tuple:
        dataset, method = (ranks[column][cell[column]] for column in ranks)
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
            row[metric_label(cell["metric"])] = cell_text(cell, cell["metric"])
    table = pd.DataFrame(list(rows.values())).fillna("")
    return table.drop(columns=[n for n in ("Recipe", "Conditions") if table[n].nunique() == 1])


def best_trials(trials: pd.DataFrame, count: int = 5) -> pd.DataFrame:
    best = trials[trials["status"] == "done"].nlargest(count, "objective").drop(columns="status")
    return best.map(lambda value: f"{value:.4g}" if isinstance(value, float) else value)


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
        seconds[record["run_id"]] = record.get("cpu_seconds", 0.0)
        seconds |= record.get("shared_cpu_seconds", {})
    return sum(seconds.values()) / 3600


def joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    parts = list(tables)
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def cell_text(cell: dict, metric: str) -> str:
    scale, digits = scale_of(metric), decimals_of(metric)
    text = f"{cell['mean'] * scale:.{digits}f}" if cell["seeds_done"] else "–"
    if cell["seeds_done"] > 1:
        text += f" ± {cell['std'] * scale:.{digits}f}"
    text += f" ({cell['seeds_done']}/{cell['seeds_planned']})"
    if pd.notna(cell.get("paper")):
        text += f"\npaper {cell['paper'] * scale:.2f}"
        if cell["seeds_done"]:
            text += f", {cell['difference'] * scale:+.2f}"
    if pd.notna(cell.get("all_classes")):
        text += f"\nall classes {cell['all_classes']:.2f}"
    return text
