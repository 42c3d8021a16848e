"""The table from `claims`, in words."""

import pandas as pd

from cnicgan.storage.formats import Document

from ..digits import MISSING, Digits
from ..labels import WEAK_ORACLE, WEAK_ORACLE_NOTE
from ..statistics import CONFIDENCE, LEAST_SEEDS
from ..text import METRIC_NAMES, scale_of
from .claims import (
    CLAIMS,
    CONFIDENCE_OF_A_LOOK,
    MARGINS,
    NOT_SUPPORTED,
    OF_ROBUSTNESS,
    SUPPORTED,
    TOLERANCE,
    TOO_FEW,
)

WORDS = {SUPPORTED: "yes", NOT_SUPPORTED: "no", TOO_FEW: "open"}
RULES = (
    f"Differences are paired by seed, with Student's {CONFIDENCE_OF_A_LOOK:.0%} interval from "
    f"{LEAST_SEEDS} seeds up, which holds {CONFIDENCE:.0%} also if seeds are added once; accuracies "
    "are in points. A gain is supported if its interval is above 0, and not supported if it rules "
    f"out a gain of {MARGINS['pu_accuracy'] * 100:g} point ({MARGINS['frechet_distance']:g} of "
    f"Fréchet distance). Robustness is supported if the interval is within ±{TOLERANCE * 100:g} "
    "points, and not supported if it is wholly outside. A claim needs all of its comparisons, so "
    "its support takes no correction for their number. A comparison with a failed seed stays open."
)


def by_claim(table: pd.DataFrame) -> pd.DataFrame:
    """Each claim with its verdict, and below it each comparison on each data set."""
    titles, rows = list(dict.fromkeys(table["title"])), []
    for number, of_claim in table.groupby("claim"):
        opening = {"Claim": f"{number}. {CLAIMS[number]}", "Verdict": verdict_of(of_claim)}
        for kind, alike in of_claim.groupby("kind", sort=False):
            cells = {
                t: "\n".join(map(_cell, r.to_dict("records"))) for t, r in alike.groupby("title")
            }
            rows.append(opening | {"Difference": kind} | {t: cells.get(t, MISSING) for t in titles})
            opening = dict.fromkeys(opening, "")
    found = pd.DataFrame(rows)
    caption = "A claim is supported if every comparison is, and not supported if any is not."
    found.attrs = {"keys": 3, "caption": _with_notes(f"{caption} {advice(table)}", table)}
    return found


def by_comparison(table: pd.DataFrame) -> pd.DataFrame:
    found = pd.DataFrame(
        {
            "Claim": row["claim"],
            "Data set": row["title"],
            "Difference": f"{METRIC_NAMES[row['metric']]}: {row['comparison']}",
            "Seeds": _seeds(row),
            "Mean": (digits := Digits(scale_of(row["metric"]), 2)).number(row["mean"], "+"),
            "Interval": digits.interval(row["low"], row["high"], *_thresholds(row)),
            "Verdict": row["verdict"],
        }
        for row in table.to_dict("records")
    )
    found.attrs = {"keys": 3, "caption": _with_notes(RULES, table)}
    return found


def verdict_of(claim: pd.DataFrame) -> str:
    """Where the data sets differ, it names those that have decided."""
    by_title = claim.groupby("title", sort=False)["verdict"].agg(_together)
    if by_title.nunique() == 1:
        return by_title.iloc[0]
    decided = by_title[by_title != TOO_FEW].groupby(by_title, sort=False)
    return "; ".join(f"{verdict} on {' and '.join(titles.index)}" for verdict, titles in decided)


def advice(table: pd.DataFrame) -> str:
    """What claim 6 means for someone who wants a classifier only."""
    control = table[(table["claim"] == 6) & table["low"].notna()]
    idle = control.loc[control["verdict"] != SUPPORTED, "title"]
    if idle.empty:
        return ""
    return (
        f"These runs do not show that the GAN adds to the classifier on: {'; '.join(idle)}. "
        "If you need no generator there, `method: no-gan` is cheaper."
    )


def _together(verdicts: pd.Series) -> str:
    """A claim holds if all of its parts do."""
    if NOT_SUPPORTED in set(verdicts):
        return NOT_SUPPORTED
    return SUPPORTED if set(verdicts) == {SUPPORTED} else TOO_FEW


def _cell(row: Document) -> str:
    digits = Digits(scale_of(row["metric"]), 1)
    text = digits.number(row["mean"], "+")
    if pd.notna(row["low"]):
        low, high = (digits.bound(row[end], *_thresholds(row)) for end in ("low", "high"))
        text += f" [{low}, {high}]"
    return f"{text} n={_seeds(row)}: {WORDS[row['verdict']]}"


def _seeds(row: Document) -> str:
    failed = f", {row['seeds_failed']} failed" * bool(row["seeds_failed"])
    return f"{row['seeds']}{WEAK_ORACLE * row['weak_oracle']}{failed}"


def _thresholds(row: Document) -> tuple[float, ...]:
    """What its bounds are held against."""
    return (-TOLERANCE, TOLERANCE) if row["claim"] in OF_ROBUSTNESS else (MARGINS[row["metric"]],)


def _with_notes(caption: str, table: pd.DataFrame) -> str:
    return f"{caption.strip()} {WEAK_ORACLE_NOTE * any(table['weak_oracle'])}".strip()
