"""Images and labels that a user has as arrays, or in a .npz file."""

import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError, blame
from ..names import UNLABELED
from .layout import MAX_CLASSES
from .loading import Dataset, Labelled, describe_arrays, working_side
from .pictures import squares_of
from .scale import extremes_of, kind_of, scale_for
from .sources import Opened

NO_LABEL = -1
NPZ_KEYS = (
    ("train_images", "train_labels", "test_images", "test_labels"),  # MedMNIST's
    ("x_train", "y_train", "x_test", "y_test"),
)
MAX_ARRAY_BYTES = 8 << 30


def open_npz(file: Path, side: int | None, fit: str) -> Opened:
    with blame(str(file)):
        try:
            with zipfile.ZipFile(file) as archive:
                sizes = {i.filename.removesuffix(".npy"): i.file_size for i in archive.infolist()}
            names = {name.casefold(): name for name in sizes}
            keys = next(([names[k] for k in ks] for ks in NPZ_KEYS if names.keys() >= {*ks}), None)
            if not keys:
                wanted = ", or else ".join(map(" ".join, NPZ_KEYS))
                raise InputError(f"it has {' '.join(sizes)}. It needs {wanted}.")
            if sum(sizes[key] for key in keys) > MAX_ARRAY_BYTES:
                raise InputError(
                    f"it unpacks to more than the limit of {MAX_ARRAY_BYTES >> 30} GB."
                )
            with np.load(file, allow_pickle=False) as stored:
                arrays = [stored[key] for key in keys]
        except InputError:
            raise
        except Exception as error:  # A torn archive fails in many ways, and an object array too.
            raise InputError(
                f"it is no .npz of plain arrays ({error}). Pickles are never read."
            ) from None
        return open_arrays(str(file), arrays, (), side, fit)


def open_arrays(
    name: str,
    arrays: Sequence[np.ndarray],
    class_names: Sequence[str],
    side: int | None,
    fit: str = "squash",
) -> Opened:
    """`arrays` are the training images and labels, and then the test images and labels.

    A training label of −1 marks an unlabeled image. In the test set it then marks a negative.
    """
    if not isinstance(arrays, Sequence) or len(arrays) != 4:
        raise InputError("give four arrays: training images and labels, test images and labels.")
    train, test = _checked("training", *arrays[:2]), _checked("test", *arrays[2:])
    if train[0].shape[1:] != test[0].shape[1:]:
        raise InputError(
            f"training images are {train[0].shape[1:]}, test images {test[0].shape[1:]}."
        )
    present = sorted(np.unique(train[1]).tolist(), key=lambda label: (label == NO_LABEL, label))
    names = [*map(str, class_names)] or [str(label) for label in present if label != NO_LABEL]
    names += [UNLABELED] * (NO_LABEL in present)
    if len(present) != len(names) or not 2 <= len(names) <= MAX_CLASSES:
        raise InputError(
            f"the training labels have {len(present)} classes, for {len(names)} names. It takes "
            f"from 2 to {MAX_CLASSES}, each with training images."
        )
    for label in set() if NO_LABEL in present else set(test[1].tolist()) - set(present):
        raise InputError(f"the test set has the label {label}, which no training image has.")

    side = side or working_side(min(train[0].shape[1:3]))
    deep = (image for images, _ in (train, test) if images.dtype != np.uint8 for image in images)
    scale = scale_for([(kind_of(image), extremes_of(image)) for image in deep])
    numbers = {label: number for number, label in enumerate(present)}

    def converted(images: np.ndarray, labels: np.ndarray) -> Labelled:
        numbered = [numbers.get(label, len(names) - 1) for label in labels.tolist()]
        return squares_of(images, side, scale, fit), np.array(numbered, np.int64)

    dataset = Dataset(*converted(*train), *converted(*test))
    info, (height, width) = describe_arrays(name, tuple(names), dataset), train[0].shape[1:3]
    return Opened(replace(info, scale=scale, reshaped=height != width), lambda: dataset)


def _checked(part: str, images: np.ndarray, labels: np.ndarray) -> Labelled:
    images, labels = np.asarray(images), np.asarray(labels)
    images = images[..., None] if images.ndim == 3 else images
    if images.ndim == 4 and images.shape[1] in (1, 3) and images.shape[3] not in (1, 3):
        images = images.transpose(0, 2, 3, 1)
    if images.shape[3:] not in ((1,), (3,)) or images.dtype.kind not in "iuf" or not images.size:
        raise InputError(
            f"the {part} images are {images.dtype} of shape {images.shape}. Give numbers of "
            "(count, height, width), or with 3 channels first or last."
        )
    whole = labels.dtype.kind != "f" or (labels % 1 == 0).all()
    if labels.shape not in ((len(images),), (len(images), 1)) or not whole:
        raise InputError(
            f"the {part} labels are {labels.dtype} of shape {labels.shape}. Give one class for each "
            f"of the {len(images):,} images."
        )
    return images, labels.ravel().astype(str if labels.dtype.kind in "SU" else int)
