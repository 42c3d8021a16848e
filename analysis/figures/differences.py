"""Differences from a baseline with their intervals: a forest plot."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from ..cells import NO_WINNER
from ..labels import WEAK_ORACLE, WEAK_ORACLE_NOTE
from ..statistics import CONFIDENCE
from ..text import metric_label, scale_of
from .style import WIDTH, add_note, house_style, look, some, wrapped

MAX_LINES = 40


@house_style()
def differences(table: pd.DataFrame, by: str) -> Figure:
    """`table` is what `compare` gives."""

    def name(number: int) -> str:
        return f"{table['label'].iloc[number]} on {table['problem'].iloc[number]}"

    table, metric = table.iloc[some(range(len(table)), MAX_LINES, name)], table["metric"].iloc[0]
    problems = [rows for _, rows in table.groupby("problem", sort=False)]
    titles = [wrapped(rows["problem"].iloc[0], 70) for rows in problems]
    height = 0.5 + sum(0.3 + 0.12 * title.count("\n") for title in titles) + 0.15 * len(table)
    figure = Figure((WIDTH, height), layout="constrained")
    heights = [len(rows) for rows in problems]
    axes = figure.subplots(len(problems), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    values = list(dict.fromkeys(table[by]))
    colors = dict(zip(values, sns.color_palette("colorblind", len(values)), strict=True))
    for rows, title, axis in zip(problems, titles, axes, strict=True):
        low, mean, high = (rows[name] * scale_of(metric) for name in ("low", "mean", "high"))
        paints = [look(value).color if by == "method" else colors[value] for value in rows[by]]
        lines = np.arange(len(rows))
        axis.axvline(0, color="black", linewidth=0.8)
        axis.hlines(lines, low, high, paints)
        doubts = (rows["pairs_failed"] > 0) | rows["weak_oracle"]
        faces = ["white" if doubt else paint for doubt, paint in zip(doubts, paints, strict=True)]
        axis.scatter(mean, lines, s=12, c=faces, edgecolors=paints, linewidths=0.7, zorder=3)
        names = (
            f"{row['label']}{'*' * bool(row['differs'])} ({_seeds(row)})"
            for row in rows.to_dict("records")
        )
        axis.set(yticks=lines, yticklabels=list(names), ylim=(len(rows) - 0.5, -0.5))
        axis.set_title(title, loc="left")
    note = "\n* Other settings differ too: see the table." * any(table["differs"])
    note += f"\n{WEAK_ORACLE_NOTE}" * any(table["weak_oracle"])
    base = table["baseline_label"].iloc[0]
    axes[-1].set_xlabel(f"{metric_label(metric)}, minus that of {base}{note}")
    add_note(figure, f"Mean differences, with intervals that hold together at {CONFIDENCE:.0%}.")
    return figure


def _seeds(row: dict) -> str:
    if row["no_winner"] or row["baseline_no_winner"]:
        return NO_WINNER if row["no_winner"] else f"the baseline has {NO_WINNER}"
    failed = f", {row['pairs_failed']} failed" * bool(row["pairs_failed"])
    return f"n={row['seeds']}{failed}{WEAK_ORACLE * row['weak_oracle']}"
