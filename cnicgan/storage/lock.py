"""One driver at a time owns a results folder. Anyone may read it meanwhile."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError, StorageError
from .folder import ResultsFolder
from .formats import Document

LOCK, LIVE = ".lock", "live.json"


class OwnedFolder(ResultsFolder):
    def __init__(self, path: Path, command: str) -> None:
        super().__init__(path, owner=True)
        self.driver = {
            "command": command,
            "pid": os.getpid(),
            "host": socket.gethostname(),
            "started": time.strftime("%Y-%m-%d %H:%M:%S"),
        }

    def publish(self, running: list[Document], seconds_left: float | None = None) -> None:
        """Tell `status`, and a second driver, what is going on."""
        self.write(LIVE, {"driver": self.driver, "running": running, "seconds_left": seconds_left})


@contextmanager
def own(path: Path, command: str) -> Iterator[OwnedFolder]:
    """The lock is the kernel's, so it ends with the process, however that ends."""
    reader = ResultsFolder(path)
    lock = FileLock(reader.path / LOCK)
    try:
        reader.path.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=1)  # `live_state` holds it for a moment.
        folder = OwnedFolder(reader.path, command)
        folder.write("format.json", {})
        folder.publish([])
    except Timeout:
        live = reader.read(LIVE)
        raise InputError(
            f"{path} is in use by {describe_driver(live) if live else 'another driver'}. "
            "Wait for it, stop it, or choose another --out."
        ) from None
    except (OSError, StorageError) as error:
        lock.release()
        cause = error.__context__ if isinstance(error, StorageError) else error
        reason = getattr(cause, "strerror", cause)
        raise InputError(f"cannot write to {path}: {reason}. Choose another --out.") from None
    try:
        folder.tidy()
        yield folder
    finally:
        (folder.path / LIVE).unlink(missing_ok=True)
        lock.release()


def live_state(folder: ResultsFolder) -> Document | None:
    """What the driver last published, if there is a driver."""
    if not (folder.path / LIVE).exists():
        return None
    try:
        with FileLock(folder.path / LOCK, timeout=0):
            return None  # Left by a driver that was killed, or copied from elsewhere.
    except Timeout:
        return folder.read(LIVE)
    except OSError:
        return None  # A folder that we may only read.


def describe_driver(live: Document) -> str:
    return "`{command}` (process {pid} on {host}, since {started})".format(**live["driver"])
