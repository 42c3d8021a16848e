"""Writes numbers with as many digits as their uncertainty bears. Nothing else rounds."""

import math
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any, NamedTuple

import numpy as np

from .text import scale_of

MISSING = "–"
# Beyond these powers of ten, a number is written with an exponent.
LEAST_PLAIN, LARGEST_PLAIN = -3, 5
# Further digits are the noise of floating point, which must not decide how 35.95 is rounded.
EXACT_DIGITS = 12
MOST_EXTRA_DECIMALS = 6


def rounded(value: float, decimals: int) -> Decimal:
    """Halves go away from zero, as on paper."""
    exact = Decimal(f"{value:.{EXACT_DIGITS}g}")
    return exact.quantize(Decimal(10) ** -decimals, context=Context(400, ROUND_HALF_UP))


class Digits(NamedTuple):
    """For a column of numbers, so that they line up."""

    scale: float
    decimals: int
    exponent: int = 0

    @classmethod
    def of(cls, metric: str, values: Iterable[float], spreads: Iterable[float] = ()) -> "Digits":
        """The typical spread gets two digits. Without any, the typical value gets three."""
        scale = scale_of(metric)
        values = list(values)
        size, spread = (_magnitude(numbers, scale) for numbers in (values, spreads))
        size = size if size is not None else spread or 0
        last = size - 2 if spread is None else max(spread - 1, size - 5)
        if scale == 100:  # A test set has too few images for more.
            return cls(scale, 2 if spread is None else min(2, max(1, -last)))
        if (least := _magnitude(values, scale, np.min)) is not None:
            last = min(last, max(least - 1, size - 3))  # Or a small value would be shown as 0.
        exponent = 0 if LEAST_PLAIN <= size <= LARGEST_PLAIN else size
        return cls(scale / 10.0**exponent, max(0, exponent - last), exponent)

    def number(self, value: float, sign: str = "") -> str:
        if not math.isfinite(value):
            return MISSING
        text = f"{rounded(value * self.scale, self.decimals):{sign}zf}"
        return f"{text}e{self.exponent}" if self.exponent else text

    def with_spread(self, mean: float, spread: float) -> str:
        return self.number(mean) + f" ± {self.number(spread)}" * (not math.isnan(spread))

    def bound(self, value: float, *thresholds: float) -> str:
        """With more decimals where rounding would put it on zero or on one of the `thresholds`."""
        if not math.isfinite(value):
            return MISSING
        for decimals in range(self.decimals, self.decimals + MOST_EXTRA_DECIMALS):
            limits = (rounded(limit * self.scale, decimals) for limit in (0, *thresholds))
            if rounded(value * self.scale, decimals) not in limits:
                return self._replace(decimals=decimals).number(value, "+")
        return self.number(value, "+")

    def interval(self, low: float, high: float, *thresholds: float) -> str:
        if math.isnan(low):
            return MISSING
        return f"{self.bound(low, *thresholds)} to {self.bound(high, *thresholds)}"


def in_percent(share: float, decimals: int = 1) -> str:
    return f"{Digits(100, decimals).number(share)}%"


def _magnitude(values: Iterable[float], scale: float, pick: Any = np.median) -> int | None:
    sizes = np.abs(np.fromiter(values, float)) * scale
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return math.floor(math.log10(pick(sizes))) if len(sizes) else None
