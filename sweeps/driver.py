"""A sweep from its plan to its last record: on Ray, or for one run in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from cnicgan.data.loading import Dataset
from cnicgan.data.sources import load
from cnicgan.errors import Interrupted
from cnicgan.execution.checkpointing import work
from cnicgan.planning.jobs import Job
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import OwnedFolder, own

from .files.plan import Plan
from .on_ray import launch
from .options import Options
from .progress.monitor import Monitor
from .scheduling.agenda import Agenda, Source
from .scheduling.signals import StopRequest, stop_on_signals

HOW_TO_GO_ON = "Interrupted. Run the same command again to go on from the last checkpoints."


@dataclass
class Driver:
    """Holds the folder's lock, and all that has been checked and loaded before work starts."""

    plan: Plan
    folder: OwnedFolder
    records: dict[str, Document]
    datasets: dict[str, Dataset]
    monitor: Monitor

    @property
    def failures(self) -> int:
        return self.monitor.ended["failed"]

    def run_on_ray(self, options: Options) -> None:
        from .on_optuna.export import export_grid, export_searches
        from .on_optuna.grid import GridStudy
        from .on_optuna.search import SearchStudy
        from .progress.tensorboard import export_curves

        def announce(job: Job, state: str, findings: Document) -> None:
            self.monitor.announce(job, state, findings)
            if job.kind == "run" and (record := folder.record(job.id)):
                export_curves(folder, record)

        plan, folder = self.plan, self.folder
        grid = GridStudy(plan, self.records) if plan.points else None
        searches = [SearchStudy(plan, search, folder, self.records) for search in plan.searches]
        if self.monitor.to_do:
            sources: list[Source] = [grid] if grid else [*searches]
            with (
                self._stoppable() as stop,
                launch.output_to(folder.path / "logs" / "ray.log"),
                launch.connect(options.address) as scratch,
            ):
                from .on_ray.dispatch import run_on_ray

                agenda = Agenda(sources, folder, announce)
                run_on_ray(
                    agenda, self.datasets, options, plan.threads, self.monitor, stop, scratch
                )
        for record in self.records.values():
            export_curves(folder, record)
        if grid:
            export_grid(folder, plan, grid)
        elif winners := export_searches(folder, plan, searches):
            self.monitor.say(f"The best settings, as a sweep file: {winners}")

    def run_here(self, options: Options) -> None:
        def report(progress: Document) -> bool:
            self.monitor.show([progress])
            return bool(stop)

        if not self.monitor.to_do:
            return
        runs = _ListedRuns([point.job for point in self.plan.points])
        agenda = Agenda([runs], self.folder, self.monitor.announce)
        with self._stoppable() as stop:
            while not stop and (job := agenda.next()):
                dataset = self.datasets[job.dataset.fingerprint]
                *_, end = work(
                    job, dataset, self.folder, "auto", report, options.checkpoint_seconds
                )
                if end.state != "stopped":
                    agenda.end(job, end.state, end.findings)

    @contextmanager
    def _stoppable(self) -> Iterator[StopRequest]:
        with (
            stop_on_signals(lambda: self.monitor.say(HOW_TO_GO_ON)) as stop,
            self.monitor.watching(),
        ):
            yield stop
        if stop:
            raise Interrupted(HOW_TO_GO_ON)


@contextmanager
def take_charge(
    plan: Plan, out: Path, data_dir: Path, command: str, console: Console
) -> Iterator[Driver]:
    """Everything that can refuse does so before the first run, and a newer folder before a write."""
    reader = ResultsFolder(out)
    reader.read_all("sweeps")
    reader.statuses()
    with own(out, command) as folder:
        records = folder.records()
        statuses = {run_id: record["status"] for run_id, record in records.items()}
        done, to_do = plan.tally(folder, statuses)
        shared = plan.shared_to_do(folder, statuses)
        monitor = Monitor(console, folder, done, to_do, shared, plan.titles)
        folder.warnings += plan.warnings
        monitor.say_warnings()
        needed = {dataset for dataset, _ in to_do}
        datasets = {
            key: load(info, data_dir) for key, info in plan.datasets.items() if key in needed
        }
        plan.write_manifests(folder, command)
        monitor.say(f"{plan.sweep.name}: {done} runs done, {to_do.total()} to do, in {out}")
        yield Driver(plan, folder, records, datasets, monitor)


class _ListedRuns:
    """A source of runs that needs no Optuna."""

    adaptive = False

    def __init__(self, jobs: list[Job]) -> None:
        self.jobs = iter(jobs)

    def ask(self) -> Job | None:
        return next(self.jobs, None)

    def should_prune(self, job: Job, curves: list[Document]) -> bool:
        return False

    def tell(self, job: Job, record: Document) -> None:
        pass
