"""What the rows of a scikit-learn `X` are: images in any range of values, or features."""

import math

import numpy as np
from PIL import Image

from ..data.scale import extremes_of, range_of
from ..errors import InputError, notify

ImageShape = tuple[int, int, int]

LEAST_SIDE, MOST_ROWS_LOOKED_AT = 4, 2000
# In images, neighbours in both directions differ less than two pixels at random do. This is the
# largest ratio of their mean squared differences.
SMOOTH = 0.8
# A range this many times wider or narrower than in `fit` is another scale.
OTHER_SCALE = 4


def image_shape_of(values: np.ndarray, given: tuple[int, ...] | None) -> ImageShape | None:
    """None for rows of features: flat ones that are no square image, or do not look like one."""
    shape, size = tuple(given or values.shape[1:]), values[0].size
    if is_flat := len(shape) == 1:
        channels = 1 if math.isqrt(size) ** 2 == size else 3
        shape = (math.isqrt(size // channels),) * 2 + (channels,)
    height, width, *rest = shape
    if math.prod(shape) == size and rest in ([], [1], [3]) and min(height, width) >= LEAST_SIDE:
        found = height, width, size // (height * width)
        return found if not is_flat or _look_like_images(values, found) else None
    if is_flat:
        return None
    raise InputError(
        f"a row of X has the shape {values.shape[1:]}, which is no (height, width) or (height, width, "
        f"3) of at least {LEAST_SIDE}×{LEAST_SIDE}. For flattened images, give image_shape."
    )


def value_range(values: np.ndarray) -> tuple[float, float]:
    return range_of([extremes_of(row) for row in values])


def check_range(values: np.ndarray, fitted: tuple[float, float]) -> None:
    (low, high), (least, most) = value_range(values[:MOST_ROWS_LOOKED_AT]), fitted
    span, shift = most - least, max(least - low, high - most)
    if high > low and not (
        span / OTHER_SCALE < high - low < span * OTHER_SCALE and shift < span / 2
    ):
        notify(
            f"X runs from {low:g} to {high:g}, but ran from {least:g} to {most:g} in fit. Unless these "
            "images are that much darker or brighter, scale them as you did there."
        )


def as_pictures(
    values: np.ndarray, shape: ImageShape, ends: tuple[float, float]
) -> list[Image.Image]:
    low, high = ends
    scale = 255 / ((high - low) or 1)
    rows = (((row - low) * scale).round().clip(0, 255).astype(np.uint8) for row in values)
    return [Image.fromarray(row.reshape(shape).squeeze()) for row in rows]


def _look_like_images(values: np.ndarray, shape: ImageShape) -> bool:
    rows = values[:: -(-len(values) // MOST_ROWS_LOOKED_AT)].astype(float)
    rows = rows.clip(*value_range(rows))
    # Each column by itself, or a table's different units would pass for a picture's structure.
    spread = rows.std(0)
    images = ((rows - rows.mean(0)) / np.where(spread > 0, spread, 1)).reshape(-1, *shape)
    apart = 2 * images.var((1, 2)).mean()
    return all(np.square(np.diff(images, axis=axis)).mean() < SMOOTH * apart for axis in (1, 2))
