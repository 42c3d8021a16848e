"""What other commands ask of the one that holds a folder: a file for each, which gets its answer."""

import time
import uuid
from contextlib import suppress
from pathlib import Path

from ..errors import DamagedFileError
from .folder import AN_ID, ResultsFolder
from .formats import Document, load_document

REQUESTS = "requests"


def submit(folder: ResultsFolder, request: Document) -> Path:
    name = f"{REQUESTS}/{uuid.uuid4().hex[:16]}.json"
    folder.write(name, request | {"asked": time.time(), "state": "asked"})
    return folder.path / name


def read_request(file: Path) -> Document | None:
    with suppress(OSError, DamagedFileError):
        return load_document(file.read_bytes())
    return None


def unanswered(folder: ResultsFolder) -> list[tuple[Path, Document]]:
    """Oldest first."""
    found = ((file, read_request(file)) for file in folder.path.glob(f"{REQUESTS}/{AN_ID}.json"))
    asked = [(file, request) for file, request in found if request and request["state"] == "asked"]
    return sorted(asked, key=lambda pair: pair[1]["asked"])


def answer(folder: ResultsFolder, file: Path, state: str, **more: object) -> None:
    folder.write(file.relative_to(folder.path), {"state": state, **more})


def clear(folder: ResultsFolder) -> None:
    """Those to an earlier holder. A command that still waits asks again."""
    for file in folder.path.glob(f"{REQUESTS}/{AN_ID}.json"):
        file.unlink(missing_ok=True)
    with suppress(OSError):
        (folder.path / REQUESTS).rmdir()
