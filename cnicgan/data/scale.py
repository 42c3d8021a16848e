"""Turns values that are not bytes into bytes, by one scale for a whole set of images."""

import math
from collections.abc import Sequence

import numpy as np

Scale = tuple[tuple[str, float, float], ...]
"""For `integer` and for `float` images, the values that become black and white."""

# What models have that were stored without a scale.
SIXTEEN_BITS: Scale = (("integer", 0, 65536), ("float", 0, 256))
USUAL_BITS = (8, 10, 12, 14, 16)
# A value this many times further out than nearly all others is a fault, such as a hot pixel.
OUTLYING = 4
# Resampling makes floats overshoot their range by about this share.
OVERSHOOT = 0.1
# With fewer values beside it, a far one is part of the picture, as in a mask.
LEAST_LEVELS = 8


def kind_of(values: np.ndarray) -> str:
    return "float" if values.dtype.kind == "f" else "integer"


def extremes_of(values: np.ndarray) -> np.ndarray:
    """Of one image: its least value, nearly the least, nearly the greatest, and the greatest."""
    finite = _without_fillers(values[np.isfinite(values)])
    return np.quantile(finite if finite.size else [0], [0, 0.001, 0.999, 1], method="nearest")


def _without_fillers(values: np.ndarray) -> np.ndarray:
    """Such as -9999 for "no data": one value, in any number of pixels, far from all the others."""
    for end in (np.min, np.max) if values.size else ():
        rest = values[values != (filler := end(values))].astype(float)
        is_far = rest.size and abs(float(filler) - end(rest)) > OUTLYING * np.ptp(rest)
        if is_far and len(np.unique(rest)) >= LEAST_LEVELS:
            values = values[values != filler]
    return values


def range_of(extremes: Sequence[np.ndarray]) -> tuple[float, float]:
    """Of a set of images, from the `extremes_of` each, without outliers."""
    every = np.array(extremes, float)
    varied = every[every[:, 0] < every[:, -1]]  # The others may have no data at all.
    least, low, high, greatest = (varied if 2 * len(varied) > len(every) else every).T
    low, high = np.quantile(low, 0.01, method="higher"), np.quantile(high, 0.99, method="lower")
    reach = OUTLYING * (high - low) or math.inf
    return (
        float(least.min() if least.min() > high - reach else low),
        float(greatest.max() if greatest.max() < low + reach else high),
    )


def scale_for(measured: Sequence[tuple[str, np.ndarray]]) -> Scale:
    """From the kind and the extremes of each image: the narrowest usual range that holds them."""
    kinds = sorted({kind for kind, _ in measured})
    return tuple((k, *_rounded(k, *range_of([e for of, e in measured if of == k]))) for k in kinds)


def as_bytes(values: np.ndarray, scale: Scale) -> np.ndarray:
    black, white = next(ends for kind, *ends in scale if kind == kind_of(values))
    levels = (values.astype(float) - black) * (256 / (white - black))
    return np.nan_to_num(levels).clip(0, 255).astype(np.uint8)


def _rounded(kind: str, low: float, high: float) -> tuple[float, float]:
    if low < -OVERSHOOT * high:
        return low, max(high, low + 1e-30)
    if 0 < OUTLYING * (high - low) < high:  # Such as temperatures in kelvin.
        return low - OVERSHOOT * (high - low), high  # Pixels without data stay darker than all.
    if kind == "float" and high < 128:
        return 0, 1 if high == 0 or 1 / 4 < high <= 1 + OVERSHOOT else high
    needed = int(high).bit_length()
    return 0, 2 ** next((bits for bits in USUAL_BITS if bits >= needed), needed)
