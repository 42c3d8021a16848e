"""A sweep from its plan to its last record: on Ray, or for one run in this process."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from cnicgan.data.loading import Dataset
from cnicgan.errors import Interrupted, RunError
from cnicgan.execution.runner import Runner, least_work
from cnicgan.planning.jobs import Job, MeasureJob, RunJob
from cnicgan.planning.twins import Twins
from cnicgan.storage.folder import ResultsFolder, refuse_foreign_table
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import OwnedFolder, own

from .files.plan import Plan
from .on_ray import launch
from .options import Options
from .progress.monitor import Monitor
from .scheduling.agenda import Agenda, Source
from .scheduling.signals import StopRequest, stop_on_signals

HOW_TO_RESUME = "Interrupted. Run the same command again to resume from the last checkpoints."


@dataclass
class Driver:
    """Holds the folder's lock, and all that has been checked and loaded before work starts."""

    plan: Plan
    folder: OwnedFolder
    records: dict[str, Document]
    datasets: dict[str, Dataset]
    monitor: Monitor
    twins: Twins
    measuring: list[MeasureJob]
    """For the finished runs that lack metrics."""

    @property
    def failures(self) -> int:
        return self.monitor.ended["failed"] + self.monitor.ended["unmeasured"]

    def run_on_ray(self, options: Options) -> None:
        from .on_optuna.export import export_grid, export_searches
        from .on_optuna.grid import GridStudy
        from .on_optuna.search import SearchStudy
        from .progress.tensorboard import export_curves

        def announce(job: Job, state: str, findings: Document) -> None:
            self.monitor.announce(job, state, findings)
            if isinstance(job, RunJob) and (record := folder.record(job.id)):
                export_curves(folder, record)

        plan, folder = self.plan, self.folder
        grid = GridStudy(plan, self.records) if plan.points else None
        searches = [SearchStudy(plan, search, folder, self.records) for search in plan.searches]
        if self.monitor.to_do or self.measuring:
            sources: list[Source] = [grid] if grid else [*searches]
            with (
                self._stoppable() as stop,
                launch.output_to(folder.path / "logs" / "ray.log"),
                launch.connect(options.address) as scratch,
            ):
                from .on_ray.store_actor import RemoteStore

                store = RemoteStore.start(folder)  # It comes up while Tune is being imported.
                from .on_ray.dispatch import run_on_ray

                agenda = Agenda(
                    sources, folder, announce, self.twins, partial(plan.measuring_of, folder)
                )
                for job in self.measuring:
                    agenda.measure(job)
                run_on_ray(
                    agenda, store, self.datasets, options, plan.threads, self.monitor, stop, scratch
                )
        for record in self.records.values():
            export_curves(folder, record)
        if grid:
            export_grid(folder, plan, grid)
        elif winners := export_searches(folder, plan, searches):
            self.monitor.say(f"The best settings, as a sweep file: {winners}")

    def run_here(self, options: Options, device: str) -> None:
        def report(progress: Document) -> bool:
            self.monitor.show([progress])
            return bool(stop)

        (run,), monitor = self.plan.jobs_so_far(self.folder), self.monitor
        runner = Runner(self.folder, device, report, monitor.announce, options.checkpoint_seconds)
        # The monitor has told of a failure, and `_stoppable` tells of a stop.
        with self._stoppable() as stop, suppress(RunError, Interrupted):
            if monitor.to_do:
                runner.carry_out(
                    least_work(run, self.twins, self.folder), self.datasets[run.dataset.fingerprint]
                )
            for measuring in self.plan.measuring_of(self.folder, run):
                runner.carry_out(measuring, self.datasets[run.dataset.fingerprint])

    @contextmanager
    def _stoppable(self) -> Iterator[StopRequest]:
        with (
            stop_on_signals(lambda: self.monitor.say(HOW_TO_RESUME)) as stop,
            self.monitor.watching(),
        ):
            yield stop
        if stop:
            raise Interrupted(HOW_TO_RESUME)


@contextmanager
def take_charge(plan: Plan, out: Path, command: str, console: Console) -> Iterator[Driver]:
    """Everything that can refuse does so before the first run, and a newer folder before a write."""
    reader = ResultsFolder(out)
    reader.manifests()
    reader.statuses()
    with own(out, command) as folder:
        refuse_foreign_table(folder.path)
        plan.take_free_names(folder)
        records = folder.records()
        plan.recognise(Twins(records.values()))
        jobs = {job.id: job for job in plan.jobs_so_far(folder)}
        for run_id in jobs:
            folder.check_weights(run_id)
        if folder.warnings:  # Damaged weights have taken their records with them.
            records = folder.records()
        statuses = {run_id: record["status"] for run_id, record in records.items()}
        done, to_do = plan.tally(folder, statuses)
        shared = plan.shared_to_do(folder, statuses)
        monitor = Monitor(console, folder, done, to_do, shared, plan.titles)
        folder.warnings += plan.warnings
        for line in plan.contents:
            monitor.say(line)
        monitor.say_warnings()
        measuring = [job for run in jobs.values() for job in plan.measuring_of(folder, run)]
        needed = {sort[0] for sort in (*to_do, *(job.sort for job in measuring))}
        datasets = {
            key: plan.sources.load(info) for key, info in plan.datasets.items() if key in needed
        }
        plan.write_manifests(folder, command)
        monitor.say(f"{plan.sweep.name}: {done} runs done, {to_do.total()} to do, in {out}")
        yield Driver(plan, folder, records, datasets, monitor, plan.twins, measuring)
