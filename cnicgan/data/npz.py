"""Finds the images, the labels and the splits among the arrays of a .npz file."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from ..errors import InputError
from ..names import UNLABELED
from .advice import Advice, SplitsError, with_advice
from .arrays import Split, open_splits
from .classes import MARKED, MISSING, class_name, names_of
from .listing import NOTHING_SAID, Said, Unused
from .sources import Opened
from .splits import (
    REST,
    Chosen,
    choose_splits,
    names_these,
    refuse_labelled_heap,
    role_of,
    splits_in_columns,
    unused_column,
)

# As in Keras's x_train and MedMNIST's train_images. The rest of a key names the split.
KEY = re.compile(r"(?:^|_)(?:(x|images)|y|labels)(?:_|$)", re.IGNORECASE)
# As in xtest and testY. These count only in pairs, because many words end in a y.
JOINED_KEYS = (
    re.compile(r"^(?:(x|images)|y|labels)", re.IGNORECASE),
    re.compile(r"(?:(x|images)|y|labels)$", re.IGNORECASE),
)
MAX_ARRAY_BYTES = 8 << 30

Keys = dict[str, str]
"""The key of an array, by the name of its split."""


def open_npz(file: Path, side: int | None, fit: str, said: Said = NOTHING_SAID) -> Opened:
    with _naming(file):
        return with_advice(partial(_open, file, side, fit), said)


def _open(file: Path, side: int | None, fit: str, said: Said) -> Opened:
    with _archive(file) as stored:
        images, labels = _keys(stored)
        if not images.keys() & labels.keys():
            raise InputError(
                f"it has {' '.join(stored.files)}. It needs x_train and y_train, or train_images "
                "and train_labels, and may have the same for a test set."
            )
        for name in labels.keys() - images.keys() if said.splits is None else ():
            raise SplitsError(
                f"it has {labels[name]}, but no images for those labels.",
                Advice("If they are not needed, give the setting {}.", [False]),
            )
        _add_named_arrays(stored, images, labels, said)
        used = {*images.values(), *(labels[name] for name in labels.keys() & images.keys())}
        others = [key for key in stored.files if key not in used]
        splits, chosen, unused = _chosen_splits(file, stored, images, labels, others, said)
    return open_splits(str(file), splits, chosen, unused, (), side, fit, said)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    """So that each refusal names the file once."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error) if str(file) in str(error) else f"{file}: {error}") from None


def _keys(stored: NpzFile) -> tuple[Keys, Keys]:
    """Those of the images, and those of the labels."""
    images, labels = Keys(), Keys()
    for pattern in (KEY, *JOINED_KEYS):
        fitting: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for key in (key for key in stored.files if key not in (*images.values(), *labels.values())):
            if found := pattern.search(key):
                name = pattern.sub("", key, count=1).casefold() or "train"
                fitting[name][not found[1]].append(key)
        for name, (xs, ys) in fitting.items():
            stacks = [key for key in xs if len(_shape(stored, key)) >= 3]
            if pattern is not KEY and (name in images or not (stacks and ys)):
                continue
            if xs:
                images[name] = _only(stacks or xs, "images")
                # `labels` goes with `images`, and `y` with `x`.
                in_words = "images" in images[name].casefold()
                ys = [key for key in ys if ("labels" in key.casefold()) == in_words] or ys
            if ys:
                labels[name] = _only(ys, "labels")
    return images, labels


def _only(keys: list[str], what: str) -> str:
    if len(keys) > 1:
        raise InputError(
            f"{' and '.join(keys)} could each be the {what} of one split. Rename all but one."
        )
    return keys[0]


def _add_named_arrays(stored: NpzFile, images: Keys, labels: Keys, said: Said) -> None:
    """`splits` may name any array of images. Its labels are the one array that is as long."""
    for key in said.splits or ():
        if key in images or key not in stored.files:
            continue
        if name := next((name for name in images if images[name] == key), None):
            images[key] = images.pop(name)
            labels |= {key: labels.pop(name)} if name in labels else {}
            continue
        taken = {*images.values(), *(labels[name] for name in labels.keys() & images.keys())}
        if len(shape := _shape(stored, key)) < 3:
            values = unused_column(key, _cells(stored, key)).splits if shape else ()
            raise SplitsError(
                f"splits: {key} has no images.",
                Advice(
                    "Name its values, as in {}.",
                    [values] if values else [],
                    "Indices are not read. Save the test images as x_test and y_test.",
                ),
            )
        fitting = [k for k in stored.files if k not in taken and _is_column(stored, k, shape[0])]
        if len(fitting) != 1:
            raise InputError(
                f"splits: it is not clear which array has the labels of {key}. Call the two x_test "
                "and y_test."
            )
        images[key], labels[key] = key, fitting[0]


def _chosen_splits(
    file: Path, stored: NpzFile, images: Keys, labels: Keys, others: list[str], said: Said
) -> tuple[list[Split], Chosen, list[Unused]]:
    def are_classes(found: np.ndarray) -> bool:
        meant = names_of(set(found.ravel().tolist()), said.unlabeled)
        return bool(set(meant.values()) - {MISSING, MARKED})

    def read(name: str) -> Split:
        found = stored[images[name]]
        missing = np.full(len(found), np.nan)
        return Split(name, found, stored[labels[name]] if name in labels else missing)

    refuse_labelled_heap(
        file, labels.keys() & images.keys(), lambda n: are_classes(stored[labels[n]])
    )
    first = min((n for n in images if n in labels), key=lambda name: role_of(name) != "train")
    count = _shape(stored, images[first])[0]
    # An array with a value for each training image is like a table's column.
    columns = {key: _cells(stored, key) for key in others if _is_column(stored, key, count)}
    # Beside other arrays of images, the user has to name it.
    may_divide = len(images) == 1 or not names_these(said, images)
    if may_divide and (in_column := splits_in_columns(columns, said)):
        key, cells, whole = in_column[0], np.array(in_column[1]), read(first)
        others = [other for other in others if other != key]
        names = set(cells.tolist())
        chosen = choose_splits(file, names, lambda n: are_classes(whole.labels[cells == n]), said)
        first_name, *_ = chosen.in_test
        cells = np.where(cells == REST, first_name, cells)
        splits = [
            Split(n, whole.images[cells == n], whole.labels[cells == n]) for n in chosen.in_test
        ]
        heaps = [name for name in images if name != first and class_name(name) == UNLABELED]
        splits += map(read, heaps)
        chosen = chosen._replace(in_test=chosen.in_test | dict.fromkeys(heaps, False))
        unused, arrays = chosen.unused(), Chosen({}, sorted(images.keys() - {first, *heaps}))
    else:
        chosen = choose_splits(
            file, images, lambda name: name in labels and are_classes(stored[labels[name]]), said
        )
        splits, unused, arrays = list(map(read, chosen.in_test)), [], chosen
    unused += [
        one._replace(title=f"the array {keys[name]}")
        for name, one in zip(arrays.skipped, arrays.unused(), strict=True)
        for keys in (images, labels)
        if name in keys
    ]
    for key in others:
        as_splits = unused_column(key, columns.get(key, ())).splits
        if len(_shape(stored, key)) >= 3:
            as_splits = next(iter(chosen.in_test)), key
        unused.append(Unused(f"the array {key}", True, as_splits))
    return splits, chosen, unused


def _cells(stored: NpzFile, key: str) -> list[str]:
    return [class_name(c) if isinstance(c, bytes) else str(c) for c in stored[key].ravel().tolist()]


def _header(stored: NpzFile, key: str) -> tuple[tuple[int, ...], bool]:
    """An array's shape, and whether it is pickled, without reading it."""
    assert stored.zip
    if f"{key}.npy" not in stored.zip.namelist():
        return (), True
    with stored.zip.open(f"{key}.npy") as opened:
        is_short = np.lib.format.read_magic(opened) == (1, 0)
        formats = np.lib.format
        read = formats.read_array_header_1_0 if is_short else formats.read_array_header_2_0
        shape, _, kind = read(opened)
    return shape, kind.hasobject


def _shape(stored: NpzFile, key: str) -> tuple[int, ...]:
    return _header(stored, key)[0]


def _is_column(stored: NpzFile, key: str, rows: int) -> bool:
    shape, is_pickled = _header(stored, key)
    return shape in ((rows,), (rows, 1)) and not is_pickled


@contextmanager
def _archive(file: Path) -> Iterator[NpzFile]:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_ARRAY_BYTES:
                raise InputError(
                    f"it unpacks to more than the limit of {MAX_ARRAY_BYTES >> 30} GB."
                )
        with np.load(file, allow_pickle=False) as stored:
            yield stored
    except InputError:
        raise
    except Exception as error:  # A torn archive fails in many ways, and an object array too.
        raise InputError(
            f"it is no .npz of plain arrays ({error}). Pickles are never read."
        ) from None
