"""Which files a user's folder has, in which class, and whether for training or for the test.

FOLDER/<class>/*                               labelled; a fifth becomes the test set
FOLDER/<class>/*  and  FOLDER/unlabeled/*      partly labelled; other/* has known negatives
FOLDER/train/…  and  FOLDER/test/…             either of those, with a test set of its own
"""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..names import NEGATIVE, UNLABELED, in_natural_order
from .pictures import ImageSource, visible, walk

MAX_FILES, MAX_CLASSES = 200_000, 100
TRAINING = ("train", "training", "trainset", "train_set", "training_set")
# The first of these that a folder has is its test set.
HELD_OUT = ("test", "testing", "testset", "test_set", "eval", "val", "valid", "validation", "dev")


class Entry(NamedTuple):
    file: ImageSource
    class_name: str
    in_test: bool


class Layout(NamedTuple):
    folder: Path
    class_names: tuple[str, ...]
    """In natural order, with the unlabeled images last. Known negatives are no class."""
    entries: list[Entry]
    warnings: list[str]


def list_folder(folder: Path) -> Layout:
    places, warnings = _class_folders(folder)
    names = class_names_of(folder, {class_name(place.name) for place, _ in places})
    root = (folder.resolve(),)
    found = (
        Entry(file, class_name(place.name), in_test)
        for place, in_test in places
        for file in walk(place, (*root, place.parent.resolve()))
    )
    return laid_out(folder, names, found, warnings)


def laid_out(
    folder: Path, names: tuple[str, ...], found: Iterable[Entry], warnings: list[str]
) -> Layout:
    entries = list(itertools.islice(found, MAX_FILES + 1))
    if len(entries) > MAX_FILES:
        raise InputError(f"{folder} is over the limit of {MAX_FILES:,} files. Take a part of it.")
    return Layout(folder, names, entries, warnings)


def class_name(typed: str) -> str:
    name = unicodedata.normalize("NFC", typed).strip()  # macOS stores accents apart.
    name = name.encode(errors="replace").decode()
    return UNLABELED if name.casefold() in (UNLABELED, "unlabelled") else name


def class_names_of(folder: Path, found: set[str]) -> tuple[str, ...]:
    if UNLABELED in found:
        found = {name for name in found if name.casefold() != NEGATIVE}
    names = sorted(found, key=lambda name: (name == UNLABELED, in_natural_order(name), name))
    if len(names) < 2:
        raise InputError(
            f"{folder} has {'only ' + names[0] if names else 'no folders'}. It needs a folder for "
            f"each class, and either a folder named {UNLABELED} or at least two classes."
        )
    if len(names) > MAX_CLASSES + (UNLABELED in names):
        raise InputError(
            f"{folder} has {len(names):,} folders. The limit is {MAX_CLASSES} classes."
        )
    return tuple(names)


def _class_folders(folder: Path) -> tuple[list[tuple[Path, bool]], list[str]]:
    """Each with whether it is for the test, and warnings about what is left out."""
    parts, warnings = _splits(folder)
    places = [(place, in_test) for part, in_test in parts for place in visible(part)]
    if parts[0][0] != folder:
        beside = (e for e in visible(folder) if e.is_dir() and class_name(e.name) == UNLABELED)
        places += [(entry, False) for entry in beside]
    kept = []
    for place, in_test in places:
        if not place.is_dir():
            warnings.append(f"skipped {place}: it is in no class's folder")
        elif in_test and class_name(place.name) == UNLABELED:
            warnings.append(f"skipped {place}: a test needs labels. Negatives go in {NEGATIVE}")
        else:
            kept.append((place, in_test))
    return kept, warnings


def _splits(folder: Path) -> tuple[list[tuple[Path, bool]], list[str]]:
    folders = [entry for entry in visible(folder) if entry.is_dir()]
    named = {re.sub(r"[\s-]", "_", entry.name.casefold()): entry for entry in folders}
    training, held_out = ([named[n] for n in names if n in named] for names in (TRAINING, HELD_OUT))
    if len(held_out) == len(folders) > 1:
        raise InputError(f"{folder} has splits, but none named train. Name the one to train on.")
    # `train` by itself, among other names, may well be a class of vehicles.
    if not (training and (held_out or len(folders) == 1)):
        return [(folder, False)], []
    parts = [(training[0], False), *((entry, True) for entry in held_out[:1])]
    unused = [e for e in folders if e not in dict(parts) and class_name(e.name) != UNLABELED]
    used = " and ".join(part.name for part, _ in parts)
    return parts, [f"skipped {entry}: only {used} are read" for entry in unused]
