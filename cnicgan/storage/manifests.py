"""Reads what sweeps planned. Tables pick their runs from here, so what is missing is known."""

from collections.abc import Mapping
from typing import Any

from .folder import ResultsFolder
from .formats import Document

# What a sweep file's `shows:` can ask the report for.
ITEMS = ("table1", "table2", *(f"figure{n}" for n in range(2, 8)), "claims", "variants", "curves")
# With fewer finished trials, the ranking of the settings is mostly chance.
MIN_TRIALS_FOR_IMPORTANCE = 50


def current_manifests(folder: ResultsFolder) -> list[Document]:
    """The sweeps as they now stand, newest first.

    A manifest is outdated once its command has been run again, or its file has been edited and run.
    """
    current: list[Document] = []
    searches = set()
    for manifest in sorted(folder.read_all("sweeps"), key=lambda manifest: -manifest["written"]):
        if any(_outdates(newer, manifest) for newer in current):
            continue
        current.append(manifest)
        manifest["searches"] = [s for s in manifest["searches"] if s["key"] not in searches]
        for search in manifest["searches"]:
            searches.add(search["key"])
            search["asked"] = asked_trials(folder, search["key"], search["space"])
    return [manifest for manifest in current if manifest["points"] or manifest["searches"]]


def _outdates(newer: Document, older: Document) -> bool:
    editions = {newer.get("edition"), older.get("edition")}
    edited = len(editions) > 1 and all(editions)
    return newer["name"] == older["name"] and (edited or newer["command"] == older["command"])


def asked_trials(folder: ResultsFolder, key: str, space: Mapping[str, Any]) -> list[Document]:
    """The trials that a search has sampled so far, in order, if they lie within `space`."""
    trials = sorted(folder.read_all(f"searches/{key}"), key=lambda trial: trial["asked"])
    for trial in trials:
        trial.setdefault("run_ids", [trial["run_id"]])
    return [t for t in trials if all(_within(t["params"][name], space[name]) for name in space)]


def _within(value: Any, dimension: Any) -> bool:
    if isinstance(dimension, Mapping):
        return bool(dimension["low"] <= value <= dimension["high"])
    return value in [list(choice) if isinstance(choice, tuple) else choice for choice in dimension]


def planned_runs(manifest: Document) -> tuple[set[str], int]:
    """The ids that a manifest names, and how many more runs its searches have to sample."""
    run_ids = {point["run_id"] for point in manifest["points"]}
    searches = manifest["searches"]
    run_ids |= {i for search in searches for trial in search["asked"] for i in trial["run_ids"]}
    lacking = ((s["trials"] - len(s["asked"])) * len(s.get("seeds", [0])) for s in searches)
    return run_ids, sum(max(0, runs) for runs in lacking)
