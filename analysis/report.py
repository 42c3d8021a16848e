"""Writes the report, and says what it still lacks."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from cnicgan.errors import InputError, StorageError, blame, is_disk_full
from cnicgan.storage.folder import RESULTS_TABLE
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import LIVE
from cnicgan.storage.manifests import planned_runs, settled_by

from . import sections
from .explorer import render
from .figures.against import plot
from .figures.style import collecting_omissions
from .formats import as_csv
from .page import MAX_ROWS, Page
from .points import unchanging
from .results import Results, describe
from .tables import summary_for_reading, table
from .text import metric_label, percent
from .writing import INDEX, write_files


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
            _add_table(page, results, asked)
    with unchanging(results.frame):
        for title, add in sections.CONTENT.items():
            with page.attempting(title):
                add(page, results)
    try:
        if to:
            page.files[RESULTS_TABLE] = as_csv(results.runs).encode()
        else:
            results.write_csv()
        html = render(page, results, list(unfinished(results)))
        files = page.files | page.listing() | {INDEX: html}
        return page.place / write_files(page.place, files, page.is_default_place)[INDEX]
    except StorageError as error:
        kind = StorageError if is_disk_full(error) else InputError
        raise kind(f"{error} `cnicgan report --to DIR` writes elsewhere.") from None


def renew_page(folder: Path) -> None:
    """While a sweep runs: its runs as they stand, with the figures and tables of the last report."""
    page, results = Page(folder / "report", is_default_place=True), Results(folder)
    page.sections = [s for s in page.earlier if all((page.place / n).is_file() for n in s.files)]
    page.files = {s.png: (page.place / s.png).read_bytes() for s in page.sections if s.png}
    html = render(page, results, list(unfinished(results)), results.folder.read(LIVE))
    write_files(page.place, {INDEX: html}, is_ours=True, tidy=False)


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
    metric, *settings = (part.strip() for part in asked.split(":"))
    if not 1 <= len(settings) <= 4:
        raise InputError("write it as METRIC:SETTING, such as pu_accuracy:gan.aux_weight.")
    with collecting_omissions() as omissions:
        figure = plot(
            results.frame, metric, *settings
        )  # Here, so that a mistake in it is an error.
    name, caption = (
        "-".join(filter(None, ["plot", metric, *settings])),
        " ".join([sections.SPREAD, *omissions]),
    )
    page.add_figure(name, f"{metric} against {settings[0]}", caption, lambda: figure)


def _add_table(page: Page, results: Results, asked: str) -> None:
    typed, *layout = (part.strip() for part in asked.split(":"))
    if len(layout) > 2:
        raise InputError("write it as METRIC:ROWS:COLUMNS, such as pu_accuracy:method:dataset.")
    metric = (numbers := table(results.frame, typed))["metric"].iloc[0]
    name, title = "-".join(filter(None, ["plot", metric, *layout])), metric_label(metric)
    if any(layout):
        laid_out = table(results.frame, typed, *layout)
        page.add_table(name, title, laid_out.attrs["caption"], laid_out, numbers)
    else:
        page.add_table(
            name, title, f"The cells are {sections.CELLS}.", summary_for_reading(numbers), numbers
        )


def _title(point: Document) -> str:
    settings = point["settings"]
    rate, seed = percent(settings["positive_rate"]), f"seed {settings['seed']}"
    parts = (settings["dataset"], settings["method"], rate, seed, describe(point["departures"]))
    return ", ".join(filter(None, parts))
