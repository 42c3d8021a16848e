"""Parquet files with an image column and a label column, as Hugging Face stores them."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..names import UNLABELED
from .advice import with_advice
from .classes import MARKED, MISSING, class_name, names_of, sorted_out
from .layout import has_images, subfolders
from .listing import NOTHING_SAID, Layout, Listed, Said, Unused, within_limit
from .pictures import Embedded
from .splits import (
    REST,
    Chosen,
    accounted_for,
    choose_splits,
    hints_at_a_test,
    names_these,
    refuse_labelled_heap,
    role_of,
    splits_in_columns,
    unused_column,
)

# The first of these that a file has is its label column.
LABEL_COLUMNS = ("label", "labels", "fine_label", "class", "target")
# What tells the files of one split apart, as in train-00003-of-00008-5f3a9c1e.
SHARD = re.compile(
    r"(?:[-_. ]|^)(?:\d+(?:-of-\d+)?|[0-9a-f]{8,}|c\d{3}|snappy|part|shard)(?=[-_. ]|$)"
)


def parquet_files(place: Path) -> list[Path]:
    """The file itself; or those of a folder that hold images, down to config/split/0000.parquet."""
    if not place.is_dir():
        return [place] if place.suffix.casefold() == ".parquet" else []
    return list(filter(_has_images, _every_file(place)))


def _every_file(folder: Path) -> list[Path]:
    files = (folder.glob("[!.]*/" * depth + "[!.]*.*") for depth in range(3))
    return sorted(f for found in files for f in found if f.suffix.casefold() == ".parquet")


def list_parquet(place: Path, said: Said = NOTHING_SAID) -> Layout:
    return with_advice(partial(_list, place), said)


def _list(place: Path, said: Said) -> Layout:
    splits, declared = _splits(place, said), list[str]()

    def are_classes(labels: Iterable[Hashable]) -> bool:
        return bool(set(names_of(set(labels), said.unlabeled).values()) - {MISSING, MARKED})

    def has_labels(split: str) -> bool:
        files = splits[split]
        return are_classes(label for file in files for _, label in _rows(file, [], images=False))

    refuse_labelled_heap(place, splits, has_labels)
    divided = _divided_by_a_column(splits, said)
    if divided:
        heaps = [name for name in splits if class_name(name) == UNLABELED]
        kept = dict.fromkeys([*divided, *heaps], False)
        by_files = Chosen(kept, sorted(splits.keys() - kept.keys()))
    else:
        by_files = choose_splits(place, splits, has_labels, said)
    files = {file: in_test for split, in_test in by_files.in_test.items() for file in splits[split]}
    found = (Listed(*row, files[file]) for file in files for row in _rows(file, declared))
    listed, columns, chosen = within_limit(place, found), _other_columns(list(files)), by_files
    in_column = splits_in_columns(_other_columns([f for n in divided for f in splits[n]]), said)
    if in_column:
        # The unlabeled files come last, and are trained on.
        cells = [*in_column[1], *[REST] * (len(listed) - len(in_column[1]))]
        rows = list(zip(cells, listed, strict=True))
        chosen = choose_splits(
            place,
            set(in_column[1]),
            lambda name: are_classes(one.label for split, one in rows if split == name),
            said,
        )
        read = chosen.in_test | {REST: False}
        listed = [one._replace(in_test=read[split]) for split, one in rows if split in read]
        del columns[in_column[0]]
        chosen = chosen._replace(skipped=chosen.skipped + by_files.skipped)
    unused = [unused_column(name, cells) for name, cells in columns.items()]
    unused += chosen.unused() + _other_folders(place, splits) + _other_files(place, splits)
    layout = sorted_out(place, listed, said.unlabeled, (), declared)
    layout = layout._replace(merged=_merged(place, splits, by_files))
    layout = accounted_for(layout, chosen, unused, said)
    # A class that is declared and has no images leaves a gap in the file's numbers.
    numbers = tuple(declared.index(name) for name in layout.class_names if name in declared)
    return layout._replace(numbers=numbers * (numbers != tuple(range(len(numbers)))))


def _divided_by_a_column(splits: dict[str, list[Path]], said: Said) -> list[str]:
    """The files' splits whose rows a column divides. Among several, the user has to name it."""
    if len(splits) > 1 and names_these(said, splits):
        return []
    return [
        name
        for name, files in splits.items()
        if (len(splits) == 1 or not (hints_at_a_test(name) or class_name(name) == UNLABELED))
        and splits_in_columns(_other_columns(files), said)
    ]


def _merged(place: Path, splits: dict[str, list[Path]], chosen: Chosen) -> tuple[str, ...]:
    """The labelled files that are trained on together, unless they say that they are shards."""
    trained = (n for n, in_test in chosen.in_test.items() if not in_test)
    files = [file for name in trained if class_name(name) != UNLABELED for file in splits[name]]
    if len(files) < 2 or all("-of-" in file.name for file in files):
        return ()
    return tuple(file.relative_to(place).as_posix() for file in files)


def _splits(place: Path, said: Said) -> dict[str, list[Path]]:
    """By a file's path, without its shard's number and without the folders that all files share."""
    files = parquet_files(place)
    if said.splits is False or not place.is_dir():
        return {"train": files}
    paths = {
        file: [
            name
            for part in file.relative_to(place).with_suffix("").parts
            if (name := SHARD.sub("", part))
        ]
        for file in files
    }
    shared = set.intersection(*map(set, paths.values()))
    splits = defaultdict(list)
    for file, parts in paths.items():
        telling = [part for part in parts if part not in shared] or parts[-1:]
        splits["/".join(dict.fromkeys(telling)) or "train"].append(file)
    by_name = {file.relative_to(place).with_suffix("").as_posix(): [file] for file in files}
    if len(splits) == 1 and (_are_no_shards(by_name) or by_name.keys() >= set(said.splits or [""])):
        return by_name
    if (
        len(training := [name for name in splits if "/" in name and role_of(name) == "train"]) > 1
        and not said.splits
    ):
        configurations = ", ".join(sorted({name.partition("/")[0] for name in training}))
        raise InputError(
            f"{place} has the configurations {configurations}. Name the folder of one."
        )
    return splits


def _are_no_shards(names: Collection[str]) -> bool:
    """Shards are counted from 0 or 1, or say that they are some of many. Years do neither."""
    found = (re.search(r"(?<![^\W_])\d+(?![^\W_])(-of-)?", name) for name in names)
    numbers = {number[0] for number in found if number and not number[1]}
    return len(numbers) > 1 and min(map(int, numbers)) > 1 and not min(numbers).startswith("0")


def _other_columns(files: list[Path]) -> dict[str, list[str]]:
    """All but the images and the labels. A column of lists or records has no text."""
    from pyarrow import types

    columns, rows = dict[str, list[str]](), 0
    for file in files:
        with _opened(file) as table:
            schema = table.schema_arrow
            used = _columns(file, schema)[:2]
            for column in (column for column in schema if column.name not in used):
                cells = columns.setdefault(column.name, [""] * rows)
                if not types.is_nested(column.type):
                    values = table.read([column.name]).column(0).to_pylist()
                    cells += ("" if value is None else str(value) for value in values)
            rows += table.metadata.num_rows
        for cells in columns.values():
            cells += [""] * (rows - len(cells))
    return columns


def _other_folders(place: Path, splits: dict[str, list[Path]]) -> list[Unused]:
    read = {parent for files in splits.values() for file in files for parent in file.parents}
    inside = sorted(folder for folder in read if folder.is_relative_to(place))
    others = [other for folder in inside for other in subfolders(folder) if other not in read]
    return [
        Unused(
            f"the folder {other.relative_to(place).as_posix()}",
            has_images(other) or bool(parquet_files(other)),
        )
        for other in others
    ]


def _other_files(place: Path, splits: dict[str, list[Path]]) -> list[Unused]:
    """Those without the bytes of images. One with labels, or with a split's name, is in doubt."""
    read, unused = {file for files in splits.values() for file in files}, []
    for file in (file for file in _every_file(place) if file not in read) if place.is_dir() else ():
        with _opened(file) as table:
            has_labels = bool(set(table.schema_arrow.names) & set(LABEL_COLUMNS))
        name = file.relative_to(place).as_posix()
        title = f"the file {name} (without the bytes of images)"
        unused.append(Unused(title, has_labels or bool(role_of(name))))
    return unused


def _has_images(file: Path) -> bool:
    """One that cannot be read counts, so that its reader says what is wrong."""
    try:
        with _opened(file) as table:
            return bool(_image_columns(table.schema_arrow))
    except InputError:
        return True


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        yield ParquetFile(file)
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, LookupError) as error:
        raise InputError(f"cannot read {file} as Parquet: {error}") from None


def _rows(
    file: Path, declared: list[str], images: bool = True
) -> Iterator[tuple[Embedded, Hashable]]:
    """Adds the class names that the file declares to `declared`."""
    with _opened(file) as table:
        image_column, label_column, names = _columns(file, table.schema_arrow)
        declared += [name for name in names if name not in declared]
        batches = table.iter_batches(256, columns=[image_column] * images + [label_column])
        for number, row in enumerate(row for batch in batches for row in batch.to_pylist()):
            image, label = row.get(image_column), row[label_column]
            content = image.get("bytes") if isinstance(image, dict) else image
            if isinstance(label, float) and label != label:
                label = None
            elif isinstance(label, int | float) and label in range(len(names)):
                label = names[int(label)]
            elif isinstance(label, float) and not label.is_integer():
                raise InputError(f"{file}, row {number}: {label} is no class.")
            yield Embedded(f"{file}, row {number}", content or b""), label


def _image_columns(schema: Any) -> list[str]:
    from pyarrow import types

    return [
        column.name
        for column in schema
        if types.is_binary(column.type)
        or types.is_large_binary(column.type)
        or (types.is_struct(column.type) and column.type.get_field_index("bytes") >= 0)
    ]


def _columns(file: Path, schema: Any) -> tuple[str, str, list[str]]:
    """The image column, the label column, and the classes' names if the labels are numbers."""
    from pyarrow import types

    notes = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = {n: f for n, f in notes.get("info", {}).get("features", {}).items() if "names" in f}
    images = _image_columns(schema)
    labels = [name for name in LABEL_COLUMNS if name in schema.names][:1] or list(features)
    if len(images) != 1 or len(labels) != 1:
        raise InputError(
            f"{file} has the columns {', '.join(schema.names)}. It needs one with the bytes of image "
            f"files, and one named {LABEL_COLUMNS[0]}."
        )
    kind = schema.field(labels[0]).type
    if types.is_nested(kind):
        raise InputError(
            f"{file}: the column {labels[0]} is {kind}. Give one class for each image."
        )
    return (
        images[0],
        labels[0],
        [class_name(n) for n in features.get(labels[0], {}).get("names", [])],
    )
