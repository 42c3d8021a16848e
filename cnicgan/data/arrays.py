"""Images and labels that a user has as arrays."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from .classes import MARKED, MISSING, names_of, sorted_out
from .listing import NOTHING_SAID, Listed, Said, Unused
from .loading import Dataset, Labelled, describe_arrays, with_summary, working_side
from .pictures import Embedded, squares_of
from .scale import extremes_of, kind_of, scale_for
from .sides import sides_of
from .sources import Opened
from .splits import Chosen, accounted_for


class Split(NamedTuple):
    name: str
    images: np.ndarray
    labels: np.ndarray


def open_arrays(
    name: str,
    arrays: Sequence[np.ndarray],
    class_names: Sequence[str],
    side: int | None,
    fit: str = "squash",
    said: Said = NOTHING_SAID,
) -> Opened:
    """`arrays` are the training images and labels, and perhaps the test images and labels."""
    if not isinstance(arrays, Sequence) or len(arrays) not in (2, 4):
        raise InputError("give four arrays: training images and labels, test images and labels.")
    splits = [Split("training", *arrays[:2])] + [Split("test", *arrays[2:]) for _ in arrays[3:]]
    chosen = Chosen({split.name: split.name == "test" for split in splits}, [])
    return open_splits(name, splits, chosen, (), class_names, side, fit, said)


def open_splits(
    name: str,
    splits: Sequence[Split],
    chosen: Chosen,
    unused: Sequence[Unused],
    class_names: Sequence[str],
    side: int | None,
    fit: str,
    said: Said,
) -> Opened:
    arrays, listed = list[np.ndarray](), list[Listed]()
    for split, images, labels in splits:
        in_test = chosen.in_test[split]
        if in_test and not len(images):
            continue
        images, labels = _checked(split, images, labels)
        if arrays and images.shape[1:] != arrays[0].shape[1:]:
            raise InputError(
                f"training images are {arrays[0].shape[1:]}, {split} images {images.shape[1:]}."
            )
        arrays.append(images)
        listed += [
            Listed(
                Embedded(f"{split} image {row}", b""), None if label != label else label, in_test
            )
            for row, label in enumerate(labels.tolist())
        ]
    places = {id(one.origin): place for place, one in enumerate(listed)}
    trained = {one.label for one in listed if not one.in_test}
    meant = names_of(trained, said.unlabeled)
    classes: list[Hashable] = [label for label in trained if meant[label] not in (MISSING, MARKED)]
    classes.sort(
        key=lambda label: (0, label, "") if isinstance(label, int | float) else (1, 0, str(label))
    )
    order = [str(meant[label]) for label in classes]
    layout = sorted_out(name, listed, said.unlabeled, (), order)
    layout = accounted_for(layout, chosen, unused, said)
    names = layout.class_names
    if class_names:
        if len(class_names) != len(order):
            raise InputError(
                f"the training labels have {len(order)} classes, for {len(class_names)} names. "
                "Each needs training images."
            )
        names = tuple(map(dict(zip(order, map(str, class_names), strict=True)).get, names, names))

    (height, width), deep = arrays[0].shape[1:3], (a for a in arrays if a.dtype != np.uint8)
    side = side or working_side(min(height, width))
    scale = scale_for([(kind_of(image), extremes_of(image)) for images in deep for image in images])
    every = np.concatenate([squares_of(images, side, scale, fit) for images in arrays])
    kept = np.array([places[id(entry.file)] for entry in layout.entries])
    train, test, labels, known, found = sides_of(layout, (every[place] for place in kept))
    cut = len(train)
    dataset = Dataset(every[kept[train]], labels[:cut], every[kept[test]], labels[cut:], known)
    info = replace(describe_arrays(name, names, dataset), scale=scale, reshaped=height != width)
    return Opened(with_summary(info, dataset, layout), lambda: dataset, layout.warnings + found)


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
    whole = labels.dtype.kind != "f" or not (labels % 1 > 0).any()
    if labels.shape not in ((len(images),), (len(images), 1)) or not whole:
        raise InputError(
            f"the {part} labels are {labels.dtype} of shape {labels.shape}. Give one class for each "
            f"of the {len(images):,} images."
        )
    return images, labels.ravel().astype(int if labels.dtype.kind == "b" else labels.dtype)
