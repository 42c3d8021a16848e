"""Copies of a sweep's results for other tools. All of them can be made again from the records."""

import io
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import optuna
from optuna.trial import FrozenTrial, TrialState
from ruamel.yaml import YAML

from cnicgan.storage.atomic import write_atomically
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import MIN_TRIALS_FOR_IMPORTANCE

from ..files.plan import Plan
from .grid import GridStudy
from .search import SearchStudy, as_settings


def export_searches(
    folder: ResultsFolder, plan: Plan, searches: Sequence[SearchStudy]
) -> Path | None:
    """Returns the sweep file of the winners, if any trial is done."""
    name, studies, winners = plan.sweep.name, {}, []
    for number, search in enumerate(searches):
        study = optuna.create_study(direction="maximize")
        for trial in plan.trials_so_far(search.search, folder):
            if record := folder.record(trial["run_id"]):
                study.add_trial(search.ended_trial(trial["params"], record))
        studies[name if len(searches) == 1 else f"{name}-{number}"] = study.trials
        complete = study.get_trials(states=[TrialState.COMPLETE])
        if complete:
            # The hold-out was for choosing. The winner trains on everything.
            given = {n: value for n, value in search.search.point.given.items() if n != "holdout"}
            winners.append(given | as_settings(study.best_params))
        if len(complete) >= MIN_TRIALS_FOR_IMPORTANCE and len({t.value for t in complete}) > 1:
            with warnings.catch_warnings(action="ignore"):
                importance = optuna.importance.get_param_importances(study)
            folder.write(
                f"searches/{search.search.key}.importance.json", {"importance": importance}
            )
    _write_studies(folder, name, studies)
    return _write_winners(folder, plan, winners) if winners else None


def _write_studies(folder: ResultsFolder, name: str, studies: dict[str, list[FrozenTrial]]) -> None:
    # Built elsewhere and copied, because SQLite's locks fail on many shared file systems.
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "studies.db"
        storage = optuna.storages.RDBStorage(f"sqlite:///{file}")
        for study_name, trials in studies.items():
            study = optuna.create_study(
                storage=storage, study_name=study_name, direction="maximize"
            )
            study.add_trials(trials)
        storage.engine.dispose()
        write_atomically(folder.path / "optuna" / f"{name}.db", file.read_bytes())


def _write_winners(folder: ResultsFolder, plan: Plan, winners: list[Document]) -> Path:
    sweep, place = plan.sweep, folder.path / "winners"
    assert sweep.search is not None
    content: Document = {"base": winners[0]} if len(winners) == 1 else {"grid": winners}
    for plugin in sweep.plugins:
        for name, source in plugin.files.items():
            write_atomically(place / sweep.name / name, source.encode())
        content.setdefault("plugins", []).append(f"{sweep.name}/{plugin.name}")
    text = io.BytesIO()
    text.write(f"# The best trial at each grid point, by {sweep.search.objective}.\n".encode())
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style = False
    yaml.representer.ignore_aliases = lambda data: True
    yaml.dump(content, text)
    target = place / f"{sweep.name}-best.yaml"
    write_atomically(target, text.getvalue())
    return target


def export_grid(folder: ResultsFolder, plan: Plan, grid: GridStudy) -> None:
    _write_studies(folder, plan.sweep.name, {plan.sweep.name: grid.study.trials})
