"""The tables: each as numbers, a row for a cell, and laid out for reading."""

from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from cnicgan.storage.formats import Document

from .formats import Best
from .points import (
    BLOCK,
    block_order,
    distinct,
    lower_is_better,
    summary_metrics,
    task_of,
    with_metric,
)
from .statistics import over_seeds
from .text import (
    DATASET_LABELS,
    METHOD_LABELS,
    OWN,
    SETTING_LABELS,
    dataset_titles,
    decimals_of,
    in_order,
    method_label,
    metric_label,
    percent,
    scale_of,
    value_label,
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
    tables = [cells_of(points, metric) for metric in metrics]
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
            row[metric_label(cell["metric"])] = cell_text(cell)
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
        seconds[record.get("trained_as") or record["run_id"]] = record.get("cpu_seconds", 0.0)
        seconds |= record.get("shared_cpu_seconds", {})
    return sum(seconds.values()) / 3600


def joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    parts = list(tables)
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def summary_for_print(summary: pd.DataFrame, points: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """With a column for each setting that varies. Those that do not are in the caption."""
    cells, rows = with_best(summary), dict[tuple, Document]()
    departed = dict.fromkeys(name for departures in points["departures"] for name in departures)
    firsts = points.drop_duplicates(CELL).set_index(CELL)
    for cell in cells.to_dict("records"):
        first = firsts.loc[tuple(cell[name] for name in CELL)]
        own = {
            "Data set": cell["dataset_title"],
            "Positive rate": percent(cell["positive_rate"]),
            "Recipe": cell["recipe_title"],
            **{
                SETTING_LABELS.get(n, n): value_label(n, first[n])
                for n in departed
                if pd.notna(first[n])
            },
            "Method": method_label(cell["method"]),
        }
        row = rows.setdefault(tuple(cell[name] for name in CELL), own)
        if cell["seeds_done"]:
            row[metric_label(cell["metric"])] = printed_cell(cell)
    table = pd.DataFrame(rows.values(), dtype=object)
    metrics = [name for name in map(metric_label, summary["metric"].unique()) if name in table]
    settings = table.drop(columns=metrics).fillna("default")
    constant = [name for name in settings if settings[name].nunique() == 1]
    fixed = "; ".join(f"{name}: {settings[name].iloc[0]}" for name in constant)
    table = pd.concat([settings.drop(columns=constant), table[metrics].fillna("–")], axis=1)
    return table, f"{over_how_many(summary)} {fixed}{'.' * bool(fixed)}".strip()


def with_best(cells: pd.DataFrame) -> pd.DataFrame:
    """Marks the best mean on each problem. The supervised ceiling does not compete."""
    lower, declared = cells["lower_is_better"].eq(True), cells["lower_is_better"].notna()
    # An Inception Score also rises with samples of the wrong classes.
    judged = declared & ~cells["metric"].str.startswith("inception_score") & ~cells["hidden_labels"]
    merit = cells["mean"].where(~lower, -cells["mean"]).where(judged)
    rivals = merit.groupby([cells[name] for name in ("dataset", "positive_rate", "task", "metric")])
    return cells.assign(best=(merit == rivals.transform("max")) & (rivals.transform("count") > 1))


def printed_cell(cell: dict) -> str:
    return Best(_mean_text(cell)) if cell["best"] else _mean_text(cell)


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
    return over_seeds(points, CELL, metric).assign(**named).join(about, on=CELL)


def _mean_text(cell: dict) -> str:
    scale, digits = scale_of(cell["metric"]), decimals_of(cell["metric"])
    text = f"{cell['mean'] * scale:.{digits}f}" if cell["seeds_done"] else "–"
    return text + f" ± {cell['std'] * scale:.{digits}f}" * (cell["seeds_done"] > 1)


def cell_text(cell: dict) -> str:
    scale = scale_of(cell["metric"])
    text = f"{_mean_text(cell)} ({cell['seeds_done']}/{cell['seeds_planned']})"
    if pd.notna(cell.get("paper")):
        text += f"\npaper {cell['paper'] * scale:.2f}"
        if cell["seeds_done"]:
            text += f", {cell['difference'] * scale:+.2f}"
    if pd.notna(cell.get("all_classes")):
        text += f"\nall classes {cell['all_classes']:.2f}"
    return text
