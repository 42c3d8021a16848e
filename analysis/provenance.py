"""What stands behind the numbers: the evaluators, the starting weights and the cost."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import pandas as pd

from cnicgan.storage.formats import Document

from .digits import in_percent
from .text import dataset_titles


def evaluators(records: Collection[Document]) -> pd.DataFrame:
    data = [record["data"] for record in records]
    jpeg = {one["name"] for one in data if one["encoding"] == "jpeg"}
    titles = dataset_titles((one["name"] for one in data), jpeg)
    rows = {
        (
            titles[record["data"]["name"]],
            str(record["settings"]["positive_classes"]),
            judge["id"],
            in_percent(judge["oracle_accuracy"], 2),
            in_percent(judge["scorer_accuracy"], 2),
        )
        for record in records
        if (judge := record.get("evaluator"))
    }
    columns = ["Data set", "Positive classes", "Evaluator", "As oracle", "As scorer"]
    return pd.DataFrame(sorted(rows), columns=columns)


def core_hours(records: Iterable[Document]) -> float:
    """The CPU time of these runs, with each oracle and pretrained classifier counted once."""
    seconds: dict[str, float] = {}
    for record in records:
        seconds[record.get("trained_as") or record["run_id"]] = record.get("cpu_seconds", 0.0)
        seconds |= record.get("shared_cpu_seconds", {})
    return sum(seconds.values()) / 3600


def unlike_starts(records: Iterable[Document]) -> int:
    """In how many cases these runs share a pretraining's id, but not its weights.

    That happens when it was made more than once, on processors that round differently.
    """
    seen: dict[tuple[str, str], set[Any]] = defaultdict(set)
    for record in records:
        oracle = record.get("evaluator", {}).get("id")
        # The pretraining comes last, after any estimate of π that it needed.
        for shared in [job for job in record.get("shared_cpu_seconds", {}) if job != oracle][-1:]:
            # Format 1 did not always have the checksum, but the accuracy shows most differences.
            seen[shared, "accuracy"].add(record.get("metrics", {}).get("pu_accuracy_initial"))
            seen[shared, "checksum"].add(record.get("shared_checksums", {}).get(shared))
    return len({shared for (shared, _), found in seen.items() if len(found - {None}) > 1})
