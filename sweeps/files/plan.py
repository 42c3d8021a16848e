"""A sweep as the runs and searches that it stands for. Needs no Ray, no torch and no download."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from cnicgan.config import Settings, frozen
from cnicgan.data.catalog import CATALOG, DatasetInfo
from cnicgan.errors import InputError, blame
from cnicgan.execution.runner import lacking_measures
from cnicgan.parts.contracts import Metric
from cnicgan.parts.registry import find
from cnicgan.planning.datasets import Datasets
from cnicgan.planning.inputs import inputs_of, of_run
from cnicgan.planning.jobs import Job, MeasureJob, RunJob, digest, run_job
from cnicgan.planning.measuring import key_of, metrics_for
from cnicgan.planning.resolve import Resolved, Resolver
from cnicgan.planning.settings import PLACING, is_list
from cnicgan.planning.twins import Twins
from cnicgan.storage.folder import WEIGHTS, ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import asked_trials, endings_of

from .keeping import keep_sweep
from .naming import free_name, origin_of
from .space import Dimension, Search, extremes, point_count
from .sweep import Sweep

SEARCH_HOLDOUT = 0.2
LEAST_HELD_OUT_IMAGES = 20
# With fewer, the standard error of either objective is above two points or so.
ENOUGH_HELD_OUT_POSITIVES = 100

# A job's title has these.
TITLED = ("dataset", "method", "positive_rate", "seed")


@dataclass(frozen=True)
class Point:
    job: RunJob
    given: Settings
    departures: Settings


@dataclass(frozen=True)
class PointSearch:
    """The search at one point of the grid."""

    key: str
    """Names the search among those in a folder. More trials or a changed range keep it."""
    point: Point
    trials: int
    space: dict[str, Dimension]
    seeds: tuple[int, ...]
    prunes: bool


@dataclass
class Plan:
    sweep: Sweep
    sources: Datasets
    resolver: Resolver
    by_study: dict[str, list[Point]] = field(default_factory=dict)
    searches: list[PointSearch] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    twins: Twins = field(default_factory=lambda: Twins(()))

    def recognise(self, twins: Twins) -> None:
        """From now on, a run that the folder has under another id goes by that one."""
        self.twins = twins
        for points in self.by_study.values():
            points[:] = [replace(point, job=twins.as_stored(point.job)) for point in points]
        for cached in ("points", "titles", "variants"):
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

    @cached_property
    def titles(self) -> dict[str, str]:
        """By run id. Each also has what tells its run from the others in this sweep."""
        axes = [name for name in self.sweep.axes if name not in TITLED]
        if len({Path(info.name).name for info in self.datasets.values()}) < len(self.datasets):
            axes.append("dataset")

        def title(point: Point) -> str:
            own = (f"{name}={point.job.given[name]}" for name in axes if name in point.given)
            return "  ".join([point.job.title, *own])

        return {run_id: title(point) for run_id, point in self.runs.items()}

    @cached_property
    def metrics(self) -> tuple[str, ...]:
        return metrics_for(self.sweep.plugins, self.sweep.metrics)

    @cached_property
    def variants(self) -> dict[str, list[RunJob]]:
        """By run id. The points of one run may differ in a metric's settings."""
        found = defaultdict(list)
        for point in self.points:
            found[point.job.id].append(point.job)
        return found

    def measuring_of(self, folder: ResultsFolder, run: RunJob) -> list[MeasureJob]:
        """The jobs that would complete a finished run's metrics."""
        jobs = (
            lacking_measures(job, folder, self.metrics) for job in self.variants.get(run.id, [run])
        )
        return list({job.id: job for job in jobs if job}.values())

    def jobs_so_far(self, folder: ResultsFolder) -> Iterator[RunJob]:
        """The grid's runs, and the trials that the searches have sampled."""
        yield from (point.job for point in self.runs.values())
        for search in self.searches:
            for trial in self.trials_so_far(search, folder):
                yield from self.trial(search, trial["params"])

    def point(self, given: Settings) -> Point:
        resolved = self.resolver(given)
        return Point(run_job(resolved, self.sweep.plugins), given, resolved.departures)

    def trial(self, search: PointSearch, params: Settings) -> list[RunJob]:
        """A run for each seed. Trials share the estimate of π, since their objective depends on it."""
        tried = {name: frozen(value) for name, value in params.items()}
        points = (self.point(search.point.given | {"seed": seed}) for seed in search.seeds)
        plugins = self.sweep.plugins
        jobs = (run_job(self.resolver(p.given | tried), plugins, p.job.estimate) for p in points)
        return list(map(self.twins.as_stored, jobs))

    def trials_so_far(self, search: PointSearch, folder: ResultsFolder) -> list[Document]:
        return asked_trials(folder, search.key, search.space)

    def tally(
        self, folder: ResultsFolder, statuses: dict[str, str]
    ) -> tuple[int, Counter[tuple[str, str]]]:
        """How many runs are settled, and how many of each sort are still to do."""
        runs, to_do = self.runs, Counter[tuple[str, str]]()
        to_do.update(p.job.sort for run_id, p in runs.items() if statuses.get(run_id) != "done")
        settled = len(runs) - to_do.total()
        for search in self.searches:
            asked = self.trials_so_far(search, folder)
            endings = endings_of(search.prunes)
            ended = sum(statuses.get(i) in endings for t in asked for i in t["run_ids"])
            to_do[search.point.job.sort] += (
                max(search.trials, len(asked)) * len(search.seeds) - ended
            )
            settled += ended
        return settled, +to_do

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
        own = (info for info in self.datasets.values() if info.name not in CATALOG)
        return [f"{info.name}: {info.contents}" for info in own]

    def take_free_names(self, folder: ResultsFolder) -> None:
        manifests = list(folder.manifests().values())
        for study in self.sweep.studies:
            study.name = free_name(study, manifests, folder.path)

    def write_manifests(self, folder: ResultsFolder, command: str) -> None:
        for study in self.sweep.studies:
            content = self._manifest(study)
            if not (content["points"] or content["searches"]):
                continue  # --set has left nothing of this study.
            manifest = {"name": study.name, "command": command, "written": time.time(), **content}
            manifest["origin"] = origin_of(study, folder.path)
            manifest["edition"] = study.edition
            name = study.name.lstrip(".") or "sweep"
            place = f"sweeps/{name}.{digest(content)}"
            keep_sweep(study, folder.path / place)
            folder.write(f"{place}.json", manifest)

    def _manifest(self, sweep: Sweep) -> Document:
        @cache
        def series(*given: tuple[str, Any]) -> str:
            """Runs that differ only in their seed are a series, named after its seed 0."""
            return self.point(dict(given)).job.id

        def grid_entry(point: Point) -> Document:
            name = series(*(point.given | {"seed": 0}).items())
            keys = {m: key_of(find(Metric, m), point.job, point.job.given) for m in self.metrics}
            measures = {metric: key["settings"] for metric, key in keys.items() if key["settings"]}
            entry = {"run_id": point.job.id, "series": name, **_describe(point, sweep)}
            return entry | ({"measures": measures} if measures else {})

        return {
            "axes": sweep.axes,
            "shows": sweep.shows,
            "points": [grid_entry(point) for point in self.by_study.get(sweep.stem, ())],
            "searches": [
                {
                    "key": search.key,
                    "objective": sweep.search.objective,
                    "trials": search.trials,
                    "space": search.space,
                    **({"seeds": search.seeds} if len(search.seeds) > 1 else {}),
                    **({} if search.prunes else {"prunes": False}),
                    **_describe(search.point, sweep),
                }
                for search in self.searches
                if sweep.search
            ],
        }


def _describe(point: Point, sweep: Sweep) -> Document:
    names = (*PLACING, "unlabeled_type", "unlabeled_size", *sweep.axes)
    return {
        "settings": {name: point.job.given[name] for name in names},
        "departures": {n: value for n, value in point.departures.items() if n not in PLACING},
    }


def make_plan(sweep: Sweep, data_dir: Path) -> Plan:
    sources = Datasets(data_dir)
    plan = Plan(sweep, sources, Resolver(sources.describe))
    for study in sweep.studies:
        with blame(study.source):
            distinct = {frozenset(given.items()): given for given in study.points()}.values()
            if study.search:
                in_order = sorted(distinct, key=lambda given: given.get("seed", 0))
                plan.searches += [_search_at(plan, given, study.search) for given in in_order]
            else:
                plan.by_study[study.stem] = list(map(plan.point, distinct))
    plan.searches = list({search.key: search for search in plan.searches}.values())
    plan.warnings += sources.warnings
    plan.warnings = list(dict.fromkeys(plan.warnings))
    return plan


def _search_at(plan: Plan, given: Settings, search: Search) -> PointSearch:
    given = {"holdout": SEARCH_HOLDOUT} | {n: v for n, v in given.items() if n not in search.space}
    given |= {"seed": search.seeds[0]} if search.seeds else {}
    # Widths and strides must match, so the recipe's list cannot stand in for a searched one.
    given |= {name: extremes(d)[0] for name, d in search.space.items() if is_list(name)}
    resolved = plan.resolver(given)
    if given["holdout"] * resolved.settings["unlabeled_size"] < LEAST_HELD_OUT_IMAGES:
        raise InputError(
            f"holdout: a search scores on at least {LEAST_HELD_OUT_IMAGES} held-out images of U. "
            "Raise holdout or unlabeled_size."
        )
    if not resolved.method.has_classifier:
        raise InputError(f"method: {resolved.method.name} has no classifier for a search to score.")
    if resolved.dataset.partly_labelled and search.objective == "validation_accuracy":
        raise InputError(
            f"search: {search.objective} takes labels for U. Use proxy_accuracy or proxy_auc."
        )
    plan.warnings += _too_few_held_out(resolved, search.objective)

    # Trying every dimension's extremes finds bad values now, and shows which the method reads.
    read: set[str] = set()
    for name, dimension in search.space.items():
        for value in extremes(dimension):
            with blame(f"search: space: {name}"):
                read |= inputs_of(of_run, plan.resolver(given | {name: value}))[0].used
    space = {name: dimension for name, dimension in search.space.items() if name in read}
    point = plan.point(given)
    # Where each trial once had an estimate of π of its own, those trials are not this search's.
    corners = (plan.point(given | {n: v}).job for n, d in space.items() for v in extremes(d))
    estimates = {job.estimate.id for job in corners if job.estimate}
    seeds = search.seeds or (point.job.settings["seed"],)
    key = digest(
        [
            point.job.id,
            search.objective,
            sorted(space),
            *["one π"] * (len(estimates) > 1),
            *seeds[1:],
        ]
    )
    trials = int(min(search.trials, point_count(space)))
    return PointSearch(key, point, trials, space, seeds, search.pruner == "median")


def _too_few_held_out(resolved: Resolved, objective: str) -> list[str]:
    settings, counts = resolved.settings, resolved.dataset.class_counts
    if objective != "validation_accuracy":
        positives = settings["positive_count"]
    else:
        positives = sum(counts[number] for number in settings["positive_classes"])
    held = max(1, round(settings["holdout"] * positives))
    if held >= ENOUGH_HELD_OUT_POSITIVES:
        return []
    return [
        f"{settings['dataset']}: the hold-out has only {held} positives, too few for {objective} "
        f"to tell trials apart (about {ENOUGH_HELD_OUT_POSITIVES} would do). The winner may be "
        "luck. Raise holdout or the number of positives."
    ]
