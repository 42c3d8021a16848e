"""Writes a set of files into a folder that may also hold a user's own."""

from collections.abc import Mapping
from pathlib import Path

from cnicgan.errors import InputError
from cnicgan.storage.folder import RESULTS_TABLE
from cnicgan.storage.written import Written

INDEX = "index.html"
# These stay when a report does not write them: they were asked for by name, or are a folder's own.
LASTING = ("plot-", "compare", RESULTS_TABLE)


def write_files(
    place: Path,
    files: Mapping[str, bytes],
    is_ours: bool = False,
    tidy: bool | tuple[str, ...] = True,
) -> dict[str, str]:
    """Returns the name that each got. `is_ours` is for a results folder's report/.

    Elsewhere, nothing is written if a name is taken by a file that no report has made. `tidy`
    deletes the earlier files that are not written again: all, or those that start like this.
    """
    written = Written(place)
    for name, content in files.items():
        if not (is_ours or name in written.checksums or written.is_free(name, content)):
            raise InputError(
                f"{place / name} exists, and this command did not make it. Move it away, or choose "
                "another --to."
            )
    names = written.write(files)
    if tidy:
        outdated = written.checksums.keys() - names.values()
        going = (
            n
            for n in outdated
            if (not n.startswith(LASTING) if tidy is True else n.startswith(tidy))
        )
        written.delete(going)
    return names
