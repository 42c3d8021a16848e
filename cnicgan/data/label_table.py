"""A table of labels, in place of a folder for each class."""

import csv
import io
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, blame, plain
from ..names import NEGATIVE, UNLABELED, inert
from .classes import MARKED, class_name, names_of, sorted_out
from .listing import NOTHING_SAID, Layout, Listed, Said, Unused, within_limit
from .pictures import walk
from .splits import NO_SPLITS, REST, accounted_for, choose_splits, splits_in_columns, unused_column
from .table_folders import TableFolders

LABEL_COLUMNS = ("label", "labels", "class", "classname", "category")
ROWS_LOOKED_AT, DELIMITERS = 200, ",;\t|"
NAME_THEM = "Name them path and label."
Line = tuple[int, list[str]]


class NoClassesError(InputError):
    """No column of a table can be taken for the classes."""


class Row(NamedTuple):
    line: int
    path: str
    label: str
    split: str


class Table(NamedTuple):
    rows: list[Row]
    unused: dict[str, Unused]
    """By the titles of the columns."""
    guessed: str
    """The column that was taken for the labels, if its name does not say so."""


class Survey(NamedTuple):
    """What tables say of images that have the folders of classes too."""

    labels: dict[Path, str]
    """Of the files that they list."""
    columns: list[Unused]
    guessed: list[Unused]
    """The columns that gave the labels, though their names do not say so."""


def list_labelled(
    folder: Path,
    tables: Sequence[Path],
    said: Said = NOTHING_SAID,
    by_folder: Mapping[Path, str] | None = None,
) -> Layout:
    """Every image in the folder, at any depth. One that has no label in a table is unlabeled.

    With labels `by_folder`, the tables give only the splits.
    """
    files = _files(folder, tables)
    finder, labels, splits = _Finder(folder, files), dict(by_folder or {}), dict[Path, str]()
    spellings, unused = _Spellings(), list[Unused]()
    for table in tables:
        near = _near(folder, table, tables)
        with blame(str(table)):
            rows, unused_columns, _ = _read(
                table, finder, said, not by_folder, near, by_folder or {}
            )
            unused += unused_columns.values()
            meant = names_of({row.label for row in rows}, said.unlabeled)
            spellings.refuse_doubt(
                {str(n) for n, name in meant.items() if name not in (None, MARKED)}
            )
            for line, path, typed, split in rows:
                with blame(f"line {line}"):
                    file = finder.find(f"{near}/{path}")
                    if split and splits.setdefault(file, split) != split:
                        raise InputError(
                            f"{path} is in both the splits {splits[file]} and {split}. Keep one."
                        )
                    if meant[typed] is None:
                        continue
                    label = spellings.first_of(typed)
                    if meant[typed] == MARKED:
                        labels.setdefault(file, label)
                    elif (known := labels.get(file, label)) != label and meant.get(known) != MARKED:
                        raise InputError(f"{path} is labelled both {known} and {label}.")
                    else:
                        labels[file] = label
            named = {str(name).casefold() for name in meant.values() if name}
            if not (by_folder or named - {NEGATIVE, MARKED}):
                raise NoClassesError(
                    "no image has a class. It takes rows such as `cats/1.jpg,cat`."
                )

    meant = names_of(set(labels.values()), said.unlabeled)
    classes = {file: label for file, label in labels.items() if meant[label] not in (None, MARKED)}
    folders, in_column, chosen = TableFolders(folder, files, classes), splits, NO_SPLITS
    splits = dict.fromkeys(files, REST) if said.splits is False else folders.splits(in_column, said)
    if (found := set(splits.values())) - {REST}:
        labelled = set(map(splits.get, classes))
        chosen = choose_splits(folder, found, labelled.__contains__, said)
    elif said.splits:
        raise InputError(
            f"splits: {folder} has no folders, and its table no column, with {' and '.join(said.splits)}."
        )
    in_test = chosen.in_test | {REST: False}
    read = {file: in_test[split] for file, split in splits.items() if split in in_test}
    listed = [Listed(file, labels.get(file), is_test) for file, is_test in read.items()]
    trained = [file for file, is_test in read.items() if not is_test]
    layout = sorted_out(folder, listed, said.unlabeled, spellings.warnings)
    layout = layout._replace(negatives_in=tables[0], merged=folders.merged(trained))
    doubts = folders.doubts(trained, in_column)
    if len(read) > len(trained) and not in_column:
        # To split by something else would put the test folder's images into training.
        unused, doubts = ([one._replace(splits=()) for one in some] for some in (unused, doubts))
    return accounted_for(layout, chosen, unused + chosen.unused(), said, doubts)


def survey(folder: Path, tables: Sequence[Path], by_folder: Mapping[Path, str]) -> Survey:
    """The tables may have no classes, but captions, say. One that cannot be read is in doubt."""
    finder, said = _Finder(folder, _files(folder, tables)), Said(splits=False)
    found = Survey({}, [], [])
    for table in tables:
        near, guessed = _near(folder, table, tables), ""
        try:
            columns = _read(table, finder, said, False, near, by_folder).unused
        except InputError as error:
            title = f"an unreadable {table.relative_to(folder)} ({str(error).rstrip('.')})"
            found.columns.append(Unused(title, True))
            continue
        with suppress(NoClassesError):
            named = _read(table, finder, said, True, near, {})
            meant = names_of({row.label for row in named.rows}, False)
            for row in named.rows:
                if len(files := finder.candidates(f"{near}/{row.path}")) == 1:
                    found.labels[files[0]] = meant[row.label] or UNLABELED
            guessed = named.guessed
        for title, column in columns.items():
            (found.guessed if title == guessed else found.columns).append(column)
    return found


def _near(folder: Path, table: Path, tables: Sequence[Path]) -> str:
    """One of several tables speaks of the images beside it."""
    return "/".join(table.parent.relative_to(folder).parts) if tables[1:] else ""


def _files(folder: Path, tables: Sequence[Path]) -> list[Path]:
    real = {(table.name, table.resolve()) for table in tables}
    names = {name for name, _ in real}
    found = (f for f in walk(folder) if f.name not in names or (f.name, f.resolve()) not in real)
    return within_limit(folder, found)


class _Spellings:
    """People type `Cat` beside `cat`. Labels that differ in more than that are different classes."""

    def __init__(self) -> None:
        self.first: dict[str, str] = {}
        self.merged: dict[str, str] = {}

    def first_of(self, typed: str) -> str:
        first = self.first.setdefault(unicodedata.normalize("NFKC", typed).casefold(), typed)
        if class_name(first) != class_name(typed):
            self.merged[typed] = first
        return first

    @staticmethod
    def refuse_doubt(labels: set[str]) -> None:
        """Tables that were joined may have both, and so may a list of versions."""
        for label in sorted(labels):
            if label.isdecimal() and f"{label}.0" in labels:
                raise InputError(
                    f"the labels {label} and {label}.0 could be one class or two. Spell them "
                    "alike, or rename one."
                )

    @property
    def warnings(self) -> list[str]:
        return [f"the label {typed} is taken as {first}" for typed, first in self.merged.items()]


class _Finder:
    """Knows a file by any end of its path that only it has, however that is spelled."""

    def __init__(self, folder: Path, files: list[Path]) -> None:
        self.folder = folder
        self.whole: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self.ends: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for file in files:
            *inside, name = _parts("/".join(file.parts[len(folder.parts) :])) or [""]
            for last in {name, name.rpartition(".")[0] or name}:
                self.whole[*inside, last].append(file)
                for start in range(1, len(inside) + 1):
                    self.ends[*inside[start:], last].append(file)

    def find(self, typed: str) -> Path:
        if len(found := self.candidates(typed)) != 1:
            what = (
                "names several images. Give its folder too" if found else f"is not in {self.folder}"
            )
            raise InputError(f"{typed.lstrip('/')!r} {what}.")
        return found[0]

    def candidates(self, typed: str) -> list[Path]:
        parts = tuple(_parts(typed))
        longer = (self.whole.get(parts[start:]) for start in range(1, len(parts)))
        found = self.whole.get(parts) or self.ends.get(parts) or next(filter(None, longer), [])
        return (
            [file for file in found if file.name in typed] or found if 1 < len(found) < 9 else found
        )


def _parts(path: str) -> list[str]:
    tidy = unicodedata.normalize("NFC", path).strip().replace("\\", "/").casefold()
    return [part for part in tidy.split("/") if part not in ("", ".")]


def _read(
    table: Path,
    finder: _Finder,
    said: Said,
    with_labels: bool,
    near: str,
    by_folder: Mapping[Path, str],
) -> Table:
    """The header may be missing, lie below a title, or come again.

    An image that is labelled `by_folder` and is not listed counts as a row of empty cells.
    """
    lines = (
        _parquet_lines(table) if table.suffix.casefold() == ".parquet" else _lines(table, finder)
    )
    firsts = (n for n, (_, cells) in enumerate(lines) if any(map(finder.candidates, cells)))
    headed = (n + 1 for n, (_, cells) in enumerate(lines[:20]) if _headings(cells))
    if (first := next(headed, None) or next(firsts, None)) is None or first >= len(lines):
        raise InputError(
            f"it needs a column with the paths of images in {finder.folder}, and one with their "
            f"classes. {NAME_THEM}"
        )
    # A row above that names a file is data, and a mistake.
    while first and not _headings(above := lines[first - 1][1]) and any(map(_has_extension, above)):
        first -= 1
    header = lines[first - 1][1] if first else []
    width = max(len(cells) for _, cells in lines)
    body = [
        (n, cells + [""] * (width - len(cells))) for n, cells in lines[first:] if cells != header
    ]
    columns = list(zip(*(cells for _, cells in body), strict=True))
    names = [plain(cell) for cell in header] + [""] * (width - len(header))
    path = _path_column(columns, names, finder)
    titles = [*header, *[""] * (width - len(header))]
    titles = [t if t and titles.count(t) == 1 else f"{t}#{n + 1}" for n, t in enumerate(titles)]
    listed = dict(zip(titles, columns, strict=True))
    unlisted = _unlisted(columns[path], finder, near, by_folder)
    body += [(0, [name * (n == path) for n in range(width)]) for name in unlisted]
    columns = list(zip(*(cells for _, cells in body), strict=True))
    labelling = [titles[n] for n in _named_as_labels(names)]
    others = {titles[n]: columns[n] for n in range(width) if n != path}
    unnamed = {title: cells for title, cells in others.items() if title not in labelling}
    title, splits = splits_in_columns(unnamed, said) or ("", [""] * len(body))
    # A column of splits that `splits: false` dismisses is no column of classes either.
    not_labels = title or (splits_in_columns(unnamed, NOTHING_SAID) or [""])[0]
    used, labels, guessed = {title, *labelling[:1]}, [""] * len(body), ""
    if with_labels:
        in_setting = {plain(name.rpartition("=")[0]) for name in said.splits or ()}
        taken = {path}
        taken |= {n for n, t in enumerate(titles) if t == not_labels or plain(t) in in_setting}
        label = _label_column(columns, names, taken)
        used, labels = {title, titles[label]}, [" ".join(c.split()) for c in columns[label]]
        guessed = titles[label] * (not labelling)
    lines_of_rows = (line for line, _ in body)
    rows = list(map(Row, lines_of_rows, columns[path], labels, splits))
    unused = {}
    for title in (t for t, cells in others.items() if t not in used and any(cells)):
        whole = unused_column(title, others[title])
        unused[title] = whole if whole.may_be_split else unused_column(title, listed[title])
    return Table(rows, unused, guessed)


def _unlisted(
    paths: Sequence[str], finder: _Finder, near: str, by_folder: Mapping[Path, str]
) -> list[str]:
    base = finder.folder / near
    files = [f for f, name in by_folder.items() if class_name(name) != UNLABELED]
    listed = {f for path in paths for f in finder.candidates(f"{near}/{path}")} if files else ()
    return [f.relative_to(base).as_posix() for f in files if f not in listed and base in f.parents]


def _named_as_labels(names: list[str]) -> list[int]:
    named = [n for n, name in enumerate(names) if name in LABEL_COLUMNS]
    return [n for n in named if names[n] == "label"] or named


def _headings(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > 1 and any(plain(cell) in LABEL_COLUMNS for cell in cells)


def _has_extension(cell: str) -> bool:
    return bool(re.search(r"\.[A-Za-z]\w{2,3}$", cell))


def _path_column(columns: list[tuple[str, ...]], names: list[str], finder: _Finder) -> int:
    """The one that names the most files, and names them in full. A row number may fit by chance."""
    if "path" in names:
        return names.index("path")
    samples = {
        n: cells[:: -(-len(cells) // ROWS_LOOKED_AT)]
        for n, cells in enumerate(columns)
        if names[n] not in LABEL_COLUMNS
    }
    files = {n: [finder.candidates(cell)[:1] for cell in cells] for n, cells in samples.items()}
    merits = {
        n: (
            sum(
                bool(found) and _has_extension(cell)
                for cell, found in zip(cells, files[n], strict=True)
            ),
            len({file for found in files[n] for file in found}),
        )
        for n, cells in samples.items()
    }
    best, *rivals = (n for n in merits if merits[n] == max(merits.values()))
    if any(files[n] != files[best] for n in rivals):
        raise InputError(f"more than one of its columns could name the images. {NAME_THEM}")
    return best


def _label_column(columns: list[tuple[str, ...]], names: list[str], taken: set[int]) -> int:
    free = [n for n, cells in enumerate(columns) if n not in taken and any(cells)]
    named = _named_as_labels(names)
    if len(found := named or free) != 1:
        raise NoClassesError(f"which of its columns has the classes is not clear. {NAME_THEM}")
    counts = Counter(class_name(cell).casefold() for cell in columns[found[0]] if cell)
    classes = counts.keys() - {NEGATIVE, UNLABELED}
    if not named and len(classes) > max(2, counts.total() / 2):
        raise NoClassesError(
            f"its other column hardly repeats itself, as classes would. {NAME_THEM}"
        )
    return found[0]


def _lines(table: Path, finder: _Finder) -> list[Line]:
    try:
        text = table.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError('it is not UTF-8. Save it as "CSV UTF-8".') from None

    def fit(delimiter: str) -> tuple[int, int]:
        rows = [row for row in _split(opening, delimiter) if row[1][1:]]
        return sum(any(map(finder.candidates, cells)) for _, cells in rows), len(rows)

    opening = "\n".join(text.split("\n", ROWS_LOOKED_AT)[:ROWS_LOOKED_AT])
    lines = _split(text, delimiter := max(DELIMITERS, key=fit))
    for line, cells in lines:
        swallowed = (part for cell in cells for part in cell.split("\n")[1:])
        if any(finder.candidates(cell) for part in swallowed for cell in part.split(delimiter)):
            raise InputError(
                f'line {line}: a quote (") swallows the rows after it. Close or remove it.'
            )
    return lines


def _split(text: str, delimiter: str) -> list[Line]:
    reader, lines, line = (
        csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True),
        [],
        1,
    )
    try:
        for row in reader:
            lines += [(line, cells)] if any(cells := list(map(_cell, row))) else []
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f'line {line}: {error}. Is there a stray quote (")?') from None
    return lines


def _parquet_lines(table: Path) -> list[Line]:
    from pyarrow import ArrowException
    from pyarrow.parquet import read_table

    try:
        read = read_table(table)
    except (ArrowException, OSError) as error:
        raise InputError(f"cannot read it as Parquet: {error}") from None
    rows = (
        ["" if cell is None else str(cell) for cell in row.values()] for row in read.to_pylist()
    )
    return list(enumerate([read.column_names, *rows]))


def _cell(cell: str) -> str:
    """Without the apostrophe by which `predict` keeps a spreadsheet from running it."""
    cell = cell.strip()
    return cell[1:] if inert(cell[1:]) == cell else cell
