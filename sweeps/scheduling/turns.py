"""The order in which `cnicgan run` commands take a results folder.

The folder's lock alone keeps two commands apart. The tickets here only say who tries it next.
"""

import time
from contextlib import suppress
from pathlib import Path

from cnicgan.storage.folder import REQUESTS

# A waiting command touches its ticket every second. One that has stopped has been killed or suspended.
STALE_SECONDS = 20


class Turn:
    """A command's place in the queue. The lowest number goes next."""

    def __init__(self, folder: Path, first: bool = False) -> None:
        # So `--first` goes before all others, and before any earlier `--first`.
        self.number = -time.time_ns() if first else time.time_ns()
        self.ticket = folder / REQUESTS / f"{self.number}.turn"

    def stay_in_queue(self) -> None:
        self.ticket.parent.mkdir(exist_ok=True)
        self.ticket.touch()

    def leave_queue(self) -> None:
        with suppress(OSError):  # It may never have had to wait.
            self.ticket.unlink()

    def is_next(self) -> bool:
        return all(self.number <= number for number in self.waiting())

    def must_give_way(self) -> bool:
        """Whether a later command with `--first` is waiting."""
        return any(number < min(self.number, 0) for number in self.waiting())

    def waiting(self) -> list[int]:
        numbers = []
        for ticket in self.ticket.parent.glob("*.turn"):
            with suppress(FileNotFoundError, ValueError):
                if time.time() - ticket.stat().st_mtime < STALE_SECONDS:
                    numbers.append(int(ticket.stem))
        return numbers
