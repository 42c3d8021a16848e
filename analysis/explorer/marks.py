"""The cells for the Plot view. They are summarised here, so that the page averages nothing."""

from cnicgan.columns import NUMBERS
from cnicgan.planning.settings import PLACING
from cnicgan.storage.formats import Document

from ..cells import Cell, Cells
from ..coordinates import arranged, in_order, names_of
from ..digits import Digits
from ..figures.lines import is_doubtful
from ..figures.style import look
from ..labels import SELF_EVIDENT, label
from ..results import Results
from ..statistics import summarise
from ..tables import cell_text
from ..text import DEFAULT, metric_label, scale_of, setting_label
from .tabulating import packed


def marks_of(declared: Cells, results: Results) -> Document | None:
    """Each cell's runs and place, and for each metric a packet with each cell's summary."""
    if not any(cell.done for cell in declared):
        return None
    cells = arranged(declared)
    if not {"arm", "method"} & set(names_of(cells)):  # There must be something to name a line by.
        cells = arranged(declared, "method")
    measured = {name for record in results.records.values() for name in record.get("metrics", ())}
    metrics = [name for name in results.runs.columns if name in measured or name in NUMBERS]
    return {
        "axes": [_axis(cells, name) for name in names_of(cells)],
        "cells": [
            {
                "runs": [run.row["run_id"] for run in cell.runs],
                "given": list(cell.given),
                "isCeiling": cell.is_ceiling,
                "colour": look(cell.method).color,
            }
            for cell in cells
        ],
        "metrics": [
            {"name": name, "label": metric_label(name), **_summaries(cells, name)}
            for name in metrics
            if any(cell.has(name) for cell in cells)
        ],
    }


def _axis(cells: Cells, name: str) -> Document:
    """A coordinate's values in order, and each cell's place among them, or -1 if it has none."""
    having = in_order([cell for cell in cells if name in cell.at], [name])
    labels = {cell.at[name]: label(cell, name) for cell in having}
    if name == "arm" and DEFAULT in labels:
        labels[DEFAULT] = "no arm"
    places = {value: place for place, value in enumerate(labels)}
    return {
        "name": name,
        "label": setting_label(name),
        "isSelfEvident": name in SELF_EVIDENT,
        "isOptional": name not in PLACING and any(name in cell.given for cell in cells),
        "labels": list(labels.values()),
        "numbers": [value if type(value) in (int, float) else None for value in labels],
        "places": [places[cell.at[name]] if name in cell.at else -1 for cell in cells],
    }


def _summaries(cells: Cells, metric: str) -> Document:
    summaries, scale = [summarise(cell, metric) for cell in cells], scale_of(metric)
    digits = Digits.of(metric, (one.mean for one in summaries), (one.std for one in summaries))
    marks = [
        {
            "mean": scale * summary.mean,
            "std": scale * summary.std,
            "seeds": summary.done,
            "text": cell_text(summary, digits, summary.done != summary.planned),
            "isHollow": is_doubtful(summary),
        }
        if summary.done or _has_only_failed(cell)
        else None
        for cell, summary in zip(cells, summaries, strict=True)
    ]
    weak = [number for number, summary in enumerate(summaries) if summary.has_weak_oracle]
    return {"marks": packed(marks), "withWeakOracle": weak}


def _has_only_failed(cell: Cell) -> bool:
    return not cell.done and any(run.status != "missing" for run in cell.runs)
