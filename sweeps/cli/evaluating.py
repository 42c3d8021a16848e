"""`cnicgan evaluate`: the metrics of finished runs, from their weights."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from cnicgan.config import fields_of
from cnicgan.data.catalog import DatasetInfo
from cnicgan.data.loading import Dataset
from cnicgan.errors import InputError, RunError
from cnicgan.execution.runner import Runner
from cnicgan.planning.datasets import Datasets
from cnicgan.planning.jobs import Job
from cnicgan.planning.measuring import measure_job, metrics_for
from cnicgan.planning.parts import Metric
from cnicgan.planning.records import dataset_of, settings_of
from cnicgan.planning.registry import of_kind
from cnicgan.storage.folder import WEIGHTS, ResultsFolder
from cnicgan.storage.lock import own

from ..files.sweep import Sweep
from ..progress import display


def evaluate_folder(
    path: Path, sweep: Sweep, named: Sequence[str], data_dir: Path, device: str
) -> bool:
    """`sweep` has the plugins and the metrics' settings. Returns whether nothing failed."""
    metrics, given = metrics_for(sweep.plugins, named), next(sweep.points())
    for name in given.keys() - _settings_of_metrics():
        raise InputError(f"--set {name}: only a metric's settings can change for a finished run.")
    ResultsFolder.existing(path)
    console, sources, counts = display.new_console(), Datasets(data_dir), Counter[str]()
    load = lru_cache(maxsize=1)(sources.load)
    with own(path, "cnicgan evaluate") as folder:
        done = [record for record in folder.records().values() if record["status"] == "done"]
        for record in sorted(done, key=lambda record: record["data"]["fingerprint"]):
            settings, run_id = settings_of(record) | given, record["run_id"]
            run = Job("run", run_id, settings, dataset_of(record), plugins=sweep.plugins)
            state, why = "complete", ""
            if job := measure_job(run, record, metrics, folder.measures(run_id)):
                state, why = _measure(job, Runner(folder, device), sources, load)
                console.print(f"{state:<10} {run.title} [{run_id}]{why and ': '}{why}")
            counts[state] += 1
        for warning in folder.take_warnings():
            console.print(f"warning: {warning}", style="yellow")
    console.print(
        f"{counts['measured']} runs measured, {counts['complete']} had nothing to add, "
        f"{counts['no weights']} have no weights, {counts['failed']} failed"
    )
    return not counts["failed"]


def _measure(
    job: Job, runner: Runner, sources: Datasets, load: Callable[[DatasetInfo], Dataset]
) -> tuple[str, str]:
    if not runner.store.arrays("run", job.needs[0].id, WEIGHTS):
        return "no weights", ""
    try:
        info = sources.describe(job.settings)
        if info.fingerprint != job.dataset.fingerprint:
            raise InputError(f"{info.name} is not the data that this run was trained on.")
        runner.carry_out(job, load(info))
    except (InputError, RunError) as error:
        return "failed", str(error).removeprefix(f"{job.title} failed: ")
    return "measured", ""


def _settings_of_metrics() -> set[str]:
    return {n for m in of_kind(Metric).values() for n in fields_of(m.Settings, f"{m.group}.")}
