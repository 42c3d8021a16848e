"""Which sweep file a manifest came from, so that two files of one name stay two sweeps."""

import hashlib
import itertools
import os
import shlex
from pathlib import Path

from cnicgan.planning.jobs import digest
from cnicgan.planning.reading import read_file
from cnicgan.storage.formats import Document

from .sweep import STUDIES, Sweep


def origin_of(sweep: Sweep, folder: Path) -> Document:
    """A file is known again if it has stayed put, has moved with the results, or is unchanged."""
    if sweep.file is None or sweep.file.parent == STUDIES.resolve():
        return {"stem": sweep.stem, "marks": ["built-in"]}
    content = hashlib.sha256(read_file(sweep.file)).hexdigest()[:16]
    places = [str(sweep.file), os.path.relpath(sweep.file, folder.resolve())]
    return {"stem": sweep.stem, "marks": [content, *map(digest, places)]}


def free_name(sweep: Sweep, manifests: list[Document], folder: Path) -> str:
    """The name that this file has had in the folder, or else its own, with a number if need be."""
    origin = origin_of(sweep, folder)
    for manifest in sorted(manifests, key=lambda manifest: -manifest["written"]):
        if _is_from(manifest, origin, sweep):
            return manifest["name"]
    taken = {manifest["name"] for manifest in manifests}
    numbered = (f"{sweep.stem} ({number})" for number in itertools.count(2))
    return next(name for name in itertools.chain([sweep.stem], numbered) if name not in taken)


def _is_from(manifest: Document, origin: Document, sweep: Sweep) -> bool:
    if theirs := manifest.get("origin"):
        return theirs["stem"] == origin["stem"] and bool({*theirs["marks"]} & {*origin["marks"]})
    # Format 1 did not always say. Its command tells another file only if that is still there.
    named = Path([*shlex.split(manifest["command"]), "", ""][2])
    another = named.stem == sweep.stem and named.is_file() and named.resolve() != sweep.file
    return manifest["name"] == sweep.stem and not another
