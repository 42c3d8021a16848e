"""`cnicgan run`: takes charge of a folder, or hands the sweep to the command that has it."""

from pathlib import Path

from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import InUseError

from ..driver import take_charge
from ..files.plan import make_plan
from ..files.sweep import load_sweep
from ..on_ray.launch import check_address
from ..options import Options
from ..progress.display import new_console
from ..progress.trackers import tracker_names
from .output import say
from .result_commands import report
from .steering import driver_of, hand_over


def run_or_hand_over(request: Document, out: Path, options: Options, track: list[str]) -> int:
    """Returns the exit status."""
    trackers = tracker_names(track)
    plan = make_plan(load_sweep(request["sweep"], request["overrides"]), Path(request["data_dir"]))
    if options.address:
        check_address(options.address)
    while True:
        try:
            with take_charge(
                plan, out, request["command"], new_console(), trackers, _renew
            ) as driver:
                driver.run_on_ray(options)
                driver.monitor.say(driver.monitor.tally())
                report(out)
                return int(bool(driver.failures))
        except InUseError:
            if not (live := driver_of(folder := ResultsFolder(out))):
                raise
        if trackers or options != Options():
            say("warning: while the other command has the folder, its options hold, and not these.")
        if (status := hand_over(folder, request, live)) is not None:
            return status
        say("The other command has ended. This one goes on with its sweep.")


def _renew(folder: Path) -> None:
    from cnicgan_analysis.report import renew_page

    renew_page(folder)
