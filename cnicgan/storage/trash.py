"""What commands have removed from a folder or replaced in it, until the user empties it.

trash/<time>/removal.json    what it was, and which files took its place
trash/<time>/files/          the files, under the paths that they had
"""

import filecmp
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import DamagedFileError
from .atomic import replacing, write_atomically
from .formats import Document, dump_document, load_document

TRASH, NOTE = "trash", "removal.json"
A_TIME = "[0-9]" * 19


@dataclass(frozen=True)
class Removal:
    place: Path

    @property
    def note(self) -> Document:
        with suppress(OSError, DamagedFileError):
            return load_document((self.place / NOTE).read_bytes())
        return {"what": "files whose description is lost", "successors": [], "is_incidental": False}

    @property
    def time(self) -> float:
        return int(self.place.name) / 1e9

    @property
    def files(self) -> list[Path]:
        inside = self.place / "files"
        return sorted(file.relative_to(inside) for file in inside.rglob("*") if file.is_file())

    @property
    def size(self) -> int:
        return sum((self.place / "files" / file).stat().st_size for file in self.files)


class Trash:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def removals(self) -> list[Removal]:
        """Oldest first."""
        return [Removal(place) for place in sorted((self.folder / TRASH).glob(A_TIME))]

    @property
    def size(self) -> int:
        return sum(removal.size for removal in self.removals)

    def take(self, what: str, files: Iterable[Path], is_incidental: bool = False) -> None:
        """Move those of the files that exist there, in this order."""
        if present := [file for file in files if file.is_file()]:
            inside = self._begin(what, [], is_incidental)
            for file in present:
                _move(file, inside / file.relative_to(self.folder), self.folder)

    def copy(self, what: str, files: Iterable[Path]) -> None:
        """Keep copies of files that are about to be replaced, and must stay in place until then."""
        names = [file.relative_to(self.folder) for file in files]
        if present := [name for name in names if (self.folder / name).is_file()]:
            inside = self._begin(what, names, is_incidental=False)
            for name in present:
                with replacing(inside / name) as partial:
                    shutil.copyfile(self.folder / name, partial)

    def last(self) -> Removal | None:
        """The newest removal that the user asked for, so that each `restore` goes further back.

        Files that were only in the way of something come after all of those.
        """
        removals = sorted(self.removals, key=lambda removal: not removal.note["is_incidental"])
        return removals[-1] if removals else None

    def restore(self, removal: Removal) -> bool:
        """Returns whether other files were in the way. Those are in the trash now."""
        inside, names, note = removal.place / "files", removal.files, removal.note
        others = [
            name
            for name in dict.fromkeys([*names, *map(Path, note["successors"])])
            if (self.folder / name).is_file()
            and not (name in names and filecmp.cmp(inside / name, self.folder / name, False))
        ]
        aside = f"what was in the place of {note['what']}"
        if others:
            kept = self._begin(aside, list(dict.fromkeys([*others, *names])), is_incidental=True)
            for name in {*others, *names}:  # Also those that are the same, so that it is whole.
                if (self.folder / name).is_file():
                    _move(self.folder / name, kept / name, self.folder)
        # A record vouches for the files beside it, and so comes back after them.
        for name in sorted(names, key=lambda name: name.suffix == ".json"):
            _move(inside / name, self.folder / name, inside)
        self._delete(removal)
        return bool(others)

    def empty(self) -> None:
        for removal in self.removals:
            self._delete(removal)

    def _begin(self, what: str, successors: list[Path], is_incidental: bool) -> Path:
        latest = max((int(removal.place.name) for removal in self.removals), default=0)
        place = self.folder / TRASH / str(max(time.time_ns(), latest + 1))
        note = {
            "what": what,
            "successors": list(map(str, successors)),
            "is_incidental": is_incidental,
        }
        write_atomically(place / NOTE, dump_document(note))
        return place / "files"

    def _delete(self, removal: Removal) -> None:
        shutil.rmtree(removal.place)
        with suppress(OSError):
            removal.place.parent.rmdir()


def in_bytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 0.1 * bool(size)):.1f} MB"


def _move(source: Path, target: Path, root: Path) -> None:
    """Folders below `root` that this leaves empty go too."""
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
    with suppress(OSError):
        while (source := source.parent) != root:
            source.rmdir()
