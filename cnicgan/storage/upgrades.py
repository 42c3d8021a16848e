"""Brings what earlier releases stored into today's shape, on reading. Nothing else knows of them."""

import json
import shlex
from collections.abc import Callable, Iterable
from pathlib import PurePath
from typing import Any

import numpy as np

from ..data.catalog import CATALOG
from ..data.scale import SIXTEEN_BITS
from ..errors import notify
from .formats import Document

# The other built-in test sets have the same number of images in each class.
UNEVEN_TEST_SETS = {"mnist", "svhn"}
TEST_SIZES = {"mnist": (980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009)}


def record(stored: Document) -> Document:
    """With the value that the run had for each setting that was added to its groups afterwards."""
    from ..config import AS_BEFORE, RunConfig, fields_of  # `status` mostly does without pydantic.

    settings = stored["settings"]
    groups = {name.rpartition(".")[0] for name in settings}
    added = {n: v for n, v in AS_BEFORE.items() if n.rpartition(".")[0] in groups}
    stored = stored | {
        "settings": added | settings,
        "unread": sorted(added.keys() - settings.keys()),
        "data": {"scale": SIXTEEN_BITS} | stored["data"],
    }
    if "pretrain.steps" in settings:  # Every classifier reads it, so it is not `unread`.
        stored["settings"].setdefault("neighbours.count", 0)
    if "data_settings" not in stored:  # Any setting of a plugin may be one of its data source's.
        is_named = (
            stored["data"]["name"] not in CATALOG
            and not PurePath(stored["data"]["name"]).is_absolute()
        )
        stored["data_settings"] = [
            n for n in settings if is_named and n not in fields_of(RunConfig)
        ]
    if "trained_on" not in stored and stored["status"] == "done":
        stored["trained_on"] = _trained_on(stored["settings"])
    return stored


def _trained_on(settings: Document) -> Document:
    """How many images of U a hold-out took was not stored."""
    positives, unlabeled = settings["positive_count"], settings.get("unlabeled_size")
    if share := settings["holdout"]:
        classes = 1 if settings["merge_positives"] else len(settings["positive_classes"])
        positives -= min(max(round(share * positives), 1), positives - classes)
    return {"positive_count": positives, "unlabeled_size": None if share else unlabeled}


def measures(stored: Document, record_of_run: Callable[[], Document | None]) -> list[Document]:
    """As a list, oldest first. They were once kept by the metric's name, without its settings."""
    found = []
    for name, one in stored["measures"].items():
        if "metric" not in one:
            one = {"metric": name, "settings": {}, "lower_is_better": {}} | one
            if "macro_f1" in one["values"] and name == "classification":
                one["values"]["macro_f1"] *= _counted_over_tested(record_of_run() or {})
        found.append(one)
    return found


def _counted_over_tested(run: Document) -> float:
    """Macro F1 counted a zero for each class that was predicted although the test set lacks it."""
    rows = run.get("test_confusion", [[1]])
    tested = [any(row) for row in rows]
    predicted = [any(column) for column in zip(*rows, strict=True)]
    return sum(map(max, tested, predicted)) / sum(tested)


def binary_metrics(run: Document) -> dict[str, float]:
    """For a run that was not measured for them, as far as its confusion matrix tells.

    That has the shares of each class. Their sizes in the test set are known for built-in data only.
    """
    settings, data, rows = run["settings"], run["data"], np.array(run["test_confusion"])
    positives = settings["positive_classes"]
    if data["name"] not in CATALOG or data["name"] in UNEVEN_TEST_SETS - TEST_SIZES.keys():
        return {"binary_recall": float(rows[0, 0])} if len(rows) == 2 and rows[0].any() else {}
    sizes = np.array(TEST_SIZES.get(data["name"], [1] * len(data["class_names"])))
    others = [number for number in range(len(sizes)) if number not in positives]
    of_classes = [sizes[positives].sum()] if settings["merge_positives"] else sizes[positives]
    called = rows[:, :-1].sum(1) * [
        *of_classes,
        sizes[settings["test_negative_classes"] or others].sum(),
    ]
    found, real = called[:-1].sum(), sizes[positives].sum()
    return {
        "binary_precision": float(found / called.sum()) if called.any() else 0.0,
        "binary_recall": float(found / real),
        "binary_f1": float(2 * found / (called.sum() + real)),
    }


def fits_old_weights(
    network: str, trained: int | str, earlier: list[int | str], from_python: bool
) -> bool:
    """The revision of a network from Python once covered some values, in a way that is now gone."""
    if from_python and trained not in earlier:
        notify(
            f"an earlier release trained these weights, so an edit to the network {network!r} "
            "cannot be noticed. It must be defined as it was then."
        )
    return from_python or trained in earlier


def manifest(stored: Document) -> Document:
    words = [*shlex.split(stored["command"]), "", "", ""]
    origin = {"stem": stored["name"], "marks": []} | stored.get("origin", {})
    if "origin" not in stored and PurePath(words[2]).stem == stored["name"]:
        origin["typed"] = words[2]
    for point in stored["points"]:
        point.setdefault("measures", {})
    for place in (*stored["points"], *stored["searches"]):
        place |= {"arm": "", "of_arm": []} | place
    for search in stored["searches"]:
        search |= {"lower_is_better": False, "winner": None, "to_follow": 0} | search
        search.setdefault("without_winner", False)
        search.setdefault("seeds", [search["settings"]["seed"]])
        search.setdefault("prunes", len(search["seeds"]) == 1)
        if "awaiting" not in search:
            search["awaiting"] = _awaiting(search, stored["points"])
    return (
        {"edition": "", "arms": [], "plugins": [], "comparisons": []} | stored | {"origin": origin}
    )


def _awaiting(search: Document, points: list[Document]) -> list[Document]:
    """The runs that wait for a search's winner were only counted. Other arms show their seeds."""
    known = sorted({point["settings"]["seed"] for point in points})
    seeds = known if len(known) == search["to_follow"] else range(search["to_follow"])
    point = {name: search[name] for name in ("arm", "of_arm")}
    point["departures"] = {n: value for n, value in search["departures"].items() if n != "holdout"}
    return [point | {"settings": search["settings"] | {"seed": seed}} for seed in seeds]


def search_key(key: str, space: Any, manifests: Iterable[Document]) -> str | None:
    """The key under which an arm's trials are stored, if it is one from before ranges counted in it.

    Searches over other ranges would have added their trials, so then the arm starts afresh.
    """
    spaces = [s["space"] for m in manifests for s in m["searches"] if s["key"] == key]
    return key if spaces and all(one == json.loads(json.dumps(space)) for one in spaces) else None


def trial(stored: Document) -> Document:
    return {"run_ids": [stored["run_id"]]} | stored


def importance_file(name: str) -> str:
    """It was once named after the search's key alone."""
    return f"{name.partition('.')[0]}.importance.json"


def written(listing: str) -> dict[str, list[str]] | None:
    """The files that a report wrote, if they are listed by name alone."""
    return None if listing.startswith("{") else {name: [] for name in listing.splitlines()}


def estimator(state: dict[str, Any]) -> dict[str, Any]:
    state = {"_is_planar": False} | state if "_shape" in state else state
    if "unlabeled" in state:
        return state
    state = state | {"unlabeled": -1, "encoder": None, "device": "auto"}
    if model := state.get("_model"):
        labelled, unlabeled = (
            model.settings.get(n, 1) for n in ("positive_count", "unlabeled_size")
        )
        state |= {"_marker": 0, "_labelled_share": labelled / (labelled + unlabeled)}
    return state
