"""`cnicgan run`: waits for its turn at the results folder, trains its sweep, and writes the report."""

import time
from contextlib import suppress
from pathlib import Path

from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.lock import LIVE, InUseError, describe_driver

from ..driver import Paused, take_charge
from ..files.plan import Plan
from ..on_ray.launch import check_address
from ..options import Options
from ..progress.display import new_console
from ..progress.trackers import Trackers
from ..scheduling.cancellations import Cancellations
from ..scheduling.turns import Turn
from .output import say
from .result_commands import announce_report, judge

POLL_SECONDS = 1.0


def run_in_turn(
    plan: Plan, out: Path, command: str, options: Options, trackers: Trackers, first: bool
) -> int:
    """Returns the exit status."""
    if options.address:
        check_address(options.address)
    folder, console = ResultsFolder(out), new_console()
    turn, cancellations = Turn(folder.path, first), Cancellations(folder)
    last_notice = ""
    try:
        while True:
            if turn.is_next():
                with (
                    suppress(InUseError, Paused),
                    take_charge(plan, out, command, console, trackers, _renew, judge) as driver,
                ):
                    turn.leave_queue()
                    driver.run_on_ray(options, turn, cancellations)
                    driver.monitor.say(driver.monitor.tally())
                    _report(out, plan)
                    return 0 if driver.is_complete else 1
            turn.stay_in_queue()
            if (notice := _waiting_notice(folder, out)) != last_notice:
                say(last_notice := notice)
            time.sleep(POLL_SECONDS)
    finally:
        turn.leave_queue()


def _waiting_notice(folder: ResultsFolder, out: Path) -> str:
    live = folder.read(LIVE)
    return f"Waiting for {describe_driver(live) if live else 'another command'} to finish in {out}."


def _report(out: Path, plan: Plan) -> None:
    from cnicgan_analysis.results import Results

    announce_report(Results(out), sweeps=[study.name for study in plan.sweep.studies])


def _renew(folder: Path) -> None:
    from cnicgan_analysis.report import renew_page

    renew_page(folder)
