"""Which sweep file a manifest came from, so that two files of one name stay two sweeps."""

import hashlib
import itertools
import os
from collections.abc import Iterable
from pathlib import Path

from cnicgan.planning.jobs import digest
from cnicgan.storage.formats import Document

from .sweep import STUDIES, Sweep


def origin_of(sweep: Sweep, folder: Path) -> Document:
    if sweep.file is None or sweep.file.parent == STUDIES.resolve():
        return {"stem": sweep.stem, "marks": ["built-in"]}
    content = hashlib.sha256(sweep.text).hexdigest()[:16]
    path = os.path.relpath(sweep.file, folder.resolve())
    return {"stem": sweep.stem, "marks": [content, *_places(sweep.file, folder)], "path": path}


def free_name(sweep: Sweep, manifests: list[Document], folder: Path) -> str:
    """The name that this file has had in the folder, or else its stem, with a number if need be."""
    newest_first = sorted(manifests, key=lambda manifest: -manifest["written"])
    earlier = run_from(sweep.file, newest_first, folder) if sweep.file else []
    origin = origin_of(sweep, folder)
    for manifest in (
        *earlier,
        *(m for m in newest_first if _has_moved(m["origin"], origin, folder)),
    ):
        return manifest["name"]
    taken = {manifest["name"] for manifest in manifests}
    numbered = (f"{sweep.stem} ({number})" for number in itertools.count(2))
    return next(name for name in itertools.chain([sweep.stem], numbered) if name not in taken)


def run_from(file: Path, manifests: Iterable[Document], folder: Path) -> list[Document]:
    """Those of the file at this place. It may have moved together with the results."""
    file = file.parent.resolve() / file.name
    places = set(_places(file, folder))
    return [
        manifest
        for manifest in manifests
        if places & set(manifest["origin"]["marks"])
        or Path(manifest["origin"].get("typed", "")).resolve() == file
    ]


def _places(file: Path, folder: Path) -> list[str]:
    return [digest(str(file)), digest(os.path.relpath(file, folder.resolve()))]


def _has_moved(earlier: Document, origin: Document, folder: Path) -> bool:
    """While the earlier file is still in its place, one with the same text is a copy of it."""
    place = (
        folder.resolve() / earlier["path"] if "path" in earlier else Path(earlier.get("typed", ""))
    )
    is_alike = earlier["stem"] == origin["stem"] and earlier["marks"][:1] in (
        [],
        origin["marks"][:1],
    )
    return is_alike and not place.is_file()
