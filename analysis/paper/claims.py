"""The paper's claims, each as comparisons whose differences are paired by seed."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from cnicgan.columns import NUMBERS
from cnicgan.names import class_names

from .. import statistics
from ..points import blocks, done, points_for
from ..statistics import paired
from ..text import METRIC_NAMES, block_title, method_label, percent, scale_of
from .unlabeled import case_title, unlabeled_cases

CLAIMS = {
    1: "CNI-CGAN improves on the original PU classifier",
    2: "It beats CGAN-A and RCGAN-U, most of all at low positive rates",
    3: "Its labels are cleaner than CGAN-A's, and its images better than CGAN-P's",
    4: "It is robust to the initial PU accuracy",
    5: "It is robust to the amount and the distribution of unlabeled data",
    6: "It beats the same training without a generator (our own question)",
}
OURS = "cni-cgan"

# The least gain that would matter, and the largest change that still counts as robust.
MARGINS = {"pu_accuracy": 0.01, "generator_label_accuracy": 0.01, "frechet_distance": 0.1}
TOLERANCE = 0.02
# The paper does not give Figure 5's amounts. We take its claim to be about this many and more.
LEAST_CLAIMED_AMOUNT = 5000

RIVALS = [
    (1, "pu", "pu_accuracy"),
    (2, "cgan-a", "pu_accuracy"),
    (2, "rcgan-u", "pu_accuracy"),
    (3, "cgan-a", "generator_label_accuracy"),
    (3, "cgan-p", "frechet_distance"),
    (6, "no-gan", "pu_accuracy"),
]
COLUMNS = [
    *("claim", "dataset", "recipe", "title", "comparison", "metric"),
    *("seeds", "mean", "low", "high", "verdict"),
]


class Comparison(NamedTuple):
    claim: int
    what: str
    metric: str
    differences: pd.Series


def claims(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each comparison behind a claim: its mean difference, 95% interval and verdict."""
    sources: dict[str, Callable[[pd.DataFrame], Iterator[Comparison]]] = {
        "table1": _against_rivals,
        "figure4": _across_starts,
        "figure5": _across_unlabeled_sets,
    }
    rows = [
        (claim, *block.iloc[0][["dataset", "recipe"]], block_title(block), *_judged(claim, *rest))
        for item, compare in sources.items()
        for block in blocks(points_for(results, item, "claims"))
        for claim, *rest in compare(block)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    return table.sort_values("claim", kind="stable", ignore_index=True)


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    """Each claim on each data set, and on all of them together."""
    titles, rows = list(dict.fromkeys(table["title"])), []
    for number, claim in CLAIMS.items():
        own = table[table["claim"] == number]
        row = {"Claim": f"{number}. {claim}", "Verdict": statistics.together(own["verdict"])}
        for title in titles if len(titles) > 1 else ():
            row[title] = statistics.together(own.loc[own["title"] == title, "verdict"])
        rows.append(row)
    return pd.DataFrame(rows)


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
            "95% interval": (
                f"{signed(row, 'low')} to {signed(row, 'high')}" if pd.notna(row["low"]) else "–"
            ),
            "Verdict": row["verdict"],
        }
        for row in table.to_dict("records")
    )


def _judged(claim: int, what: str, metric: str, differences: pd.Series) -> tuple:
    found = statistics.interval(differences)
    if claim in (4, 5):
        return what, metric, *found, statistics.is_small(found, TOLERANCE)
    return what, metric, *found, statistics.is_gain(found, MARGINS[metric])


def _against_rivals(block: pd.DataFrame) -> Iterator[Comparison]:
    """At the lowest rate, where the paper's gains are largest."""

    def lead(rows: pd.DataFrame, rival: str, metric: str) -> pd.Series:
        ours, theirs = (rows[rows["method"] == name] for name in (OURS, rival))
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
        yield Comparison(claim, f"{order} at {percent(rates[0])}", metric, at_low)
        if claim == 2:
            what = f"its lead over {label} at {percent(rates[0])} − that at a higher rate"
            widening = at_low[:0]
            if len(rates) > 1:
                what = what.replace("a higher rate", percent(rates[-1]))
                widening = at_low - lead(high, rival, metric)
            yield Comparison(claim, what, metric, widening)


def _across_starts(block: pd.DataFrame) -> Iterator[Comparison]:
    ours, metric = block[block["method"] == OURS], "generator_label_accuracy"
    starts = ours.groupby("series")["pu_accuracy_initial"].mean().dropna()
    if len(starts) > 1:
        worst, best = (ours[ours["series"] == s] for s in starts.sort_values().index[[0, -1]])
        what = f"from a start of {starts.min():.1%} − from one of {starts.max():.1%}"
        yield Comparison(4, what, metric, paired(worst, best, metric))


def _across_unlabeled_sets(block: pd.DataFrame) -> Iterator[Comparison]:
    """Amounts within a distribution, and distributions at one amount and one positive rate."""
    metric, by_rate = "pu_accuracy", defaultdict[float, dict[str, pd.DataFrame]](dict)
    for rows in unlabeled_cases(block[block["method"] == OURS]):
        kind, rate, weak = rows.iloc[0][["unlabeled_type", "positive_rate", "weak"]]
        sizes = sorted(set(rows["unlabeled_size"]))
        claimed = [size for size in sizes if size >= LEAST_CLAIMED_AMOUNT]
        least, most = (claimed if len(claimed) > 1 else sizes)[0], sizes[-1]
        if least < most:
            what = f"{case_title(rows)}, {least:,} − {most:,} unlabeled"
            yield Comparison(
                5, what, metric, paired(_of_size(rows, least), _of_size(rows, most), metric)
            )
        if not weak:
            by_rate[rate][kind] = rows
    types = {"type1", "type2"}
    apart = not any(kinds.keys() >= types for kinds in by_rate.values())
    one_class = any(len(class_names(record)) == 2 for record in done(block)["record"])
    if apart and not one_class and types <= set(block["unlabeled_type"]):
        yield Comparison(5, "Type 2 − Type 1 at one positive rate", metric, pd.Series(dtype=float))
    for rate, kinds in by_rate.items():
        if kinds.keys() >= types:
            first, second = kinds["type1"], kinds["type2"]
            for size in sorted(set(first["unlabeled_size"]) & set(second["unlabeled_size"]))[-1:]:
                what = f"Type 2 − Type 1, {percent(rate)} labelled, {size:,} unlabeled"
                yield Comparison(
                    5, what, metric, paired(_of_size(second, size), _of_size(first, size), metric)
                )


def _of_size(rows: pd.DataFrame, size: int) -> pd.DataFrame:
    return rows[rows["unlabeled_size"] == size].drop_duplicates("seed")
