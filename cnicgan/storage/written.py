"""Files that commands write again and again. A user's edit of one is never lost."""

import hashlib
import itertools
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import platformdirs

from ..errors import StorageError, notify
from . import upgrades
from .atomic import write_atomically

LISTING = ".written"


def checksum_of(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()[:16]


class Written:
    """A folder, with a listing of the checksums of what was written there."""

    def __init__(self, place: Path) -> None:
        self.place, self.listing = place, place / LISTING
        self.checksums: dict[str, list[str]] = {}
        self._read(self.listing)

    def is_ours(self, name: str) -> bool:
        file = self.place / name
        return file.is_file() and checksum_of(file) in self.checksums.get(name, ())

    def is_free(self, name: str, content: bytes) -> bool:
        """Whether writing this would lose nothing."""
        file = self.place / name
        if not file.exists() or self.is_ours(name):
            return True
        return (
            file.is_file()
            and content.startswith(file.read_bytes())
            and (name not in self.checksums or file.stat().st_size in (0, len(content)))
        )

    def write(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Returns where each went: beside its name, as `<stem>.new.<suffix>`, if that is the user's."""
        places = {name: self._make_room(name, content) for name, content in files.items()}
        new = {places[n]: [hashlib.sha256(c).hexdigest()[:16]] for n, c in files.items()}
        # Both are listed first, so that either is known after an interruption.
        self._list({name: [*self.checksums.get(name, ()), *sums] for name, sums in new.items()})
        for name, content in files.items():
            write_atomically(self.place / places[name], content)
        self._list(new)
        return places

    def delete(self, names: Iterable[str]) -> None:
        """Those that are as they were written."""
        for name in list(filter(self.is_ours, names)):
            (self.place / name).unlink()
            del self.checksums[name]
        self._list({})

    def _make_room(self, name: str, content: bytes) -> str:
        free = Path(name)
        while not self.is_free(free.as_posix(), content):
            free = free.with_suffix(f".new{free.suffix}")
        if free != Path(name):
            notify(f"{self.place / name} has been edited, and stays. The new one is {free.name}.")
        return free.as_posix()

    def _read(self, listing: Path) -> None:
        with suppress(OSError, ValueError):
            text = listing.read_text("utf-8")
            named = upgrades.written(text)
            for name, known in (json.loads(text) if named is None else named).items():
                # Without a checksum, only the time tells: the listing was written last.
                file = self.place / name
                if not known and file.is_file():
                    is_older = file.stat().st_mtime_ns <= listing.stat().st_mtime_ns
                    known.append(checksum_of(file) if is_older else "edited")
                self.checksums.setdefault(name, []).extend(known)

    def _list(self, checksums: dict[str, list[str]]) -> None:
        self.checksums |= checksums
        self._save(json.dumps(self.checksums, indent=0, sort_keys=True).encode())

    def _save(self, listing: bytes) -> None:
        write_atomically(self.listing, listing)


class Build(Written):
    """Files that always have their latest content. An edited one is kept as `<stem>.edited.<suffix>`.

    Its listing is named after its content, so copying one folder over another keeps both.
    """

    def __init__(self, place: Path, listed_in: Path | None = None) -> None:
        super().__init__(place)
        self.listed_in = listed_in or place
        self.listings = [self.listing, *self.listed_in.glob(f"{LISTING}-*")]
        for listing in self.listings[1:]:
            self._read(listing)

    def retire(self, names: Iterable[str]) -> list[str]:
        """Frees these names, and returns those of the files that it deleted."""
        deleted = []
        for name in names:
            if self.is_ours(name):
                (self.place / name).unlink()
                deleted.append(name)
            elif (self.place / name).exists():
                self._set_aside(name)
            del self.checksums[name]
        self._list({})
        return deleted

    def _make_room(self, name: str, content: bytes) -> str:
        if not self.is_free(name, content):
            self._set_aside(name)
        return name

    def _set_aside(self, name: str) -> None:
        file = self.place / name
        marks = itertools.chain(["edited"], (f"edited-{n}" for n in itertools.count(2)))
        names = (file.with_suffix(f".{mark}{file.suffix}") for mark in marks)
        kept = next(path for path in names if not os.path.lexists(path))
        try:
            file.rename(kept)
        except OSError as error:
            raise StorageError(f"cannot move the edited {file}: {error.strerror}.") from None
        notify(f"{file} had been edited. That version is kept as {kept.name}.")

    def _save(self, listing: bytes) -> None:
        file = self.listed_in / f"{LISTING}-{hashlib.sha256(listing).hexdigest()[:16]}"
        write_atomically(file, listing)
        for earlier in set(self.listings) - {file}:
            earlier.unlink(missing_ok=True)
        self.listings = [file]


class Remembered:
    """One file in a folder of the user's. Its checksum is kept in the user's state folder."""

    def __init__(self, file: Path) -> None:
        self.file = file
        name = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()[:16]
        self.note = platformdirs.user_state_path("cnicgan") / "written" / name

    @property
    def is_known(self) -> bool:
        return self.note.is_file()

    def is_ours(self) -> bool:
        return self.is_known and self.note.read_text() == checksum_of(self.file)

    def remember(self) -> None:
        with suppress(OSError, StorageError):  # It then counts as the user's.
            if self.file.is_file():
                write_atomically(self.note, checksum_of(self.file).encode())
