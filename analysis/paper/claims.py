"""The verdicts on the paper's claims, from the entries of `decide:` that name a `claim`."""

from collections.abc import Iterator

import pandas as pd

from cnicgan.claims import COMPARISONS
from cnicgan.storage.formats import Document

from .. import sequential
from ..cells import Source, cells_of
from ..decisions import UNDECIDED, Decision, latest_decisions
from ..labels import CEILING
from ..metrics import lower_is_better
from ..text import DATASET_LABELS, describe

MAIN_RECIPE = "compact"
SUPPORTED, NOT_SUPPORTED, TOO_FEW = "supported", "not supported", "too few runs to say"
VERDICTS = {
    **dict.fromkeys((sequential.GAIN, sequential.SMALL, sequential.BETTER), SUPPORTED),
    **dict.fromkeys((sequential.NO_GAIN, sequential.LARGE), NOT_SUPPORTED),
    **dict.fromkeys((sequential.WORSE, sequential.EQUAL), NOT_SUPPORTED),
}
YES, NO, OPEN, NOT_ASKED = "yes", "no", "open", "not asked"
PLACE = ["dataset", "recipe", "title"]
COLUMNS = [
    *("claim", *PLACE, "part", "kind", "comparison", "is_own", "metric", "margin"),
    *("seeds", "mean", "low", "high", "verdict", "answer"),
    *("seeds_failed", "weak_oracle", "flagged_runs"),
]


def claims(results: Source) -> pd.DataFrame:
    """A row for each comparison behind a claim: its mean difference, interval and verdict."""
    return claims_among(latest_decisions(cells_of(results)))


def claims_among(decided: list[Decision]) -> pd.DataFrame:
    asked = [_row(one) for one in decided if "claim" in one.comparison]
    usual = {dataset: rank for rank, dataset in enumerate(DATASET_LABELS)}
    rows = sorted(
        [*asked, *_not_asked(asked)],
        key=lambda row: (row["part"], usual.get(row["dataset"], len(usual)), row["title"]),
    )
    named = (row | {"claim": int(row["part"][0]), "kind": COMPARISONS[row["part"]]} for row in rows)
    return pd.DataFrame(named, columns=COLUMNS)


def _row(one: Decision) -> Document:
    comparison, first, found = one.comparison, one.cells[0], one.interval
    if lower_is_better(one.cells, comparison["metric"]):  # So that a gain is above zero.
        found = -found
    # The seeds that survived flatter whichever side has failed.
    verdict = TOO_FEW if one.seeds_failed else VERDICTS.get(one.verdict, TOO_FEW)
    is_open = one.verdict in (*VERDICTS, UNDECIDED)
    return {
        "dataset": first.dataset,
        "recipe": first.planned["recipe"],
        "title": _title(one),
        "part": comparison["claim"],
        "comparison": comparison["title"],
        "is_own": "own sweep" in comparison["changed"],
        **{name: comparison[name] for name in ("metric", "margin")},
        **found._asdict(),
        "verdict": verdict,
        "answer": {SUPPORTED: YES, NOT_SUPPORTED: NO}.get(
            verdict, OPEN if is_open else one.verdict
        ),
        "seeds_failed": one.seeds_failed,
        "weak_oracle": one.has_weak_oracle,
        "flagged_runs": " ".join(one.flagged),
    }


def _title(one: Decision) -> str:
    """The data, and whatever makes it another question than the built-in studies ask."""
    first = one.cells[0]
    changed = {
        name: values if values[1:] else values[0]
        for name, values in one.comparison["changed"].items()
        if name not in ("dataset", "recipe")
    }
    words = [
        " + ".join(dict.fromkeys(cell.titles["dataset"] for cell in one.cells)),
        first.titles["recipe"] * (first.planned["recipe"] != MAIN_RECIPE),
        describe(changed),
        CEILING * one.is_ceiling,
    ]
    return ", ".join(filter(None, words))


def _not_asked(asked: list[Document]) -> Iterator[Document]:
    """The parts that a claim lacks where it has others. Without them it cannot be supported."""
    found = {(row["part"], *(row[name] for name in PLACE)) for row in asked}
    wanted = {
        (other, *place) for part, *place in found for other in COMPARISONS if other[0] == part[0]
    }
    for part, *place in wanted - found:
        lacking = {"seeds": 0, "seeds_failed": 0, "weak_oracle": False, "is_own": False}
        outcome = {"part": part, "verdict": TOO_FEW, "answer": NOT_ASKED}
        yield dict(zip(PLACE, place, strict=True)) | lacking | outcome
