"""A point of a sweep's grid, and the search at one."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from cnicgan.config import Settings, frozen
from cnicgan.errors import InputError, blame
from cnicgan.planning.inputs import inputs_of, of_run
from cnicgan.planning.jobs import RunJob, digest
from cnicgan.planning.resolve import Resolved
from cnicgan.planning.settings import is_list
from cnicgan.storage.folder import ResultsFolder, with_measures
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import asked_trials, endings_of

from .space import OF_THE_HOLDOUT, Dimension, Search, extremes, objectives, point_count

SEARCH_HOLDOUT = 0.2
LEAST_HELD_OUT_IMAGES = 20
# With fewer, the standard error of either objective is above two points or so.
ENOUGH_HELD_OUT_POSITIVES = 100


@dataclass(frozen=True)
class Point:
    job: RunJob
    given: Settings
    departures: Settings
    arm: str = ""
    of_arm: tuple[str, ...] = ()
    """The settings that its arm has given it."""
    is_further: bool = False
    """An open comparison has added its seed."""


@dataclass(frozen=True)
class PointSearch:
    """The search at one point of the grid."""

    key: str
    """Names the search among those in a folder. More trials keep it, and so does a changed range,
    except in an arm."""
    point: Point
    trials: int
    space: dict[str, Dimension]
    seeds: tuple[int, ...]
    prunes: bool
    objective: str
    lower_is_better: bool
    is_measured_apart: bool
    """Its objective is a metric's, which a job of its own adds to a finished run."""
    followers: tuple[Settings, ...] = ()
    """Of an arm: the points of the grid that are trained with the winner."""
    key_of_any_range: str = ""
    """Of an arm: the key that the search would have outside one."""

    @property
    def name(self) -> tuple[str, str]:
        return self.key, self.point.arm

    def asked(self, folder: ResultsFolder) -> list[Document]:
        """An arm has no more than its share, however many an earlier command has sampled."""
        return asked_trials(folder, self.key, self.space)[: self.trials if self.point.arm else None]

    def is_settled(self, record: Document | None) -> bool:
        """A run that is done may still have to be measured."""
        if record is None or record["status"] not in endings_of(self.prunes):
            return False
        return (
            record["status"] != "done"
            or not self.is_measured_apart
            or self.objective in record["metrics"]
        )

    def is_complete(self, folder: ResultsFolder) -> bool:
        """Whether a command would find no trial to start, or to try again."""
        asked = self.asked(folder)
        records = (measured(folder, run_id) for trial in asked for run_id in trial["run_ids"])
        return len(asked) >= self.trials and all(map(self.is_settled, records))

    def score(self, records: Iterable[Document | None]) -> float | None:
        """Of a trial, if all of its runs are done and measured."""
        found = [(record or {}).get("metrics", {}).get(self.objective) for record in records]
        return None if None in found else statistics.fmean(found)

    def winner(self, folder: ResultsFolder) -> Settings | None:
        """The settings of the best trial so far. Of equal ones, the first."""
        scored = [
            (score * (1 if self.lower_is_better else -1), number, trial["params"])
            for number, trial in enumerate(self.asked(folder))
            if (score := self.score(measured(folder, i) for i in trial["run_ids"])) is not None
        ]
        return {name: frozen(value) for name, value in min(scored)[2].items()} if scored else None


def cell_of(point: Point, axes: Iterable[str]) -> tuple:
    """The same for points that differ only in their seed."""
    return point.arm, *(point.job.given[name] for name in axes if name != "seed")


def measured(folder: ResultsFolder, run_id: str) -> Document | None:
    record = folder.record(run_id)
    is_done = record and record["status"] == "done"
    return with_measures(record, folder.measures(run_id, record)) if record and is_done else record


def search_at(
    point_of: Callable[[Settings], Point], given: Settings, search: Search
) -> tuple[PointSearch, list[str]]:
    """With warnings."""

    def resolve(settings: Settings) -> Resolved:
        resolved = point_of(settings).job.resolved
        assert resolved
        return resolved

    given = {"holdout": SEARCH_HOLDOUT} | {n: v for n, v in given.items() if n not in search.space}
    given |= {"seed": search.seeds[0]} if search.seeds else {}
    # Widths and strides must match, so the recipe's list cannot stand in for a searched one.
    given |= {name: extremes(d)[0] for name, d in search.space.items() if is_list(name)}
    resolved = resolve(given)
    if given["holdout"] * resolved.settings["unlabeled_size"] < LEAST_HELD_OUT_IMAGES:
        raise InputError(
            f"holdout: a search scores on at least {LEAST_HELD_OUT_IMAGES} held-out images of U. "
            "Raise holdout or unlabeled_size."
        )
    objective, method = objectives()[search.objective], resolved.method
    for need, has in {"classifier": method.has_classifier, "generator": method.has_gan}.items():
        if need in objective.needs and not has:
            raise InputError(f"method: {method.name} has no {need} for a search to score.")
    if resolved.dataset.partly_labelled and (
        search.objective == "validation_accuracy" or "oracle" in objective.needs
    ):
        raise InputError(
            f"search: {search.objective} takes labels for U. Use proxy_accuracy or proxy_auc."
        )

    # Trying every dimension's extremes finds bad values now, and shows which the method reads.
    read: set[str] = set()
    for name, dimension in search.space.items():
        for value in extremes(dimension):
            with blame(f"search: space: {name}"):
                read |= inputs_of(of_run, resolve(given | {name: value}))[0].used
    space = {name: dimension for name, dimension in search.space.items() if name in read}
    point = point_of(given)
    # Where each trial once had an estimate of π of its own, those trials are not this search's.
    corners = (point_of(given | {n: v}).job for n, d in space.items() for v in extremes(d))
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
    prunes, lower = search.pruner == "median", objective.lower_is_better
    scoring = search.objective, lower, bool(objective.metric)
    found = PointSearch(key, point, trials, space, seeds, prunes, *scoring)
    return found, _too_few_held_out(resolved, search.objective)


def _too_few_held_out(resolved: Resolved, objective: str) -> list[str]:
    settings, counts = resolved.settings, resolved.dataset.class_counts
    if objective != "validation_accuracy":
        positives = settings["positive_count"]
    else:
        positives = sum(counts[number] for number in settings["positive_classes"])
    held = max(1, round(settings["holdout"] * positives))
    if held >= ENOUGH_HELD_OUT_POSITIVES or objective not in OF_THE_HOLDOUT:
        return []
    return [
        f"{settings['dataset']}: the hold-out has only {held} positives, too few for {objective} "
        f"to tell trials apart (about {ENOUGH_HELD_OUT_POSITIVES} would do). The winner may be "
        "luck. Raise holdout or the number of positives."
    ]
