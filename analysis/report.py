"""Chooses what to draw from whatever a results folder has."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from cnicgan.errors import InputError, StorageError
from cnicgan.formats import Document
from cnicgan.manifests import planned_runs

from . import tables, text
from .figures.curves import training_curves
from .figures.positive_rate import figure2
from .figures.samples import Grid, confusion_matrices, sample_grids
from .figures.search import search_history
from .page import Page
from .results import Results, describe

# The report stays quick to draw however large the sweep.
MAX_PANELS, MAX_SEARCHES = 6, 12

CAPTIONS = {
    "table1": "Test accuracy in percent at the last step, by positive rate: mean ± standard "
    "deviation (finished / planned seeds). Where the paper has the cell: its number, and ours "
    "minus it.",
    "figure2": "Marks are means over seeds, and bars span all seeds.",
    "curves": "Means over seeds; bands span all seeds. Curves use smaller samples than tables.",
    "figure3": "The first samples of the first seed, unpicked. The row below the red line is the "
    "negative class. A red box marks a sample that the oracle puts in another class.",
    "confusion": "C as estimated on generated images, and the classifier's true confusion.",
    "evaluators": "Test accuracy of the fully supervised networks behind the generators' metrics. "
    "None is Inception v3: on CIFAR-10 our scores cannot be compared with the paper's.",
}


def write_report(results: Results, to: Path | None = None) -> Path:
    """With `to`, the results folder is only read, and results.csv goes there too."""
    try:
        results.write_csv((to or results.folder.path) / "results.csv")
    except StorageError as error:
        raise InputError(f"{error} `cnicgan report --to DIR` writes elsewhere.") from None
    page = Page(to or results.folder.path / "report")
    page.notices += results.warnings
    for add in (
        _add_table1,
        _add_figures,
        _add_sweeps,
        _add_searches,
        _add_evaluators,
        _add_failures,
    ):
        add(page, results)
    return page.write(counts=Counter(results.runs["status"]), unfinished=_unfinished(results))


def _add_table1(page: Page, results: Results) -> None:
    table = tables.table1(results.main_points)
    if not table.empty:
        readable = tables.table1_for_reading(table)
        section = page.add("Table 1: PU accuracy", CAPTIONS["table1"], readable)
        page.attach_table(section, "table1", table.drop(columns="title"))


def _add_figures(page: Page, results: Results) -> None:
    def add(name: str, title: str, figure: Figure) -> None:
        page.attach_figure(page.add(title, CAPTIONS[name]), name, figure)

    points = results.main_points
    blocks = list(tables.blocks(points[points["status"] == "done"]))
    if len(blocks) > MAX_PANELS:
        page.notices.append(f"Figures show the first {MAX_PANELS} of {len(blocks)} conditions.")
    if not (blocks := blocks[:MAX_PANELS]):
        return
    add("figure2", "Figure 2: the positive rate", figure2(pd.concat(blocks)))

    lowest = [rows[rows["positive_rate"] == rows["positive_rate"].min()] for rows in blocks]
    if grids := [grid for rows in lowest for grid in _grids(page, results, rows)]:
        add("figure3", "Figure 3: samples", sample_grids(grids))
    if not (curves := results.curves(pd.concat(lowest))).empty:
        add("curves", "Along the run", training_curves(curves))
    if ours := [grid for grid in grids if grid.record["settings"]["method"] == "cni-cgan"]:
        add("confusion", "Confusion matrices", confusion_matrices(ours))


def _grids(page: Page, results: Results, rows: pd.DataFrame) -> Iterator[Grid]:
    for method in text.in_order(rows["method"], text.METHOD_LABELS):
        run = rows[rows["method"] == method].sort_values("seed").iloc[0]
        if not (file := results.samples_file(run["run_id"])).exists():
            continue
        try:
            with Image.open(file) as image:
                picture = np.asarray(image)
        except (OSError, SyntaxError) as error:  # Pillow's word for a broken PNG.
            page.notices.append(f"The samples of run {run['run_id']} are damaged: {error}.")
            continue
        parts = (
            text.method_label(method),
            text.block_title(rows),
            text.percent(run["positive_rate"]),
        )
        yield Grid(", ".join(parts), results.records[run["run_id"]], picture)


def _add_sweeps(page: Page, results: Results) -> None:
    for name, points in results.points.groupby("sweep"):
        conditions = points["conditions"].unique()
        caption = "Mean ± standard deviation (finished / planned seeds)."
        if len(conditions) == 1 and conditions[0]:
            caption += f" All with {conditions[0]}."
        page.add(f"Sweep: {name}", caption, tables.sweep_summary(points))


def _add_searches(page: Page, results: Results) -> None:
    searches = [(m["name"], search) for m in results.manifests for search in m["searches"]]
    if len(searches) > MAX_SEARCHES:
        page.notices.append(f"The first {MAX_SEARCHES} of {len(searches)} searches are shown.")
    for name, search in searches[:MAX_SEARCHES]:
        trials, objective = results.trials(search), search["objective"]
        point = {n: search["settings"][n] for n in ("dataset", "method", "positive_rate", "seed")}
        caption = f"At {describe(point | search['departures'])}. The best trials by {objective}."
        if objective == "validation_accuracy":
            caption += " This objective uses labels of negatives, which a real PU user lacks."
        section = page.add(f"Search: {name}", caption, tables.best_trials(trials))
        figure = search_history(trials, objective, results.importance(search))
        page.attach_figure(section, f"search-{search['key']}", figure)


def _add_evaluators(page: Page, results: Results) -> None:
    if not (table := tables.evaluators(results.records.values())).empty:
        page.add("Evaluators", CAPTIONS["evaluators"], table)
    for dataset, runs in results.points.groupby("dataset"):
        for column, what in {"evaluator": "evaluators", "data_encoding": "data"}.items():
            if len(kinds := runs[column].dropna().unique()) > 1:
                page.notices.append(f"The tables mix {what} on {dataset}: {', '.join(kinds)}.")


def _add_failures(page: Page, results: Results) -> None:
    columns = ["run_id", "dataset", "method", "positive_rate", "seed", "error"]
    if not (failed := results.runs.query("status == 'failed'")[columns]).empty:
        page.add("Failed runs", "The same command tries them again.", failed)


def _unfinished(results: Results) -> Iterator[Document]:
    statuses = {run_id: record["status"] for run_id, record in results.records.items()}
    for manifest in results.manifests:
        run_ids, unsampled = planned_runs(manifest)
        settled = ("done", "pruned") if manifest["searches"] else ("done",)
        if lacking := unsampled + sum(statuses.get(run_id) not in settled for run_id in run_ids):
            yield {
                "name": manifest["name"],
                "lacking": lacking,
                "total": len(run_ids) + unsampled,
                "command": f"{manifest['command']} --out {shlex.quote(str(results.named))}",
            }
