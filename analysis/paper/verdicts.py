"""The table from `claims`, in words."""

import pandas as pd

from cnicgan.claims import CLAIMS
from cnicgan.storage.formats import Document

from ..digits import MISSING, Digits
from ..labels import WEAK_ORACLE, WEAK_ORACLE_NOTE
from ..text import scale_of
from .claims import NO, NOT_SUPPORTED, OPEN, SUPPORTED, TOO_FEW

RULES = (
    "Each cell has the mean difference between runs with the same seed, its interval, the number "
    "of seeds, and whether it bears the claim out. Accuracies are in points, and a gain is above "
    "zero whichever way its metric runs. An interval holds at 95% over all the looks that were "
    "planned. An open comparison has ended without an answer, or has a failed seed. A waiting one "
    "lacks runs. The table of decisions has each margin, and names the runs that went wrong."
)


def by_claim(table: pd.DataFrame) -> pd.DataFrame:
    found = pd.DataFrame(
        {"Claim": f"{number}. {CLAIMS[number]}", "Verdict": verdict_of(of_claim)}
        for number, of_claim in table.groupby("claim")
    )
    caption = "A claim is supported if every comparison is, and not supported if any is not."
    found.attrs = {"keys": 2, "caption": f"{caption} {advice(table)}".strip()}
    return found


def by_comparison(table: pd.DataFrame) -> pd.DataFrame:
    """With a column for each data set."""
    titles, rows = list(dict.fromkeys(table["title"])), []
    for (part, kind), alike in table.groupby(["part", "kind"]):
        cells = {title: _cells(same.to_dict("records")) for title, same in alike.groupby("title")}
        opening = {"Claim": part, "Difference": kind}
        rows.append(opening | {title: cells.get(title, MISSING) for title in titles})
    found = pd.DataFrame(rows)
    caption = f"{RULES} {WEAK_ORACLE_NOTE * any(table['weak_oracle'])}".strip()
    found.attrs = {"keys": 2, "caption": caption}
    return found


def verdict_of(claim: pd.DataFrame) -> str:
    """It names the data sets, and their conditions, that have decided."""
    by_title = claim.groupby("title", sort=False)["verdict"].agg(_together)
    if set(by_title) == {TOO_FEW}:
        return TOO_FEW
    decided = by_title[by_title != TOO_FEW].groupby(by_title, sort=False)
    return "; ".join(f"{verdict} on {' and '.join(titles.index)}" for verdict, titles in decided)


def advice(table: pd.DataFrame) -> str:
    """What claim 6 means for someone who wants a classifier only."""
    control = table[(table["claim"] == 6) & (table["seeds_failed"] == 0)]
    idle = control.loc[control["answer"].isin([NO, OPEN]), "title"]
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


def _cells(rows: list[Document]) -> str:
    """A sweep of the user's may have asked anything under a claim's number."""
    return "\n".join(
        f"{row['comparison']}: " * (len(rows) > 1 or row["is_own"]) + _cell(row) for row in rows
    )


def _cell(row: Document) -> str:
    word = row["answer"]
    if not (row["seeds"] or row["seeds_failed"]):
        return word
    digits = Digits(scale_of(row["metric"]), 1)
    text = digits.number(row["mean"], "+")
    if pd.notna(row["low"]):
        margins = -row["margin"], row["margin"]
        text += f" [{digits.bound(row['low'], *margins)}, {digits.bound(row['high'], *margins)}]"
    failed = f", {row['seeds_failed']} failed" * bool(row["seeds_failed"])
    return f"{text} n={row['seeds']}{WEAK_ORACLE * row['weak_oracle']}{failed}: {word}"
