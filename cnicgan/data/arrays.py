"""Images and labels that a user has as arrays, or in a .npz file."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError, blame
from .classes import MARKED, MISSING, names_of, sorted_out
from .listing import NOTHING_SAID, Listed, Said
from .loading import Dataset, Labelled, describe_arrays, working_side
from .pictures import Embedded, squares_of
from .scale import extremes_of, kind_of, scale_for
from .sides import sides_of
from .sources import Opened
from .splits import choose_splits

# As in Keras's x_train and MedMNIST's train_images. The rest of a key names the split.
KEY = re.compile(r"(?:^|_)(?:(x|images)|y|labels)(?:_|$)", re.IGNORECASE)
MAX_ARRAY_BYTES = 8 << 30


def open_npz(file: Path, side: int | None, fit: str, said: Said = NOTHING_SAID) -> Opened:
    with blame(str(file)), _archive(file) as (stored, sizes):
        keys: dict[str, dict[bool, str]] = defaultdict(dict)
        for key in sizes:
            if found := KEY.search(key):
                keys[KEY.sub("", key, count=1).casefold() or "train"][bool(found[1])] = key
        if not (splits := {name: own for name, own in keys.items() if True in own}) or not any(
            False in own for own in splits.values()
        ):
            raise InputError(
                f"it has {' '.join(sizes)}. It needs x_train and y_train, or train_images and "
                "train_labels, and may have the same for a test set."
            )
        for name in keys.keys() - splits.keys():
            raise InputError(f"it has {keys[name][False]}, but no images for those labels.")
        if sum(sizes[key] for own in splits.values() for key in own.values()) > MAX_ARRAY_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_ARRAY_BYTES >> 30} GB.")

        def has_labels(split: str) -> bool:
            labels = stored[key].ravel().tolist() if (key := splits[split].get(False)) else []
            return bool(set(names_of(set(labels), said.unlabeled).values()) - {MISSING, MARKED})

        chosen, parts = choose_splits(file, splits, has_labels, said), []
        for name, in_test in chosen.in_test.items():
            own = splits[name]
            images = stored[own[True]]
            labels = stored[own[False]] if False in own else np.full(len(images), np.nan)
            parts.append((name, images, labels, in_test))
    with blame(str(file)):
        return _opened(str(file), parts, (), side, fit, said, chosen.warnings)


@contextmanager
def _archive(file: Path) -> Iterator[tuple[np.lib.npyio.NpzFile, dict[str, int]]]:
    try:
        with zipfile.ZipFile(file) as archive:
            sizes = {i.filename.removesuffix(".npy"): i.file_size for i in archive.infolist()}
        with np.load(file, allow_pickle=False) as stored:
            yield stored, sizes
    except InputError:
        raise
    except Exception as error:  # A torn archive fails in many ways, and an object array too.
        raise InputError(
            f"it is no .npz of plain arrays ({error}). Pickles are never read."
        ) from None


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
    parts = [("training", arrays[0], arrays[1], False)]
    parts += [("test", arrays[2], arrays[3], True)] if arrays[2:] else []
    return _opened(name, parts, class_names, side, fit, said, [])


def _opened(
    name: str,
    parts: Sequence[tuple[str, np.ndarray, np.ndarray, bool]],
    class_names: Sequence[str],
    side: int | None,
    fit: str,
    said: Said,
    warnings: list[str],
) -> Opened:
    """Each part has its name, images and labels, and whether it is the test set."""
    arrays, listed = list[np.ndarray](), list[Listed]()
    for split, images, labels, in_test in parts:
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
    own: list[Hashable] = [label for label in trained if meant[label] not in (MISSING, MARKED)]
    own.sort(
        key=lambda label: (0, label, "") if isinstance(label, int | float) else (1, 0, str(label))
    )
    order = [str(meant[label]) for label in own]
    layout = sorted_out(name, listed, said.unlabeled, warnings, order)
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
    return Opened(info, lambda: dataset, layout.warnings + found)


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
