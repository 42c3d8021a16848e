"""How a search went, and which settings mattered."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from ..text import metric_label, scale_of, setting_label
from .style import NothingToDraw, house_style, look, wrapped, wrapped_panels


@house_style()
def search_history(
    trials: pd.DataFrame,
    objective: str,
    importance: Mapping[str, float],
    lower_is_better: bool = False,
) -> Figure:
    """Also the objective against each setting that was searched."""
    if trials["objective"].isna().all():
        raise NothingToDraw
    settings = trials.columns[trials.columns.get_loc("objective") + 1 :]
    figure, axes = wrapped_panels(1 + bool(importance) + len(settings))
    history, slices, scale = axes[0], axes[1 + bool(importance) :], scale_of(objective)
    color = look("cni-cgan").color
    done, pruned = (trials[trials["status"] == status] for status in ("done", "pruned"))
    history.plot(done["trial"], done["objective"] * scale, "o", color=color, label="done")
    if not pruned.empty:
        last_values = pruned["objective"] * scale
        history.plot(pruned["trial"], last_values, "x", color="grey", label="pruned (last value)")
    best = done["objective"].agg("cummin" if lower_is_better else "cummax") * scale
    history.step(done["trial"], best, where="post", color="black", label="best so far")
    history.set(title="History", xlabel="Trial", ylabel=wrapped(metric_label(objective)))
    history.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside lower left", ncols=3, frameon=False)

    if importance:
        names = sorted(importance, key=importance.__getitem__)
        words = [wrapped(setting_label(name), 14) for name in names]
        axes[1].barh(words, [importance[name] for name in names], color=color)
        axes[1].set(title="Importance", xlabel="Share of the total")

    for setting, axis in zip(settings, slices, strict=False):
        values = done[setting]
        values = values if values.dtype.kind in "if" else values.map(lambda v: wrapped(v, 12))
        axis.plot(values, done["objective"] * scale, "o", color=color)
        axis.set(xlabel=wrapped(setting_label(setting)), ylabel=wrapped(metric_label(objective)))
        if values.dtype.kind == "f" and 0 < 30 * values.min() < values.max():
            axis.set_xscale("log")
            axis.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    return figure
