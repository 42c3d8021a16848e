"""Brings what earlier releases stored into today's shape, on reading. Nothing else knows of them."""

import shlex
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from ..data.catalog import CATALOG
from ..data.scale import SIXTEEN_BITS
from .formats import Document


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
        search.setdefault("seeds", [search["settings"]["seed"]])
        search.setdefault("prunes", len(search["seeds"]) == 1)
    return {"edition": "", "arms": [], "plugins": []} | stored | {"origin": origin}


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
