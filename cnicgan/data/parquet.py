"""Parquet files with an image column and a label column, as Hugging Face stores them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..names import UNLABELED
from .arrays import NO_LABEL
from .layout import HELD_OUT, TRAINING, Entry, Layout, class_name, class_names_of, laid_out
from .pictures import Embedded, about

# The first of these that a file has is its label column.
LABEL_COLUMNS = ("label", "labels", "fine_label", "class", "target")


def parquet_files(place: Path) -> list[Path]:
    """The file itself; or those of a folder, which may have them one level down, as in data/."""
    if not place.is_dir():
        return [place] if place.suffix.casefold() == ".parquet" else []
    return sorted([*place.glob("[!.]*.parquet"), *place.glob("[!.]*/[!.]*.parquet")])


def list_parquet(place: Path) -> Layout:
    """A file belongs to the split that its name or its folder has. Without any, it is for training."""
    splits = {
        file: _split_of(file) if place.is_dir() else TRAINING[0] for file in parquet_files(place)
    }
    tested = next((name for name in HELD_OUT if name in splits.values()), None)
    used = {file: split == tested for file, split in splits.items() if split in (*TRAINING, tested)}
    warnings = [f"skipped {file}: {tested} is the test set" for file in splits if file not in used]
    declared: list[str] = []
    found = (entry for file, in_test in used.items() for entry in _entries(file, in_test, declared))
    entries = laid_out(place, (), found, warnings).entries
    if unlabeled := [e.file for e in entries if e.in_test and e.class_name == UNLABELED]:
        warnings += about(unlabeled, "a test image without a label is left out.")
        entries = [e for e in entries if not (e.in_test and e.class_name == UNLABELED)]
    names = class_names_of(place, {entry.class_name for entry in entries})
    # In the file's own order, so that its label numbers are the classes' numbers.
    order = {name: number for number, name in enumerate(dict.fromkeys(declared))}
    return Layout(
        place, tuple(sorted(names, key=lambda n: order.get(n, len(order)))), entries, warnings
    )


def _split_of(file: Path) -> str:
    words = re.split(r"[^a-z]+", f"{file.stem} {file.parent.name}".casefold())
    return next((word for word in words if word in (*TRAINING, *HELD_OUT)), TRAINING[0])


def _entries(file: Path, in_test: bool, declared: list[str]) -> Iterator[Entry]:
    """Adds the class names that the file declares to `declared`."""
    import pyarrow
    from pyarrow.parquet import ParquetFile

    try:
        table = ParquetFile(file)
        images, labels, names = _columns(file, table.schema_arrow)
        declared += names
        batches = table.iter_batches(256, columns=[images, labels])
        for number, row in enumerate(row for batch in batches for row in batch.to_pylist()):
            image, label = row[images], row[labels]
            content = image.get("bytes") if isinstance(image, dict) else image
            name = UNLABELED if label in (None, NO_LABEL) else names[label] if names else str(label)
            yield Entry(
                Embedded(f"{file}, row {number}", content or b""), class_name(name), in_test
            )
    except InputError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, LookupError) as error:
        raise InputError(f"cannot read {file} as Parquet: {error}") from None


def _columns(file: Path, schema: Any) -> tuple[str, str, list[str]]:
    """The image column, the label column, and the classes' names if the labels are numbers."""
    from pyarrow import types

    notes = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = {n: f for n, f in notes.get("info", {}).get("features", {}).items() if "names" in f}
    images = [
        column.name
        for column in schema
        if types.is_binary(column.type)
        or types.is_large_binary(column.type)
        or (types.is_struct(column.type) and column.type.get_field_index("bytes") >= 0)
    ]
    labels = [name for name in LABEL_COLUMNS if name in schema.names][:1] or list(features)
    if len(images) != 1 or len(labels) != 1:
        raise InputError(
            f"{file} has the columns {', '.join(schema.names)}. It needs one with the bytes of image "
            f"files, and one named {LABEL_COLUMNS[0]}."
        )
    kind = schema.field(labels[0]).type
    if types.is_nested(kind) or types.is_floating(kind):
        raise InputError(
            f"{file}: the column {labels[0]} is {kind}. Give one class for each image."
        )
    return (
        images[0],
        labels[0],
        [class_name(n) for n in features.get(labels[0], {}).get("names", [])],
    )
