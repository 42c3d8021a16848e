"""The paper's claims, each as comparisons whose differences are paired by seed."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cnicgan.columns import NUMBERS

from .. import statistics
from ..digits import MISSING, Digits
from ..points import blocks, points_for
from ..statistics import by_seed, paired
from ..text import METRIC_NAMES, block_title, method_label, percent, scale_of
from .unlabeled import unlabeled_cases

CLAIMS = {
    1: "CNI-CGAN improves on the original PU classifier",
    2: "It beats CGAN-A and RCGAN-U, most of all at low positive rates",
    3: "Its labels are cleaner than CGAN-A's, and its images better than CGAN-P's",
    4: "It is robust to the initial PU accuracy",
    5: "With more unlabeled data its accuracy rises slightly, and it stays ahead of its rivals",
    6: "It beats the same training without a generator (our own question)",
    7: "It does as well with few negatives in U as with half (our own question)",
}
OURS = "cni-cgan"

# The least gain that would matter, and the largest change that still counts as robust.
MARGINS = {"pu_accuracy": 0.01, "generator_label_accuracy": 0.01, "frechet_distance": 0.1}
TOLERANCE = 0.02

SHORT_NAMES = {
    "pu_accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "generator_label_accuracy": "labels",
    "frechet_distance": "Fréchet distance",
}
WORDS = {statistics.SUPPORTED: "yes", statistics.NOT_SUPPORTED: "no", statistics.TOO_FEW: "open"}
RIVALS = [
    (1, "pu", "pu_accuracy"),
    (2, "cgan-a", "pu_accuracy"),
    (2, "rcgan-u", "pu_accuracy"),
    (3, "cgan-a", "generator_label_accuracy"),
    (3, "cgan-p", "frechet_distance"),
    (6, "no-gan", "pu_accuracy"),
]
COLUMNS = [
    *("claim", "dataset", "recipe", "title", "kind", "comparison", "metric"),
    *("seeds", "mean", "low", "high", "verdict"),
]


class Comparison(NamedTuple):
    claim: int
    kind: str
    """What it compares, in words that suit every data set."""
    what: str
    metric: str
    differences: pd.Series


def claims(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each comparison behind a claim: its mean difference, interval and verdict."""
    sources: dict[str, Callable[[pd.DataFrame], Iterator[Comparison]]] = {
        "table1": _against_rivals,
        "figure4": _across_starts,
        "figure5": _across_amounts,
        "distribution": _across_distributions,
    }
    rows = [
        (claim, *block.iloc[0][["dataset", "recipe"]], block_title(block), *_judged(claim, *rest))
        for item, compare in sources.items()
        for block in blocks(points_for(results, item, *["claims"] * (item != "figure5")))
        for claim, *rest in compare(block)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.sort_values("claim", kind="stable", ignore_index=True)


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """Each claim with its verdict, and below it each comparison on each data set."""
    titles, rows = list(dict.fromkeys(table["title"])), []
    for number, own in table.groupby("claim"):
        opening = {"Claim": f"{number}. {CLAIMS[number]}", "Verdict": _verdict(own)}
        for kind, alike in own.groupby("kind", sort=False):
            cells = {
                t: "\n".join(map(_cell, r.to_dict("records"))) for t, r in alike.groupby("title")
            }
            rows.append(opening | {"Difference": kind} | {t: cells.get(t, MISSING) for t in titles})
            opening = dict.fromkeys(opening, "")
    found = pd.DataFrame(rows)
    found.attrs = {"keys": 3}
    return found


def _verdict(rows: pd.DataFrame) -> str:
    """Where the data sets differ, it names those that have decided."""
    by_title = rows.groupby("title", sort=False)["verdict"].agg(statistics.together)
    if by_title.nunique() == 1:
        return by_title.iloc[0]
    decided = by_title[by_title != statistics.TOO_FEW].groupby(by_title, sort=False)
    return "; ".join(f"{verdict} on {' and '.join(own.index)}" for verdict, own in decided)


def _cell(row: dict) -> str:
    digits = Digits(scale_of(row["metric"]), 1)
    if pd.isna(row["low"]):
        return f"{digits.number(row['mean'], '+')} n={row['seeds']}: {WORDS[statistics.TOO_FEW]}"
    low, mean, high = (digits.number(row[name], "+") for name in ("low", "mean", "high"))
    return f"{mean} [{low}, {high}] n={row['seeds']}: {WORDS[row['verdict']]}"


def advice(table: pd.DataFrame) -> str:
    """What claim 6 means for someone who wants a classifier only."""
    control = table[(table["claim"] == 6) & table["low"].notna()]
    idle = control.loc[control["verdict"] != statistics.SUPPORTED, "title"]
    if idle.empty:
        return ""
    return (
        f"These runs do not show that the GAN adds to the classifier on: {'; '.join(idle)}. "
        "If you need no generator there, `method: no-gan` is cheaper."
    )


def comparisons_for_reading(table: pd.DataFrame) -> pd.DataFrame:
    def signed(row: dict, name: str) -> str:
        return f"{row[name] * scale_of(row['metric']):+.2f}"

    return pd.DataFrame(
        {
            "Claim": row["claim"],
            "Data set": row["title"],
            "Difference": f"{METRIC_NAMES[row['metric']]}: {row['comparison']}",
            "Seeds": row["seeds"],
            "Mean": signed(row, "mean") if row["seeds"] else "–",
            "Interval": (
                f"{signed(row, 'low')} to {signed(row, 'high')}" if pd.notna(row["low"]) else "–"
            ),
            "Verdict": row["verdict"],
        }
        for row in table.to_dict("records")
    )


def _judged(claim: int, kind: str, what: str, metric: str, differences: pd.Series) -> tuple:
    found = statistics.verdict_interval(differences)
    if claim in (4, 7):
        return kind, what, metric, *found, statistics.is_small(found, TOLERANCE)
    return kind, what, metric, *found, statistics.is_gain(found, MARGINS[metric])


def _against_rivals(block: pd.DataFrame) -> Iterator[Comparison]:
    """At the lowest rate, where the paper's gains are largest."""

    def lead(rows: pd.DataFrame, rival: str, metric: str) -> pd.Series:
        ours, theirs = (rows[rows["method"] == name] for name in (OURS, rival))
        if rival == "pu":  # A run's own start is that method's result, also where it was not run.
            start = by_seed(ours, "pu_accuracy_initial").combine_first(by_seed(theirs, metric))
            return by_seed(ours, metric) - start
        return (
            paired(theirs, ours, metric)
            if NUMBERS[metric].lower_is_better
            else paired(ours, theirs, metric)
        )

    if not (rates := sorted(set(block.loc[block["method"] == OURS, "positive_rate"]))):
        return
    low, high = (block[block["positive_rate"] == rate] for rate in (rates[0], rates[-1]))
    for claim, rival, metric in RIVALS:
        label, at_low = method_label(rival), lead(low, rival, metric)
        order = f"{label} − CNI-CGAN" if NUMBERS[metric].lower_is_better else f"CNI-CGAN − {label}"
        kind = f"{SHORT_NAMES[metric]}, {order}"
        yield Comparison(claim, kind, f"{order} at {percent(rates[0])}", metric, at_low)
        if claim == 2:
            what = f"its lead over {label} at {percent(rates[0])} − that at a higher rate"
            widening = at_low[:0]
            if len(rates) > 1:
                what = what.replace("a higher rate", percent(rates[-1]))
                widening = at_low - lead(high, rival, metric)
            kind = f"lead over {label}, lowest rate − highest"
            yield Comparison(claim, kind, what, metric, widening)


def _across_starts(block: pd.DataFrame) -> Iterator[Comparison]:
    ours, metric = block[block["method"] == OURS], "generator_label_accuracy"
    starts = ours.groupby("series")["pu_accuracy_initial"].mean().dropna()
    if len(starts) > 1:
        worst, best = (ours[ours["series"] == s] for s in starts.sort_values().index[[0, -1]])
        what = f"from a start of {starts.min():.1%} − from one of {starts.max():.1%}"
        yield Comparison(4, "labels, worst start − best", what, metric, paired(worst, best, metric))


def _across_amounts(block: pd.DataFrame) -> Iterator[Comparison]:
    """Section 5.2 of the paper. Each seed gives one number, over all amounts and distributions."""
    metric, slopes, leads = "pu_accuracy", [], defaultdict(list)
    for rows in unlabeled_cases(block):
        rows = rows.drop_duplicates(["seed", "method", "unlabeled_size"])
        table = rows.pivot(index="seed", columns=["method", "unlabeled_size"], values=metric)
        if rows["weak"].iloc[0] or OURS not in table or table[OURS].count().gt(0).sum() < 2:
            continue
        ours = table[OURS]
        decades = np.log10(ours.columns.to_numpy(float))
        centred = decades - decades.mean()
        slopes.append(ours.dot(centred) / centred.dot(centred))
        for rival in ("cgan-a", "rcgan-u"):
            theirs = table[rival] if rival in table else ours * math.nan
            leads[rival].append((ours - theirs).mean(axis=1, skipna=False))
    if slopes:
        kind = "accuracy, for ten times the unlabeled images"
        yield Comparison(
            5, kind, "for ten times the unlabeled images", metric, sum(slopes) / len(slopes)
        )
    for rival, own in leads.items():
        what = f"CNI-CGAN − {method_label(rival)}, over all amounts and types"
        yield Comparison(5, f"accuracy, {what}", what, metric, sum(own) / len(own))


def _across_distributions(block: pd.DataFrame) -> Iterator[Comparison]:
    """At one positive rate and the largest amount. Balanced accuracy leaves out the test set's mix."""
    by_rate = defaultdict[float, dict[str, pd.DataFrame]](dict)
    for rows in unlabeled_cases(block[block["method"] == OURS]):
        if not rows["weak"].iloc[0]:
            by_rate[rows["positive_rate"].iloc[0]][rows["unlabeled_type"].iloc[0]] = rows
    for rate, kinds in by_rate.items():
        if kinds.keys() >= {"type1", "type2"}:
            first, second = kinds["type1"], kinds["type2"]
            for size in sorted(set(first["unlabeled_size"]) & set(second["unlabeled_size"]))[-1:]:
                what = f"Type 2 − Type 1, {percent(rate)} labelled, {size:,} unlabeled"
                for metric in ("pu_accuracy", "balanced_accuracy"):
                    gaps = paired(_of_size(second, size), _of_size(first, size), metric)
                    yield Comparison(
                        7, f"{SHORT_NAMES[metric]}, Type 2 − Type 1", what, metric, gaps
                    )


def _of_size(rows: pd.DataFrame, size: int) -> pd.DataFrame:
    return rows[rows["unlabeled_size"] == size].drop_duplicates("seed")
