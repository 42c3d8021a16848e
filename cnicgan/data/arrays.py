"""Images and labels that a user has as arrays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from ..errors import InputError
from .layout import MAX_CLASSES
from .loading import Dataset, describe_arrays, working_side
from .pictures import as_square, with_channels
from .scale import Scale, as_bytes, extremes_of, kind_of, scale_for
from .sources import Opened


def open_arrays(
    name: str, arrays: Sequence[np.ndarray], class_names: Sequence[str], side: int | None
) -> Opened:
    """`arrays` are the training images and labels, and then the test images and labels."""
    if not isinstance(arrays, Sequence) or len(arrays) != 4:
        raise InputError("give four arrays: training images and labels, test images and labels.")
    train, test = _checked("training", *arrays[:2]), _checked("test", *arrays[2:])
    if train[0].shape[1:] != test[0].shape[1:]:
        raise InputError(
            f"training images are {train[0].shape[1:]}, test images {test[0].shape[1:]}."
        )
    present = np.unique(train[1])
    names = tuple(map(str, class_names if len(class_names) else present))
    if len(present) != len(names) or not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"the training labels have {len(present)} classes, for {len(names)} names. It takes "
            f"from 2 to {MAX_CLASSES}, each with training images."
        )
    if unseen := set(np.unique(test[1]).tolist()) - set(present.tolist()):
        raise InputError(f"the test set has the label {min(unseen)}, which no training image has.")
    side = side or working_side(min(train[0].shape[1:3]))
    scale: Scale = ()
    if deep := [images for images, _ in (train, test) if images.dtype != np.uint8]:
        scale = scale_for(
            [(kind_of(image), extremes_of(image)) for images in deep for image in images]
        )
    dataset = Dataset(
        *(_squares(train[0], side, scale), np.searchsorted(present, train[1])),
        *(_squares(test[0], side, scale), np.searchsorted(present, test[1])),
    )
    return Opened(replace(describe_arrays(name, names, dataset), scale=scale), lambda: dataset)


def _checked(part: str, images: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    images, labels = np.asarray(images), np.asarray(labels)
    images = images[..., None] if images.ndim == 3 else images
    if (
        images.ndim != 4
        or images.shape[3] not in (1, 3)
        or images.dtype.kind not in "iuf"
        or not images.size
    ):
        raise InputError(
            f"the {part} images are {images.dtype} of shape {images.shape}. Give numbers of "
            "(count, height, width) or (count, height, width, 3)."
        )
    if labels.shape not in ((len(images),), (len(images), 1)):
        raise InputError(
            f"the {part} labels have the shape {labels.shape}. Give one class for each of the "
            f"{len(images):,} images."
        )
    return images, labels.ravel()


def _squares(images: np.ndarray, side: int, scale: Scale) -> np.ndarray:
    if images.dtype != np.uint8:
        images = np.stack([as_bytes(image, scale) for image in images])
    if images.shape[1:3] == (side, side):
        return np.ascontiguousarray(images)
    squares = [as_square(Image.fromarray(image.squeeze()), side) for image in images]
    return with_channels(np.stack(squares), images.shape[3])
