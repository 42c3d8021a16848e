"""Summaries over seeds, and verdicts from differences that are paired by seed."""

import math
from typing import NamedTuple

import pandas as pd
from scipy.special import stdtrit

CONFIDENCE = 0.95
# Half of the error for each look would do, were the second's size not chosen by the first's data.
CONFIDENCE_OF_A_LOOK = 0.98
# Two seeds give an interval too, but it is narrow by luck far too often to act on.
LEAST_SEEDS = 3

SUPPORTED, NOT_SUPPORTED, TOO_FEW = "supported", "not supported", "too few runs to say"


class Interval(NamedTuple):
    seeds: int
    mean: float
    low: float
    high: float


def over_seeds(points: pd.DataFrame, by: list[str], metric: str) -> pd.DataFrame:
    """Planned seeds are counted too, so that a run that diverged cannot raise a mean unseen."""
    grouped = points.groupby(by, dropna=False)[metric]
    return grouped.agg(
        mean="mean", std="std", seeds_done="count", seeds_planned="size"
    ).reset_index()


def by_seed(points: pd.DataFrame, metric: str) -> pd.Series:
    """Subtracting two of these pairs them by seed."""
    return points.set_index("seed")[metric].set_flags(allows_duplicate_labels=False)


def paired(ours: pd.DataFrame, theirs: pd.DataFrame, metric: str) -> pd.Series:
    """Their differences, by seed."""
    return by_seed(ours, metric) - by_seed(theirs, metric)


def interval(differences: pd.Series, comparisons: float = 1) -> Interval:
    """Student's t interval for the mean, over the seeds that both sides have.

    By Bonferroni's correction, so many `comparisons` then hold together at the same confidence.
    """
    shared = differences.dropna()
    seeds, mean = len(shared), shared.mean()
    reach = math.nan
    if seeds >= LEAST_SEEDS:
        reach = stdtrit(seeds - 1, 1 - (1 - CONFIDENCE) / (2 * comparisons)) * shared.sem()
    return Interval(seeds, mean, mean - reach, mean + reach)


def verdict_interval(differences: pd.Series) -> Interval:
    """Holds 95% over two looks: one at the first seeds, and one after more have been added."""
    return interval(differences, (1 - CONFIDENCE) / (1 - CONFIDENCE_OF_A_LOOK))


def is_gain(found: Interval, margin: float) -> str:
    """Not supported only once a gain of `margin` is ruled out: a wide interval says nothing."""
    if found.low > 0:
        return SUPPORTED
    return NOT_SUPPORTED if found.high < margin else TOO_FEW


def is_small(found: Interval, tolerance: float) -> str:
    """An equivalence test. Failing to find a difference does not show that there is none."""
    if -tolerance < found.low and found.high < tolerance:
        return SUPPORTED
    return NOT_SUPPORTED if found.low > tolerance or found.high < -tolerance else TOO_FEW


def together(verdicts: pd.Series) -> str:
    """A claim holds if all of its parts do."""
    if NOT_SUPPORTED in set(verdicts):
        return NOT_SUPPORTED
    return SUPPORTED if set(verdicts) == {SUPPORTED} else TOO_FEW
