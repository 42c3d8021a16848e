"""Sweeps that are planned and searched for real, with made-up records in place of training."""

import shlex
from contextlib import contextmanager

from rich.console import Console

from cnicgan.planning.jobs import RunJob
from cnicgan.planning.records import record_of
from cnicgan.storage.folder import ResultsFolder
from cnicgan_analysis.decisions import seeds_needed
from cnicgan_sweeps.cli.result_commands import judge
from cnicgan_sweeps.driver import take_charge
from cnicgan_sweeps.files.more_seeds import add_seeds
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep
from cnicgan_sweeps.on_optuna.export import export_studies
from cnicgan_sweeps.on_optuna.search import SearchStudy
from cnicgan_sweeps.scheduling.agenda import Agenda
from cnicgan_sweeps.scheduling.cancellations import Cancellations


def run_invented(file, outcome=lambda job: 0.5, *overrides, out=None, oracle=0.99):
    """`outcome` gives a job's accuracy, its metrics, its error, or None if it has not ended."""
    folder = ResultsFolder(out or file.parent / "results")
    plan = make_plan(load_sweep(str(file), overrides), file.parent)
    command = shlex.join(["cnicgan", "run", file.name, *(f"--set={one}" for one in overrides)])

    def end(job):
        if (folder.record(job.id) or {}).get("status") != "done" and (
            found := outcome(job)
        ) is not None:
            metrics = found if isinstance(found, dict) else {"pu_accuracy": found}
            judge = {"id": "one", "oracle_accuracy": oracle, "scorer_accuracy": oracle}
            done = "done", {"metrics": metrics, "curves": [], "evaluator": judge}
            folder.save_record(
                record_of(job, *(("failed", {"error": found}) if isinstance(found, str) else done))
            )
        return folder.record(job.id)

    folder.write("format.json", {})
    plan.take_free_names(folder)
    plan.add_stored_winners(folder)
    plan.write_manifests(folder, command)
    studies = [SearchStudy(plan, search, folder) for search in plan.searches]
    for study in studies:
        while job := study.ask():
            if not (record := end(job)):
                return plan
            study.tell(job, record)
        plan.add_winner(study.search, folder)
        plan.write_manifests(folder, command)
    points = plan.points
    while points:
        for point in points:
            end(point.job)
        if points := add_seeds(plan, folder, seeds_needed):
            plan.write_manifests(folder, command)
    if studies:
        export_studies(folder, plan, None, studies)
    return plan


@contextmanager
def holding(plan, out, command="cnicgan run s.yaml"):
    """Holds the folder as `cnicgan run` does. Gives its driver, and a function that ends its jobs."""
    cancellations = Cancellations(ResultsFolder(out))
    with take_charge(plan, out, command, Console(quiet=True), None, print, judge) as driver:
        yield driver, lambda outcome: _finish(driver, cancellations, outcome)


def _finish(driver, cancellations, outcome):
    """`outcome` gives a run's metrics or its error. Returns the runs that were trained."""
    sweep, trained = driver.sweep, []
    sweep.make_studies()
    sweep.begin(agenda := Agenda(driver.folder, driver.following.ended, sweep.plan.finished_runs))
    while not agenda.finished:
        if cancellations.read_new():
            sweep.cancel(agenda, cancellations)
        if job := agenda.next():
            state, findings = "done", {"seconds": 1, "curves": [], "metrics": {}}
            if isinstance(job, RunJob):
                trained.append(job)
                if isinstance(found := outcome(job), str):
                    state, findings = "failed", {"error": found}
                else:
                    findings["metrics"] = found
                    driver.folder.save_record(record_of(job, state, findings))
            agenda.end(job, state, findings)
        sweep.train_winners(agenda)
        sweep.train_more_seeds(agenda)
    return trained


def marks_of(axis):
    """The heights of each line's marks."""
    return [[y for y in line.get_ydata() if y == y] for line in axis.lines]
