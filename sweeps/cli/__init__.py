"""The command line. Each command imports what it needs, so that the light ones start at once."""

import atexit
import gc
import shlex
import signal
import sys
from typing import Annotated

import typer

from cnicgan import __version__
from cnicgan.errors import CniCganError, Interrupted, is_disk_full

from . import model_commands, result_commands, trash_commands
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
    Replay,
    RunsPerCard,
    SweepName,
    Sweeps,
    Track,
    Where,
    Yes,
)
from .output import plain_notices, say
from .overview import GroupedCommands

app = typer.Typer(
    cls=GroupedCommands,
    help="CNI-CGAN: a classifier and a conditional GAN train each other, from a few labelled "
    "positives and many unlabeled images. Start with `cnicgan run demo`.",
    epilog="Exit status: 0 all done, 1 some run failed or was cancelled, 2 bad input, 130 interrupted.",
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
    runs_per_card: RunsPerCard = None,
    track: Track = None,
    replay: Replay = False,
    first: Annotated[
        bool,
        typer.Option(
            "--first", help="Pause the sweep that is running in the folder, and go first."
        ),
    ] = False,
) -> None:
    """Train what the folder lacks of a sweep, on Ray, and write the report."""
    from cnicgan.data.catalog import data_folder

    from ..files.plan import make_plan
    from ..files.sweep import load_sweep
    from ..options import Options
    from ..progress.trackers import Trackers
    from .running import run_in_turn

    options = Options(address, cpus_per_run, gpus_per_run, max_concurrent, runs_per_card, replay)
    trackers = Trackers(track or [])
    planned = make_plan(load_sweep(sweep, overrides or []), data_folder(data_dir))
    command = _command(["run", sweep], overrides)
    raise typer.Exit(run_in_turn(planned, out, command, options, trackers, first))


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
    runs_per_card: RunsPerCard = None,
    measure: Annotated[
        bool, typer.Option("--measure", help="Estimate from a few steps of each kind of job.")
    ] = False,
) -> None:
    """Check a sweep, list its runs, done and to do, and estimate their cost."""
    from cnicgan.data.catalog import data_folder
    from cnicgan.storage.folder import ResultsFolder

    from ..files.plan import make_plan
    from ..files.sweep import load_sweep
    from ..options import Options
    from .listing import plan_lines

    Options(address, cpus_per_run, gpus_per_run, max_concurrent, runs_per_card)
    planned = make_plan(load_sweep(sweep, overrides or []), data_folder(data_dir))
    say("\n".join(plan_lines(planned, ResultsFolder(out), measure)))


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


app.command()(result_commands.status)
app.command()(result_commands.report)


@app.command()
def cancel(folder: Folder, where: Where = None, sweeps: Sweeps = None, yes: Yes = False) -> None:
    """Stop some runs of a sweep that is running. Lists them, and asks first."""
    from cnicgan.storage.selection import Selection

    from .cancelling import cancel_runs

    cancel_runs(folder, Selection(sweeps or [], where or []), yes)


@app.command()
def train(
    out: Out = RESULTS,
    data_dir: DataDir = None,
    overrides: Overrides = None,
    plugins: Plugins = None,
    device: Device = "auto",
    track: Track = None,
    replay: Replay = False,
) -> None:
    """Train one run in this process, without Ray."""
    from cnicgan.data.catalog import data_folder
    from cnicgan_analysis.report import refresh

    from ..driver import take_charge
    from ..files.plan import make_plan
    from ..files.sweep import single_run
    from ..options import Options
    from ..progress.display import new_console
    from ..progress.trackers import Trackers

    options, data_dir = Options(replay=replay), data_folder(data_dir)
    planned = make_plan(single_run(overrides or [], plugins or []), data_dir)
    command = _command(["train", *(f"--plugin={file}" for file in plugins or [])], overrides)
    with take_charge(planned, out, command, new_console(), Trackers(track or [])) as driver:
        driver.run_here(options, device)
        refresh(out)
    say(f"The run's folder: {out / 'runs' / planned.points[0].job.id}")
    raise typer.Exit(0 if driver.is_complete else 1)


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
    from cnicgan_analysis.report import refresh

    from ..files.sweep import single_run
    from .evaluating import evaluate_folder

    given = single_run(overrides or [], plugins or [])
    whole = evaluate_folder(folder, given, metrics or [], data_folder(data_dir), device)
    say(f"Results: {refresh(folder)}")
    raise typer.Exit(0 if whole else 1)


app.command()(result_commands.compare)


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
    yes: Yes = False,
) -> None:
    """Move sweeps to the trash, with the runs that only they need. Lists those, and asks first."""
    from cnicgan_analysis.report import refresh

    from .removing import remove_from

    remove_from(folder, sweeps or [], unneeded, yes)
    refresh(folder)


app.command()(trash_commands.restore)
app.command()(trash_commands.trash)


@app.command()
def check(address: Address = None, replay: Replay = False) -> None:
    """Train a few steps of each recipe on each kind of device, and say whether it works."""
    from .checking import check_machines

    raise typer.Exit(0 if check_machines(address, replay) else 1)


for command in (model_commands.fit, model_commands.predict, model_commands.sample):
    app.command()(command)


def _command(words: list[str], overrides: list[str] | None) -> str:
    """What makes these runs again, wherever the folder and the data are by then."""
    sets = [word for override in overrides or [] for word in ("--set", override)]
    return shlex.join(["cnicgan", *words, *sets])


def _interrupt(number: int, frame: object) -> None:
    raise Interrupted


def main() -> None:
    # Collecting is a large part of the time that imports take, and of the time to exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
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
