"""Builds the report from the records as they are now, and says what they still lack."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from cnicgan.errors import InputError, StorageError, blame, is_disk_full, notify
from cnicgan.storage.folder import RESULTS_TABLE
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import planned_runs, settled_by
from cnicgan.storage.selection import Selection

from . import sections
from .cells import Cells, cells_of
from .comparison_files import add_comparison
from .explorer import render
from .figures.against import plot
from .figures.style import collecting_omissions
from .formats import as_csv
from .page import Page
from .remembered import COMPARISON, PLOT, SELECTION, TABLE, Requests
from .results import Results
from .tables import table_of
from .text import metric_label
from .writing import INDEX, SELECTED, Place

# The names of the files that are made on request.
REQUESTED = ("plot-", "compare")


class Report(NamedTuple):
    page: Path
    is_whole: bool
    """No item has failed."""
    verdicts: list[str]
    """On what the sweeps' `decide:` asks."""
    tables: dict[str, pd.DataFrame]
    """Each sweep's, as text, by the sweep's name."""


def write_report(
    results: Results,
    to: Path | None = None,
    plots: Sequence[str] = (),
    tables: Sequence[str] = (),
    forget: bool = False,
) -> Report:
    """With `to`, the results folder is only read, and results.csv goes there too.

    What was asked for earlier is made again, unless it is to be forgotten.
    """
    default = Place.of(results.folder.path)
    if to and not (results.selection or forget):
        results = _as_selected_before(results, Place.of(results.folder.path, to))
    is_selected = bool(results.selection) and not to
    place = Place.of(results.folder.path, default.path / SELECTED if is_selected else to)
    if results.selection and place.is_default:
        raise InputError(f"--to {to} is the report of all runs. Leave it out, or choose another.")
    page, cells = Page(place.path), cells_of(results.frame)
    page.notices += results.warnings
    new = [_request(PLOT, text) for text in plots] + [_request(TABLE, text) for text in tables]
    sources = [] if results.selection or place.is_default else [default.requests]
    _add_requested(page, results, cells, [] if forget else [*sources, place.requests], new)
    sections.add_all(page, results, cells)
    with _writing():
        if place.is_default:
            results.write_csv()
        else:
            page.files[RESULTS_TABLE] = as_csv(results.runs).encode()
        files, kept = render(page, results, cells, list(unfinished(results)))
        removed = place.write(page.files | page.listing() | files, kept=kept)
        if forget:
            place.requests.forget()
            if place.is_default:
                Place.of(results.folder.path, place.path / SELECTED).requests.forget()
        for request in new:
            place.requests.remember(request)
        if results.selection:
            keeper = default if is_selected else place
            keeper.requests.remember({"kind": SELECTION, "where": results.selection.typed})
    if names := [name for name in removed if name.startswith(REQUESTED) and not forget]:
        notify(
            f"These may be out of date, and were removed: {', '.join(names)}. Ask for any that you need."
        )
    is_whole = not place.is_default or _renew_selected(results, place)
    return Report(place.path / INDEX, is_whole and not page.has_failed, page.verdicts, page.tables)


def refresh(folder: Path) -> Path:
    """After its records have changed: writes results.csv, and the report if the folder has one."""
    results = Results(folder)
    if Place.of(folder).path.is_dir():
        write_report(results)
        return results.folder.path / RESULTS_TABLE
    return results.write_csv()


def renew_page(folder: Path) -> None:
    """While a sweep runs: its runs, trials and table as they stand, with the rest of the last report."""
    place, results = Place.of(folder), Results(folder)
    page, cells = Page(place.path), cells_of(results.frame)
    page.sections = [s for s in page.earlier if all((page.place / n).is_file() for n in s.files)]
    page.files = {s.png: (page.place / s.png).read_bytes() for s in page.sections if s.png}
    sections.renew(page, results, cells)
    place.write(render(page, results, cells, list(unfinished(results))).files, replacing=())


def unfinished(results: Results) -> Iterator[Document]:
    """For each sweep that lacks runs: how many, and the command that makes them."""
    statuses = {run_id: record["status"] for run_id, record in results.records.items()}
    for manifest in results.manifests:
        run_ids, unsampled = planned_runs(manifest)
        settled = settled_by(manifest)
        lacking = {run_id for run_id in run_ids if statuses.get(run_id) not in settled}
        if lacking or unsampled:
            yield {
                "name": manifest["name"],
                "lacking": len(lacking) + unsampled,
                "total": len(run_ids) + unsampled,
                "command": f"{manifest['command']} --out {shlex.quote(str(results.named))}",
            }


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except StorageError as error:
        kind = StorageError if is_disk_full(error) else InputError
        raise kind(f"{error} `cnicgan report --to DIR` writes elsewhere.") from None


def _request(kind: str, text: str) -> Document:
    return {"kind": kind, "text": ":".join(part.strip() for part in text.split(":")).rstrip(":")}


def _add_requested(
    page: Page, results: Results, cells: Cells, sources: Sequence[Requests], new: Sequence[Document]
) -> None:
    """A mistake in a new request is an error. An earlier one may just no longer fit the records."""
    earlier = {
        (r["kind"], r.get("text", "")): (r, source) for source in sources for r in source.all()
    }
    asked = dict.fromkeys((request["kind"], request["text"]) for request in new)
    for kind, text in earlier | asked:
        words = f"--{kind} {text}" if text else "The comparison"
        if (kind, text) in asked:
            with blame(words):
                _add_view(page, cells, kind, text)
        elif kind != SELECTION:
            with page.attempting(words, mend="`cnicgan report --forget` stops asking for it."):
                if kind == COMPARISON:
                    add_comparison(page, *earlier[kind, text], known=results)
                else:
                    _add_view(page, cells, kind, text)


def _add_view(page: Page, cells: Cells, kind: str, text: str) -> None:
    metric, *settings = text.split(":")
    if kind == PLOT:
        if not 1 <= len(settings) <= 4:
            raise InputError("write it as METRIC:SETTING, such as pu_accuracy:gan.aux_weight.")
        with collecting_omissions() as omissions:
            figure = plot(cells, metric, *settings)
        name, title = (
            "-".join(filter(None, ["plot", metric, *settings])),
            f"{metric} against {settings[0]}",
        )
        page.add_figure(name, title, " ".join([sections.SPREAD, *omissions]), lambda: figure)
        return
    if len(settings) > 2:
        raise InputError("write it as METRIC:ROWS:COLUMNS, such as pu_accuracy:method:dataset.")
    made = table_of(cells, metric, *settings)
    metric = made.numbers["metric"].iloc[0]
    name = "-".join(["plot", metric, *settings])
    page.add_table(name, metric_label(metric), made.readable, made.numbers)


def _as_selected_before(results: Results, place: Place) -> Results:
    for request in [] if place.is_default else place.requests.all():
        if request["kind"] == SELECTION:
            notify(
                f"{place.path} has the runs with {', '.join(request['where'])}. --forget takes all."
            )
            return Results(results.named, Selection(where=request["where"]))
    return results


def _renew_selected(results: Results, default: Place) -> bool:
    """Returns whether nothing has failed. The report of a selection that is gone is removed."""
    place = Place.of(results.folder.path, default.path / SELECTED)
    for request in (request for request in default.requests.all() if request["kind"] == SELECTION):
        try:
            return write_report(Results(results.named, Selection(where=request["where"]))).is_whole
        except InputError as error:
            notify(f"{place.path} cannot be made again: {error}")
    if place.path.is_dir():
        place.write({})
    return True
