"""A sweep in progress: what it still lacks, its Optuna studies, and what follows each search."""

from pathlib import Path
from typing import TYPE_CHECKING

from cnicgan.data.loading import Dataset
from cnicgan.planning.finished_runs import FinishedRuns
from cnicgan.planning.jobs import MeasureJob, RunJob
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
        jobs = {job.id: job for job in plan.jobs_so_far(folder)}
        take_up(folder, jobs)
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
        if needed and plan.comparisons:  # Further seeds may be on any of them.
            needed = set(plan.datasets)
        self.datasets: dict[str, Dataset] = {
            key: plan.sources.load(info) for key, info in plan.datasets.items() if key in needed
        }
        monitor.expect(self.done, self.to_do, plan.shared_to_do(folder, statuses))
        monitor.titles |= plan.titles

        self.grid: GridStudy | None = None
        self.searches: list[SearchStudy] = []
        self.tuning: list[SearchStudy] = []
        """The arms' searches that have not ended in this command."""
        self.held_back: dict[SearchStudy, list[Point]] = {}
        """The points of a winner that a failed trial may beat at its next try."""
        self.has_cancelled_search = False

    def make_studies(self) -> None:
        from .on_optuna.grid import GridStudy
        from .on_optuna.search import SearchStudy

        plan, folder = self.plan, self.folder
        titles = self.monitor.titles
        self.searches = [SearchStudy(plan, search, folder, titles) for search in plan.searches]
        self.tuning = [study for study in self.searches if study.search.followers]
        self.held_back = {s: plan.of_winner(s.search) for s in self.tuning if s.unfinished}
        if plan.points or plan.sweep.arms:
            held = [point for points in self.held_back.values() for point in points]
            self.grid = GridStudy(plan, folder)
            self.grid.add((p for p in plan.points if p not in held), self.records.get)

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
            if any(agenda.cancelled.intersection(trial["run_ids"]) for trial in asked):
                continue  # A later command finishes those trials, and then chooses.
            held = self.held_back.pop(study, [])
            if points := self._choose(search) or held:
                self._drop({point.job.id for point in held} - self.plan.runs.keys())
                self._add_to_grid(points, agenda)

    def _choose(self, search: PointSearch) -> list[Point]:
        """Returns the points of its winner, if that is a new one."""
        plan, arm = self.plan, search.point.arm
        was_awaited = search.name not in plan.winners
        if points := plan.add_winner(search, self.folder):
            chosen = ", ".join(f"{n}={_short(v)}" for n, v in plan.winners[search.name].items())
            self.monitor.say(f"{arm}, {search.point.job.title}: the search chose {chosen}")
            if was_awaited:  # They were expected, but some may be one run.
                self.monitor.total -= len(points)
        elif was_awaited:
            self.monitor.say(f"warning: no trial of {arm} has a score.", "yellow")
        return points

    def train_more_seeds(self, agenda: Agenda) -> None:
        """Once all runs have ended, the comparisons that are still open get their next seeds."""
        if (
            agenda.finished
            and self.judge
            and (points := add_seeds(self.plan, self.folder, self.judge))
        ):
            new = {p.job.id: p.job for p in points if p.job.id not in self.monitor.titles}
            self.monitor.say(f"Some comparisons are still open, and get {len(new)} more runs.")
            self.monitor.unfinished.update(job.sort for job in new.values())
            self._add_to_grid(points, agenda)

    def _drop(self, run_ids: set[str]) -> None:
        """Take the runs of a replaced winner out of the count."""
        self.monitor.total -= len(run_ids)
        self.monitor.ended["done"] -= sum(
            self.records.get(run_id, {}).get("status") == "done" for run_id in run_ids
        )
        for run_id in run_ids:
            del self.monitor.titles[run_id]

    def _add_to_grid(self, points: list[Point], agenda: Agenda) -> None:
        assert self.grid
        new = {point.job.id for point in points} - self.monitor.titles.keys()
        done = {i for i in new if (self.folder.record(i) or {}).get("status") == "done"}
        self.monitor.total += len(new)
        self.monitor.ended["done"] += len(done)
        self.monitor.titles |= self.plan.titles
        self.plan.write_manifests(self.folder, self.command)
        self.grid.add(points, self.folder.record)
        agenda.add(self.grid)
        for point in points:
            for job in self.plan.measuring_of(self.folder, point.job):
                agenda.measure(job)

    def cancel(self, agenda: Agenda, cancellations: Cancellations) -> None:
        """Cancel the matching runs that there are, and those that the searches make from now on."""
        name = self.plan.sweep.name

        def is_cancelled(job: RunJob, source: Source) -> bool:
            if job.id in cancellations.run_ids:
                return True
            if not (self.searches and cancellations.selections):
                return False
            (study,) = (one for one in (self.grid, *self.searches) if one and one is source)
            return cancellations.cover(name, study.arm_of(job), job.given)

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

        return export_studies(self.folder, self.plan, self.grid, self.searches)


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)
