"""The command line. Each command imports what it needs, so that the light ones start at once."""

import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from cnicgan import __version__
from cnicgan.errors import CniCganError, Interrupted, is_disk_full

from . import model_commands, trash_commands
from .arguments import (
    RESULTS,
    Address,
    Cpus,
    DataDir,
    Device,
    Folder,
    Gpus,
    MaxConcurrent,
    Out,
    Overrides,
    Plugins,
    SweepName,
)
from .output import plain_notices, say

app = typer.Typer(
    help="CNI-CGAN: a classifier and a conditional GAN train each other, from a few labelled "
    "positives and many unlabeled images. Start with `cnicgan run demo`.",
    epilog="Exit status: 0 all done, 1 some run failed, 2 bad input, 130 interrupted.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"cnicgan {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
def run(
    sweep: SweepName,
    out: Out = RESULTS,
    data_dir: DataDir = None,
    overrides: Overrides = None,
    address: Address = None,
    cpus_per_run: Cpus = None,
    gpus_per_run: Gpus = None,
    max_concurrent: MaxConcurrent = None,
) -> None:
    """Train what the folder lacks of a sweep, on Ray, and write the report."""
    from cnicgan.data.catalog import data_folder

    from ..driver import take_charge
    from ..files.plan import make_plan
    from ..files.sweep import load_sweep
    from ..on_ray.launch import check_address
    from ..options import Options
    from ..progress.display import new_console

    options = Options(address, cpus_per_run, gpus_per_run, max_concurrent)
    planned = make_plan(load_sweep(sweep, overrides or []), data_folder(data_dir))
    if address:
        check_address(address)
    command = _command(["run", sweep], overrides)
    with take_charge(planned, out, command, new_console()) as driver:
        driver.run_on_ray(options)
        driver.monitor.say(driver.monitor.tally())
        report(out)
    raise typer.Exit(1 if driver.failures else 0)


@app.command()
def plan(
    sweep: SweepName,
    out: Out = RESULTS,
    data_dir: DataDir = None,
    overrides: Overrides = None,
    address: Address = None,
    cpus_per_run: Cpus = None,
    gpus_per_run: Gpus = None,
    max_concurrent: MaxConcurrent = None,
) -> None:
    """Check a sweep, and list its runs, done and to do. Starts and downloads nothing."""
    from cnicgan.data.catalog import data_folder
    from cnicgan.storage.folder import ResultsFolder

    from ..files.plan import make_plan
    from ..files.sweep import load_sweep
    from ..options import Options
    from .listing import plan_lines

    Options(address, cpus_per_run, gpus_per_run, max_concurrent)
    planned = make_plan(load_sweep(sweep, overrides or []), data_folder(data_dir))
    say("\n".join(plan_lines(planned, ResultsFolder(out))))


@app.command()
def prepare(sweep: SweepName, data_dir: DataDir = None, overrides: Overrides = None) -> None:
    """Download the data that a sweep needs, for a machine without the internet."""
    from cnicgan.data.catalog import data_folder
    from cnicgan.data.loading import TORCHVISION

    from ..files.plan import make_plan
    from ..files.sweep import load_sweep

    data_dir = data_folder(data_dir)
    planned = make_plan(load_sweep(sweep, overrides or []), data_dir)
    for info in planned.datasets.values():
        planned.sources.load(info)
        place = f"in {data_dir}" if info.name in TORCHVISION else "nothing to download"
        say(f"{info.name}: {info.size:,} training images ({info.encoding}), {place}")


@app.command()
def status(folder: Folder) -> None:
    """Show what is done, running, failed and missing. Works while a sweep runs."""
    from .listing import status_lines

    say("\n".join(status_lines(folder)))


@app.command()
def report(
    folder: Folder,
    to: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: DIR/report.")] = None,
    plots: Annotated[
        list[str] | None,
        typer.Option("--plot", metavar="METRIC:SETTING", help="Draw this too. Repeatable."),
    ] = None,
    tables: Annotated[
        list[str] | None,
        typer.Option("--table", metavar="METRIC", help="Tabulate this too. Repeatable."),
    ] = None,
) -> None:
    """Draw the tables, the figures and index.html from whatever runs the folder has."""
    from cnicgan_analysis.report import unfinished, write_report
    from cnicgan_analysis.results import Results

    results = Results(folder)
    for warning in results.warnings:
        say(f"warning: {warning}")
    page = write_report(results, to, plots or [], tables or [])
    for sweep in unfinished(results):
        say("{name} lacks {lacking} of {total}. To make them: {command}".format(**sweep))
    say(f"Report: {page}")


@app.command()
def train(
    out: Out = RESULTS,
    data_dir: DataDir = None,
    overrides: Overrides = None,
    plugins: Plugins = None,
    device: Device = "auto",
) -> None:
    """Train one run in this process, without Ray."""
    from cnicgan.data.catalog import data_folder
    from cnicgan_analysis.results import Results

    from ..driver import take_charge
    from ..files.plan import make_plan
    from ..files.sweep import single_run
    from ..options import Options
    from ..progress.display import new_console

    options, data_dir = Options(), data_folder(data_dir)
    planned = make_plan(single_run(overrides or [], plugins or []), data_dir)
    command = _command(["train", *(f"--plugin={file}" for file in plugins or [])], overrides)
    with take_charge(planned, out, command, new_console()) as driver:
        driver.run_here(options, device)
        Results(out).write_csv()
    say(f"The run's folder: {out / 'runs' / planned.points[0].job.id}")
    raise typer.Exit(1 if driver.failures else 0)


@app.command()
def evaluate(
    folder: Folder,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metric", metavar="NAME", help="One that is not measured by default."),
    ] = None,
    plugins: Plugins = None,
    overrides: Overrides = None,
    data_dir: DataDir = None,
    device: Device = "auto",
) -> None:
    """Add the metrics that finished runs lack, from their weights. Trains no run again."""
    from cnicgan.data.catalog import data_folder
    from cnicgan_analysis.results import Results

    from ..files.sweep import single_run
    from .evaluating import evaluate_folder

    given = single_run(overrides or [], plugins or [])
    whole = evaluate_folder(folder, given, metrics or [], data_folder(data_dir), device)
    say(f"Results: {Results(folder).write_csv()}")
    raise typer.Exit(0 if whole else 1)


@app.command()
def compare(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results folders.")],
    by: Annotated[str, typer.Option(metavar="SETTING", help="The setting to compare.")],
    baseline: Annotated[
        str | None, typer.Option(metavar="VALUE", help="Default: `pu`, or the recipe's value.")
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
) -> None:
    """Compare the values of one setting, by differences that are paired by seed."""
    from cnicgan_analysis.comparison_files import write_comparison

    say(write_comparison(folders, by, baseline, metric, lower_is_better, to))


@app.command()
def remove(
    folder: Folder,
    sweeps: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SWEEP]...", help="A name, a file, or a run's id."),
    ] = None,
    unneeded: Annotated[
        bool, typer.Option("--unneeded", help="The runs that an edit of their sweep has outdated.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Move sweeps to the trash, with the runs that only they need. Lists those, and asks first."""
    from cnicgan_analysis.results import Results

    from .removing import remove_from

    remove_from(folder, sweeps or [], unneeded, yes)
    Results(folder).write_csv()


app.command()(trash_commands.restore)
app.command()(trash_commands.trash)


@app.command()
def check(address: Address = None) -> None:
    """Train a few steps of each recipe on each kind of device, and say whether it works."""
    from .checking import check_machines

    raise typer.Exit(0 if check_machines(address) else 1)


for command in (model_commands.fit, model_commands.predict, model_commands.sample):
    app.command()(command)


def _command(words: list[str], overrides: list[str] | None) -> str:
    """What makes these runs again, wherever the folder and the data are by then."""
    sets = [word for override in overrides or [] for word in ("--set", override)]
    return shlex.join(["cnicgan", *words, *sets])


def _interrupt(number: int, frame: object) -> None:
    raise Interrupted


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    try:
        with plain_notices():
            app()
    except (CniCganError, Interrupted) as error:
        say(error if isinstance(error, Interrupted) else f"error: {error}", aside=True)
        sys.exit(error.exit_status)
    except OSError as error:
        if not is_disk_full(error):
            raise
        sys.exit(f"error: {error}. Free some space and run the same command again.")
