"""How a search went, and which settings mattered."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cnicgan.storage.manifests import MIN_TRIALS_FOR_IMPORTANCE

from ..text import metric_label
from .style import house_style, look, panels, say_in_place, wrapped

COLUMNS = 3


@house_style()
def search_history(trials: pd.DataFrame, objective: str, importance: Mapping[str, float]) -> Figure:
    """Also the objective against each setting that was searched."""
    settings = trials.columns[trials.columns.get_loc("objective") + 1 :]
    figure, axes = panels(-(-(2 + len(settings)) // COLUMNS), COLUMNS, width=3.7, height=2.6)
    history, bars, *slices = axes.flat
    color = look("cni-cgan").color
    done, pruned = (trials[trials["status"] == status] for status in ("done", "pruned"))
    history.plot(done["trial"], done["objective"] * 100, "o", color=color, label="done")
    if not pruned.empty:
        last_values = pruned["objective"] * 100
        history.plot(pruned["trial"], last_values, "x", color="grey", label="pruned (last value)")
    best = done["objective"].cummax() * 100
    history.step(done["trial"], best, where="post", color="black", label="best so far")
    history.set(title="History", xlabel="Trial", ylabel=metric_label(objective))
    history.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower left", ncols=3, frameon=False)

    if importance:
        names = sorted(importance, key=importance.__getitem__)
        bars.barh(names, [importance[name] for name in names], color=color)
    else:
        say_in_place(bars, f"Shown from {MIN_TRIALS_FOR_IMPORTANCE} finished trials")
    bars.set(title="Importance", xlabel="Share of the total")

    for setting, axis in zip(settings, slices, strict=False):
        values = done[setting]
        values = values if values.dtype.kind in "if" else values.map(lambda v: wrapped(v, 12))
        axis.plot(values, done["objective"] * 100, "o", color=color)
        axis.set(xlabel=setting, ylabel=metric_label(objective))
    for axis in slices[len(settings) :]:
        axis.set_axis_off()
    return figure
