"""Copies of a sweep's results for other tools. All of them can be made again from the records."""

import itertools
import json
import sqlite3
import warnings
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

import optuna
from optuna.trial import TrialState

from cnicgan.storage.atomic import write_atomically
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import MIN_TRIALS_FOR_IMPORTANCE, importance_file
from cnicgan.storage.written import Written

from ..files.keeping import content_of, sweep_files
from ..files.plan import Plan
from ..files.points import measured
from .grid import GridStudy
from .search import SearchStudy, as_settings


def export_studies(
    folder: ResultsFolder, plan: Plan, grid: GridStudy | None, searches: Sequence[SearchStudy]
) -> Path | None:
    """Returns the sweep file of the winners, if the sweep has any."""
    name, winners = plan.sweep.name, []
    studies = {name: grid.study} if grid else {}
    # A result on a seed that chose the settings would flatter them.
    tuning = dict.fromkeys(seed for search in searches for seed in search.search.seeds)
    fresh = dict(zip(tuning, (s for s in itertools.count() if s not in tuning), strict=False))
    for number, search in enumerate(searches):
        study, point = optuna.create_study(direction=search.direction), search.search.point
        for trial in search.search.asked(folder):
            records = [record for i in trial["run_ids"] if (record := measured(folder, i))]
            if len(records) == len(trial["run_ids"]):
                study.add_trial(search.ended_trial(trial["params"], records))
        studies[name if len(searches) == 1 and not grid else f"{name}-{number}"] = study
        complete = study.get_trials(states=[TrialState.COMPLETE])
        if complete and not point.arm:
            # The hold-out was for choosing. The winner trains on everything.
            given = {n: value for n, value in point.given.items() if n != "holdout"}
            given["seed"] = fresh[search.search.seeds[0]]
            winners.append(given | as_settings(study.best_params))
        if len(complete) >= MIN_TRIALS_FOR_IMPORTANCE and len({t.value for t in complete}) > 1:
            with warnings.catch_warnings(action="ignore"):
                importance = optuna.importance.get_param_importances(study)
            file = importance_file(search.search.key, search.search.space)
            folder.write(file, {"importance": importance})
    _write_studies(folder, name, studies)
    is_settled = plan.searches and all(search.name in plan.winners for search in plan.searches)
    if plan.sweep.arms and is_settled:
        return _write_winners(folder, plan, *_with_fixed_arms(plan))
    if winners:
        return _write_winners(
            folder, plan, {"base": winners[0]} if len(winners) == 1 else {"grid": winners}
        )
    if (outdated := _winners_file(folder, plan)).exists():
        Written(outdated.parent).delete([outdated.name])
    return None


def _with_fixed_arms(plan: Plan) -> tuple[Document, str]:
    """The sweep without its search: each arm has what it won with at each point of the grid.

    Also returns a note on any arm that it leaves out, since its winners are another arm's runs.
    """
    content, axes = content_of(plan.sweep), [name for name in plan.sweep.axes if name != "seed"]
    del content["search"]
    content["base"] = {name: value for name, value in content["base"].items() if name != "holdout"}
    first_with, note = dict[frozenset[str], str](), ""
    for arm in plan.sweep.arms:
        won, runs = {}, frozenset(point.job.id for point in plan.points if point.arm == arm.name)
        if first_with.setdefault(runs, arm.name) != arm.name:
            note += f" {arm.name} has the runs of {first_with[runs]}, and is left out."
            del content["arms"][arm.name]
            content.pop("decide", None)  # Its entries may name that arm.
            continue
        for point in (point for point in plan.points if point.arm == arm.name):
            at = {name: point.given[name] for name in axes if name in point.given}
            won[repr(at)] = {"at": at, "base": {name: point.given[name] for name in point.of_arm}}
        # Where one line of the grid has more axes than another, its entry comes later, and holds.
        entries = sorted(won.values(), key=lambda entry: (len(entry["at"]), repr(entry["at"])))
        is_uniform = all(entry["base"] == entries[0]["base"] for entry in entries)
        content["arms"][arm.name] = (
            {"base": entries[0]["base"]} if is_uniform else {"points": entries}
        )
    return content, note


def _write_studies(folder: ResultsFolder, name: str, studies: dict[str, optuna.Study]) -> None:
    target, stamp = folder.path / "optuna" / f"{name}.db", _stamp_of(studies)
    if _stamp_in(target) == stamp:
        return  # Storing a trial takes milliseconds, and there may be thousands.
    # Built in memory and copied, because SQLite's locks fail on many shared file systems.
    with closing(sqlite3.connect(":memory:")) as database:
        storage = optuna.storages.RDBStorage("sqlite://", {"creator": lambda: database})
        for study_name, source in studies.items():
            study = optuna.create_study(
                storage=storage, study_name=study_name, direction=source.direction
            )
            study.add_trials(source.trials)
        database.execute(f"PRAGMA user_version = {stamp}")
        content = database.serialize()
        storage.engine.dispose()
    write_atomically(target, content)


def _stamp_of(studies: dict[str, optuna.Study]) -> int:
    """A checksum of the trials in any order, which fits SQLite's `user_version`."""
    trials = sorted(
        json.dumps(
            [name, t.state, t.value, t.params, t.distributions, t.user_attrs],
            default=str,
            sort_keys=True,
        )
        for name, study in studies.items()
        for t in study.trials
    )
    return zlib.crc32(json.dumps([optuna.__version__, *studies, *trials]).encode()) >> 1


def _stamp_in(file: Path) -> int | None:
    without_locks = f"{file.absolute().as_uri()}?mode=ro&immutable=1"
    with suppress(sqlite3.Error), closing(sqlite3.connect(without_locks, uri=True)) as database:
        if database.execute("PRAGMA quick_check").fetchone() == ("ok",):
            return database.execute("PRAGMA user_version").fetchone()[0]
    return None


def _winners_file(folder: ResultsFolder, plan: Plan) -> Path:
    return folder.path / "winners" / f"{plan.sweep.name}-best.yaml"


def _write_winners(folder: ResultsFolder, plan: Plan, content: Document, note: str = "") -> Path:
    sweep, target = plan.sweep, _winners_file(folder, plan)
    assert sweep.search is not None
    comment = f"The best trial at each grid point, by {sweep.search.objective}.{note}"
    files = sweep_files(target, target.with_name(sweep.name), sweep, content, comment)
    return target.with_name(Written(target.parent).write(files)[target.name])
