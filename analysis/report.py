"""Writes the report, and says what it still lacks."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from cnicgan.errors import InputError, StorageError, blame, is_disk_full
from cnicgan.storage.folder import RESULTS_TABLE
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import planned_runs, settled_by

from . import sections
from .figures.against import plot
from .formats import as_csv
from .page import MAX_ROWS, Page
from .results import Results, describe
from .tables import core_hours, summary_for_reading, table
from .text import metric_label, percent


def write_report(
    results: Results, to: Path | None = None, plots: Sequence[str] = (), tables: Sequence[str] = ()
) -> Path:
    """With `to`, the results folder is only read, and results.csv goes there too."""
    page = Page(to or results.folder.path / "report", is_default_place=not to)
    page.notices += results.warnings
    for asked in plots:
        with blame(f"--plot {asked}"):
            _add_plot(page, results, asked)
    for asked in tables:
        with blame(f"--table {asked}"):
            numbers = table(results.frame, asked)
        metric, caption = numbers["metric"].iloc[0], f"The cells are {sections.CELLS}."
        readable = summary_for_reading(numbers)
        page.add_table(f"plot-{metric}", metric_label(metric), caption, readable, numbers)
    for title, add in sections.CONTENT.items():
        with page.attempting(title):
            add(page, results)
    try:
        if to:
            page.files[RESULTS_TABLE] = as_csv(results.runs).encode()
        else:
            results.write_csv()
        return page.write(
            counts=Counter(record["status"] for record in results.records.values()),
            core_hours=core_hours(results.records.values()),
            unfinished=list(unfinished(results)),
        )
    except StorageError as error:
        kind = StorageError if is_disk_full(error) else InputError
        raise kind(f"{error} `cnicgan report --to DIR` writes elsewhere.") from None


def unfinished(results: Results) -> Iterator[Document]:
    """For each sweep that lacks runs: which, and the command that makes them."""
    statuses = {run_id: record["status"] for run_id, record in results.records.items()}
    for manifest in results.manifests:
        run_ids, unsampled = planned_runs(manifest)
        settled = settled_by(manifest)
        lacking = {run_id for run_id in run_ids if statuses.get(run_id) not in settled}
        points = {p["run_id"]: p for p in manifest["points"] if p["run_id"] in lacking}
        if lacking or unsampled:
            yield {
                "name": manifest["name"],
                "lacking": len(lacking) + unsampled,
                "total": len(run_ids) + unsampled,
                "runs": [_title(point) for point in list(points.values())[:MAX_ROWS]],
                "command": f"{manifest['command']} --out {shlex.quote(str(results.named))}",
            }


def _add_plot(page: Page, results: Results, asked: str) -> None:
    metric, colon, setting = (part.strip() for part in asked.partition(":"))
    if not colon:
        raise InputError("write it as METRIC:SETTING, such as pu_accuracy:gan.aux_weight.")
    figure = plot(results.frame, metric, setting)  # Here, so that a mistake in it is an error.
    title = f"{metric} against {setting}"
    page.add_figure(f"plot-{metric}-{setting}", title, sections.SPREAD, lambda: figure)


def _title(point: Document) -> str:
    settings = point["settings"]
    rate, seed = percent(settings["positive_rate"]), f"seed {settings['seed']}"
    parts = (settings["dataset"], settings["method"], rate, seed, describe(point["departures"]))
    return ", ".join(filter(None, parts))
