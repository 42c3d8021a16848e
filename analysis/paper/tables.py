"""The paper's Tables 1 and 2, with its numbers beside ours."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from ..digits import MISSING
from ..points import TASK, accuracy_metric, blocks, points_for, with_classifier, with_tuned_methods
from ..tables import CELL, cell_text, cells_of, joined, over_how_many, printed_cell, with_best
from ..text import METHOD_LABELS, block_title, in_order, method_label, percent


def published() -> pd.DataFrame:
    """The paper's Tables 1 and 2."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))


def table1(results: pd.DataFrame) -> pd.DataFrame:
    """PU accuracy by data set, method and positive rate, beside the paper's."""
    points, _ = with_tuned_methods(results, "table1")
    having = (with_classifier(rows, accuracy_metric(rows)) for rows in blocks(points))
    return joined(_beside_the_paper(rows, accuracy_metric(rows)) for rows in having if len(rows))


def table2(results: pd.DataFrame) -> pd.DataFrame:
    """Inception Score over the positive classes, beside the paper's and the score over all."""
    points, tables = points_for(results, "table2"), []
    for rows in blocks(points[points["method"].isin(["cgan-p", "cni-cgan"])]):
        if "cgan-p" in set(rows["method"]):
            beside = rows.groupby(CELL).agg(
                std_over_splits=("inception_score_std", "mean"),
                all_classes=("inception_score_all", "mean"),
                scorer=("evaluator", "first"),
                scorer_accuracy=("scorer_accuracy", "first"),
            )
            table = _beside_the_paper(rows, "inception_score").join(beside, on=CELL)
            if len(scorers := rows["scorer_accuracy"].dropna()):
                table["title"] += f"\nown scorer, {scorers.iloc[0]:.1%}"
            tables.append(table)
    return joined(tables)


def for_print(table: pd.DataFrame, what: str) -> pd.DataFrame:
    """Our numbers alone, with a caption. A data set that is the only one goes into that."""
    laid_out = for_reading(with_best(table), printed_cell)
    caption = f"{what}, by positive rate. {over_how_many(table)}"
    if is_alone := table["title"].nunique() == 1:
        laid_out, caption = (
            laid_out.drop(columns="Data set"),
            f"{caption} {table['title'].iloc[0]}.",
        )
    laid_out.attrs = {"caption": caption, "keys": 2 - is_alone}
    return laid_out


def for_reading(table: pd.DataFrame, write: Callable[[dict], str] = cell_text) -> pd.DataFrame:
    """Table 1 or 2 as the paper lays it out, with a column for each rate."""
    rates, rows = sorted(table["positive_rate"].unique()), []
    for title, block in table.groupby("title", sort=False):
        for index, method in enumerate(in_order(block["method"], METHOD_LABELS)):
            cells = block[block["method"] == method].to_dict("records")
            texts = {percent(c["positive_rate"]): write(c) for c in cells}
            rows.append(
                {"Data set": "" if index else title, "Method": method_label(method)} | texts
            )
    columns = ["Data set", "Method", *dict.fromkeys(map(percent, rates))]
    return pd.DataFrame(rows, columns=columns, dtype=object).fillna(MISSING)


def published_for(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """The paper's numbers for these runs' data set and rates. None if their task is another."""
    papers = published().merge(rows[["dataset", "positive_rate"]].drop_duplicates())
    comparable = TASK.isdisjoint(rows["departures"].iloc[0])
    return papers[(papers["metric"] == metric) & comparable].rename(columns={"value": "paper"})


def _beside_the_paper(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    key = ["dataset", "method", "positive_rate"]
    papers = published_for(rows, metric)[[*key, "paper"]]
    table = cells_of(rows, metric).merge(papers, on=key, how="left")
    return table.assign(difference=table["mean"] - table["paper"], title=block_title(rows))
