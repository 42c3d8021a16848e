"""`cnicgan remove`: takes sweeps, or the runs that no sweep needs, out of a results folder."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import typer

from cnicgan.errors import InputError, choose
from cnicgan.planning.jobs import Job
from cnicgan.planning.records import dataset_of
from cnicgan.storage.folder import (
    AN_ID,
    CHECKPOINT,
    MEASURES_FILE,
    RECORD_FILES,
    SAMPLES,
    WEIGHTS,
    ResultsFolder,
)
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import own
from cnicgan.storage.manifests import asked_trials, current_manifests, planned_runs

from ..progress.tensorboard import EVENTS_FILE
from .output import say

RUN_FILES = (*RECORD_FILES.values(), WEIGHTS, CHECKPOINT, SAMPLES, MEASURES_FILE)


def remove_from(path: Path, sweeps: Sequence[str], unneeded: bool, confirmed: bool) -> None:
    if bool(sweeps) == unneeded:
        raise InputError("name the sweeps to remove, or give --unneeded.")
    ResultsFolder.existing(path)
    with own(path, "cnicgan remove") as folder:
        files = sorted(folder.path.glob(f"sweeps/*.{AN_ID}.json"))
        manifests = {file: manifest for file in files if (manifest := folder.read(file))}
        if damaged := folder.take_warnings():  # What such a sweep needs cannot be known.
            raise InputError(f"{damaged[0]} Run that sweep again first.")
        known = {manifest["name"] for manifest in manifests.values()}
        names = {
            choose(name if name in known else Path(name).stem, known, "sweep") for name in sweeps
        }
        staying = [m for m in current_manifests(folder) if m["name"] not in names]
        kept = {(m["name"], m["written"]) for m in staying}
        going = {
            file: manifest
            for file, manifest in manifests.items()
            if manifest["name"] in names
            or (unneeded and (manifest["name"], manifest["written"]) not in kept)
        }
        runs = set(folder.run_ids()).difference(
            *(planned_runs(manifest)[0] for manifest in staying)
        )
        if names:
            runs &= {
                run_id for manifest in going.values() for run_id in _ever_planned(folder, manifest)
            }
        if not (runs or names):
            say("Every run is needed by a sweep. Nothing was removed.")
            return

        for run_id in sorted(runs):
            say(f"{run_id}  {_title(folder.record(run_id))}")
        what = " and ".join([*(f"the sweep {name}" for name in sorted(names)), f"{len(runs)} runs"])
        if not (confirmed or typer.confirm(f"Delete {what} for good?")):
            say("Nothing was removed.")
            return
        # The runs first: after an interruption the same command must still find the sweep.
        for run_id in runs:
            _remove_run(folder, run_id)
        searched = {search["key"] for manifest in staying for search in manifest["searches"]}
        for file, manifest in going.items():
            for key in {search["key"] for search in manifest["searches"]} - searched:
                _remove_search(folder, key)
            shutil.rmtree(file.with_suffix(""), ignore_errors=True)  # Our copy of its file.
            file.unlink()
        for name in names:
            (folder.path / "optuna" / f"{name}.db").unlink(missing_ok=True)
        say(f"Removed {what}.")


def _ever_planned(folder: ResultsFolder, manifest: Document) -> set[str]:
    trials = (t for search in manifest["searches"] for t in asked_trials(folder, search["key"], {}))
    return {p["run_id"] for p in manifest["points"]} | {i for t in trials for i in t["run_ids"]}


def _title(record: Document | None) -> str:
    if not record:
        return "unfinished"
    run = Job("run", record["run_id"], record["settings"], dataset_of(record))
    return f"{run.title} ({record['status']})"


def _remove_run(folder: ResultsFolder, run_id: str) -> None:
    _remove_files(folder.place("run", run_id), RUN_FILES)
    for curves in folder.path.glob(f"tensorboard/*-{run_id}"):
        _remove_files(curves, [EVENTS_FILE])


def _remove_search(folder: ResultsFolder, key: str) -> None:
    place = folder.path / "searches" / key
    _remove_files(place, [file.name for file in place.glob(f"{AN_ID}.json")])
    place.with_suffix(".importance.json").unlink(missing_ok=True)


def _remove_files(place: Path, names: Sequence[str]) -> None:
    """And the folder, unless the user has put something there."""
    for name in names:
        (place / name).unlink(missing_ok=True)
    with suppress(OSError):
        place.rmdir()
