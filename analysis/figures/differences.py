"""Differences from a baseline with their intervals: a forest plot."""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from ..text import metric_label, scale_of, value_label
from .style import WIDTH, house_style, look, some, wrapped

MAX_LINES = 40


@house_style()
def differences(table: pd.DataFrame, by: str) -> Figure:
    """`table` is what `compare` gives."""

    def name(number: int) -> str:
        return f"{value_label(by, table[by].iloc[number])} on {table['problem'].iloc[number]}"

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
        own = [look(value).color if by == "method" else colors[value] for value in rows[by]]
        lines = np.arange(len(rows))
        axis.axvline(0, color="black", linewidth=0.8)
        axis.hlines(lines, low, high, own)
        axis.scatter(mean, lines, s=12, c=own, zorder=3)
        names = (
            f"{value_label(by, r[by])}{'*' * bool(r['differs'])} (n={r['seeds']})"
            for r in rows.to_dict("records")
        )
        axis.set(yticks=lines, yticklabels=list(names), ylim=(len(rows) - 0.5, -0.5))
        axis.set_title(title, loc="left")
    note = "\n* Other settings differ too: see the table." * any(table["differs"])
    base = value_label(by, table["baseline"].iloc[0])
    axes[-1].set_xlabel(f"{metric_label(metric)}, minus that of {base}{note}")
    return figure
