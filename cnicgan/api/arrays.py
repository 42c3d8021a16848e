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
SMOOTH, CLEARLY_SMOOTHER = 0.8, 0.7
# A range this many times wider or narrower than in `fit` is another scale.
OTHER_SCALE = 4


def image_shape_of(
    values: np.ndarray, given: tuple[int, ...] | None
) -> tuple[ImageShape | None, bool]:
    """With whether the channels come first. None for flat rows that do not look like square images."""
    shape, size = tuple(given or values.shape[1:]), values[0].size
    # X may have neighbouring axes joined, as (256, 3) has of (16, 16, 3), but in no other order.
    if values.ndim > 2 and not {1, *np.cumprod(shape)}.issuperset(np.cumprod(values.shape[1:])):
        raise InputError(
            f"image_shape is {shape}, but the images of X have the shape {values.shape[1:]}. "
            "Leave image_shape out, or transpose X."
        )
    if is_flat := len(shape) == 1:
        channels = 1 if math.isqrt(size) ** 2 == size else 3
        shape = (math.isqrt(size // channels),) * 2 + (channels,)
    is_planar = len(shape) == 3 and shape[0] in (1, 3) and shape[2] not in (1, 3)
    height, width, *rest = (*shape[1:], shape[0]) if is_planar else shape
    if not (
        math.prod(shape) == size and rest in ([], [1], [3]) and min(height, width) >= LEAST_SIDE
    ):
        if is_flat:
            return None, False
        raise InputError(
            f"a row of X has the shape {values.shape[1:]}, which is no (height, width) or (height, "
            f"width, 3) of at least {LEAST_SIDE}×{LEAST_SIDE}. For flattened images, give image_shape."
        )
    found = height, width, size // (height * width)
    if values.ndim > 2:
        return found, is_planar
    # CIFAR-10's own files have one plane after the other, and a reshaped array has whole pixels.
    rough = {planar: _roughness(values, found, planar) for planar in (False, True)}
    smoother = min(rough, key=rough.__getitem__)
    if is_flat:
        return found if rough[smoother] < SMOOTH else None, smoother
    if rough[smoother] < min(SMOOTH, CLEARLY_SMOOTHER * rough[is_planar]):
        better = (found[2], height, width) if smoother else found
        raise InputError(
            f"as {shape}, the rows of X have their channels scrambled. Give image_shape={better}."
        )
    return found, is_planar


def as_images(values: np.ndarray, shape: ImageShape, is_planar: bool) -> np.ndarray:
    if is_planar:
        return values.reshape(-1, shape[2], *shape[:2]).transpose(0, 2, 3, 1)
    return values.reshape(-1, *shape)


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


def as_pictures(images: np.ndarray, ends: tuple[float, float]) -> list[Image.Image]:
    """A pixel that is NaN becomes black."""
    low, high = ends
    scale = 255 / ((high - low) or 1)
    levels = (np.nan_to_num((image - low) * scale).round().clip(0, 255) for image in images)
    return [Image.fromarray(image.astype(np.uint8).squeeze()) for image in levels]


def _roughness(values: np.ndarray, shape: ImageShape, is_planar: bool) -> float:
    rows = values[:: -(-len(values) // MOST_ROWS_LOOKED_AT)].astype(float)
    rows = np.nan_to_num(rows).clip(*value_range(rows))
    # Each column by itself, or a table's different units would pass for a picture's structure.
    spread = rows.std(0)
    images = as_images((rows - rows.mean(0)) / np.where(spread > 0, spread, 1), shape, is_planar)
    steps = max(np.square(np.diff(images, axis=axis)).mean() for axis in (1, 2))
    return steps / apart if (apart := 2 * images.var((1, 2)).mean()) else math.inf
