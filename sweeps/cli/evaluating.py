"""`cnicgan evaluate`: the metrics of finished runs, from their weights."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from cnicgan.config import Settings, fields_of
from cnicgan.data.catalog import DatasetInfo
from cnicgan.errors import InputError, RunError
from cnicgan.execution.runner import Runner
from cnicgan.parts.contracts import Metric
from cnicgan.parts.registry import of_kind
from cnicgan.planning.datasets import Datasets
from cnicgan.planning.differences import DATA, differences, facts_of
from cnicgan.planning.jobs import MeasureJob, RunJob
from cnicgan.planning.measuring import measure_job, metrics_for
from cnicgan.planning.records import stored_run
from cnicgan.storage.folder import WEIGHTS, ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import hold

from ..files.sweep import Sweep
from ..progress import display


def evaluate_folder(
    path: Path, sweep: Sweep, named: Sequence[str], data_dir: Path, device: str
) -> bool:
    """`sweep` has the plugins and the metrics' settings. Returns whether nothing failed."""
    metrics, given = metrics_for(sweep.plugins, named), next(sweep.points())
    for name in given.keys() - {
        "dataset",
        *(n for metric in metrics for n in _settings_of(metric)),
    }:
        raise InputError(
            f"--set {name}: for a finished run, only the settings of a metric that is measured can "
            "change, and the place of its `dataset`."
        )
    ResultsFolder.existing(path)
    console, counts = display.new_console(), Counter[str]()
    with hold(path, "cnicgan evaluate") as folder:
        evaluation = Evaluation(folder, metrics, given, Datasets(data_dir), device)
        done = [record for record in folder.records().values() if record["status"] == "done"]
        for record in sorted(done, key=lambda record: record["data"]["fingerprint"]):
            run = stored_run(record, sweep.plugins)
            state, why = evaluation.complete(run, record)
            if state != "complete":
                console.print(f"{state:<10} {run.title} [{run.id}]{why and ': '}{why}")
            counts[state] += 1
        for warning in folder.take_warnings():
            console.print(f"warning: {warning}", style="yellow")
    console.print(
        f"{counts['measured']} runs measured, {counts['complete']} had nothing to add, "
        f"{counts['no weights']} have no weights, {counts['failed']} failed"
    )
    return not counts["failed"]


class Evaluation:
    def __init__(
        self,
        folder: ResultsFolder,
        metrics: Sequence[str],
        given: Settings,
        sources: Datasets,
        device: str,
    ) -> None:
        self.folder, self.metrics, self.given, self.sources = folder, metrics, given, sources
        self.runner, self.load = Runner(folder, device), lru_cache(maxsize=1)(sources.load)
        self.planned: dict[str, list[Settings]] = defaultdict(list)
        """What sweeps gave for each run."""
        for manifest in sorted(folder.manifests().values(), key=lambda one: one["written"]):
            for point in manifest["points"]:
                self.planned[point["run_id"]].append(point["settings"] | point["departures"])

    def complete(self, run: RunJob, record: Document) -> tuple[str, str]:
        """How that ended, and why. One metric that fails does not cost the others."""
        state, errors = "complete", []
        for job in self._jobs(run, record):
            if not self.folder.arrays(run.folder, WEIGHTS):
                return "no weights", ""
            try:
                self.runner.carry_out(job, self.load(self._data_of(run, record)))
                state = "measured"
            except (InputError, RunError) as error:
                errors.append(str(error).removeprefix(f"{job.title} failed: "))
        return ("failed", "; ".join(dict.fromkeys(errors))) if errors else (state, "")

    def _jobs(self, run: RunJob, record: Document) -> Iterator[MeasureJob]:
        """A metric keeps each of the settings that the run has been measured under."""
        for metric in self.metrics:
            names, measured = _settings_of(metric), self.folder.measures(run.id)
            planned = ({n: one[n] for n in names & one.keys()} for one in self.planned[run.id])
            stored = (one["settings"] for one in measured if one["metric"] == metric)
            variants = [*filter(None, [*planned, *stored])] or [{}]
            if asked := {name: self.given[name] for name in names & self.given.keys()}:
                # The table shows the last measurement, so an earlier one like it does not count.
                variants = [variants[-1] | asked]
                measured = [one for one in measured if one["metric"] == metric][-1:] + [
                    one for one in measured if one["metric"] != metric
                ]
            for settings in variants:
                if job := measure_job(run, settings, record, [metric], measured):
                    yield job
                    measured = self.folder.measures(run.id)

    def _data_of(self, run: RunJob, record: Document) -> DatasetInfo:
        """From where the run had it, where a sweep has had it since, or where the user says."""
        places = [one["dataset"] for one in (run.settings, *self.planned[run.id])]
        causes = []
        for place in dict.fromkeys([*places, self.given.get("dataset", places[0])]):
            try:
                info = self.sources.describe(run.settings | {"dataset": place})
            except InputError as error:
                causes.append(str(error))
                continue
            if not differences([facts_of(record), {DATA: info.fingerprint}]):
                return info
            causes.append(f"{place} is not the data that this run was trained on.")
        raise InputError(f"{causes[-1]} If that has moved, give --set dataset=PATH.")


def _settings_of(name: str) -> set[str]:
    metric = of_kind(Metric)[name]
    return set(fields_of(metric.Settings, f"{metric.group}."))
