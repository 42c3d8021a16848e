"""Tables of what searches have tried and chosen."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from cnicgan.storage.formats import Document

from .cells import NO_WINNER
from .digits import MISSING, Digits
from .results import Results
from .text import describe, metric_label, setting_label, value_label

# A winner within this share of an end of its range may have wanted to go further.
EDGE = 0.05


def winners(results: Results, manifest: Document) -> tuple[pd.DataFrame, list[str]]:
    """What each arm's search has chosen, and a warning for each value at the edge of its range."""
    rows, warnings = [], []
    for search in (s for s in manifest["searches"] if s["winner"] or s["without_winner"]):
        problem, trials = problem_of(search), results.trials(search)
        has_won = [trial["params"] == search["winner"] for trial in search["asked"]]
        score = trials["objective"][has_won].max()
        is_unmeasured = (trials["status"] == "done") & trials["objective"].isna()
        has_failed = (trials["status"] == "failed") | is_unmeasured
        for name, value, edge in _chosen(search):
            rows.append(
                {
                    "Problem": problem,
                    "Arm": search["arm"],
                    "Setting": setting_label(name),
                    "Chosen": value,
                    "At the edge": edge or ("no" if search["winner"] else MISSING),
                    "Trials": len(trials),
                    "Failed": has_failed.sum(),
                    "Objective": metric_label(search["objective"]),
                    "Score": Digits.of(search["objective"], [score]).number(score),
                }
            )
            if edge:
                warnings.append(
                    f"On {problem}, {search['arm']} chose {name}={value}, at the {edge} "
                    "end of its range. A wider range may find better."
                )
    return pd.DataFrame(rows), warnings


def problem_of(search: Document) -> str:
    left_out = (*search["of_arm"], *search["space"], "holdout")
    place = [value_label(n, search["settings"][n]) for n in ("dataset", "positive_rate", "method")]
    changed = {name: value for name, value in search["departures"].items() if name not in left_out}
    return ", ".join(filter(None, [*place, describe(changed)]))


def edge_of(value: Any, dimension: Any) -> str:
    if isinstance(dimension, list):  # Of two choices each is an end, and 0 is an end by nature.
        is_scale = len(dimension) > 2 and all(type(choice) in (int, float) for choice in dimension)
        place = sorted(dimension).index(value) / (len(dimension) - 1) if is_scale else 0.5
    else:
        scale = math.log if dimension["log"] else float
        low, chosen, high = map(scale, (dimension["low"], value, dimension["high"]))
        place = (chosen - low) / (high - low)
    return "lower" * (place <= EDGE and value != 0) + "upper" * (place >= 1 - EDGE)


def _chosen(search: Document) -> Iterator[tuple[str, str, str]]:
    if not search["winner"]:
        yield from ((name, NO_WINNER, "") for name in search["space"])
        return
    for name, value in search["winner"].items():
        yield name, value_label(name, value), edge_of(value, search["space"][name])
