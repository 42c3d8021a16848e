"""Decodes a user's image files into a data set.

Images are put in the order of their pixels, so names, formats and nesting change no result.
"""

import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..names import UNLABELED
from .advice import Advice, SplitsError, with_advice
from .catalog import DatasetInfo
from .classes import class_name
from .label_table import NoClassesError, Survey, list_labelled, survey
from .layout import classes_by_folder, has_class_folders, list_folder, subfolders
from .listing import NOTHING_SAID, Entry, Layout, Said, Unused
from .loading import Dataset, describe_arrays, with_summary, working_side
from .pictures import (
    FIRST_PAGE,
    Header,
    ImageSource,
    NoScaleError,
    TooLargeError,
    UnreadableImageError,
    about,
    measure_scale,
    read_header,
    read_square,
)
from .scale import Scale
from .sides import sides_of
from .splits import TOP, names_these

FILES_IN_A_TASK = 32
TABLES = ("metadata.csv", "metadata.parquet")


@dataclass(frozen=True)
class ImageFolder:
    info: DatasetInfo
    dataset: Dataset
    files: list[ImageSource]
    """Of the training images, and then of the test images."""
    warnings: list[str]
    layout: Layout


def read_folder(
    folder: Path, side: int | None = None, fit: str = "squash", said: Said = NOTHING_SAID
) -> ImageFolder:
    return read_images(layout_of(folder, None, said), side, fit)


def layout_of(folder: Path, table: Path | None, said: Said) -> Layout:
    return with_advice(partial(_layout_of, folder, table), said)


def _layout_of(folder: Path, table: Path | None, said: Said) -> Layout:
    """Without folders for its classes, a folder may have tables beside its images, as on the hub."""
    if table:
        return list_labelled(folder, [table], said)
    places = (folder, *subfolders(folder))
    if not (tables := [p / n for p in places for n in TABLES if (p / n).is_file()]):
        return list_folder(folder, said)
    if not names_these(said, [TOP, *(place.name for place in places)]):
        return _split_by_a_column(folder, tables, said)
    if not has_class_folders(folder, said):
        return list_labelled(folder, tables, said)
    return _beside_class_folders(folder, tables, said)


def _split_by_a_column(folder: Path, tables: list[Path], said: Said) -> Layout:
    """The folders give the labels if the tables have none, or only repeat some of theirs."""
    by_folder = {}
    with suppress(InputError):
        classes = classes_by_folder(folder, NOTHING_SAID)
        if {place.parent for place in classes.values()} == {folder}:
            by_folder = {file: place.name for file, place in classes.items()}
    if not (by_folder and _repeats(survey(folder, tables, {}), by_folder)):
        try:
            return list_labelled(folder, tables, said)
        except NoClassesError:
            if not by_folder:
                raise
    return list_labelled(folder, tables, said, by_folder)


def _beside_class_folders(folder: Path, tables: list[Path], said: Said) -> Layout:
    by_folder = {file: place.name for file, place in classes_by_folder(folder, said).items()}
    found = survey(folder, tables, by_folder)
    pairs = {(name, found.labels.get(f, UNLABELED).casefold()) for f, name in by_folder.items()}
    unused = [Unused(f"the table {table.relative_to(folder)}") for table in tables]
    if len(pairs) > len(dict(pairs)) and not _repeats(found, by_folder):
        if said.splits or (said.splits is False and not found.guessed):
            return list_labelled(folder, tables, said)
        if said.splits is None:
            raise _other_classes(folder, tables[0], found)
        unused += found.guessed
    return list_folder(folder, said, *unused, *(one for one in found.columns if one.may_be_split))


def _repeats(found: Survey, by_folder: dict[Path, str]) -> bool:
    """Whether the tables call each image that they list what its folder is called."""
    return bool(found.labels) and all(
        label.casefold() == class_name(by_folder.get(file, "")).casefold()
        for file, label in found.labels.items()
    )


def _other_classes(folder: Path, table: Path, found: Survey) -> SplitsError:
    if found.guessed:
        return SplitsError(
            f"{table} has {found.guessed[0].title}, which could hold a split or the classes. "
            "If it has the classes, call it label.",
            Advice("If it has a split, give {}.", [c.splits for c in found.guessed if c.splits]),
            Advice("If it has neither, and the folders are the classes, give {}.", [False]),
        )
    return SplitsError(
        f"{table} gives other classes than the folders of {folder} do. If the folders are the "
        "classes, move the table away. If they are splits, name them in the setting splits.",
        Advice("If they are neither, give {}.", [False]),
    )


def read_images(layout: Layout, side: int | None = None, fit: str = "squash") -> ImageFolder:
    """Without a `side`, that of the typical image, up to the largest working size."""
    entries = layout.entries
    headers = _headers(entries)
    typical_side = statistics.median_low(
        [header.shorter_side for header in headers.values()] or [0]
    )
    scale = measure_scale(file for file, header in headers.items() if header.is_deep)
    images, skipped = _decode(entries, side or working_side(typical_side), scale, fit)
    train, test, labels, known, found = sides_of(layout, images, skipped, by_pixels=True)
    warnings = [*layout.warnings, *sorted(skipped.values()), *found]
    warnings += about([file for file, header in headers.items() if header.has_pages], FIRST_PAGE)
    images = _reordered(images, train + test)
    if all((image == image[..., :1]).all() for image in images):
        images = np.ascontiguousarray(images[..., :1])
    cut = len(train)
    dataset = Dataset(images[:cut], labels[:cut], images[cut:], labels[cut:], known_negatives=known)
    files = [entries[i].file for i in train + test]
    reshaped = not all(headers[file].is_square for file in files if file in headers)
    info = describe_arrays(str(layout.folder), layout.class_names, dataset)
    info = replace(info, scale=scale, reshaped=reshaped, numbers=layout.numbers)
    return ImageFolder(with_summary(info, dataset, layout), dataset, files, warnings, layout)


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


def _reordered(images: np.ndarray, order: list[int]) -> np.ndarray:
    """`images[order]`, but in place: a copy of a folder at the limit would be 2.5 GB more."""
    position, occupant = list(range(len(images))), list(range(len(images)))
    for target, wanted in enumerate(order):
        source, moved = position[wanted], occupant[target]
        images[[target, source]] = images[[source, target]]
        position[moved], occupant[source] = source, moved
    return images[: len(order)]
