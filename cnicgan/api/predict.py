"""A model's predictions and samples as files, in bounded memory however many there are."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from ..data.pictures import walk
from ..errors import InputError, choose
from ..execution.stored_run import StoredRun
from ..model import IMAGES_AT_ONCE
from ..names import inert
from ..nn.inputs import as_png, tile
from ..storage.atomic import replacing, write_atomically

DECIMALS = 6
GRID_COLUMNS, MOST_IN_A_GRID = 10, 10_000


def write_predictions(
    model: StoredRun, images: Path, out: Path, skip: Callable[[InputError], None]
) -> Counter[str]:
    """Returns how many images each class got. `skip` hears of each file that is left out."""

    def read(file: Path) -> np.ndarray | InputError:
        try:
            return model.square(file)
        except InputError as error:
            return error

    model.require("classifier")
    if not images.exists():
        raise InputError(f"{images} does not exist. Name an image, or a folder of them.")
    files, counts = walk(images), Counter[str]()
    with (
        replacing(out) as partial,
        partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as table,
        ThreadPoolExecutor() as pool,
    ):
        writer = csv.writer(table)
        writer.writerow(["path", "class", *map(inert, model.classes)])
        while batch := list(itertools.islice(files, IMAGES_AT_ONCE)):
            squares = {}
            for file, square in zip(batch, pool.map(read, batch), strict=True):
                if isinstance(square, InputError):
                    skip(square)
                else:
                    squares[file] = square
            for file, chances in zip(
                squares, model.probabilities(list(squares.values())), strict=True
            ):
                counts[name := model.classes[chances.argmax()]] += 1
                writer.writerow([inert(str(file)), inert(name), *_rounded(chances)])
        if not counts:
            raise InputError(f"{images} has no readable image.")
    return counts


def write_samples(
    model: StoredRun, out: Path, class_name: str | None, count: int, seed: int
) -> int:
    """One grid if `out` is a .png, and else a folder with a file for each. Returns how many."""
    classes = model.generated_classes
    if class_name is not None:
        classes = [choose(class_name, classes, "class")]
    if out.suffix.casefold() == ".png":
        _write_grid(model, out, classes, count, seed)
    elif out.suffix and not out.is_dir():
        raise InputError(f"--out {out}: name a .png for a grid, or a folder for single images.")
    else:
        for name in classes:
            stem = re.sub(r"[^\w -]", "_", name)
            for number, image in enumerate(model.samples(name, count, seed), 1):
                write_atomically(out / f"{stem}-{seed}-{number:06}.png", as_png(image))
    return count * len(classes)


def _write_grid(model: StoredRun, out: Path, classes: list[str], count: int, seed: int) -> None:
    if count * len(classes) > MOST_IN_A_GRID:
        raise InputError(f"a grid holds up to {MOST_IN_A_GRID:,} images. Give a folder as --out.")
    columns = min(count, max(GRID_COLUMNS, round((count * len(classes)) ** 0.5)))
    blanks = ((0, -count % columns), (0, 0), (0, 0), (0, 0))  # Each class starts a row.
    rows = [np.pad(list(model.samples(name, count, seed)), blanks) for name in classes]
    write_atomically(out, as_png(tile(np.concatenate(rows), columns)))


def _rounded(chances: np.ndarray) -> list[str]:
    """They still sum to one."""
    rounded = chances.round(DECIMALS)
    rounded[chances.argmax()] += 1 - rounded.sum()
    return [f"{chance:.{DECIMALS}f}" for chance in rounded]
