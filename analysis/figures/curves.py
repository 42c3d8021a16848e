"""Accuracy along the run."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from ..tables import blocks
from ..text import METRIC_LABELS, block_title, percent
from .style import add_method_legend, house_style, look, panels, wrapped


@house_style()
def training_curves(curves: pd.DataFrame) -> Figure:
    """`curves` has one positive rate for each data set. Bands span all seeds."""
    metrics = [name for name in ("pu_accuracy", "generator_label_accuracy") if name in curves]
    datasets = list(blocks(curves))
    figure, axes = panels(len(datasets), len(metrics))
    for rows, panel_row in zip(datasets, axes, strict=True):
        title = f"{block_title(rows)}, {percent(rows['positive_rate'].iloc[0])} labelled"
        for metric, axis in zip(metrics, panel_row, strict=True):
            for method, runs in rows.dropna(subset=metric).groupby("method"):
                style, values = look(str(method))._asdict(), runs[metric] * 100
                sns.lineplot(x=runs["step"], y=values, errorbar=("pi", 100), ax=axis, **style)
            axis.set(title=wrapped(title), xlabel="Alternating step", ylabel=METRIC_LABELS[metric])
    add_method_legend(figure, curves["method"])
    return figure
