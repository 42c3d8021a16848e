"""The paper's claims, each as comparisons whose differences are paired by seed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from cnicgan.columns import NUMBERS

from .. import sequential
from ..cells import Cell, Cells, Source, cells_of
from ..digits import in_percent
from ..labels import Block
from ..statistics import Difference, Interval, contrast, difference
from ..text import method_label, percent
from .figures import by_start, start_of
from .items import AMOUNT, CASE, RATE, blocks_for, cases, is_weak

CLAIMS = {
    1: "CNI-CGAN improves on the original PU classifier",
    2: "It beats CGAN-A and RCGAN-U, most of all at low positive rates",
    3: "Its labels are cleaner than CGAN-A's, and its images better than CGAN-P's",
    4: "It is robust to the initial PU accuracy",
    5: "With more unlabeled data its accuracy rises slightly, and it stays ahead of its rivals",
    6: "It beats the same training without a generator (our own question)",
    7: "It does as well with few negatives in U as with half (our own question)",
}
OURS, ACCURACY, LABELS = "cni-cgan", "pu_accuracy", "generator_label_accuracy"
SUPPORTED, NOT_SUPPORTED, TOO_FEW = "supported", "not supported", "too few runs to say"
VERDICTS: dict[str | None, str] = {
    sequential.GAIN: SUPPORTED,
    sequential.SMALL: SUPPORTED,
    sequential.NO_GAIN: NOT_SUPPORTED,
    sequential.LARGE: NOT_SUPPORTED,
    None: TOO_FEW,
}

# Half of the error for each of two looks would do, were the second's size not chosen by the first.
CONFIDENCE_OF_A_LOOK = 0.98
# The least gain that would matter, and the largest change that still counts as robust.
MARGINS = {ACCURACY: 0.01, LABELS: 0.01, "frechet_distance": 0.1}
TOLERANCE, OF_ROBUSTNESS = 0.02, (4, 7)

SHORT_NAMES = {
    ACCURACY: "accuracy",
    "balanced_accuracy": "balanced accuracy",
    LABELS: "labels",
    "frechet_distance": "Fréchet distance",
}
RIVALS = [
    (1, "pu", ACCURACY),
    (2, "cgan-a", ACCURACY),
    (2, "rcgan-u", ACCURACY),
    (3, "cgan-a", LABELS),
    (3, "cgan-p", "frechet_distance"),
    (6, "no-gan", ACCURACY),
]
COLUMNS = [
    *("claim", "dataset", "recipe", "title", "kind", "comparison", "metric"),
    *("seeds", "mean", "low", "high", "verdict", "seeds_failed", "weak_oracle"),
]
Terms = list[tuple[float, Cell | None]]


class Comparison(NamedTuple):
    claim: int
    kind: str
    """What it compares, in words that suit every data set."""
    what: str
    metric: str
    difference: Difference


def claims(results: Source) -> pd.DataFrame:
    """A row for each comparison behind a claim: its mean difference, interval and verdict."""
    cells = cells_of(results)
    more = [cell for cell in cells if "claims" in (cell.design.shows or ())]
    by_amount = [*CASE, AMOUNT, "method"], [AMOUNT, "method"]
    questions = (
        (_against_rivals, blocks_for(cells, "table1", [RATE, "method"], ["method"], more)),
        (_across_starts, list(by_start(cells, more))),
        (_across_amounts, blocks_for(cells, "figure5", *by_amount)),
        (_across_distributions, blocks_for(cells, "distribution", *by_amount, more)),
    )
    rows = [
        _row(block, comparison)
        for compare, blocks in questions
        for block in blocks
        for comparison in compare(block.cells)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.sort_values("claim", kind="stable", ignore_index=True)


def verdict_interval(found: Difference) -> Interval:
    """Holds 95% over two looks: one at the first seeds, and one after more have been added."""
    return found.interval(error=1 - CONFIDENCE_OF_A_LOOK)


def _row(block: Block, comparison: Comparison) -> tuple:
    claim, kind, what, metric, paired = comparison
    found, first = verdict_interval(paired), block.cells[0]
    margin, ask = (TOLERANCE, "small") if claim in OF_ROBUSTNESS else (MARGINS[metric], "gain")
    # The seeds that survived flatter whichever side has failed.
    verdict = TOO_FEW if paired.failed else VERDICTS[sequential.verdict(found, margin, ask)]
    place = first.dataset, first.planned["recipe"], block.title
    return claim, *place, kind, what, metric, *found, verdict, paired.failed, paired.has_weak_oracle


def _find(cells: Cells, method: str, **at: float) -> Cell | None:
    found = (c for c in cells if c.method == method and at.items() <= c.planned.items())
    return next(found, None)


def _sum_of(terms: Terms, metric: str) -> Difference:
    """It has no seeds if one of its cells was never planned."""
    present = [(weight, cell) for weight, cell in terms if cell]
    return contrast(present, metric) if len(present) == len(terms) else Difference({}, 0, 0, False)


def _against_rivals(cells: Cells) -> Iterator[Comparison]:
    """At the lowest rate, where the paper's gains are largest."""

    def lead(rival: str, rate: float, sign: int = 1) -> Terms:
        ours, theirs = (_find(cells, name, positive_rate=rate) for name in (OURS, rival))
        return [(sign, ours), (-sign, _starts(ours, theirs) if ours and rival == "pu" else theirs)]

    if not (rates := sorted({cell.rate for cell in cells if cell.method == OURS})):
        return
    low, high = rates[0], rates[-1]
    for claim, rival, metric in RIVALS:
        name, sign = method_label(rival), -1 if NUMBERS[metric].lower_is_better else 1
        order = " − ".join(["CNI-CGAN", name][::sign])
        kind, what = f"{SHORT_NAMES[metric]}, {order}", f"{order} at {percent(low)}"
        yield Comparison(claim, kind, what, metric, _sum_of(lead(rival, low, sign), metric))
        if claim == 2:
            other = percent(high) if high > low else "a higher rate"
            what = f"its lead over {name} at {percent(low)} − that at {other}"
            terms = lead(rival, low) + (lead(rival, high, -1) if high > low else [(-1, None)])
            kind = f"lead over {name}, lowest rate − highest"
            yield Comparison(claim, kind, what, metric, _sum_of(terms, metric))


def _starts(ours: Cell, original: Cell | None) -> Cell:
    """A run's own start is Original PU's result, also on the seeds where that was not run."""
    starts = [
        replace(run, row=run.row | {ACCURACY: run.value("pu_accuracy_initial")})
        for run in ours.runs
        if not (original and np.isnan(run.value("pu_accuracy_initial")))
    ]
    runs = {run.seed: run for run in (*(original.runs if original else ()), *starts)}
    return replace(ours, runs=tuple(runs.values()))


def _across_starts(cells: Cells) -> Iterator[Comparison]:
    worst, best = cells[0], cells[-1]
    what = (
        f"from a start of {in_percent(start_of(worst))} − from one of {in_percent(start_of(best))}"
    )
    yield Comparison(4, "labels, worst start − best", what, LABELS, difference(worst, best, LABELS))


def _across_amounts(cells: Cells) -> Iterator[Comparison]:
    """Section 5.2 of the paper. Each seed gives one number, over all amounts and distributions."""
    lines = [
        (case, ours)
        for case in cases(cells)
        if len(ours := [cell for cell in case if cell.method == OURS]) > 1 and not is_weak(case[0])
    ]
    if not lines:
        return
    slope: Terms = []
    for _, ours in lines:
        decades = np.log10([cell.planned[AMOUNT] for cell in ours])
        centred = decades - decades.mean()
        slope += zip(centred / centred.dot(centred) / len(lines), ours, strict=True)
    what = "for ten times the unlabeled images"
    yield Comparison(5, f"accuracy, {what}", what, ACCURACY, _sum_of(slope, ACCURACY))
    for rival in ("cgan-a", "rcgan-u"):
        lead: Terms = []
        for case, ours in lines:
            for cell in ours:
                weight = 1 / len(ours) / len(lines)
                theirs = _find(case, rival, unlabeled_size=cell.planned[AMOUNT])
                lead += [(weight, cell), (-weight, theirs)]
        what = f"CNI-CGAN − {method_label(rival)}, over all amounts and types"
        yield Comparison(5, f"accuracy, {what}", what, ACCURACY, _sum_of(lead, ACCURACY))


def _across_distributions(cells: Cells) -> Iterator[Comparison]:
    """At one positive rate and the largest amount. Balanced accuracy leaves out the test set's mix."""
    ours = [cell for case in cases(cells) for cell in case if cell.method == OURS]
    by_place = {
        (cell.rate, cell.planned["unlabeled_type"], cell.planned[AMOUNT]): cell
        for cell in ours
        if not is_weak(cell)
    }
    for rate in sorted({cell.rate for cell in ours}):
        sizes = [
            size
            for at, kind, size in by_place
            if (at, kind) == (rate, "type1") and (rate, "type2", size) in by_place
        ]
        for size in sorted(sizes)[-1:]:
            what = f"Type 2 − Type 1, {percent(rate)} labelled, {size:,} unlabeled"
            first, second = (by_place[rate, kind, size] for kind in ("type1", "type2"))
            for metric in (ACCURACY, "balanced_accuracy"):
                kind = f"{SHORT_NAMES[metric]}, Type 2 − Type 1"
                yield Comparison(7, kind, what, metric, difference(second, first, metric))
