"""`cnicgan cancel` leaves a file, which holds for the commands that are running or waiting by then."""

import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from cnicgan.storage.folder import AN_ID, REQUESTS, ResultsFolder
from cnicgan.storage.selection import Selection


def request_cancellation(
    folder: ResultsFolder,
    run_ids: Iterable[str],
    searches: Iterable[tuple[str, str]],
    selection: Selection,
) -> None:
    """`selection` will choose among the runs that the `searches`, each a sweep and an arm, make later."""
    where = [f"{name}={value}" for name, values in selection.wanted.items() for value in values]
    request = {"run_ids": list(run_ids), "searches": list(searches), "where": where}
    folder.write(f"{REQUESTS}/{uuid.uuid4().hex[:16]}.cancel", request)


class Cancellations:
    """All that has been cancelled since this command started."""

    def __init__(self, folder: ResultsFolder) -> None:
        self.folder = folder
        self.seen = self._files()
        self.run_ids: set[str] = set()
        self.selections: list[tuple[list[list[str]], Selection]] = []

    def read_new(self) -> bool:
        """Returns whether there were any."""
        new = self._files() - self.seen
        self.seen |= new
        for request in filter(None, map(self.folder.read, new)):
            self.run_ids.update(request["run_ids"])
            self.selections.append((request["searches"], Selection(where=request["where"])))
        return bool(new)

    def cover(self, sweep: str, arm: str, settings: Mapping[str, Any]) -> bool:
        """Whether a run with these settings is cancelled, if the search of that arm makes it."""
        facts = {**settings, "sweep": sweep, "arm": arm}
        return any(
            [sweep, arm] in searches and selection.admits(facts)
            for searches, selection in self.selections
        )

    def delete_files(self) -> None:
        for file in self._files():
            file.unlink(missing_ok=True)

    def _files(self) -> set[Path]:
        return set(self.folder.path.glob(f"{REQUESTS}/{AN_ID}.cancel"))
