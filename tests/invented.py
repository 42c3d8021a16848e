"""Sweeps that are planned and searched for real, with made-up records in place of training."""

import shlex

from cnicgan.planning.records import record_of
from cnicgan.storage.folder import ResultsFolder
from cnicgan_analysis.decisions import seeds_needed
from cnicgan_sweeps.files.more_seeds import add_seeds
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep
from cnicgan_sweeps.on_optuna.export import export_studies
from cnicgan_sweeps.on_optuna.search import SearchStudy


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
        if plan.add_winner(study.search, folder):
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


def marks_of(axis):
    """The heights of each line's marks."""
    return [[y for y in line.get_ydata() if y == y] for line in axis.lines]
