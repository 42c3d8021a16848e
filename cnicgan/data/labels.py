"""A table of labels, in place of a folder for each class."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from ..errors import InputError, blame, plain
from ..names import NEGATIVE, UNLABELED, inert
from .layout import Entry, Layout, class_name, class_names_of, laid_out
from .pictures import walk

PATH_COLUMNS = ("path", "file", "filename", "filepath", "image", "imagepath", "name", "id")
CLASS_COLUMNS = ("label", "class", "category", "classname", "labels")


def list_labelled(folder: Path, table: Path) -> Layout:
    """Every image in the folder, at any depth. One that has no label in the table is unlabeled."""
    listed = (Entry(f, UNLABELED, False) for f in walk(folder) if f.resolve() != table.resolve())
    files = [Path(str(entry.file)) for entry in laid_out(folder, (), listed, []).entries]
    finder, labels, spellings = _Finder(folder, files), dict[Path, str](), dict[str, str]()
    with blame(str(table)):
        for line, typed_path, typed_label in _rows(table, finder):
            with blame(f"line {line}"):
                file = finder.find(typed_path)
                label = class_name(" ".join(typed_label.split())) or UNLABELED
                label = spellings.setdefault(unicodedata.normalize("NFKC", label).casefold(), label)
                if label != UNLABELED and labels.setdefault(file, label) != label:
                    raise InputError(f"{typed_path} is labelled both {labels[file]} and {label}.")
        if not set(map(str.casefold, labels.values())) - {NEGATIVE}:
            raise InputError("no image has a class. It takes rows such as `cats/1.jpg,cat`.")
        if len(labels) == len(files):
            raise InputError(f"it labels every image in {folder}. Some must stay unlabeled.")
    entries = [Entry(file, labels.get(file, UNLABELED), False) for file in files]
    return Layout(folder, class_names_of(folder, {*labels.values(), UNLABELED}), entries, [])


class _Finder:
    """Knows a file by any end of its path that only it has, however that is spelled."""

    def __init__(self, folder: Path, files: list[Path]) -> None:
        self.folder, self.depth = folder, len(folder.parts)
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        for file in files:
            for name in {_parts(file.name)[-1], _parts(file.stem)[-1]}:
                self.by_name[name].append(file)

    def find(self, typed: str) -> Path:
        if len(found := self.candidates(typed)) != 1:
            what = (
                "names several images. Give its folder too" if found else f"is not in {self.folder}"
            )
            raise InputError(f"{typed!r} {what}.")
        return found[0]

    def candidates(self, typed: str) -> list[Path]:
        *folders, name = _parts(typed) or [""]
        fitting = {}
        for file in self.by_name.get(name, ()):
            inside = _parts("/".join(file.parts[self.depth : -1]))
            shared = min(len(inside), len(folders))
            if inside[len(inside) - shared :] == folders[len(folders) - shared :]:
                fitting[file] = shared, shared == len(inside) == len(folders), file.name in typed
        best = max(fitting.values(), default=None)
        return [file for file, rank in fitting.items() if rank == best]


def _parts(path: str) -> list[str]:
    tidy = unicodedata.normalize("NFC", path).strip().replace("\\", "/").casefold()
    return [part for part in tidy.split("/") if part not in ("", ".")]


def _rows(table: Path, finder: _Finder) -> list[tuple[int, str, str]]:
    """The line, path and label of each row. The header may be missing, or lie below a title."""
    try:
        text = table.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError('it is not UTF-8. Save it as "CSV UTF-8".') from None
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [_cell(cell) for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"line {reader.line_num}: {error}.") from None
        rows = [(line, row) for line, row in rows if any(row)]
        if columns := _columns([row for _, row in rows], finder):
            first, path, label = columns
            padded = [(line, row + [""] * max(path + 1, label + 1)) for line, row in rows[first:]]
            header = rows[first - 1][1] if first else None
            return [
                (line, row[path], row[label])
                for line, row in padded
                if row[: len(header or ())] != header
            ]
    raise InputError(
        f"it needs a column with the paths of images in {finder.folder}, and one with their classes. "
        "Name them path and label."
    )


def _columns(rows: list[list[str]], finder: _Finder) -> tuple[int, int, int] | None:
    """The first row of data, and the columns of the path and of the label."""
    for number, row in enumerate(rows[:20]):
        names = [plain(cell) for cell in row]
        path, label = (
            next((names.index(n) for n in known if n in names), None)
            for known in (PATH_COLUMNS, CLASS_COLUMNS)
        )
        if path is not None and label is not None:
            return number + 1, path, label
        filled = [column for column, cell in enumerate(row) if cell]
        paths = [column for column in filled if finder.candidates(row[column])]
        if len(filled) == 2 and paths:
            # Under a header of other words. A row above that names a file is data, and a mistake.
            first = number
            while first and any(re.search(r"\.\w{3,4}$", cell) for cell in rows[first - 1]):
                first -= 1
            return first, paths[0], next(column for column in filled if column != paths[0])
    return None


def _cell(cell: str) -> str:
    """Without the apostrophe by which `predict` keeps a spreadsheet from running it."""
    cell = cell.strip()
    return cell[1:] if inert(cell[1:]) == cell else cell
