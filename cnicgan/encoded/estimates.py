"""What the scores of a class's spies and of U tell: its share, probabilities, precision and recall.

The constants were chosen on the tuning half of benchmarks/fit_suite.py.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_expit, ndtr

from ..training.prior import HIGHEST

# The share is measured this many standard deviations above the spies' mean, where few negatives
# reach, with an edge that is this soft.
TAIL, SOFTNESS = 1.0, 0.5
GAP, EMPTY = (-3.0, -2.0), 0.15
# Without any gap, this share of the tail is taken to be negatives all the same.
INTRUDERS = 0.15
# For two Gaussians of one spread, the log odds rise by the distance of their means for each unit.
# The slope's prior is log-normal about this multiple of that, with this deviation.
USUAL_SLOPE, SLOPE_DEVIATION = 1.3, 0.4
QUANTILES, LEAST_SPIES = 400, 5
STRAYS, THINNING = 3, 2.5
DRAWS, ENDS = 2000, (0.025, 0.975)
# How many negatives really reach the tail, no label can show. The deviation of that error's
# logarithm grows with the share of the class that is mistaken.
UNSEEN_ERROR, LEAST_UNSEEN_ERROR = 0.45, 0.03

Range = tuple[float, float, float]
"""The estimate, and the ends of its range."""


class Scores(NamedTuple):
    spies: np.ndarray
    unlabeled: np.ndarray

    @property
    def spread(self) -> float:
        """Of the negatives, who are most of U."""
        deviation = 1.4826 * np.median(np.abs(self.unlabeled - np.median(self.unlabeled)))
        return float(max(deviation, 1e-3))

    @property
    def deviation(self) -> float:
        """Of the spies, as if one more had the spread of U, so that a single one has some too."""
        count = len(self.spies)
        return float((self.spies.var() * count + self.spread**2) / (count + 1)) ** 0.5

    @property
    def overlap(self) -> float:
        """From 0 if U has a gap below the class's scores, to 1 if they run into the negatives'."""
        standard = (self.unlabeled - self.spies.mean()) / self.deviation
        below, gap, above = np.histogram(standard, [-np.inf, *GAP, np.inf])[0]
        return float(min(1, (gap + 1e-9) / (min(below, above) + 1e-9)))

    @property
    def is_absent(self) -> bool:
        """Half of a class's images in U would score above the median spy, and a quarter more above
        the lower quartile. Here a few at most do, and they are the tail of many more."""
        some, half = ((self.unlabeled > end).sum() for end in np.quantile(self.spies, [0.25, 0.5]))
        return len(self.spies) >= LEAST_SPIES and half <= STRAYS and some >= THINNING * half

    def in_tail(self) -> tuple[np.ndarray, np.ndarray]:
        """How far each spy and each image of U is in the tail of the class's scores, from 0 to 1."""
        # Above a gap all of the class can be counted, which is far surer.
        edge = np.mean(GAP) if self.overlap < EMPTY else TAIL
        spies, unlabeled = (
            ((scores - self.spies.mean()) / self.deviation - edge) / SOFTNESS for scores in self
        )
        return ndtr(spies), ndtr(unlabeled)


class ClassEstimate(NamedTuple):
    share: Range
    precision: Range
    recall: Range

    def none_found(self) -> "ClassEstimate":
        return ClassEstimate((0, 0, self.share[2]), (0, 0, 1), (0, 0, 1))

    def with_copies(self, copied: float, rest: float) -> "ClassEstimate":
        """From the `rest` of U to all of it. The share `copied` are copies of labelled images."""
        if rest == 1:
            return self

        def rate(value: float, among: float) -> float:
            return (value * among + copied) / (among + copied) if among + copied else value

        def rounded(values: Iterable[float]) -> Range:
            value, low, high = (round(float(value), 4) for value in values)
            return value, min(low, value), max(high, value)

        (share, least, most), recall, precision = (
            (rest * s for s in self.share),
            self.recall,
            self.precision,
        )
        predicted = share * recall[0] / precision[0] if precision[0] else 0
        return ClassEstimate(
            rounded(value + copied for value in (share, least, most)),
            rounded(rate(value, predicted) for value in precision),
            rounded(map(rate, recall, (share, most, least))),
        )


def share_of(scores: Scores) -> float:
    """Where only the class scores, U's share is the class's times the spies'."""
    of_spies, of_u = scores.in_tail()
    share = of_u.mean() / of_spies.mean() * (1 - INTRUDERS * scores.overlap)
    return float(np.clip(share, 1 / (len(of_u) + 1), HIGHEST))


def calibration(scores: Scores, share: float) -> tuple[float, float]:
    """The slope and the middle of the sigmoid that turns a score into the class's probability.

    Its mean over U is the share. The spies are a draw from U by that probability, which gives a
    likelihood for the slope.
    """
    unlabeled = np.quantile(scores.unlabeled, (np.arange(QUANTILES) + 0.5) / QUANTILES)
    negatives = unlabeled[: max(2, round((1 - share) * QUANTILES))]
    spread = Scores(negatives, negatives).spread if share > 0.2 else scores.spread
    distance = max((scores.spies.mean() - np.median(negatives)) / spread, 0.5)
    deviations = np.linspace(-2.5, 2.5, 21)
    slopes = USUAL_SLOPE * distance / spread * np.exp(SLOPE_DEVIATION * deviations)

    def middle_for(slope: float) -> float:
        reach = unlabeled[0] - 30 / slope, unlabeled[-1] + 30 / slope
        return brentq(lambda middle: expit(slope * (unlabeled - middle)).mean() - share, *reach)

    middles = np.array(list(map(middle_for, slopes)))
    # The floor allows for a label that is wrong.
    chances = 1e-3 * share + expit(slopes[:, None] * (scores.spies - middles[:, None]))
    middle = middles[np.argmax(np.log(chances).sum(1) - deviations**2 / 2)]

    # That prior is good for placing the middle, but too sure of itself away from it. So the slope
    # is then the one that best explains where the spies lie, as a Poisson process.
    slopes = np.geomspace(slopes[0] / 10, slopes[-1], 60)[:, None]
    expected = len(scores.spies) / share * expit(slopes * (unlabeled - middle)).mean(1)
    fits = log_expit(slopes * (scores.spies - middle)).sum(1) - expected
    return slopes[np.argmax(fits), 0], middle


def estimate_class(
    scores: Scores,
    share: float,
    is_known: bool,
    found: np.ndarray,
    predicted_share: float,
    size: int,
    random: np.random.Generator,
) -> ClassEstimate:
    """`found` says which spies were given their class. `size` is that of U."""
    # The Bayesian bootstrap, with half a spy more that is found and half a spy that is not.
    weights = random.dirichlet([*np.ones(len(found)), 0.5, 0.5], DRAWS)
    recalls, shares = weights @ np.append(found, [1, 0]), np.full(DRAWS, share)
    if not is_known:
        of_spies, of_u = scores.in_tail()
        mistaken = 1 - found.mean() * min(1, found.mean() * share / max(predicted_share, 1e-9))
        deviation = LEAST_UNSEEN_ERROR + UNSEEN_ERROR * mistaken
        unseen = random.normal(0, deviation, DRAWS)
        sampling = random.normal(0, of_u.std() / (of_u.mean() + 1e-9) / len(of_u) ** 0.5, DRAWS)
        in_tail = weights @ np.append(of_spies, [1, 0])
        shares = (shares * of_spies.mean() / in_tail * np.exp(sampling - unseen)).clip(0, 1)
    members = np.maximum(1, np.round(shares * size)).astype(int)
    predicted = max(1, round(predicted_share * size))
    hits = np.minimum(random.binomial(members, recalls.clip(0, 1)), round(predicted_share * size))

    def with_range(value: float, draws: np.ndarray) -> Range:
        low, high = np.quantile(draws, ENDS)
        return (
            round(float(value), 4),
            round(float(min(low, value)), 4),
            round(float(max(high, value)), 4),
        )

    return ClassEstimate(
        with_range(share, shares),
        with_range(np.median(hits) / predicted, hits / predicted),
        with_range(np.median(hits / members), hits / members),
    )
