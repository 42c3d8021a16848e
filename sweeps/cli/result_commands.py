"""The commands that read a results folder: `status`, `report` and `compare`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .arguments import Folder, Sweeps, Where
from .output import say

if TYPE_CHECKING:
    from cnicgan.storage.folder import ResultsFolder
    from cnicgan_analysis.results import Results

MOST_ROWS_PRINTED = 40


def status(
    folder: Folder,
    sweeps: Sweeps = None,
    where: Where = None,
    as_json: Annotated[bool, typer.Option("--json", help="For scripts.")] = False,
) -> None:
    """Show what is done, running, waiting, stopped and failed. Works while a sweep runs."""
    from cnicgan.storage.folder import ResultsFolder
    from cnicgan.storage.selection import Selection

    from .status import status_lines, status_of

    found = status_of(ResultsFolder.existing(folder), Selection(sweeps or [], where or []))
    say(json.dumps(found, indent=2) if as_json else "\n".join(status_lines(found, folder)))


def report(
    folder: Folder,
    to: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Default: DIR/report; for some runs, DIR/report/selected."
        ),
    ] = None,
    plots: Annotated[
        list[str] | None,
        typer.Option(
            "--plot", metavar="Y:X[:HUE:ROW:COLUMN]", help="Draw this, from now on. Repeatable."
        ),
    ] = None,
    tables: Annotated[
        list[str] | None,
        typer.Option(
            "--table",
            metavar="METRIC[:ROWS:COLUMNS]",
            help="Tabulate this, from now on. Repeatable.",
        ),
    ] = None,
    sweeps: Sweeps = None,
    where: Where = None,
    forget: Annotated[
        bool,
        typer.Option("--forget", help="Drop the plots, tables and comparison asked for so far."),
    ] = False,
) -> None:
    """Draw the tables, the figures and index.html from whatever runs the folder has."""
    from cnicgan.storage.selection import Selection
    from cnicgan_analysis.results import Results

    results = Results(folder, Selection(sweeps or [], where or []))
    announce_report(results, to, plots or [], tables or [], forget)


def announce_report(
    results: "Results",
    to: Path | None = None,
    plots: Sequence[str] = (),
    tables: Sequence[str] = (),
    forget: bool = False,
    sweeps: Sequence[str] = (),
) -> None:
    """Writes the report, and says what it finds. The tables of these `sweeps` are printed."""
    from cnicgan_analysis.report import unfinished, write_report

    for warning in results.warnings:
        say(f"warning: {warning}")
    written = write_report(results, to, plots, tables, forget)
    for sweep in unfinished(results):
        say("{name} lacks {lacking} of {total}. To make them: {command}".format(**sweep))
    for table in (written.tables[name] for name in sweeps if name in written.tables):
        rows = table.to_string(index=False, max_rows=MOST_ROWS_PRINTED)
        say(f"\n{rows}\n{table.attrs['caption']}\n")
    for verdict in written.verdicts:
        say(verdict)
    say(f"Report: {written.page}")
    if not written.is_whole:
        raise typer.Exit(1)


def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results folders.")],
    by: Annotated[str, typer.Option(metavar="SETTING", help="The setting to compare, or `arm`.")],
    baseline: Annotated[
        str | None,
        typer.Option(metavar="VALUE", help="Default: `pu`, the recipe's value, or the first arm."),
    ] = None,
    metric: Annotated[
        str, typer.Option(metavar="NAME", help="Any numeric column.")
    ] = "pu_accuracy",
    lower_is_better: Annotated[
        bool | None,
        typer.Option(
            "--lower-is-better/--higher-is-better", help="For a column that does not declare it."
        ),
    ] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the first DIR/report.")
    ] = None,
    sweeps: Sweeps = None,
    where: Where = None,
) -> None:
    """Compare the values of one setting, by differences that are paired by seed."""
    from cnicgan.storage.selection import Selection
    from cnicgan_analysis.comparison_files import write_comparison

    selection = Selection(sweeps or [], where or [])
    say(write_comparison(folders, by, baseline, metric, lower_is_better, to, selection))


def judge(folder: "ResultsFolder", manifest: dict[str, Any]) -> list[tuple[int, bool]]:
    """A sweep stops by the verdicts that its report will give."""
    from cnicgan_analysis.decisions import seeds_needed

    return seeds_needed(folder, manifest)
