"""A model's samples as files."""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from ..errors import InputError, choose
from ..execution.stored_run import StoredRun
from ..names import file_names
from ..nn.inputs import as_png, tile
from ..storage.atomic import refuse_foreign, write_atomically

LEAST_COLUMNS, MOST_IN_A_GRID = 10, 10_000
# In each PNG, so that the command knows its own files again.
SOFTWARE = "cnicgan sample"


def write_samples(
    model: StoredRun, out: Path, class_name: str | None, count: int, seed: int
) -> int:
    """One grid if `out` is a .png or a device, and else a folder with a file for each image."""
    classes = model.generated_classes
    stems = dict(zip(classes, file_names(classes), strict=True))
    if class_name is not None:
        classes = [choose(class_name, classes, "class")]
    if out.suffix.casefold() == ".png" or (out.exists() and not (out.is_dir() or out.is_file())):
        _write_grid(model, out, classes, count, seed)
    elif (out.suffix or out.exists()) and not out.is_dir():
        raise InputError(f"--out {out}: name a .png for a grid, or a folder for single images.")
    else:

        def files(name: str) -> Iterator[Path]:
            return (out / f"{stems[name]}-{seed}-{n:06}.png" for n in range(1, count + 1))

        for file in itertools.chain(*map(files, classes)):
            _refuse_foreign(file)
        for name in classes:
            for file, image in zip(files(name), model.samples(name, count, seed), strict=True):
                write_atomically(file, as_png(image, SOFTWARE))
    return count * len(classes)


def _write_grid(model: StoredRun, out: Path, classes: list[str], count: int, seed: int) -> None:
    if count * len(classes) > MOST_IN_A_GRID:
        raise InputError(f"a grid holds up to {MOST_IN_A_GRID:,} images. Give a folder as --out.")
    _refuse_foreign(out)
    columns = min(count, max(LEAST_COLUMNS, round((count * len(classes)) ** 0.5)))
    blanks = ((0, -count % columns), (0, 0), (0, 0), (0, 0))  # Each class starts a row.
    rows = [np.pad(list(model.samples(name, count, seed)), blanks) for name in classes]
    write_atomically(out, as_png(tile(np.concatenate(rows), columns), SOFTWARE))


def _refuse_foreign(file: Path) -> None:
    def is_as_written(head: bytes) -> bool:
        """An editor may keep the mark, but does not write the very bytes that we would."""
        with suppress(OSError), Image.open(file) as image:
            is_marked = image.info.get("Software") == SOFTWARE
            return is_marked and as_png(np.asarray(image), SOFTWARE) == file.read_bytes()
        return False

    refuse_foreign(file, is_as_written, "Choose another --out.")
