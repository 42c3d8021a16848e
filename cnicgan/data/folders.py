"""Decodes a user's image files into a data set.

Images are put in the order of their pixels, so names, formats and nesting change no result.
"""

import hashlib
import statistics
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..names import NEGATIVE, UNLABELED
from .catalog import DatasetInfo
from .layout import Entry, Layout, list_folder
from .loading import Dataset, describe_arrays, working_side
from .pictures import (
    BLANK,
    FIRST_PAGE,
    Header,
    ImageSource,
    NoScaleError,
    TooLargeError,
    UnreadableImageError,
    about,
    is_blank,
    measure_scale,
    read_header,
    read_square,
)
from .scale import Scale

TEST_ONE_IN = 5
FILES_IN_A_TASK = 32


@dataclass(frozen=True)
class ImageFolder:
    info: DatasetInfo
    dataset: Dataset
    files: list[ImageSource]
    """Of the training images, and then of the test images."""
    warnings: list[str]


def read_folder(folder: Path, side: int | None = None, fit: str = "squash") -> ImageFolder:
    return read_images(list_folder(folder), side, fit)


def read_images(layout: Layout, side: int | None = None, fit: str = "squash") -> ImageFolder:
    """Without a `side`, that of the typical image, up to the largest working size."""
    folder, names, entries, warnings = layout
    headers = _headers(entries)
    typical_side = statistics.median_low(
        [header.shorter_side for header in headers.values()] or [0]
    )
    scale = measure_scale(file for file, header in headers.items() if header.is_deep)
    images, skipped = _decode(entries, side or working_side(typical_side), scale, fit)
    pixels = {
        i: hashlib.sha256(images[i]).digest() for i in range(len(entries)) if i not in skipped
    }
    order = sorted(pixels, key=lambda i: (pixels[i], entries[i].class_name))
    train, test, leaks = _split(layout, order, pixels)
    warnings = [*warnings, *sorted(skipped.values()), *leaks, *_contradictions(entries, pixels)]
    warnings += about([file for file, header in headers.items() if header.has_pages], FIRST_PAGE)
    warnings += about([entries[i].file for i in order if is_blank(images[i])], BLANK)

    numbers = {name: number for number, name in enumerate(names)}
    # Known negatives have the last label, as the unlabeled images do.
    labels = np.array([numbers.get(entries[i].class_name, len(names) - 1) for i in train + test])
    for name in sorted(set(names) - {entries[i].class_name for i in train}):
        raise InputError(
            f"{folder}: the folder {name} has no readable image to train on. Put some there"
            + ("." if name == UNLABELED else ", or remove it.")
        )
    if UNLABELED in names and test and labels[len(train) :].max() < len(names) - 1:
        warnings.append(f"the test set of {folder} has no {NEGATIVE}, so it tests positives only")

    images = _reordered(images, train + test)
    if all((image == image[..., :1]).all() for image in images):
        images = np.ascontiguousarray(images[..., :1])
    known = [place for place, i in enumerate(train) if entries[i].class_name not in numbers]
    cut = len(train)
    dataset = Dataset(
        images[:cut], labels[:cut], images[cut:], labels[cut:], known_negatives=tuple(known)
    )
    files = [entries[i].file for i in train + test]
    reshaped = not all(headers[file].is_square for file in files if file in headers)
    info = replace(describe_arrays(str(folder), names, dataset), scale=scale, reshaped=reshaped)
    return ImageFolder(info, dataset, files, warnings)


def _headers(entries: list[Entry]) -> dict[ImageSource, Header]:
    """So that all images past the limit are named before any is decoded."""
    headers, too_large = {}, []
    for entry in entries:
        try:
            with suppress(UnreadableImageError):
                headers[entry.file] = read_header(entry.file)
        except TooLargeError as error:
            too_large.append(str(error))
    if too_large:
        raise InputError("\n".join([*too_large, "Scale those down, or move them away."]))
    return headers


def _decode(
    entries: list[Entry], side: int, scale: Scale, fit: str
) -> tuple[np.ndarray, dict[int, str]]:
    """All images in one array, and a warning for each place in it that stays empty."""
    images, skipped = np.empty((len(entries), side, side, 3), np.uint8), {}

    def read_from(first: int) -> None:
        for index, entry in enumerate(entries[first : first + FILES_IN_A_TASK], first):
            try:
                images[index] = read_square(entry.file, side, scale, fit)
            except UnreadableImageError as error:
                skipped[index] = f"skipped {error}"
            except NoScaleError:
                skipped[index] = f"skipped {entry.file}: it changed while it was being read"

    pool = ThreadPoolExecutor()
    try:
        list(pool.map(read_from, range(0, len(entries), FILES_IN_A_TASK)))
    finally:
        pool.shutdown(cancel_futures=True)
    return images, skipped


def _split(
    layout: Layout, order: list[int], pixels: dict[int, bytes]
) -> tuple[list[int], list[int], list[str]]:
    """The training and the test images, with twins on one side, and warnings."""
    entries = layout.entries
    test = [i for i in order if entries[i].in_test]
    tested = {pixels[i] for i in test}
    leaked = [entries[i].file for i in order if pixels[i] in tested and not entries[i].in_test]
    if not test and UNLABELED not in layout.class_names:
        distinct: dict[str, dict[bytes, None]] = defaultdict(dict)
        for i in order:
            distinct[entries[i].class_name][pixels[i]] = None
        for name, own in distinct.items():
            if len(own) < TEST_ONE_IN:
                raise InputError(
                    f"the class {name} needs {TEST_ONE_IN} different images, so that one can be tested."
                )
            tested.update(list(own)[TEST_ONE_IN - 1 :: TEST_ONE_IN])
        test = [i for i in order if pixels[i] in tested]
    train = [i for i in order if pixels[i] not in tested]
    return train, test, about(leaked, "also in the test set, and so left out of training.")


def _contradictions(entries: list[Entry], pixels: dict[int, bytes]) -> list[str]:
    first: dict[bytes, Entry] = {}
    found = []
    for index, content in pixels.items():
        if (entry := entries[index]).class_name != UNLABELED:
            twin = first.setdefault(content, entry)
            if twin.class_name != entry.class_name:
                found.append(f"{twin.file} and {entry.file} are one image in two classes.")
    return [found[0] + f" So are {len(found) - 1:,} more." * (len(found) > 1)] if found else []


def _reordered(images: np.ndarray, order: list[int]) -> np.ndarray:
    """`images[order]`, but in place: a copy of a folder at the limit would be 2.5 GB more."""
    position, occupant = list(range(len(images))), list(range(len(images)))
    for target, wanted in enumerate(order):
        source, displaced = position[wanted], occupant[target]
        images[[target, source]] = images[[source, target]]
        position[displaced], occupant[source] = source, displaced
    return images[: len(order)]
