"""Files that commands write again and again. Once the user has edited one, it is the user's."""

import hashlib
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
        with suppress(OSError, ValueError):
            text = self.listing.read_text("utf-8")
            named = upgrades.written(text)
            self.checksums = json.loads(text) if named is None else named
            for name, known in self.checksums.items():
                # Without a checksum, only the time tells: the listing was written last.
                file = place / name
                if not known and file.is_file():
                    is_older = file.stat().st_mtime_ns <= self.listing.stat().st_mtime_ns
                    known.append(checksum_of(file) if is_older else "edited")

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
        places = {}
        for name, content in files.items():
            own = Path(name)
            while not self.is_free(own.as_posix(), content):
                own = own.with_suffix(f".new{own.suffix}")
            places[name] = own.as_posix()
            if places[name] != name:
                notify(
                    f"{self.place / name} has been edited, and stays. The new one is {own.name}."
                )
        new = {places[n]: [hashlib.sha256(c).hexdigest()[:16]] for n, c in files.items()}
        # Both are listed first, so that either is known after an interruption.
        self._list({name: [*self.checksums.get(name, ()), *own] for name, own in new.items()})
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

    def _list(self, checksums: dict[str, list[str]]) -> None:
        self.checksums |= checksums
        write_atomically(
            self.listing, json.dumps(self.checksums, indent=0, sort_keys=True).encode()
        )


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
