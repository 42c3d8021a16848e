"""The paper's claims. Their comparisons are the entries of `decide:` that name a `claim`."""

import pandas as pd

from .. import sequential
from ..cells import Source, cells_of
from ..decisions import UNDECIDED, Decision, latest_decisions
from ..text import describe

MAIN_RECIPE = "compact"
SUPPORTED, NOT_SUPPORTED, TOO_FEW = "supported", "not supported", "too few runs to say"
VERDICTS = {
    **dict.fromkeys((sequential.GAIN, sequential.SMALL, sequential.BETTER), SUPPORTED),
    **dict.fromkeys((sequential.NO_GAIN, sequential.LARGE), NOT_SUPPORTED),
    **dict.fromkeys((sequential.WORSE, sequential.EQUAL), NOT_SUPPORTED),
}
COLUMNS = [
    *("claim", "dataset", "recipe", "title", "kind", "comparison", "metric", "margin"),
    *("seeds", "mean", "low", "high", "verdict", "is_final"),
    *("seeds_failed", "weak_oracle", "flagged_runs"),
]


def claims(results: Source) -> pd.DataFrame:
    """A row for each comparison behind a claim: its mean difference, interval and verdict."""
    asked = (one for one in latest_decisions(cells_of(results)) if "claim" in one.comparison)
    table = pd.DataFrame(map(_row, asked), columns=COLUMNS)
    return table.sort_values("claim", kind="stable", ignore_index=True)


def _row(one: Decision) -> dict:
    comparison, first = one.comparison, one.cells[0]
    conditions = {n: v for n, v in one.conditions.items() if n not in ("dataset", "recipe")}
    recipe = first.titles["recipe"] * (first.planned["recipe"] != MAIN_RECIPE)
    # The seeds that survived flatter whichever side has failed.
    verdict = TOO_FEW if one.seeds_failed else VERDICTS.get(one.verdict, TOO_FEW)
    return {
        "dataset": first.dataset,
        "recipe": first.planned["recipe"],
        "title": ", ".join(filter(None, [first.titles["dataset"], recipe, describe(conditions)])),
        "kind": comparison.get("name", comparison["title"]),
        "comparison": comparison["title"],
        **{name: comparison[name] for name in ("claim", "metric", "margin")},
        **one.interval._asdict(),
        "verdict": verdict,
        "is_final": one.verdict in (*VERDICTS, UNDECIDED),
        "seeds_failed": one.seeds_failed,
        "weak_oracle": one.has_weak_oracle,
        "flagged_runs": " ".join(one.flagged),
    }
