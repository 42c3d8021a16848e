"""Writes that leave either the old file or the whole new one, and spare what is not ours."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError, StorageError

PARTIAL = ".partial"
# Enough of a file's start to tell whether it is one of ours.
HEAD_BYTES = 1 << 16


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` once it is whole and on the disk.

    A link, a device or a pipe stays what it is, and gets the content.
    """
    try:
        special = (path.exists() and not path.is_file()) or is_standard_output(path)
        with (
            _copied_into(path) if special else _renamed_to(Path(os.path.realpath(path))) as partial
        ):
            yield partial
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror}. Finished runs are unharmed. "
            "Mend that and run the same command again."
        ) from None


def is_standard_output(path: Path) -> bool:
    """Such as /dev/stdout, also when the shell has pointed that at a file."""
    with suppress(OSError):
        return path.is_symlink() and os.path.samestat(path.stat(), os.fstat(1))
    return False


def refuse_foreign(path: Path, is_ours: Callable[[bytes], bool], mend: str) -> None:
    """Raise if writing `path` would destroy something. `is_ours` sees the start of the file."""
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. {mend}")
        if not path.is_file() or is_standard_output(path):
            return
        with path.open("rb") as file:
            head = file.read(HEAD_BYTES)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. {mend}") from None
    if head and not is_ours(head):
        raise InputError(f"{path} exists, and this command did not make it as it is. {mend}")


@contextmanager
def _renamed_to(path: Path) -> Iterator[Path]:
    partial = path.parent / f".{uuid.uuid4().hex}{PARTIAL}"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(OSError):
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    # Or a power cut could undo the rename. Windows and some network file systems cannot do this.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _copied_into(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield (partial := Path(scratch, "content"))
        with partial.open("rb") as whole, path.open("ab") as target:
            shutil.copyfileobj(whole, target)
