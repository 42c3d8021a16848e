"""A model's predictions as a table, in bounded memory however many there are."""

import csv
import filecmp
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..data.pictures import BLANK, FIRST_PAGE, about, is_blank, read_header, walk
from ..encoded.encoder import Encoder
from ..encoded.features import FEATURES_FILE, FeatureCache, content_of
from ..errors import InputError, notify
from ..execution.stored_run import StoredRun
from ..names import inert, unlike
from ..storage.atomic import refuse_foreign, replacing
from ..storage.written import Remembered
from .sorting import sort_files

DECIMALS = 6
ANOTHER = "Move it away, or choose another --out."
# A header that ends in the negative class, and a row that ends in a probability.
OUR_TABLE = re.compile(rb"path,class,.*?,other( \(negative\))*\r\n.*?,[01]\.\d{6}\r\n", re.DOTALL)


def write_predictions(
    model: StoredRun,
    images: Path,
    out: Path | None,
    least: float = 0.0,
    sort_into: Path | None = None,
    folder: Path | None = None,
) -> Counter[str]:
    """Returns how many images each class got. One whose probability is below `least` gets none.

    The model's `folder` may have the features of images that it was fitted on.
    """
    model.require("classifier")
    if not images.exists():
        raise InputError(f"{images} does not exist. Name an image, or a folder of them.")
    if sort_into and sort_into.resolve().is_relative_to(images.resolve()):
        raise InputError(f"--sort-into {sort_into} lies in {images}. Put it outside.")
    if out:
        made = Remembered(out)
        refuse_foreign(
            out,
            lambda head: made.is_ours() if made.is_known else bool(OUR_TABLE.match(head)),
            ANOTHER,
        )
    counts, placed = Counter[str](), dict[Path, str]()
    with (
        replacing(out or Path(os.devnull)) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table,
    ):
        writer, header = csv.writer(table), ["path", "class"]
        for name in model.classes:
            header.append(unlike(name, header, " (probability)") if name in header else name)
        writer.writerow(map(inert, header))
        for file, chances in predictions(model, (f for f in walk(images) if f != out), folder):
            counts[name := model.classes[chances.argmax()] if chances.max() >= least else ""] += 1
            writer.writerow([inert(str(file)), inert(name), *_rounded(chances)])
            if sort_into:
                placed[file] = name
        if not counts:
            raise InputError(f"{images} has no readable image.")
        if out:  # It may have been edited meanwhile, or have been written on another machine.
            table.flush()
            refuse_foreign(
                out, lambda _: made.is_ours() or filecmp.cmp(out, partial, False), ANOTHER
            )
        if sort_into:
            sort_files(
                placed, model.classes, images if images.is_dir() else images.parent, sort_into
            )
    if out:
        made.remember()
    return counts


def predictions(
    model: StoredRun, files: Iterable[Path], folder: Path | None = None
) -> Iterator[tuple[Path, np.ndarray]]:
    """Each readable file with its probabilities. The others, and odd ones, get a notice."""
    known: dict[bytes, np.ndarray] = {}
    if folder and isinstance(encoder := dict(model.networks).get("encoder"), Encoder):
        cache = FeatureCache(encoder, model.data.scale, model.settings["image_fit"])
        cache.load([folder / FEATURES_FILE])
        known = cache.known

    def features_of(file: Path) -> np.ndarray | None:
        with suppress(OSError):
            return known.get(content_of(file)) if known and file.is_file() else None
        return None

    every, ahead = itertools.tee((file, features_of(file)) for file in files)
    decoded = _decoded(model, (file for file, features in ahead if features is None))
    for file, features in every:
        chances = next(decoded) if features is None else model.classify(features[None])[0]
        if chances is not None:
            yield file, chances
    list(decoded)  # Its notices come at its end.


def _decoded(model: StoredRun, files: Iterable[Path]) -> Iterator[np.ndarray | None]:
    (names, sources), blank, paged = itertools.tee(files), list[Path](), list[Path]()
    for batch in model.squares(sources):
        read = []
        for square, file in zip(batch, names, strict=False):
            if isinstance(square, InputError):
                notify(f"skipped {square}")
                continue
            read.append(square)
            blank += [file] * is_blank(square)
            paged += [file] * read_header(file).has_pages
        chances = iter(model.probabilities(read))
        yield from (None if isinstance(square, InputError) else next(chances) for square in batch)
    for warning in about(blank, BLANK) + about(paged, FIRST_PAGE):
        notify(warning)


def _rounded(chances: np.ndarray) -> list[str]:
    """They still sum to one."""
    rounded = chances.round(DECIMALS)
    rounded[chances.argmax()] += 1 - rounded.sum()
    return [f"{chance:.{DECIMALS}f}" for chance in rounded]
