"""Verdicts that hold their level although the data choose when to stop (Lan and DeMets 1983)."""

import math
from functools import cache

import numpy as np
from scipy.special import stdtr

from .statistics import LEAST_SEEDS, Difference, Interval

# Of 5%. The rest is room for the error of the simulation that finds the levels.
ERROR_TO_SPEND = 0.049
SIMULATED_PATHS = 400_000

BETTER, WORSE, EQUAL = "better", "worse", "equal"
GAIN, NO_GAIN, SMALL, LARGE = "a gain", "no gain", "small", "not small"


@cache
def levels(looks: tuple[int, ...], comparisons: int = 1) -> tuple[float, ...]:
    """The error of Student's interval at each look, given the number of seeds at each.

    Pocock's function says how much may be spent by then. The usual tables take the variance as
    known, and so err too often with few seeds. These levels come from simulated t statistics.
    So many `comparisons` share the error, by Bonferroni's correction.
    """
    random = np.random.RandomState(0)  # Its stream is the same in every version of numpy.
    sums, squares = np.zeros((2, SIMULATED_PATHS))
    is_open, found = np.ones(SIMULATED_PATHS, bool), []
    for before, seeds in zip((0, *looks), looks, strict=False):
        for _ in range(seeds - before):
            draws = random.standard_normal(SIMULATED_PATHS)
            sums, squares = sums + draws, squares + draws**2
        sizes = np.abs(sums) / np.sqrt((seeds * squares - sums**2) / (seeds - 1))
        spent = ERROR_TO_SPEND / comparisons * math.log1p((math.e - 1) * seeds / looks[-1])
        critical = np.quantile(sizes[is_open], (1 - spent) / is_open.mean())
        is_open &= sizes <= critical
        found.append(2 * float(stdtr(seeds - 1, -critical)))
    return tuple(found)


def interval(difference: Difference, comparisons: int) -> Interval:
    """It holds at whichever of its looks the seeds have stopped, and for whatever reason."""
    seeds, looks = len(difference.by_seed), difference.looks
    if not looks or seeds < LEAST_SEEDS:
        return difference.interval(comparisons)
    # A look at which some seeds have failed is still that look.
    look = min((look for look in looks if look >= seeds), default=seeds)
    every = tuple(sorted({*looks, look}))
    return difference.interval(error=levels(every, comparisons)[every.index(look)])


def verdict(gain: Interval, margin: float, ask: str) -> str | None:
    """None while the question is open. A positive `gain` is for the better."""
    is_within = -margin < gain.low and gain.high < margin
    answers = {
        "which": {BETTER: gain.low > 0, WORSE: gain.high < 0, EQUAL: is_within},
        # A wide interval says nothing: only one that rules out a gain of `margin` says no.
        "gain": {GAIN: gain.low > 0, NO_GAIN: gain.high < margin},
        # Failing to find a difference does not show that there is none.
        "small": {SMALL: is_within, LARGE: gain.low > margin or gain.high < -margin},
    }
    return next((answer for answer, holds in answers[ask].items() if holds), None)
