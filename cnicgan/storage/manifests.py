"""Reads what sweeps planned. Tables pick their runs from here, so what is missing is known."""

from collections.abc import Container, Mapping
from typing import Any

from .folder import ResultsFolder
from .formats import Document

# What a sweep file's `shows:` can ask the report for.
ITEMS = ("table1", "table2", *(f"figure{number}" for number in range(2, 8)), "variants")
# With fewer finished trials, the ranking of the settings is mostly chance.
MIN_TRIALS_FOR_IMPORTANCE = 50


def current_manifests(folder: ResultsFolder, ended: Container[str]) -> list[Document]:
    """The folder's manifests, newest first. `ended` has the ids of the runs with a record.

    When a command is run again with an edited sweep file, its older manifest keeps only the runs
    that ended: they still count, and what it never reached is no longer missing.
    """
    manifests = sorted(folder.read_all("sweeps"), key=lambda manifest: -manifest["written"])
    commands, searches = set(), set()
    for manifest in manifests:
        superseded = (manifest["command"], manifest["name"]) in commands
        if superseded:
            manifest["points"] = [p for p in manifest["points"] if p["run_id"] in ended]
        commands.add((manifest["command"], manifest["name"]))
        manifest["searches"] = [s for s in manifest["searches"] if s["key"] not in searches]
        for search in manifest["searches"]:
            searches.add(search["key"])
            search["asked"] = asked_trials(folder, search["key"], search["space"])
            if superseded:
                search["asked"] = [t for t in search["asked"] if t["run_id"] in ended]
                search["trials"] = len(search["asked"])
    return [manifest for manifest in manifests if manifest["points"] or manifest["searches"]]


def asked_trials(folder: ResultsFolder, key: str, space: Mapping[str, Any]) -> list[Document]:
    """The trials that a search has sampled so far, in order, if they lie within `space`."""
    trials = sorted(folder.read_all(f"searches/{key}"), key=lambda trial: trial["asked"])
    return [t for t in trials if all(_within(t["params"][name], space[name]) for name in space)]


def _within(value: Any, dimension: Any) -> bool:
    if isinstance(dimension, Mapping):
        return bool(dimension["low"] <= value <= dimension["high"])
    return value in [list(choice) if isinstance(choice, tuple) else choice for choice in dimension]


def planned_runs(manifest: Document) -> tuple[set[str], int]:
    """The ids that a manifest names, and how many more trials its searches have to sample."""
    run_ids = {point["run_id"] for point in manifest["points"]}
    searches = manifest["searches"]
    run_ids |= {trial["run_id"] for search in searches for trial in search["asked"]}
    return run_ids, sum(max(0, search["trials"] - len(search["asked"])) for search in searches)
