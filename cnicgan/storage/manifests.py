"""Reads what sweeps planned. Tables pick their runs from here, so what is missing is known."""

import json
import zlib
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .folder import ResultsFolder
from .formats import Document

# What a sweep file's `shows:` can ask the report for.
ITEMS = (
    "table1",
    "table2",
    *(f"figure{n}" for n in range(2, 8)),
    "distribution",
    "claims",
    "variants",
    "curves",
)
# With fewer finished trials, the ranking of the settings is mostly chance.
MIN_TRIALS_FOR_IMPORTANCE = 50


def current_manifests(folder: ResultsFolder) -> list[Document]:
    """The sweeps as they now stand, newest first.

    A manifest is outdated once its command has been run again, or its file has been edited and run.
    """
    current: dict[str, list[Document]] = defaultdict(list)
    for manifest in sorted(folder.manifests().values(), key=lambda manifest: -manifest["written"]):
        newer = current[manifest["name"]]
        if any(_outdates(other, manifest) for other in newer):
            continue
        shown = [(s["key"], s["space"], s["arm"]) for other in newer for s in other["searches"]]
        manifest["searches"] = [
            s for s in manifest["searches"] if (s["key"], s["space"], s["arm"]) not in shown
        ]
        newer.append(with_trials(folder, manifest))
    planning = (
        m for of_sweep in current.values() for m in of_sweep if m["points"] or m["searches"]
    )
    return sorted(planning, key=lambda manifest: -manifest["written"])


def with_trials(folder: ResultsFolder, manifest: Document) -> Document:
    """Gives each search the trials that it has `asked` for. An arm has no more than its share."""
    for search in manifest["searches"]:
        most = search["trials"] if search["arm"] else None
        search["asked"] = asked_trials(folder, search["key"], search["space"])[:most]
    return manifest


def _outdates(newer: Document, older: Document) -> bool:
    versions = {newer["edition"], older["edition"]}  # Of the sweep file and its plugins.
    return (len(versions) > 1 and all(versions)) or newer["command"] == older["command"]


def asked_trials(folder: ResultsFolder, key: str, space: Mapping[str, Any]) -> list[Document]:
    """The trials that a search has sampled so far, in order, if they lie within `space`."""
    trials = folder.trials(key)
    return [t for t in trials if all(_within(t["params"][name], space[name]) for name in space)]


def endings_of(prunes: bool) -> tuple[str, ...]:
    """The statuses that settle a run. One that another search has pruned is still to do."""
    return ("done", "pruned") if prunes else ("done",)


def settled_by(manifest: Document) -> tuple[str, ...]:
    return endings_of(any(search["prunes"] for search in manifest["searches"]))


def _within(value: Any, dimension: Any) -> bool:
    if isinstance(dimension, Mapping):
        return bool(dimension["low"] <= value <= dimension["high"])
    return value in [list(choice) if isinstance(choice, tuple) else choice for choice in dimension]


def planned_runs(manifest: Document) -> tuple[set[str], int]:
    """The ids that a manifest names, and how many more runs its searches will lead to."""
    run_ids = {point["run_id"] for point in manifest["points"]}
    searches = manifest["searches"]
    run_ids |= {i for search in searches for trial in search["asked"] for i in trial["run_ids"]}
    return run_ids, sum(runs_to_sample(search) + search["to_follow"] for search in searches)


def runs_to_sample(search: Document) -> int:
    return max(0, search["trials"] - len(search["asked"])) * len(search["seeds"])


def importance_file(key: str, space: Mapping[str, Any]) -> str:
    """Searches over the same settings share a key, and their trials as far as their ranges allow."""
    ranges = zlib.crc32(json.dumps(space, sort_keys=True).encode())
    return f"searches/{key}.{ranges:08x}.importance.json"
