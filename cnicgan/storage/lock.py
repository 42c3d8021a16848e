"""One command at a time may write to a results folder. Anyone may read it meanwhile."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ..errors import InputError, StorageError, is_disk_full
from .atomic import refuse_foreign
from .folder import RESERVED_NAMES, ResultsFolder, is_results_folder
from .formats import Document, looks_like_a_document

LOCK, LIVE = ".lock", "live.json"


class InUseError(InputError):
    pass


class HeldFolder(ResultsFolder):
    def __init__(self, path: Path, command: str, takes_requests: bool = False) -> None:
        super().__init__(path, owner=True)
        self.driver = {
            "command": command,
            "pid": os.getpid(),
            "host": socket.gethostname(),
            "takes_requests": takes_requests,
            "started": time.strftime("%Y-%m-%d %H:%M:%S"),
        }

    def publish(self, running: list[Document], seconds_left: float | None = None) -> None:
        """Tell `status`, the page and waiting commands what is going on."""
        self.write(LIVE, {"driver": self.driver, "running": running, "seconds_left": seconds_left})

    def end_training(self) -> None:
        """The command may still write its report, but there is nothing left to follow or to cancel."""
        self.driver["takes_requests"] = False
        self.publish([])


@contextmanager
def hold(path: Path, command: str, takes_requests: bool = False) -> Iterator[HeldFolder]:
    reader = ResultsFolder(path)
    _refuse_unrelated(reader.path)

    def holder() -> str:
        return describe_driver(live) if (live := reader.read(LIVE)) else "another driver"

    with locked(reader.path, holder):
        with _writable(path):
            folder = HeldFolder(reader.path, command, takes_requests)
            folder.write("format.json", {})
            folder.publish([])
        try:
            folder.tidy()
            yield folder
        finally:
            (folder.path / LIVE).unlink(missing_ok=True)


@contextmanager
def locked(path: Path, holder: Callable[[], str]) -> Iterator[None]:
    """The lock is the kernel's, so it ends with the process, however that ends."""
    lock = FileLock(path / LOCK)
    with _writable(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=1)  # `live_state` holds it for a moment.
        except Timeout:
            raise InUseError(
                f"{path} is in use by {holder()}. Wait for it, stop it, or choose another --out. On a "
                "file system without flock, the lock outlives a job that was killed: if that one has "
                f"ended, delete {path / LOCK}."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _writable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, StorageError) as error:
        cause = error.__context__ if isinstance(error, StorageError) else error
        problem = f"cannot write to {path}: {getattr(cause, 'strerror', cause)}."
        if is_disk_full(error):
            raise StorageError(
                f"{problem} Free some space and run the same command again."
            ) from None
        raise InputError(f"{problem} Choose another --out.") from None


def _refuse_unrelated(path: Path) -> None:
    if {"runtime_resources", "working_dir_files"} <= set(path.resolve().parts):
        raise InputError(
            f"{path} lies in the working directory of a Ray job, which Ray deletes afterwards. "
            "Give --out an absolute path outside it."
        )
    taken = [name for name in RESERVED_NAMES if os.path.lexists(path / name)]
    if taken and not is_results_folder(path):
        raise InputError(
            f"{path} is no results folder, but already has {', '.join(taken)}, where results would "
            "go. Choose another --out."
        )
    # A driver that was killed leaves ours behind, at worst zeroed by a power cut.
    refuse_foreign(path / LIVE, looks_like_a_document, "Move it away.")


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
