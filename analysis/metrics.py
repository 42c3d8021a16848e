"""Which columns of the results are shown, and in which direction they are better."""

import pandas as pd

from cnicgan.columns import NUMBERS
from cnicgan.errors import InputError, choose
from cnicgan.storage.folder import MEASURED_BY_DEFAULT

from .cells import Cell, Cells


def metric_named(cells: Cells, typed: str) -> str:
    """The numeric column that `typed` spells, if some finished run has a value in it."""
    if not any(cell.done for cell in cells):
        raise InputError("no run of a grid or an arm has finished. A search's trials are left out.")
    rows = [run.row for cell in cells for run in cell.done]
    numeric = [
        name
        for name in rows[0]
        if isinstance(name, str) and all(_is_number(row.get(name)) for row in rows)
    ]
    metric = choose(typed, numeric, "metric")
    if not any(cell.has(metric) for cell in cells):
        is_of_holdout = metric.startswith(("validation_", "proxy_"))
        raise InputError(
            f"no finished run has a {metric}. "
            + (
                "It takes a hold-out, which only a search's trials have by default. The report "
                "gives the score of each winner."
                if is_of_holdout
                else "`cnicgan evaluate` adds metrics."
            )
        )
    return metric


def having(cells: Cells, metric: str) -> list[Cell]:
    """Without the methods that have no such number. A cell without a finished run stays."""
    with_it = {cell.method for cell in cells if cell.has(metric)}
    without = {cell.method for cell in cells if cell.done} - with_it
    return [cell for cell in cells if cell.method not in without]


def accuracy_metric(cells: Cells) -> str:
    """Without hidden labels there is no test set, and proxy accuracy stands in."""
    has = {name for name in ("pu_accuracy", "proxy_accuracy") if any(c.has(name) for c in cells)}
    return "proxy_accuracy" if has == {"proxy_accuracy"} else "pu_accuracy"


def generation_metric(cells: Cells) -> str:
    """As in the paper, CIFAR-10's generators are judged by their Inception Score."""
    return "inception_score" if cells[0].dataset == "cifar10" else "generator_label_accuracy"


def summary_metrics(cells: Cells) -> list[str]:
    """The usual three, and any from a metric that is not measured by default."""
    measures = (one for cell in cells for run in cell.done for one in run.record["measures"])
    added = {
        n for one in measures if one["metric"] not in MEASURED_BY_DEFAULT for n in one["values"]
    }
    has_distances = any(cell.has("frechet_distance") for cell in cells)
    quality = "frechet_distance" if has_distances else "inception_score"
    usual = [accuracy_metric(cells), "generator_label_accuracy", quality]
    return [*usual, *sorted(added - set(usual))]


def lower_is_better(cells: Cells, metric: str) -> bool | None:
    """As the metric declares it, if it does."""
    if metric in NUMBERS:
        return NUMBERS[metric].lower_is_better
    measures = [one for cell in cells for run in cell.done for one in run.record["measures"]]
    if any(one["metric"] == "classification" and metric in one["values"] for one in measures):
        return False  # A class's recall.
    declared = {one["lower_is_better"].get(metric) for one in measures} - {None}
    return declared.pop() if len(declared) == 1 else None


def _is_number(value: object) -> bool:
    return value is None or value is pd.NA or isinstance(value, int | float)
