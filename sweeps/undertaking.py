"""One sweep in the hands of a driver, which may have several."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from cnicgan.data.loading import Dataset
from cnicgan.planning.jobs import MeasureJob
from cnicgan.planning.twins import Twins
from cnicgan.storage.formats import Document

from .files.plan import Plan
from .progress.monitor import Monitor
from .scheduling.agenda import Agenda

if TYPE_CHECKING:
    from .on_optuna.grid import GridStudy
    from .on_optuna.search import SearchStudy


class Undertaking:
    """Everything that can refuse does so here, before the first run."""

    def __init__(
        self, plan: Plan, command: str, monitor: Monitor, twins: Twins | None = None
    ) -> None:
        """With `twins`, it joins other sweeps, whose runs the monitor expects already."""
        self.plan, self.command, self.monitor = plan, command, monitor
        self.folder = folder = monitor.folder
        plan.take_free_names(folder)
        self.records = folder.records()
        plan.recognise(twins or Twins(self.records.values()))
        plan.crown_the_settled(folder)
        jobs = {job.id: job for job in plan.jobs_so_far(folder)}
        for run_id in jobs:
            folder.check_weights(run_id)
        if folder.warnings:  # Damaged weights have taken their records with them.
            self.records = folder.records()
        statuses = {run_id: record["status"] for run_id, record in self.records.items()}
        self.done, self.to_do = plan.tally(folder, statuses)
        folder.warnings += plan.warnings
        for line in plan.contents:
            monitor.say(line)
        monitor.say_warnings()
        self.measuring: list[MeasureJob] = [
            job for run in jobs.values() for job in plan.measuring_of(folder, run)
        ]
        needed = {sort[0] for sort in (*self.to_do, *(job.sort for job in self.measuring))}
        self.datasets: dict[str, Dataset] = {
            key: plan.sources.load(info) for key, info in plan.datasets.items() if key in needed
        }
        plan.write_manifests(folder, command)

        expected = plan.runs.keys() & monitor.titles.keys()
        done, to_do = plan.tally(folder, statuses | dict.fromkeys(expected, "done"))
        monitor.expect(done - len(expected), to_do, plan.shared_to_do(folder, statuses))
        monitor.titles |= plan.titles
        self.grid: GridStudy | None = None
        self.searches: list[SearchStudy] = []
        self.tuning: list[SearchStudy] = []
        """The arms' searches that have no winner yet."""
        self.first = False

    @property
    def opening(self) -> str:
        return f"{self.plan.sweep.name}: {self.done} runs done, {self.to_do.total()} to do"

    def make_studies(self) -> None:
        from .on_optuna.grid import GridStudy
        from .on_optuna.search import SearchStudy

        plan, folder = self.plan, self.folder
        if plan.points or plan.sweep.arms:
            self.grid = GridStudy(plan, folder)
            self.grid.add(plan.points, self.records.get)
        self.searches = [SearchStudy(plan, search, folder) for search in plan.searches]
        self.tuning = [
            s for s in self.searches if s.search.followers and s.search.name not in plan.winners
        ]

    def begin(self, agenda: Agenda, first: bool = False) -> None:
        self.first = first
        agenda.cancelled -= self.plan.runs.keys()
        for source in filter(None, [self.grid, *self.searches]):
            agenda.add(source, first)
        for job in self.measuring:
            agenda.measure(job)

    def advance(self, agenda: Agenda) -> None:
        """Once an arm's search has ended, its winner is trained on the grid's seeds."""
        for study in [study for study in self.tuning if not agenda.is_busy_with(study)]:
            self.tuning.remove(study)
            search, asked = study.search, study.search.asked(self.folder)
            if any(agenda.cancelled.intersection(trial["run_ids"]) for trial in asked):
                continue  # A later command ends it.
            known, points = set(self.monitor.titles), self.plan.crown(search, self.folder)
            if not (points and self.grid):
                self.monitor.say(f"warning: no trial of {search.point.arm} has a score.", "yellow")
                continue
            chosen = ", ".join(
                f"{n}={_short(v)}" for n, v in self.plan.winners[search.name].items()
            )
            self.monitor.say(
                f"{search.point.arm}, {search.point.job.title}: the search chose {chosen}"
            )
            self.plan.write_manifests(self.folder, self.command)
            self.monitor.titles |= self.plan.titles
            self.grid.add(points, self.folder.record)
            agenda.add(self.grid, self.first)
            new = {point.job.id for point in points} - known
            done = {i for i in new if (self.folder.record(i) or {}).get("status") == "done"}
            self.monitor.total -= len(points) - len(new)
            self.monitor.ended["done"] += len(done)
            for point in points:
                for job in self.plan.measuring_of(self.folder, point.job):
                    agenda.measure(job)

    def stop_searching(self, keys: list[str]) -> list["SearchStudy"]:
        stopped = [study for study in self.searches if study.search.key in keys]
        self.tuning = [study for study in self.tuning if study not in stopped]
        return stopped

    def is_over(self, agenda: Agenda) -> bool:
        sources = filter(None, [self.grid, *self.searches])
        is_measuring = any(job.needs[0].id in agenda.measuring for job in self.measuring)
        return not (self.tuning or is_measuring or any(map(agenda.is_busy_with, sources)))

    def export(self) -> Path | None:
        """Returns the sweep file of the winners, if there is one."""
        from .on_optuna.export import export_studies

        return export_studies(self.folder, self.plan, self.grid, self.searches)

    def tally(self) -> Document:
        statuses = self.folder.statuses()
        ended = Counter(statuses.get(job.id) for job in self.plan.jobs_so_far(self.folder))
        unmeasured = any(
            self.plan.measuring_of(self.folder, p.job) for p in self.plan.runs.values()
        )
        return {"done": ended["done"], "failed": ended["failed"], "unmeasured": unmeasured}


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
