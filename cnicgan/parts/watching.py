"""Notes the files and environment variables that code reads while it runs."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import dropwhile, takewhile
from traceback import walk_stack
from typing import Any, NamedTuple
from unittest.mock import patch

# Below these, a file is read to import or to show code, or for this package's purposes.
NOT_FOR_THE_CALLER = ("importlib._bootstrap", "linecache", "cnicgan.")
# These only pass a look-up on to `os.environ`.
PASSING_ON = ("os", "posixpath", "collections.abc", __name__)


class Read(NamedTuple):
    kind: str
    """`file` or `variable`."""
    name: str
    by: tuple[str, ...]
    """The modules that it was read for."""


_reads: ContextVar[list[Read] | None] = ContextVar("reads", default=None)


@contextmanager
def watching() -> Iterator[list[Read]]:
    """The list fills with what this thread reads inside."""
    _install_audit_hook()
    environment, reads = type(os.environ), list[Read]()
    look_up = environment.__getitem__

    def noting(self: Any, name: Any) -> Any:
        if _reads.get() is reads:  # A library's own look-ups do not count.
            caller = next(dropwhile(PASSING_ON.__contains__, _callers()), "")
            reads.append(Read("variable", os.fsdecode(name), (caller,)))
        return look_up(self, name)

    token = _reads.set(reads)
    try:
        with patch.object(environment, "__getitem__", noting):  # It raises no audit event.
            yield reads
    finally:
        _reads.reset(token)


@cache
def _install_audit_hook() -> None:
    """Once, since Python cannot remove one."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (reads := _reads.get()) is not None:
        path, _, flags = arguments
        if not (isinstance(path, int) or flags & (os.O_WRONLY | os.O_CREAT)):
            callers = dropwhile(__name__.__eq__, _callers())
            by = takewhile(lambda module: not module.startswith(NOT_FOR_THE_CALLER), callers)
            reads.append(Read("file", os.fsdecode(path), tuple(by)))


def _callers() -> Iterator[str]:
    """The modules on the stack, innermost first."""
    frames = walk_stack(sys._getframe(1))  # noqa: SLF001
    return (frame.f_globals.get("__name__") or "" for frame, _ in frames)
