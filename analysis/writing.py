"""Writes a set of files into a folder that may also hold a user's own."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from cnicgan.storage.atomic import refuse_foreign, write_atomically
from cnicgan.storage.folder import RESULTS_TABLE, TABLE_OPENING

INDEX = "index.html"
# The names that earlier commands wrote there. Those that the next does not write are outdated.
WRITTEN = ".written"
# These were asked for by name, and stay.
ASKED_FOR = ("plot-", "compare")
# Names that users have too, so their content must show that they are ours.
MARKS = {INDEX: b"<title>CNI-CGAN results</title>", RESULTS_TABLE: TABLE_OPENING}


def write_files(
    place: Path, files: Mapping[str, bytes], is_ours: bool = False, tidy: bool = True
) -> None:
    """Nothing is written if anything would be lost. `is_ours` is for a results folder's report/."""
    listing, mend = place / WRITTEN, "Move it away, or choose another --to."
    before = set(listing.read_text("utf-8", "replace").splitlines()) if listing.is_file() else set()
    for name in files:
        if name in MARKS:
            refuse_foreign(place / name, partial(_contains, MARKS[name]), mend)
        # Format 1 did not always list the plots that were asked for.
        elif not (
            is_ours
            or name in before
            or (before and INDEX not in before and name.startswith("plot-"))
        ):
            refuse_foreign(place / name, files[name].startswith, mend)
    _list(listing, before | files.keys())  # First, so that they are known after an interruption.
    for name, content in files.items():
        write_atomically(place / name, content)
    outdated = {
        n for n in before - files.keys() - MARKS.keys() if tidy and not n.startswith(ASKED_FOR)
    }
    for file in place.iterdir():
        if file.name in outdated:
            file.unlink(missing_ok=True)
    _list(listing, (before | files.keys()) - outdated)


def _contains(mark: bytes, head: bytes) -> bool:
    return mark in head


def _list(listing: Path, names: set[str]) -> None:
    write_atomically(listing, "\n".join(sorted(names)).encode())
