"""The paper's claims, each as comparisons whose differences are paired by seed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pandas as pd

from .. import statistics
from ..points import at_lowest_rate, blocks, points_for
from ..statistics import by_seed
from ..text import METRIC_NAMES, TYPE_LABELS, block_title, method_label, percent, scale_of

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
MARGINS = {"pu_accuracy": 0.01, "generator_label_accuracy": 0.01, "inception_score": 0.1}
TOLERANCE = 0.02

RIVALS = [
    (1, "pu", "pu_accuracy"),
    (2, "cgan-a", "pu_accuracy"),
    (2, "rcgan-u", "pu_accuracy"),
    (3, "cgan-a", "generator_label_accuracy"),
    (3, "cgan-p", "inception_score"),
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
        for block in blocks(points_for(results, item))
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
        ours, theirs = (by_seed(rows[rows["method"] == name], metric) for name in (OURS, rival))
        return ours - theirs

    if not (rates := sorted(set(block.loc[block["method"] == OURS, "positive_rate"]))):
        return
    low, high = (block[block["positive_rate"] == rate] for rate in (rates[0], rates[-1]))
    for claim, rival, metric in RIVALS:
        label, at_low = method_label(rival), lead(low, rival, metric)
        yield Comparison(claim, f"CNI-CGAN − {label} at {percent(rates[0])}", metric, at_low)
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
        worst, best = (
            by_seed(ours[ours["series"] == series], metric)
            for series in starts.sort_values().index[[0, -1]]
        )
        what = f"from a start of {starts.min():.1%} − from one of {starts.max():.1%}"
        yield Comparison(4, what, metric, worst - best)


def _across_unlabeled_sets(block: pd.DataFrame) -> Iterator[Comparison]:
    ours, metric = block[block["method"] == OURS], "pu_accuracy"
    largest = {}
    for kind, of_kind in ours.groupby("unlabeled_type"):
        rows = at_lowest_rate(of_kind)
        name = f"{TYPE_LABELS[str(kind)]} at {percent(rows['positive_rate'].iloc[0])}"
        sizes = rows["unlabeled_size"].agg(["min", "max"])
        least, most = (by_seed(rows[rows["unlabeled_size"] == size], metric) for size in sizes)
        largest[kind] = name, most
        if sizes["min"] < sizes["max"]:
            what = f"{name}, {sizes['min']:,} − {sizes['max']:,} unlabeled"
            yield Comparison(5, what, metric, least - most)
    if largest.keys() >= {"type1", "type2"}:
        (first, on_first), (second, on_second) = largest["type1"], largest["type2"]
        yield Comparison(5, f"{second} − {first}, most unlabeled", metric, on_second - on_first)
