"""Figure 2: generation and classification against the positive rate."""

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..tables import blocks
from ..text import METHOD_LABELS, METRIC_LABELS, block_title, in_order, percent
from .style import add_method_legend, house_style, look, panels, wrapped

MAX_TICK_LABELS = 7


@house_style()
def figure2(points: pd.DataFrame) -> Figure:
    """A column for each data set. Marks are means over seeds, and bars span all of them."""
    columns = list(blocks(points))
    figure, axes = panels(2, len(columns))
    for rows, (above, below) in zip(columns, axes.T, strict=True):
        above.set_title(wrapped(block_title(rows)))
        _against_rate(above, rows, generation_metric(rows))
        _against_rate(below, rows, "pu_accuracy")
    add_method_legend(figure, points["method"])
    return figure


def generation_metric(rows: pd.DataFrame) -> str:
    """As in the paper, CIFAR-10's generators are judged by their Inception Score."""
    return "inception_score" if rows["dataset"].iloc[0] == "cifar10" else "generator_label_accuracy"


def _against_rate(axis: Axes, rows: pd.DataFrame, metric: str) -> None:
    rates = sorted(rows["positive_rate"].unique())
    rows = rows.dropna(subset=metric)
    if rows.empty:
        axis.text(0.5, 0.5, "No such run", ha="center", transform=axis.transAxes)
        axis.set(xticks=[], yticks=[])
    else:
        methods = in_order(rows["method"], METHOD_LABELS)
        colors, markers, linestyles = map(list, zip(*map(look, methods), strict=True))
        sns.pointplot(
            rows.assign(value=rows[metric] * (1 if metric == "inception_score" else 100)),
            x="positive_rate",
            y="value",
            hue="method",
            order=rates,
            hue_order=methods,
            palette=colors,
            markers=markers,
            linestyles=linestyles,
            errorbar=("pi", 100),
            dodge=0.4 if len(methods) > 1 else False,
            linewidth=1.3,
            markersize=5,
            legend=False,
            ax=axis,
        )
        labelled = range(0, len(rates), -(-len(rates) // MAX_TICK_LABELS))
        axis.set_xticks(labelled, [percent(rates[index]) for index in labelled])
    axis.set(xlabel="Positive rate", ylabel=METRIC_LABELS[metric])
