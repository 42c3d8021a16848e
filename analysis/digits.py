"""Writes numbers with as many digits as their uncertainty bears."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .text import scale_of

MISSING = "–"
# Beyond these powers of ten, a number is written with an exponent.
LEAST_PLAIN, LARGEST_PLAIN = -3, 5


class Digits(NamedTuple):
    """For a column of numbers, so that they line up."""

    scale: float
    decimals: int
    exponent: int = 0

    @classmethod
    def of(cls, metric: str, values: Iterable[float], spreads: Iterable[float] = ()) -> "Digits":
        """The typical spread gets two digits. Without any, the typical value gets three."""
        scale = scale_of(metric)
        size, spread = (_magnitude(own, scale) for own in (values, spreads))
        size = size if size is not None else spread or 0
        last = size - 2 if spread is None else max(spread - 1, size - 5)
        if scale == 100:  # A test set has too few images for more.
            return cls(scale, 2 if spread is None else min(2, max(1, -last)))
        exponent = 0 if LEAST_PLAIN <= size <= LARGEST_PLAIN else size
        return cls(scale / 10.0**exponent, max(0, exponent - last), exponent)

    def number(self, value: float, sign: str = "") -> str:
        if math.isnan(value):
            return MISSING
        return f"{value * self.scale:{sign}z.{self.decimals}f}" + f"e{self.exponent}" * bool(
            self.exponent
        )

    def with_spread(self, mean: float, spread: float) -> str:
        return self.number(mean) + f" ± {self.number(spread)}" * (not math.isnan(spread))

    def interval(self, low: float, high: float) -> str:
        return (
            MISSING if math.isnan(low) else f"{self.number(low, '+')} to {self.number(high, '+')}"
        )


def _magnitude(values: Iterable[float], scale: float) -> int | None:
    sizes = np.abs(np.fromiter(values, float)) * scale
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return math.floor(math.log10(np.median(sizes))) if len(sizes) else None
