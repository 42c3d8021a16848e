"""The one form in which every reader hands over what it has found."""

import itertools
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

from ..errors import InputError
from .pictures import ImageSource

MAX_FILES, MAX_CLASSES = 200_000, 100
Item = TypeVar("Item")


class Said(NamedTuple):
    """The settings `unlabeled` and `splits`, for what the data's structure leaves open."""

    unlabeled: str | int | Literal[False] | None = None
    splits: tuple[str, ...] | Literal[False] | None = None


NOTHING_SAID = Said()


class Listed(NamedTuple):
    origin: ImageSource
    label: Hashable
    """As the source has it. None if it has none."""
    in_test: bool


class Entry(NamedTuple):
    file: ImageSource
    class_name: str
    in_test: bool


class Unused(NamedTuple):
    """A column, an array or a folder that is there, and is not read."""

    title: str
    may_be_split: bool = False
    splits: tuple[str, ...] = ()
    """What the setting `splits` would be if it were one."""


class Layout(NamedTuple):
    """What `classes` makes of a listing."""

    folder: Path | str
    class_names: tuple[str, ...]
    """With the unlabeled images last. Known negatives are no class."""
    entries: list[Entry]
    warnings: list[str]
    numbers: tuple[int, ...] = ()
    """The source's numbers for its classes, where those are not their places."""
    test_split: str = ""
    unused: tuple[Unused, ...] = ()
    negatives_in: Path | None = None
    """The folder, or the table, where the user can put known negatives."""
    misplaced: tuple[Path, ...] = ()
    """Folders among the unlabeled images that have the name of a class."""
    merged: tuple[str, ...] = ()
    """Folders or files whose images are trained on together, whatever they are called."""
    skipped: tuple[str, ...] = ()
    """The splits that are not read."""


def within_limit(folder: Path, found: Iterable[Item]) -> list[Item]:
    items = list(itertools.islice(found, MAX_FILES + 1))
    if len(items) > MAX_FILES:
        raise InputError(f"{folder} is over the limit of {MAX_FILES:,} files. Take a part of it.")
    return items
