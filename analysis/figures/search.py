"""How a search went, and which settings mattered."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..text import METRIC_LABELS
from .style import house_style, look, panels


@house_style()
def search_history(trials: pd.DataFrame, objective: str, importance: Mapping[str, float]) -> Figure:
    figure, ((history, bars),) = panels(1, 2, width=4.2, height=2.9)
    color = look("cni-cgan").color
    done, pruned = (trials[trials["status"] == status] for status in ("done", "pruned"))
    history.plot(done["trial"], done["objective"] * 100, "o", color=color, label="done")
    if not pruned.empty:
        last_values = pruned["objective"] * 100
        history.plot(pruned["trial"], last_values, "x", color="grey", label="pruned (last value)")
    best = done["objective"].cummax() * 100
    history.step(done["trial"], best, where="post", color="black", label="best so far")
    history.set(title="History", xlabel="Trial", ylabel=METRIC_LABELS[objective])
    history.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower left", ncols=3, frameon=False)

    if importance:
        names = sorted(importance, key=importance.__getitem__)
        bars.barh(names, [importance[name] for name in names], color=color)
    else:
        bars.text(0.5, 0.5, "Too few finished trials", ha="center", transform=bars.transAxes)
        bars.set(xticks=[], yticks=[])
    bars.set(title="Importance", xlabel="Share of the total")
    return figure
