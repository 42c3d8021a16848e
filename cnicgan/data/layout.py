"""Reads a folder for each class.

FOLDER/<class>/*                               labelled; a fifth becomes the test set
FOLDER/<class>/*  and  FOLDER/unlabeled/*      partly labelled; other/* has known negatives
FOLDER/train/…  and  FOLDER/test/…             either of those, with a test set of its own
"""

import itertools
from pathlib import Path

from ..errors import InputError
from ..names import NEGATIVE, UNLABELED
from .classes import MISSING, class_name, marker_question, names_of, sorted_out
from .listing import NOTHING_SAID, Layout, Listed, Said, within_limit
from .pictures import visible, walk
from .splits import choose_splits, role_of


def list_folder(folder: Path, said: Said = NOTHING_SAID) -> Layout:
    places, warnings = _class_folders(folder, said)
    labels = names_of({place.name for place, _ in places}, said.unlabeled)
    # A script may have named a folder after a missing value. A person may have meant it.
    for name, meant in labels.items() if said.unlabeled is None else ():
        if meant is MISSING and class_name(name) != UNLABELED:
            raise InputError(marker_question(str(name), "pandas takes it for a missing value"))
    root = (folder.resolve(),)
    found = (
        Listed(file, place.name, in_test)
        for place, in_test in places
        for file in walk(place, (*root, place.parent.resolve()))
    )
    expected = [place.name for place, in_test in places if not in_test]
    listed = within_limit(folder, found)
    return sorted_out(folder, listed, said.unlabeled, warnings, by_value=False, expected=expected)


def has_class_folders(folder: Path, said: Said) -> bool:
    places = {place for place, _ in _class_folders(folder, said)[0]}
    are_splits = any(role_of(place.name) == "train" for place in places) and all(
        map(role_of, (p.name for p in places))
    )
    return len({place.name for place in places}) > 1 and not are_splits


def subfolders(folder: Path) -> list[Path]:
    return [entry for entry in visible(folder) if entry.is_dir()]


def _class_folders(folder: Path, said: Said) -> tuple[list[tuple[Path, bool]], list[str]]:
    """Each with whether it is for the test, and warnings about what is left out."""
    tops = {top.name: _unwrapped(top) for top in subfolders(folder)}
    places, warnings = [(entry, False) for entry in visible(folder)], list[str]()
    if said.splits or (said.splits is None and _are_splits(tops)):
        chosen = choose_splits(folder, tops, lambda name: _has_classes(tops[name]), said)
        places, warnings = [], chosen.warnings
        for name, in_test in chosen.in_test.items():
            inside = [folder / name] if class_name(name) == UNLABELED else visible(tops[name])
            places += [(entry, in_test) for entry in inside]
    kept = []
    for place, in_test in places:
        if not place.is_dir():
            warnings.append(f"skipped {place}: it is in no class's folder")
        elif in_test and class_name(place.name) == UNLABELED:
            warnings.append(f"skipped {place}: a test needs labels. Negatives go in {NEGATIVE}")
        else:
            kept.append((place, in_test))
    return kept, warnings


def _unwrapped(folder: Path) -> Path:
    """An archive often unpacks to `seg_train/seg_train`."""
    inner = folder / folder.name
    return (
        inner if role_of(folder.name) and inner.is_dir() and visible(folder) == [inner] else folder
    )


def _has_classes(folder: Path) -> bool:
    names = names_of(place.name for place in subfolders(folder)).values()
    return any(name not in (MISSING, UNLABELED) for name in names)


def _are_splits(tops: dict[str, Path]) -> bool:
    """`train`, among other names, may well be a class of vehicles."""
    inside = {
        name: {class_name(place.name).casefold() for place in subfolders(top)}
        for name, top in tops.items()
        if class_name(name) != UNLABELED
    }
    exact = {role_of(name, exactly=True) for name in inside}
    if None not in exact and (len(exact) > 1 or ("train" in exact and any(inside.values()))):
        return True
    if {"train", "test"} <= exact:
        return True
    for one, other in itertools.permutations([name for name in inside if inside[name]], 2):
        shared = inside[one] & inside[other]
        if shared and role_of(one) == "train":
            return True
        # Beside a heap of unlabeled images they are classes, perhaps each sorted by year.
        if len(shared) > 1 and shared in (inside[one], inside[other]) and len(inside) == len(tops):
            return True
    return False
