"""Puts a user's images on the two sides of the split, with identical ones on one side."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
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
    numbers = {name: number for number, name in enumerate(names)}

    def label_of(index: int) -> int:
        """Known negatives have the last label, as the unlabeled images do."""
        return numbers.get(entries[index].class_name, len(names) - 1)

    labelled = {i: (pixels[i], label_of(i)) for i in pixels if entries[i].class_name != UNLABELED}
    contradictions = in_two_classes(labelled)
    for index in (index for group in contradictions for index in group):
        del pixels[index]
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
        if leaked:
            why = f"{len(leaked):,} are also in the test set."
        elif any(entries[i].class_name == name for group in contradictions for i in group):
            why = "Its images are in another class too."
        else:
            why = "Put some there" + ("." if name == UNLABELED else ", or remove it.")
        raise InputError(f"{layout.folder}: {name} has no readable image to train on. {why}")
    labels = np.array(list(map(label_of, train + test)))
    known = tuple(place for place, i in enumerate(train) if entries[i].class_name not in numbers)
    warnings = about(leaked, "also in the test set, and so left out of training.")
    for first, *others in contradictions[:1]:
        second = next(i for i in others if label_of(i) != label_of(first))
        warnings.append(
            f"{entries[first].file} and {entries[second].file} are one image in two classes, and "
            "are left out."
            + f" So are {len(contradictions) - 1:,} more."
            * bool(contradictions[1:])
        )
    warnings += about(blank, BLANK)
    if UNLABELED in names and test and labels[len(train) :].max() < len(names) - 1:
        warnings.append(
            f"the test set of {layout.folder} has no {NEGATIVE}, so it tests positives only"
        )
    if UNLABELED in names and test and labels[len(train) :].min() == len(names) - 1:
        warnings.append(f"the test set of {layout.folder} has only {NEGATIVE}, and no positives")
    return Sides(train, test, labels, known, warnings)


def _a_fifth(entries: list[Entry], order: list[int], pixels: dict[int, bytes]) -> set[bytes]:
    distinct: dict[str, dict[bytes, None]] = defaultdict(dict)
    for i in order:
        distinct[entries[i].class_name][pixels[i]] = None
    for name, members in distinct.items():
        if len(members) < TEST_ONE_IN:
            raise InputError(
                f"the class {name} needs {TEST_ONE_IN} different images, so that one can be tested."
            )
    fifths = (list(members)[TEST_ONE_IN - 1 :: TEST_ONE_IN] for members in distinct.values())
    return {one for fifth in fifths for one in fifth}


def in_two_classes(labelled: Mapping[int, tuple[Hashable, int]]) -> list[list[int]]:
    """From the pixels and the label at each place: the places of each image whose labels differ."""
    places = defaultdict(list)
    for place, (pixels, _) in labelled.items():
        places[pixels].append(place)
    return [same for same in places.values() if len({labelled[place][1] for place in same}) > 1]
