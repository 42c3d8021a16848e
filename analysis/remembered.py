"""What the user has asked a report for, so that every later report makes it again."""

import os
import time
from pathlib import Path

from cnicgan.planning.jobs import digest
from cnicgan.storage.folder import AN_ID, ResultsFolder
from cnicgan.storage.formats import Document

PLOT, TABLE, COMPARISON, SELECTION = "plot", "table", "compare", "selection"
# Those for report/ are kept beside it, so that they outlive its deletion.
IN_RESULTS, IN_ANOTHER_PLACE = "report-requests", ".requests"


class Requests:
    """A file for each, so that copying one folder over another keeps those of both."""

    def __init__(self, place: Path) -> None:
        self.folder = ResultsFolder(place)

    def all(self) -> list[Document]:
        """Oldest first, each with its `kind`."""
        return sorted(self.folder.read_all("."), key=lambda request: request["first_asked"])

    def remember(self, request: Document) -> None:
        """A comparison or a selection replaces the one before, as its files do."""
        name = f"{request['kind']}.{digest(request.get('text'))}.json"
        first_asked = (self.folder.read(name) or {}).get("first_asked", time.time())
        self.folder.write(name, request | {"first_asked": first_asked})

    def forget(self) -> None:
        for file in self.folder.path.glob(f"*.{AN_ID}.json"):
            file.unlink()

    def relative(self, path: Path) -> str:
        """So that folders can be moved together."""
        return os.path.relpath(path.resolve(), self.folder.path.resolve())

    def absolute(self, path: str) -> Path:
        return Path(os.path.normpath(self.folder.path.resolve() / path))
