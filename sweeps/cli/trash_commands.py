"""The commands for what has been removed or replaced: `restore` and `trash`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cnicgan.errors import InputError
from cnicgan.names import expanded

from .output import say

if TYPE_CHECKING:
    from cnicgan.storage.trash import Trash

Place = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder, or a model's.")]


def restore(
    folder: Place,
    number: Annotated[
        int | None,
        typer.Argument(metavar="[NUMBER]", help="As `trash` lists it. Default: the last."),
    ] = None,
) -> None:
    """Bring back what was last removed or replaced."""
    from cnicgan.storage.folder import ResultsFolder, is_results_folder

    from .restoring import rename_namesakes

    with _held(folder := expanded(folder)) as trash:
        removal = trash.last() if number is None else dict(enumerate(trash.removals, 1)).get(number)
        if removal is None:
            what = "nothing" if number is None else f"no number {number}"
            raise InputError(f"the trash of {folder} has {what} to restore.")
        for name, free in rename_namesakes(ResultsFolder(folder), removal):
            say(f"Another sweep is called {name} by now, so this one comes back as {free}.")
        what, had_successors = removal.note["what"], trash.restore(removal)
        say(f"Restored {what}." + " What was in its place is in the trash now." * had_successors)
        if is_results_folder(folder):
            from cnicgan_analysis.report import refresh

            refresh(folder)


def trash(
    folder: Place,
    empty: Annotated[bool, typer.Option("--empty", help="Delete all of it for good.")] = False,
) -> None:
    """List what has been removed or replaced, and how large it is."""
    from cnicgan.storage.trash import in_bytes

    found = _trash_of(folder := expanded(folder))
    for number, removal in enumerate(found.removals, 1):
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(removal.time))
        say(f"{number:>3}  {when}  {in_bytes(removal.size):>9}  {removal.note['what']}")
    size = found.size
    if size and empty:
        with _held(folder) as held:
            held.empty()
        say(f"Deleted {in_bytes(size)} for good.")
    else:
        say(
            f"The trash holds {in_bytes(size)}. --empty deletes that."
            if size
            else "The trash is empty."
        )


def _trash_of(folder: Path) -> "Trash":
    from cnicgan.storage.folder import RECORD_FILES, is_results_folder
    from cnicgan.storage.trash import Trash

    found = Trash(folder)
    if not (
        found.removals or is_results_folder(folder) or (folder / RECORD_FILES["done"]).exists()
    ):
        raise InputError(f"{folder} is neither a results folder nor a model's.")
    return found


@contextmanager
def _held(folder: Path) -> Iterator["Trash"]:
    from cnicgan.storage.lock import locked

    found = _trash_of(folder)
    with locked(folder, lambda: "another command"):
        yield found
