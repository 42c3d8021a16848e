"""Puts a user's images on the two sides of the split, with identical ones on one side."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..names import NEGATIVE, UNLABELED
from .listing import Entry, Layout
from .pictures import BLANK, about, is_blank

TEST_ONE_IN = 5


class Sides(NamedTuple):
    train: list[int]
    test: list[int]
    """Places among the entries."""
    labels: np.ndarray
    """Of the training images, and then of the test images."""
    known_negatives: tuple[int, ...]
    warnings: list[str]


def sides_of(
    layout: Layout,
    images: Iterable[np.ndarray],
    skipped: Collection[int] = (),
    by_pixels: bool = False,
) -> Sides:
    """`images` has one for each entry. They keep their order, unless they are sorted `by_pixels`."""
    entries, names = layout.entries, layout.class_names
    pixels, blank = {}, []
    for index, image in enumerate(images):
        if index not in skipped:
            colour = image if image.shape[2] == 3 else image.repeat(3, 2)
            pixels[index] = hashlib.sha256(colour.tobytes()).digest()
            blank += [entries[index].file] * is_blank(image)
    order = sorted(pixels, key=lambda i: (pixels[i], entries[i].class_name))
    tested = {pixels[i] for i in order if entries[i].in_test}
    leaked = [entries[i].file for i in order if pixels[i] in tested and not entries[i].in_test]
    test = [i for i in order if entries[i].in_test]
    if not test and UNLABELED not in names:
        tested = _a_fifth(entries, order, pixels)
        test = [i for i in order if pixels[i] in tested]
    train = [i for i in order if pixels[i] not in tested]
    if not by_pixels:
        train, test = sorted(train), sorted(test)

    for name in sorted(set(names) - {entries[i].class_name for i in train}):
        why = f"{len(leaked):,} are also in the test set" if leaked else "Put some there"
        raise InputError(
            f"{layout.folder}: {name} has no readable image to train on. {why}"
            + ("." if name == UNLABELED or leaked else ", or remove it.")
        )
    numbers = {name: number for number, name in enumerate(names)}
    # Known negatives have the last label, as the unlabeled images do.
    labels = np.array([numbers.get(entries[i].class_name, len(names) - 1) for i in train + test])
    known = tuple(place for place, i in enumerate(train) if entries[i].class_name not in numbers)
    warnings = about(leaked, "also in the test set, and so left out of training.")
    warnings += _contradictions(entries, pixels) + about(blank, BLANK)
    if UNLABELED in names and test and labels[len(train) :].max() < len(names) - 1:
        warnings.append(
            f"the test set of {layout.folder} has no {NEGATIVE}, so it tests positives only"
        )
    return Sides(train, test, labels, known, warnings)


def _a_fifth(entries: list[Entry], order: list[int], pixels: dict[int, bytes]) -> set[bytes]:
    distinct: dict[str, dict[bytes, None]] = defaultdict(dict)
    for i in order:
        distinct[entries[i].class_name][pixels[i]] = None
    for name, own in distinct.items():
        if len(own) < TEST_ONE_IN:
            raise InputError(
                f"the class {name} needs {TEST_ONE_IN} different images, so that one can be tested."
            )
    return {one for own in distinct.values() for one in list(own)[TEST_ONE_IN - 1 :: TEST_ONE_IN]}


def _contradictions(entries: list[Entry], pixels: dict[int, bytes]) -> list[str]:
    first: dict[bytes, Entry] = {}
    found = []
    for index, content in pixels.items():
        if (entry := entries[index]).class_name != UNLABELED:
            twin = first.setdefault(content, entry)
            if twin.class_name != entry.class_name:
                found.append(f"{twin.file} and {entry.file} are one image in two classes.")
    return [found[0] + f" So are {len(found) - 1:,} more." * (len(found) > 1)] if found else []
