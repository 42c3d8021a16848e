"""Variants of a run side by side: an ablation."""

from collections import defaultdict
from typing import Any

from matplotlib.figure import Figure

from ..cells import Cell, Cells
from ..coordinates import SIZES_OF_P, arranged, names_of, split, varying
from ..labels import changes, further, label, marked, seed_counts
from ..metrics import accuracy_metric
from ..statistics import Summary, summarise
from ..text import scale_of
from .lines import Lines, explain, is_doubtful
from .style import WIDTH, house_style, label_metric, some, wrapped

MAX_VARIANTS = 20
LABELS = "generator_label_accuracy"


@house_style()
def variants(cells: Cells) -> Figure:
    """A line for each variant, in the sweep's order."""
    cells = [cell for cell in arranged(cells) if any(r.status != "missing" for r in cell.runs)]
    datasets = some(split(cells, ["dataset"]), name=lambda group: group[0].titles["dataset"])
    named, lines, drawn = list(map(by_variant, datasets)), Lines(cells), list[Summary]()
    deepest = max(wrapped(f"{name} (n=9)").count("\n") + 1 for names in named for name in names)
    spacing = max(0.25 + 0.025 * len(lines.known), 0.13 * deepest)
    # Without phase 3, a method with a generator leaves the accuracy as it was.
    shows_accuracy = any(
        not cell.has(LABELS) or run.value("pu_accuracy") != run.value("pu_accuracy_initial")
        for cell in cells
        for run in cell.done
    )
    heights = [spacing * min(len(names), MAX_VARIANTS) for names in named]
    figure = Figure((WIDTH, sum(heights) + 0.5 * len(heights) + 0.4), layout="constrained")
    axes = figure.subplots(len(datasets), 1 + shows_accuracy, squeeze=False, height_ratios=heights)
    for group, members, pair in zip(datasets, named, axes, strict=True):
        order = some(members, MAX_VARIANTS)
        rivals = [line.name for line in lines.among(group)]
        metrics = [accuracy_metric(group)] * shows_accuracy + [LABELS]
        for metric, axis in zip(metrics, pair, strict=True):
            for place, variant in enumerate(order):
                for name, look, (cell, *_) in lines.among(members[variant]):
                    drawn.append(summary := summarise(cell, metric))
                    aside = 0.7 / len(rivals) * (rivals.index(name) - (len(rivals) - 1) / 2)
                    style: Any = look._asdict() | {"linestyle": "none", "elinewidth": 0.8}
                    style["markerfacecolor"] = "white" if is_doubtful(summary) else look.color
                    mean, std = (scale_of(metric) * v for v in (summary.mean, summary.std))
                    axis.errorbar(mean, place + aside, xerr=std if std > 0 else None, **style)
            label_metric(axis, metric, group, "x")
            axis.set(ylim=(len(order) - 0.5, -0.5), yticks=range(len(order)), yticklabels=[])
            axis.locator_params("x", nbins=4)
        pair[-1].set_visible(any(cell.has(LABELS) for cell in group))
        counts = (seed_counts([summarise(cell, "seed") for cell in members[v]]) for v in order)
        names = zip(order, counts, strict=True)
        pair[0].set_yticklabels([wrapped(f"{name} ({count})", 28) for name, count in names])
        pair[0].set_title(wrapped(marked(group[0].titles["dataset"], group)))
    lines.add_legend(figure)
    explain(figure, drawn)
    return figure


def by_variant(cells: Cells) -> dict[str, list[Cell]]:
    """The `arranged` cells of one data set, by what they change, in the sweep's order."""
    placing = [name for name in (*SIZES_OF_P, "recipe") if name in varying(cells)]
    settings, found = further(names_of(cells)), defaultdict[str, list[Cell]](list)
    groups = split(cells, [*placing, *settings])
    for group in sorted(groups, key=lambda group: min(cell.position for cell in group)):
        words = [*(label(group[0], name) for name in placing), changes(group, settings)]
        found[marked(", ".join(words), group, cells)] += group
    return dict(found)
