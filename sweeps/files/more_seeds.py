"""Adds seeds to the comparisons that are still open."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace

from cnicgan.parts.plugins import use_plugins
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document

from .deciding import Comparison
from .manifesting import content_of
from .plan import Plan
from .points import Point, cell_of
from .sweep import Sweep

Judge = Callable[[ResultsFolder, Document], list[tuple[int, bool]]]
"""For each comparison of a manifest: how many seeds it takes so far, and whether it has ended."""


def add_seeds(plan: Plan, folder: ResultsFolder, judge: Judge) -> list[Point]:
    """Those of each look that the folder's records call for. Returns the new points.

    It starts from the grid, since a run that has been tried again may decide at an earlier look.
    """
    added: list[Point] = []
    for study in (study for study in plan.sweep.studies if plan.comparisons.get(study.stem)):
        earlier = {(cell_of(p, study.axes), p.job.id) for p in plan.drop_further_seeds(study)}
        while points := _extend(plan, study, (n for n, _ in _judged(plan, study, folder, judge))):
            added += (p for p in points if (cell_of(p, study.axes), p.job.id) not in earlier)
    return added


def add_all_seeds(plan: Plan, folder: ResultsFolder, judge: Judge) -> None:
    """As if no open comparison were ever decided: the most that the sweep can cost."""
    for study in (study for study in plan.sweep.studies if plan.comparisons.get(study.stem)):
        judged = zip(plan.comparisons[study.stem], _judged(plan, study, folder, judge), strict=True)
        counts = [needed if has_ended else len(one.seeds) for one, (needed, has_ended) in judged]
        _extend(plan, study, counts)
        wanted = _wanted(plan.comparisons[study.stem], counts, study)
        for number, search in enumerate(
            plan.searches
        ):  # Those without a winner have no points yet.
            followers = (
                given | {"seed": seed}
                for given in search.followers
                for seed in [
                    given.get("seed", 0),
                    *wanted.get(cell_of(plan.point(given, search.point.arm), study.axes), ()),
                ]
            )
            distinct = {frozenset(given.items()): given for given in followers}
            plan.searches[number] = replace(search, followers=tuple(distinct.values()))


def _judged(
    plan: Plan, study: Sweep, folder: ResultsFolder, judge: Judge
) -> list[tuple[int, bool]]:
    if not folder.run_ids():
        return [(comparison.looks[0], False) for comparison in plan.comparisons[study.stem]]
    use_plugins(plan.sweep.plugins)
    manifest = {"name": study.name, "command": "", "written": 0, **content_of(plan, study)}
    return judge(folder, json.loads(json.dumps(manifest)))


def _wanted(
    comparisons: list[Comparison], counts: Iterable[int], study: Sweep
) -> dict[tuple, set[int]]:
    wanted: dict[tuple, set[int]] = {}
    for comparison, count in zip(comparisons, counts, strict=True):
        for _, place in comparison.terms:
            wanted.setdefault(cell_of(place.point, study.axes), set()).update(
                comparison.seeds[:count]
            )
    return wanted


def _extend(plan: Plan, study: Sweep, counts: Iterable[int]) -> list[Point]:
    """An arm's further seeds have its winner's settings."""
    wanted, examples = _wanted(plan.comparisons[study.stem], counts, study), {}
    for point in plan.by_study[study.stem]:
        examples[cell := cell_of(point, study.axes)] = point
        wanted.get(cell, set()).discard(point.job.settings["seed"])
    points = [
        replace(plan.point(point.given | {"seed": seed}, point.arm, point.of_arm), is_further=True)
        for cell, point in examples.items()
        for seed in wanted.get(cell, ())
    ]
    return plan.add_points(study, sorted(points, key=lambda point: point.job.settings["seed"]))
