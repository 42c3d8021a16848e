"""Reads a folder for each class.

FOLDER/<class>/*                               labelled; a fifth becomes the test set
FOLDER/<class>/*  and  FOLDER/unlabeled/*      partly labelled; other/* has known negatives
FOLDER/train/…  and  FOLDER/test/…             either of those, with a test set
FOLDER/<class>/*  and  FOLDER/test/<class>/*   the same, without a folder for the training set
"""

import itertools
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..names import NEGATIVE, UNLABELED
from .advice import Advice, SplitsError
from .classes import MARKED, MISSING, class_name, marker_question, names_of, sorted_out
from .listing import NOTHING_SAID, Layout, Listed, Said, Unused, within_limit
from .pictures import TooLargeError, UnreadableImageError, read_header, visible, walk
from .splits import (
    NO_SPLITS,
    TOP,
    Chosen,
    accounted_for,
    choose_splits,
    hints_at_a_test,
    if_it_is_a_split,
    role_of,
)

MOST_MISPLACED_NAMED = 3


class ClassFolders(NamedTuple):
    places: list[tuple[Path, bool]]
    """Each with whether it is for the test."""
    chosen: Chosen
    unused: list[Unused]
    warnings: list[str]


def list_folder(folder: Path, said: Said = NOTHING_SAID, *also_unused: Unused) -> Layout:
    places, chosen, unused, warnings = _class_folders(folder, said)
    labels = names_of({place.name for place, _ in places}, said.unlabeled)
    # A script may have named a folder after a missing value. A person may have meant it.
    for name, meant in labels.items() if said.unlabeled is None else ():
        if meant is MISSING and class_name(name) != UNLABELED:
            raise InputError(marker_question(str(name), "pandas takes it for a missing value"))
    trained = [place for place, in_test in places if not in_test]
    labelled = [place for place in trained if labels[place.name] not in (MISSING, MARKED)]
    root = (folder.resolve(),)
    found = (
        Listed(file, place.name, in_test)
        for place, in_test in places
        for file in walk(place, (*root, place.parent.resolve()))
    )
    listed, expected = within_limit(folder, found), [place.name for place in trained]
    layout = sorted_out(folder, listed, said.unlabeled, warnings, by_value=False, expected=expected)
    layout = _with_places_for_labels(layout, labelled, set(trained) - set(labelled))
    inside = _folders_inside(trained, listed)
    merged = (one for found in inside.values() if len(found) > 1 for one in found)
    layout = layout._replace(merged=tuple(sorted(str(one.relative_to(folder)) for one in merged)))
    tested = {place.name for place, in_test in places if in_test}
    doubts = _like_test_sets(layout, {place: inside[place] for place in labelled}, tested)
    return accounted_for(layout, chosen, [*unused, *also_unused], said, doubts)


def classes_by_folder(folder: Path, said: Said) -> dict[Path, Path]:
    """For each file, the folder of its class."""
    places = (place for place, _ in _class_folders(folder, said).places)
    root = folder.resolve()
    return {file: place for place in places for file in walk(place, (root, place.parent.resolve()))}


def has_class_folders(folder: Path, said: Said) -> bool:
    names = {place.name for place, _ in _class_folders(folder, said).places}
    are_splits = any(role_of(name) == "train" for name in names) and all(map(role_of, names))
    return len(names) > 1 and not are_splits


def has_images(folder: Path) -> bool:
    for file in walk(folder):
        with suppress(UnreadableImageError):
            with suppress(TooLargeError):
                read_header(file)
            return True
    return False


def subfolders(folder: Path) -> list[Path]:
    return [entry for entry in visible(folder) if entry.is_dir()]


def _class_folders(folder: Path, said: Said) -> ClassFolders:
    tops = {top.name: _unwrapped(top) for top in subfolders(folder)}
    if said.splits is False:
        splits = {}
    elif said.splits:
        splits = tops if said.splits[0] != TOP else _beside_classes(folder, tops, *said.splits)
    else:
        splits = tops if _are_splits(tops) else _beside_classes(folder, tops)
    entries, chosen, unused = [(entry, False) for entry in visible(folder)], NO_SPLITS, []
    if splits or said.splits:
        if TOP in splits and not said.splits:
            said = said._replace(splits=_top_and_test(folder, splits))
        chosen = choose_splits(folder, splits, lambda name: _has_classes(splits[name]), said)
        trained = _names_in(splits[next(iter(chosen.in_test))])
        testable = {name for name in chosen.testable if _names_in(splits[name]) & trained}
        skipped = chosen._replace(testable=testable).unused("folder")
        for name, one in zip(chosen.skipped, skipped, strict=True):
            unused.append(one._replace(may_be_split=one.may_be_split and has_images(splits[name])))
        # What lies beside the splits is of the top one, or else it is reported below.
        entries = [
            (entry, False)
            for entry, _ in entries
            if entry.name not in splits and (TOP in splits or not entry.is_dir())
        ]
        for name, in_test in chosen.in_test.items():
            if name != TOP:
                inside = [folder / name] if class_name(name) == UNLABELED else visible(splits[name])
                entries += [(entry, in_test) for entry in inside]
    places, warnings = [], []
    for place, in_test in entries:
        if not place.is_dir():
            warnings.append(f"skipped {place}: it is in no class's folder")
        elif in_test and class_name(place.name) == UNLABELED:
            warnings.append(f"skipped {place}: a test needs labels. Negatives go in {NEGATIVE}")
            unused.append(Unused(f"the folder {place.relative_to(folder)}"))
        else:
            places.append((place, in_test))
    return ClassFolders(places, chosen, unused, warnings)


def _beside_classes(folder: Path, tops: dict[str, Path], *named: str) -> dict[str, Path]:
    """A folder that holds the classes beside it once more is a split, whatever it is called."""
    classes = {name: class_name(name).casefold() for name in tops if class_name(name) != UNLABELED}
    # A split is no class, so `fox/test` does not make a split of `fox`.
    beside = {classes[name] for name in classes if not (name in named or _is_for_testing(name))}

    def is_split(name: str) -> bool:
        return bool(_names_in(tops[name]) & (beside - {classes[name], NEGATIVE}))

    splits = {name: tops[name] for name in classes if name in named or is_split(name)}
    if not (splits or named):
        return {}
    return {TOP: folder} | splits | {name: tops[name] for name in tops if _is_for_testing(name)}


def _is_for_testing(name: str) -> bool:
    return role_of(name, exactly=True) not in (None, "train")


def _top_and_test(folder: Path, splits: dict[str, Path]) -> tuple[str, str]:
    others = [name for name in splits if name != TOP]
    if unclear := [name for name in others if role_of(name) in (None, "train")]:
        raise SplitsError(
            f"{folder / unclear[0]} holds classes that also lie beside it, so it could be a split.",
            if_it_is_a_split([(TOP, name) for name in others]),
            Advice("If every folder is a class, give {}.", [False]),
        )
    chosen = choose_splits(folder, ["train", *others], lambda name: True, NOTHING_SAID)
    return TOP, list(chosen.in_test)[1]


def _folders_inside(places: list[Path], listed: list[Listed]) -> dict[Path, set[Path]]:
    """For each place, the folders in which its files lie."""
    inside: dict[Path, set[Path]] = {place: set() for place in places}
    for one in {file.parent for file, _, _ in listed if isinstance(file, Path)}:
        for place in inside.keys() & {one, *one.parents}:
            inside[place].add(one)
    return inside


def _like_test_sets(
    layout: Layout, classes: dict[Path, set[Path]], tested: set[str]
) -> list[Unused]:
    """A class, or a folder at any depth in one, whose name hints at a test; and a positive class
    with a folder of negatives in it. A class that the test set has too is beyond doubt."""
    doubts = []
    for place, folders in classes.items():
        inside = {place / part for one in folders for part in _paths_down(one.relative_to(place))}
        suspects = sorted(one for one in inside if hints_at_a_test(one.name))
        is_positive = UNLABELED in layout.class_names and place.name.casefold() != NEGATIVE
        has_negatives = is_positive and NEGATIVE in _names_in(place)
        if place.name not in tested and (hints_at_a_test(place.name) or has_negatives):
            suspects = [place]
        known = {NEGATIVE, *(name.casefold() for name in layout.class_names)}
        for one in suspects:
            can_test = one.parent == layout.folder and known >= _names_in(one) > set()
            title = f"the folder {one.relative_to(layout.folder)}"
            doubts.append(Unused(title, True, (TOP, one.name) * can_test))
    return doubts


def _paths_down(relative: Path) -> list[Path]:
    return [relative, *relative.parents][:-1]


def _names_in(folder: Path) -> set[str]:
    return {class_name(place.name).casefold() for place in subfolders(folder)}


def _with_places_for_labels(layout: Layout, labelled: list[Path], heaps: set[Path]) -> Layout:
    """A folder for a class that is made inside `unlabeled` labels nothing."""
    places = {NEGATIVE: labelled[0].with_name(NEGATIVE)}
    places |= {class_name(place.name).casefold(): place for place in labelled}
    folders = {entry.file.parent for entry in layout.entries if isinstance(entry.file, Path)}
    folders |= {parent for folder in folders for parent in folder.parents}
    in_heaps = (folder for folder in folders if heaps.intersection(folder.parents))
    misplaced = sorted(one for one in in_heaps if class_name(one.name).casefold() in places)
    warnings = [
        f"{place} lies among the unlabeled images, so it labels nothing. To label its images, "
        f"move them to {places[class_name(place.name).casefold()]}."
        for place in misplaced[:MOST_MISPLACED_NAMED]
    ]
    return layout._replace(
        warnings=layout.warnings + warnings,
        negatives_in=places[NEGATIVE],
        misplaced=tuple(misplaced),
    )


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
    inside = {name: _names_in(top) for name, top in tops.items() if class_name(name) != UNLABELED}
    tested = {held for name in inside if _is_for_testing(name) for held in inside[name]}
    # `train` is a class if the test set has it as one, and it has none of the test set's classes.
    if any(
        role_of(n) == "train" and n.casefold() in tested and not tested & inside[n] for n in inside
    ):
        return False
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
