"""Errors whose message is all that a user needs: the command line shows no traceback for them."""

import difflib
import errno
import re
import reprlib
import unicodedata
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager


class CniCganError(Exception):
    exit_status = 1


class InputError(CniCganError, ValueError):
    """Something that the user gave cannot be used. Raised before any training."""

    exit_status = 2


class FolderError(InputError):
    """A stored file cannot be read, or is of a newer format."""


class RunError(CniCganError):
    """Training itself failed."""


class StorageError(CniCganError):
    """The results folder stopped taking writes."""


class Interrupted(BaseException):
    """The user or a scheduler asked for a stop. No `except Exception` may swallow it."""

    exit_status = 130

    def __init__(self, message: str = "Interrupted. Run the same command again to resume.") -> None:
        super().__init__(message)


class DamagedFileError(CniCganError):
    """A stored file is torn, or does not match its checksum."""


class DivergedError(CniCganError):
    """A loss is no longer a finite number."""


class Notice(UserWarning):
    """Something that a user should know. The command line shows only its message."""


def notify(message: str) -> None:
    warnings.warn(message, Notice, stacklevel=2)


@contextmanager
def blame(place: str) -> Iterator[None]:
    """Put `place`, a file or a setting, in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def choose(name: object, known: Collection[str], kind: str = "value") -> str:
    """The member of `known` that `name` spells, whatever its case, dashes and spaces."""
    if isinstance(name, str) and name in known:
        return name
    spellings = {plain(option): option for option in known}
    typed = plain(name if isinstance(name, str) else reprlib.repr(name))
    alike = [option for option in known if plain(option) == typed]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise InputError(f"{name!r} could be the {kind} {' or '.join(alike)}. Spell it exactly.")
    # A setting is often typed without its group: `aux_weight` for `gan.aux_weight`.
    endings = [key for key in spellings if key.endswith(f".{typed}")]
    nearest = endings or difflib.get_close_matches(typed, spellings, n=1)
    hint = f" Did you mean {' or '.join(repr(spellings[n]) for n in nearest)}?" if nearest else ""
    if len(known) <= 12 or not nearest:
        hint += f" Choose from: {', '.join(known)}."
    raise InputError(f"unknown {kind} {reprlib.repr(name)}.{hint}")


def plain(name: str) -> str:
    """Without case, spaces and dashes. Those that are part of a number stay: `1_11` is not `11_1`."""
    text = unicodedata.normalize("NFKC", name).strip()
    return re.sub(r"(?<=[^\d\s_-])[\s_-]+|[\s_-]+(?![\d\s_-])", "", text).casefold()


def is_disk_full(error: BaseException | None) -> bool:
    if error is None:
        return False
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return full or is_disk_full(error.__context__)


def is_out_of_memory(error: BaseException) -> bool:
    # Torch has a class for its own allocator on GPUs, but elsewhere raises a plain RuntimeError.
    signs = ("out of memory", "can't allocate memory", "not enough memory", "alloc_failed")
    return isinstance(error, MemoryError) or any(sign in str(error).lower() for sign in signs)


def is_gpu_fault(error: BaseException) -> bool:
    """After most of these, every later use of the GPU in that process fails too."""
    signs = ("cuda error", "cuda driver error", "cublas_status", "cudnn_status", "cudnn error")
    return isinstance(error, RuntimeError) and any(sign in str(error).lower() for sign in signs)
