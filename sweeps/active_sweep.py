"""A sweep in progress: what it still lacks, its Optuna studies, and what follows each search."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cnicgan.data.loading import Dataset
from cnicgan.planning.finished_runs import FinishedRuns
from cnicgan.planning.jobs import MeasureJob, RunJob
from cnicgan.storage.manifests import endings_of
from cnicgan.storage.states import take_up

from .files.more_seeds import Judge, add_seeds
from .files.plan import Plan
from .files.points import Point, PointSearch
from .progress.monitor import Monitor
from .scheduling.agenda import Agenda, Source
from .scheduling.cancellations import Cancellations

if TYPE_CHECKING:
    from .on_optuna.grid import GridStudy
    from .on_optuna.search import SearchStudy

OUTDATED = (
    "an edited version of this sweep was run during the pause. The tables and the winners are that "
    "one's. These runs are kept, and running this version again brings them back into the report."
)


class ActiveSweep:
    """Whatever could refuse the sweep does so when this is made, before the first run."""

    def __init__(
        self, plan: Plan, command: str, monitor: Monitor, judge: Judge | None = None
    ) -> None:
        self.plan, self.command, self.monitor, self.judge = plan, command, monitor, judge
        self.folder = folder = monitor.folder
        plan.take_free_names(folder)
        self.records = folder.records()
        plan.recognise(FinishedRuns(self.records.values()))
        plan.add_stored_winners(folder)
        if judge:
            add_seeds(plan, folder, judge)
        points = plan.so_far(folder)
        take_up(folder, points)
        for run_id in points:
            folder.check_weights(run_id)
        if folder.warnings:  # Damaged weights have taken their records with them.
            self.records = folder.records()
        statuses = {run_id: record["status"] for run_id, record in self.records.items()}
        self.done, self.to_do = plan.tally(folder, statuses)
        folder.warnings += plan.warnings + [OUTDATED] * plan.is_outdated
        for line in plan.contents:
            monitor.say(line)
        monitor.say_warnings()
        self.measuring: list[MeasureJob] = [
            job for point in points.values() for job in plan.measuring_of(folder, point.job)
        ]
        needed = {sort[0] for sort in (*self.to_do, *(job.sort for job in self.measuring))}
        if needed and plan.comparisons:  # Further seeds may be on any of them.
            needed = set(plan.datasets)
        self.datasets: dict[str, Dataset] = {
            key: plan.sources.load(info) for key, info in plan.datasets.items() if key in needed
        }
        monitor.expect(self.done, self.to_do, plan.shared_to_do(folder, statuses))
        monitor.titles |= {run_id: plan.title(point) for run_id, point in points.items()}

        self.grid: GridStudy | None = None
        self.searches: list[SearchStudy] = []
        self.tuning: list[SearchStudy] = []
        """The arms' searches that have not ended in this command."""
        self.retrying: list[SearchStudy] = []
        """Those of them whose winner a failed trial may yet beat. The grid waits for them."""
        self.has_cancelled_search = False

    def make_studies(self) -> None:
        from .on_optuna.grid import GridStudy
        from .on_optuna.search import SearchStudy

        plan, folder = self.plan, self.folder
        self.searches = [SearchStudy(plan, one, folder, self._count_trial) for one in plan.searches]
        self.tuning = [study for study in self.searches if study.search.followers]
        self.retrying = [
            study
            for study in self.tuning
            if study.search.name in plan.winners
            and (study.unfinished or len(study.sampled) < study.search.trials)
        ]
        if plan.points or plan.sweep.arms:
            self.grid = GridStudy(plan, folder)
            self.grid.add([] if self.retrying else plan.points, self.records.get)

    def begin(self, agenda: Agenda) -> None:
        for source in filter(None, [self.grid, *self.searches]):
            agenda.add(source)
        for job in self.measuring:
            agenda.measure(job)

    def train_winners(self, agenda: Agenda) -> None:
        """Once an arm's search has ended, its winner is trained on the grid's seeds."""
        for study in [study for study in self.tuning if not agenda.is_busy_with(study)]:
            self.tuning.remove(study)
            search, asked = study.search, study.search.asked(self.folder)
            # After a cancelled trial, a later command finishes it, and then chooses.
            if not any(agenda.cancelled.intersection(trial["run_ids"]) for trial in asked):
                self._choose(search, agenda)
        if self.retrying and not any(study in self.tuning for study in self.retrying):
            self.retrying = []
            self._train(self.plan.points, agenda)

    def _choose(self, search: PointSearch, agenda: Agenda) -> None:
        plan, title = self.plan, self.plan.title(search.point)
        was_awaited, before = search.name not in plan.winners, plan.runs
        points = plan.add_winner(search, self.folder)
        if search.name not in plan.winners:
            self.monitor.say(f"warning: {title}: no trial has a score, so none has won.", "yellow")
            plan.write_manifests(self.folder, self.command)
        if not points:
            return
        chosen = ", ".join(f"{n}={_short(v)}" for n, v in plan.winners[search.name].items())
        self.monitor.say(f"{title}: the search chose {chosen}")
        if was_awaited:  # They were expected, but some may be one run.
            self.monitor.total -= len(points)
        elif self.judge:
            points += add_seeds(plan, self.folder, self.judge)
        self._update(before, points, agenda)

    def train_more_seeds(self, agenda: Agenda) -> None:
        """Once all runs have ended, the comparisons that are still open get their next seeds."""
        if not (agenda.finished and self.judge and self.plan.comparisons):
            return
        before, count = self.plan.runs, len(self.plan.points)
        if points := add_seeds(self.plan, self.folder, self.judge):
            new = {p.job.id: p.job for p in points if p.job.id not in before}
            self.monitor.say(f"Some comparisons are still open, and get {len(new)} more runs.")
            self.monitor.unfinished.update(job.sort for job in new.values())
        if points or len(self.plan.points) < count:
            self._update(before, points, agenda)

    def _update(self, before: dict[str, Point], points: list[Point], agenda: Agenda) -> None:
        """The plan has gained these points, and may have lost some of the runs from `before`."""
        self.plan.write_manifests(self.folder, self.command)
        for run_id in before.keys() - self.plan.runs.keys():
            self.monitor.drop(run_id, self._status(run_id) == "done")
        for point in points:
            run_id = point.job.id
            self.monitor.add(run_id, self.plan.title(point), self._status(run_id) == "done")
            for job in self.plan.measuring_of(self.folder, point.job):
                agenda.measure(job)
        if points and not self.retrying:
            self._train(points, agenda)

    def _train(self, points: list[Point], agenda: Agenda) -> None:
        assert self.grid
        self.grid.add(points, self.folder.record)
        agenda.add(self.grid)

    def _count_trial(self, search: PointSearch, run: RunJob) -> None:
        """It was expected, but another arm or another sweep may have the same run."""
        self.monitor.total -= 1
        title = self.plan.title(replace(search.point, job=run))
        self.monitor.add(run.id, title, self._status(run.id) in endings_of(search.prunes))

    def _status(self, run_id: str) -> str | None:
        return (self.folder.record(run_id) or {}).get("status")

    def cancel(self, agenda: Agenda, cancellations: Cancellations) -> None:
        """Cancel the matching runs that there are, and those that the searches make from now on."""
        name, of_grid = self.plan.sweep.name, self.grid.points if self.grid else {}

        def is_cancelled(job: RunJob, source: Source) -> bool:
            if job.id in cancellations.run_ids:
                return True
            if not (self.searches and cancellations.selections):
                return False
            search = next((study.search for study in self.searches if study is source), None)
            point = search.point if search else of_grid[job.id]
            return cancellations.cover(name, point.arm, job.given)

        for study in filter(agenda.is_busy_with, self.searches):
            search, point = study.search, study.search.point
            fixed = {n: value for n, value in point.job.given.items() if n not in search.space}
            # A trial's score takes all of its seeds, so without one of them the search is blind.
            if any(cancellations.cover(name, point.arm, fixed | {"seed": s}) for s in search.seeds):
                agenda.stop_asking(study)
                self.tuning = [other for other in self.tuning if other is not study]
                self.has_cancelled_search = True
        agenda.cancel(is_cancelled)

    def export(self) -> Path | None:
        """Returns the sweep file of the winners, if there is one."""
        from .on_optuna.export import export_studies

        if self.plan.is_outdated:
            return None
        return export_studies(self.folder, self.plan, self.grid, self.searches)


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
