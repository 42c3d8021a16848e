"""A sweep as the runs and searches that it stands for. Needs no Ray, no torch and no download."""

import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from cnicgan.config import Settings, frozen
from cnicgan.data.catalog import CATALOG, DatasetInfo
from cnicgan.errors import InputError, blame
from cnicgan.execution.runner import lacking_measures
from cnicgan.parts.plugins import use_plugins
from cnicgan.planning.datasets import Datasets
from cnicgan.planning.finished_runs import FinishedRuns
from cnicgan.planning.inputs import why_no_students
from cnicgan.planning.jobs import Job, MeasureJob, RunJob, digest, run_job
from cnicgan.planning.measuring import metrics_for
from cnicgan.planning.resolve import Resolver
from cnicgan.storage import upgrades
from cnicgan.storage.folder import WEIGHTS, ResultsFolder
from cnicgan.storage.manifests import endings_of

from .arms import Arm
from .deciding import Comparison, Place, comparisons_of
from .equal_arms import identity_of, refuse_equal_arms
from .manifesting import write_manifest
from .naming import free_name
from .points import Point, PointSearch, cell_of, search_at
from .space import OF_THE_HOLDOUT, Search, objectives
from .sweep import Sweep

FIRST_TUNING_SEED = 100

# A job's title has these.
TITLED = ("dataset", "method", "positive_rate", "seed")


@dataclass
class Plan:
    sweep: Sweep
    sources: Datasets
    resolver: Resolver
    by_study: dict[str, list[Point]] = field(default_factory=dict)
    searches: list[PointSearch] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    finished_runs: FinishedRuns = field(default_factory=lambda: FinishedRuns(()))
    winners: dict[tuple[str, str], Settings] = field(default_factory=dict)
    """Of the arms' searches that have ended."""
    without_winner: set[tuple[str, str]] = field(default_factory=set)
    """Those that have ended without a trial that has a score."""
    comparisons: dict[str, list[Comparison]] = field(default_factory=dict)
    """What each study is to decide."""
    written: float = 0
    """The time in its manifests."""
    is_outdated: bool = False
    """An edited version of its sweep has been run during a pause."""

    def recognise(self, finished_runs: FinishedRuns) -> None:
        """From now on, a run that the folder has under another id goes by that one."""
        self.finished_runs = finished_runs
        for points in self.by_study.values():
            points[:] = [replace(point, job=finished_runs.as_stored(point.job)) for point in points]
        self._forget()

    def add_winner(self, search: PointSearch, folder: ResultsFolder) -> list[Point]:
        """Adds and returns the runs that follow an arm's search, if that has a new winner."""
        if not search.followers:
            return []
        if (winner := search.winner(folder)) is None:
            self.without_winner.add(search.name)
            return []
        return self._follow(search, winner)

    def add_stored_winners(self, folder: ResultsFolder) -> None:
        """What an earlier command has chosen stands, until the search has ended again."""
        manifests = folder.manifests().values() if self.sweep.arms else ()
        for number, search in enumerate(self.searches):
            if key := upgrades.search_key(search.key_of_any_range, search.space, manifests):
                self.searches[number] = replace(search, key=key)
        chosen = {
            (stored["key"], stored["arm"], stored["trials"]): stored["winner"]
            for manifest in sorted(manifests, key=lambda manifest: manifest["written"])
            for stored in manifest["searches"]
            if stored["winner"]
        }
        for search in (search for search in self.searches if search.followers):
            if search.is_complete(folder):
                self.add_winner(search, folder)
            elif (same := (*search.name, search.trials)) in chosen:
                self._follow(search, chosen[same])

    def _follow(self, search: PointSearch, chosen: Settings) -> list[Point]:
        """A new winner's runs replace those of an earlier one."""
        winner, earlier = {n: frozen(v) for n, v in chosen.items()}, self.winners.get(search.name)
        if winner == earlier:
            return []
        use_plugins(self.sweep.plugins)
        self.winners[search.name], arm, names = winner, search.point.arm, search.point.of_arm
        points = [self.point(given | winner, arm, names) for given in search.followers]
        if earlier:
            axes, planned = self.sweep.axes, self.by_study[self.sweep.stem]
            cells = {cell_of(point, axes) for point in points}
            planned[:] = [p for p in planned if cell_of(p, axes) not in cells]
        return self.add_points(self.sweep, points)

    def add_points(self, study: Sweep, points: Iterable[Point]) -> list[Point]:
        """Returns them under the ids that the folder has for them."""
        points = [replace(point, job=self.finished_runs.as_stored(point.job)) for point in points]
        self.by_study[study.stem] += points
        self._forget()
        return points

    def drop_further_seeds(self, study: Sweep) -> list[Point]:
        """Returns their points."""
        points = self.by_study[study.stem]
        self.by_study[study.stem] = [point for point in points if not point.is_further]
        self._forget()
        return [point for point in points if point.is_further]

    def _forget(self) -> None:
        for cached in ("points", "variants"):
            vars(self).pop(cached, None)

    @cached_property
    def points(self) -> list[Point]:
        """Seed by seed, so that a sweep cut short has a little of everything."""
        points = (point for points in self.by_study.values() for point in points)
        return sorted(points, key=lambda point: point.job.settings["seed"])

    @property
    def runs(self) -> dict[str, Point]:
        """Points that differ only in what their method ignores are one run."""
        return {point.job.id: point for point in self.points}

    @property
    def datasets(self) -> dict[str, DatasetInfo]:
        """By fingerprint."""
        points = self.points + [search.point for search in self.searches]
        return {point.job.dataset.fingerprint: point.job.dataset for point in points}

    @property
    def threads(self) -> int:
        points = self.points + [search.point for search in self.searches]
        return max(point.job.settings["threads"] for point in points)

    def title(self, point: Point) -> str:
        """With what tells it from the other points of this sweep."""
        values = (f"{n}={point.job.given[n]}" for n in self._untitled_axes if n in point.given)
        return "  ".join(filter(None, [point.arm, point.job.title, *values]))

    @cached_property
    def _untitled_axes(self) -> list[str]:
        """Those that a job's own title does not show."""
        axes = [name for name in self.sweep.axes if name not in TITLED]
        if len({Path(info.name).name for info in self.datasets.values()}) < len(self.datasets):
            axes.append("dataset")
        return axes

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        search = self.sweep.search
        use_plugins(self.sweep.plugins)
        scoring = filter(None, [objectives()[search.objective].metric] if search else [])
        return metrics_for(self.sweep.plugins, [*self.sweep.metrics, *scoring])

    @cached_property
    def variants(self) -> dict[str, list[RunJob]]:
        """By run id. The points of one run may differ in a metric's settings."""
        found = defaultdict(list)
        for point in self.points:
            found[point.job.id].append(point.job)
        return found

    def measuring_of(self, folder: ResultsFolder, run: RunJob) -> list[MeasureJob]:
        """The jobs that would complete a finished run's metrics."""
        use_plugins(self.sweep.plugins)
        jobs = (
            lacking_measures(job, folder, self.metrics) for job in self.variants.get(run.id, [run])
        )
        return list({job.id: job for job in jobs if job}.values())

    def so_far(self, folder: ResultsFolder) -> dict[str, Point]:
        """The grid's runs, and the trials that the searches have sampled, by run id."""
        return self.runs | {
            job.id: replace(search.point, job=job)
            for search in self.searches
            for trial in search.asked(folder)
            for job in self.trial(search, trial["params"])
        }

    def point(self, given: Settings, arm: str = "", of_arm: Iterable[str] = ()) -> Point:
        resolved = self.resolver(given)
        job = run_job(resolved, self.sweep.plugins)
        return Point(job, given, resolved.departures, arm, tuple(of_arm))

    def trial(self, search: PointSearch, params: Settings) -> list[RunJob]:
        """A run for each seed. Trials share the estimate of π, since their objective depends on it."""
        use_plugins(self.sweep.plugins)
        tried = {name: frozen(value) for name, value in params.items()}
        points = (self.point(search.point.given | {"seed": seed}) for seed in search.seeds)
        plugins = self.sweep.plugins
        jobs = (run_job(self.resolver(p.given | tried), plugins, p.job.estimate) for p in points)
        return list(map(self.finished_runs.as_stored, jobs))

    def tally(
        self, folder: ResultsFolder, statuses: dict[str, str]
    ) -> tuple[int, Counter[tuple[str, str]]]:
        """How many runs are settled, and how many of each sort are still to do."""
        known = {i: (p.job.sort, statuses.get(i) == "done") for i, p in self.runs.items()}
        to_do = Counter[tuple[str, str]]()
        for search in self.searches:
            asked, sort = search.asked(folder), search.point.job.sort
            for run_id in (run_id for trial in asked for run_id in trial["run_ids"]):
                known[run_id] = sort, statuses.get(run_id) in endings_of(search.prunes)
            to_do[sort] += max(0, search.trials - len(asked)) * len(search.seeds)
            to_do[sort] += len(search.followers) * (search.name not in self.winners)
        to_do.update(sort for sort, is_settled in known.values() if not is_settled)
        return sum(is_settled for _, is_settled in known.values()), +to_do

    def shared_to_do(
        self, folder: ResultsFolder, statuses: dict[str, str]
    ) -> Counter[tuple[str, str]]:
        """The shared work that the grid's unfinished runs lack, by sort."""
        lacking: dict[str, Job] = {}
        jobs: list[Job] = [
            p.job for run_id, p in self.runs.items() if statuses.get(run_id) != "done"
        ]
        while jobs:
            for need in jobs.pop().needs:
                if not (need.id in lacking or (folder.path / need.folder / WEIGHTS).exists()):
                    lacking[need.id] = need
                    jobs.append(need)
        return Counter(job.sort for job in lacking.values())

    @property
    def contents(self) -> list[str]:
        """What was found in each data set that is the user's own."""
        jobs = [point.job for point in self.points + [search.point for search in self.searches]]
        return [
            f"{info.name}: {info.summary(j.settings for j in jobs if j.dataset.fingerprint == key)}"
            for key, info in self.datasets.items()
            if info.name not in CATALOG
        ]

    def take_free_names(self, folder: ResultsFolder) -> None:
        """Also finds out whether an edited sweep has taken one of them over."""
        manifests = list(folder.manifests().values())
        for study in self.sweep.studies:
            study.name = free_name(study, manifests, folder.path)
        editions = {study.name: study.version for study in self.sweep.studies}
        self.is_outdated = any(
            0 < self.written < one["written"]
            and editions.get(one["name"], one["edition"]) != one["edition"]
            for one in manifests
        )

    def write_manifests(self, folder: ResultsFolder, command: str) -> None:
        """They keep their place among those of other commands, which may have run in a pause."""
        self.written = math.nextafter(self.written, math.inf) if self.written else time.time()
        use_plugins(self.sweep.plugins)
        for study in self.sweep.studies:
            write_manifest(self, study, folder, command)


def make_plan(sweep: Sweep, data_dir: Path) -> Plan:
    sources = Datasets(data_dir)
    plan = Plan(sweep, sources, Resolver(sources.describe))
    for study in sweep.studies:
        with blame(study.source):
            distinct = {frozenset(given.items()): given for given in study.points()}.values()
            if study.arms:
                _plan_arms(plan, study, distinct)
            elif study.search:
                for given in sorted(distinct, key=lambda given: given.get("seed", 0)):
                    search, warnings = search_at(plan.point, given, study.search)
                    plan.searches.append(search)
                    plan.warnings += warnings
            else:
                plan.by_study[study.stem] = list(map(plan.point, distinct))
    merged: dict[tuple[str, str], PointSearch] = {}
    for search in plan.searches:  # Points that differ in what the method ignores are one search.
        earlier = merged[search.name].followers if search.name in merged else ()
        merged[search.name] = replace(search, followers=earlier + search.followers)
    plan.searches = list(merged.values())
    for study in (study for study in sweep.studies if study.questions):
        with blame(f"{study.source}: decide"):
            plan.comparisons[study.stem] = _comparisons(plan, study)
    plan.warnings += sources.warnings
    jobs = (point.job for points in plan.by_study.values() for point in points)
    plan.warnings += [words for job in jobs for words in why_no_students(job.settings)]
    plan.warnings = list(dict.fromkeys(plan.warnings))
    return plan


def _comparisons(plan: Plan, study: Sweep) -> list[Comparison]:
    awaited = (plan.point(given, s.point.arm) for s in plan.searches for given in s.followers)
    cells: dict[tuple, list[Point]] = defaultdict(list)
    for point in (*plan.by_study[study.stem], *awaited):
        cells[cell_of(point, study.axes)].append(point)
    places = [
        Place(
            same[0], tuple(p.job.settings["seed"] for p in same), identity_of(same[0], plan.metrics)
        )
        for same in cells.values()
    ]
    axes = [*["arm"] * bool(study.arms), *study.axes]
    reserved, found = {seed for search in plan.searches for seed in search.seeds}, []
    # --set may have left nothing of an included study.
    for number, question in enumerate(study.questions if places else (), 1):
        with blame(f"entry {number}"):
            made = list(comparisons_of(question, places, axes, reserved))
            found += [one for one in made if isinstance(one, Comparison)]
            lacking = [one for one in made if isinstance(one, str)]
            lacking += [f"the grid has no cells with a {question.metric} to compare."] * (not made)
            if lacking and not study.overridden:
                raise InputError(lacking[0])
            plan.warnings += [f"decide: entry {number}: after --set, {words}" for words in lacking]
            is_held_out = any(place.point.job.settings["holdout"] for place in places)
            if question.metric in OF_THE_HOLDOUT and not is_held_out:
                raise InputError(
                    f"{question.metric} takes a hold-out, which these runs do not have."
                )
    return found


def _plan_arms(plan: Plan, study: Sweep, grid: Iterable[Settings]) -> None:
    """An arm is tuned once for all seeds of a grid point, on seeds that are none of those."""
    problems: dict[frozenset, list[Settings]] = defaultdict(list)
    for given in grid:
        problems[frozenset((n, v) for n, v in given.items() if n != "seed")].append(given)
    seeds = {given.get("seed", 0) for on_seeds in problems.values() for given in on_seeds}
    search, points = study.search, plan.by_study.setdefault(study.stem, [])
    if search and (shared := seeds.intersection(search.seeds)):
        raise InputError(
            f"search: the seed {min(shared)} is on the grid too, and would flatter it."
        )
    unused = next(seed for seed in itertools.count(FIRST_TUNING_SEED) if seed not in seeds)
    outcomes: dict[str, list[Point | PointSearch]] = defaultdict(list)
    for on_seeds, arm in itertools.product(problems.values(), study.arms):
        with blame(f"arms: {arm.name}"):
            first = on_seeds[0]
            fixed = arm.at(first, first.get("dataset", plan.resolver.general["dataset"]))
            # The hold-out is for choosing. Every arm's final runs train on everything.
            finals = tuple(
                {n: v for n, v in (given | fixed).items() if not (search and n == "holdout")}
                for given in on_seeds
            )
            if search and (tuned := _search_of(plan, arm, first, fixed, search, unused)):
                plan.searches.append(replace(tuned, followers=finals))
                outcomes[arm.name].append(tuned)
            else:
                points += [plan.point(given, arm.name, fixed) for given in finals]
                outcomes[arm.name].append(points[-1])
    for arm in () if study.overridden else study.arms:
        for at in (entry["at"] for entry in arm.points):
            if not any(at.items() <= place for place in problems):
                raise InputError(f"arms: {arm.name}: points: the grid has no point at {at}.")
    refuse_equal_arms(study.arms, outcomes, plan.metrics)


def _search_of(
    plan: Plan, arm: Arm, given: Settings, fixed: Settings, search: Search, seed: int
) -> PointSearch | None:
    """None if nothing is left to search that the arm's method reads."""
    space = {n: dimension for n, dimension in (search.space | arm.space).items() if n not in fixed}
    if not space:
        return None
    tuning = replace(search, space=space, seeds=search.seeds or (seed,))
    found, warnings = search_at(plan.point, given | fixed, tuning)
    if not found.space:
        return None
    plan.warnings += warnings
    point = replace(found.point, arm=arm.name, of_arm=tuple(fixed | found.space))
    # With its ranges in its key, it gets no trial that was sampled for another arm or range.
    key = digest([found.key, found.space])
    return replace(found, point=point, key=key, key_of_any_range=found.key)
