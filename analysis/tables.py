"""Each table is a function from planned points, trials or records to a data frame."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from cnicgan.formats import Document

from .results import BLOCK
from .text import (
    DATASET_LABELS,
    METHOD_LABELS,
    METRIC_LABELS,
    block_title,
    dataset_title,
    in_order,
    method_label,
    percent,
)

# With any of these changed it is another problem, on which the paper has no number.
TASK = {"positive_classes", "merge_positives", "unlabeled_type", "unlabeled_size", "holdout"}


def published() -> pd.DataFrame:
    """The paper's Tables 1 and 2."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))


def blocks(points: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The points of each data set, recipe and set of conditions."""
    for dataset in in_order(points["dataset"], DATASET_LABELS):
        yield from (rows for _, rows in points[points["dataset"] == dataset].groupby(BLOCK))


def over_seeds(points: pd.DataFrame, by: list[str], metric: str) -> pd.DataFrame:
    """Planned seeds are counted too, so that a run that diverged cannot raise a mean unseen."""
    grouped = points.groupby(by, dropna=False)[metric]
    return grouped.agg(
        mean="mean", std="std", seeds_done="count", seeds_planned="size"
    ).reset_index()


def table1(points: pd.DataFrame) -> pd.DataFrame:
    """PU accuracy by data set, method and positive rate, beside the paper's. A row for a cell."""
    key = ["dataset", "method", "positive_rate"]
    papers = published().query("table == 1")[[*key, "value"]].rename(columns={"value": "paper"})
    tables = []
    for rows in blocks(with_classifier(points)):
        table = over_seeds(rows, [*BLOCK, "method", "positive_rate"], "pu_accuracy")
        comparable = TASK.isdisjoint(rows["departures"].iloc[0])
        table = table.merge(papers if comparable else papers[:0], on=key, how="left")
        tables.append(
            table.assign(title=block_title(rows), difference=table["mean"] - table["paper"])
        )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def table1_for_reading(table: pd.DataFrame) -> pd.DataFrame:
    rates, rows = sorted(table["positive_rate"].unique()), []
    for title, block in table.groupby("title", sort=False):
        for method in in_order(block["method"], METHOD_LABELS):
            cells = block[block["method"] == method]
            texts = {percent(c["positive_rate"]): _cell(c, 100) for c in cells.to_dict("records")}
            rows.append({"Data set": title, "Method": method_label(method), **texts})
    columns = ["Data set", "Method", *dict.fromkeys(map(percent, rates))]
    return pd.DataFrame(rows, columns=columns).fillna("")


def sweep_summary(points: pd.DataFrame) -> pd.DataFrame:
    """Each metric over seeds, for every combination of the settings that vary in one sweep."""
    points = points.drop_duplicates([*BLOCK, "positive_rate", "run_id"])
    varying = [n for n in (*BLOCK, "positive_rate") if points[n].nunique() > 1]
    by = [*varying, "method"]
    table = over_seeds(points, by, "pu_accuracy")[by]
    for metric in ("pu_accuracy", "generator_label_accuracy", "inception_score"):
        if points[metric].notna().any():
            cells = over_seeds(points, by, metric).to_dict("records")
            scale = 1 if metric == "inception_score" else 100
            table[METRIC_LABELS[metric]] = [
                _cell(c, scale) if c["seeds_done"] else "" for c in cells
            ]
    ranks = {method: rank for rank, method in enumerate(in_order(table["method"], METHOD_LABELS))}
    table = table.sort_values(by, key=lambda c: c.map(ranks) if c.name == "method" else c)
    table["method"] = table["method"].map(method_label)
    if "positive_rate" in table:
        table["positive_rate"] = table["positive_rate"].map(percent)
    return table


def best_trials(trials: pd.DataFrame, count: int = 5) -> pd.DataFrame:
    best = trials[trials["status"] == "done"].nlargest(count, "objective").drop(columns="status")
    return best.map(lambda value: f"{value:.4g}" if isinstance(value, float) else value)


def evaluators(records: Iterable[Document]) -> pd.DataFrame:
    rows = {
        (
            dataset_title(record["data"]["name"], record["data"]["encoding"] == "jpeg"),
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


def with_classifier(points: pd.DataFrame) -> pd.DataFrame:
    """Without the methods that have no PU accuracy."""
    lacking = points.loc[(points["status"] == "done") & points["pu_accuracy"].isna(), "method"]
    return points[~points["method"].isin(["cgan-p", *lacking])]


def _cell(cell: dict, scale: float) -> str:
    text = f"{cell['mean'] * scale:.2f}" if cell["seeds_done"] else "–"
    if cell["seeds_done"] > 1:
        text += f" ± {cell['std'] * scale:.2f}"
    text += f" ({cell['seeds_done']}/{cell['seeds_planned']})"
    if pd.notna(cell.get("paper")):
        text += f"\npaper {cell['paper'] * scale:.2f}"
        if cell["seeds_done"]:
            text += f", {cell['difference'] * scale:+.2f}"
    return text
