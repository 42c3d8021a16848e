"""Notes the files, folders and environment variables that code reads while it runs."""

import dis
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from itertools import dropwhile, takewhile
from pathlib import Path
from traceback import walk_stack
from types import FrameType
from typing import Any, NamedTuple
from unittest.mock import patch

# These modules only pass their caller's question on.
PASSING_ON = ("os", "posixpath", "genericpath", "pathlib", "glob", "collections")
# These functions of theirs look only in order to make a path or a folder.
MAKING_A_PATH = ("expanduser", "home", "resolve", "makedirs", "mkdir")


class Read(NamedTuple):
    kind: str
    """`file`, which includes a folder, or `variable`."""
    name: str
    by: tuple[str, ...]
    """The modules that it was read for."""


@dataclass
class Watch:
    """What a job has read. What it has first written itself does not count."""

    reads: list[Read] = field(default_factory=list)
    written_files: set[Path] = field(default_factory=set)
    temporary_folders: set[Path] = field(default_factory=set)

    def note_file(self, name: Any, by: tuple[str, ...]) -> None:
        if by and isinstance(name, str | bytes | os.PathLike):
            place = _place(name)
            within = {place, *place.parents}
            if place not in self.written_files and self.temporary_folders.isdisjoint(within):
                self.reads.append(Read("file", os.fsdecode(name), by))


_watch: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Fills `watch` with what this thread reads inside."""
    _install_audit_hook()
    environment = type(os.environ)
    without_audit_event = [
        (environment, "__getitem__", _noting(environment.__getitem__, _note_variable)),
        (environment, "__iter__", _noting(environment.__iter__, _note_all_variables)),
        (os, "stat", _noting(os.stat, _note_look)),
        (os, "access", _noting(os.access, _note_look)),
        (sys, "argv", CommandLine(sys.argv)),
    ]
    with ExitStack() as stack:
        for owner, name, watched in without_audit_event:
            stack.enter_context(patch.object(owner, name, watched))
        stack.callback(_watch.reset, _watch.set(watch))
        yield


def _noting(function: Callable[..., Any], note: Callable[..., None]) -> Callable[..., Any]:
    def watched(*arguments: Any, **options: Any) -> Any:
        _tell(note, *arguments)
        return function(*arguments, **options)

    return watched


def _tell(note: Callable[..., None], *arguments: Any) -> None:
    if watch := _watch.get():
        token = _watch.set(None)  # What `note` itself reads does not count.
        try:
            note(watch, *arguments)
        finally:
            _watch.reset(token)


def _note_variable(watch: Watch, _: object, name: str | bytes) -> None:
    watch.reads.append(Read("variable", os.fsdecode(name), _direct_caller()))


def _note_all_variables(watch: Watch, environment: object) -> None:
    _note_variable(watch, environment, "os.environ")


def _note_command_line(watch: Watch, _: object, index: object = None) -> None:
    if index != 0:  # That is only the program's name.
        watch.reads.append(Read("variable", "sys.argv", _all_callers()))


def _note_look(watch: Watch, path: Any = None, *_: object) -> None:
    """At what a folder holds, or at whether a file exists. Libraries look in many places."""
    watch.note_file(path or ".", _passing_it_on(path))


def _note_open(watch: Watch, path: Any, _: object = None, flags: int = os.O_RDONLY) -> None:
    if isinstance(path, int):
        return
    if flags & (os.O_TRUNC | os.O_EXCL):
        watch.written_files.add(_place(path))
    elif not flags & os.O_WRONLY:
        exists = os.path.isfile(path)  # noqa: PTH113 (never raises)
        watch.note_file(path, _all_callers() if exists else _passing_it_on(path))


def _note_rename(watch: Watch, source: Any, target: Any, *_: object) -> None:
    if _place(source) in watch.written_files:
        watch.written_files.add(_place(target))


class CommandLine(list[str]):
    """Stands in for `sys.argv`."""

    __getitem__ = _noting(list.__getitem__, _note_command_line)
    __contains__ = _noting(list.__contains__, _note_command_line)
    __iter__ = _noting(list.__iter__, _note_command_line)
    __len__ = _noting(list.__len__, _note_command_line)


AUDITED: dict[str, Callable[..., None]] = {
    "open": _note_open,
    "os.listdir": _note_look,
    "os.scandir": _note_look,
    "os.rename": _note_rename,
    "tempfile.mkdtemp": lambda watch, path: watch.temporary_folders.add(_place(path)),
}


@cache
def _install_audit_hook() -> None:
    """Once, since Python cannot remove one."""
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event in AUDITED:
        _tell(AUDITED[event], *arguments)


def _place(path: Any) -> Path:
    return Path(os.fsdecode(path)).absolute()


def _all_callers() -> tuple[str, ...]:
    """The modules on the stack, up to one that imports code, shows code, or is this package's."""

    def reads_for_its_caller(frame: FrameType) -> bool:
        imports = frame.f_code.co_name == "_find_and_load"
        return not (imports or _module(frame).startswith(("linecache", "cnicgan.")))

    return tuple(map(_module, takewhile(reads_for_its_caller, _frames())))


def _direct_caller() -> tuple[str, ...]:
    """The module that asked, unless it makes no use of the answer."""
    called = ""
    for frame in _frames():
        if _module(frame).partition(".")[0] not in PASSING_ON:
            only_sets = called in ("setdefault", "pop") and _drops_the_result(frame)
            return () if only_sets or called in MAKING_A_PATH else (_module(frame),)
        called = frame.f_code.co_name
    return ()


def _passing_it_on(path: Any) -> tuple[str, ...]:
    """The module that asked, and each caller that has handed it this very path."""
    if not (found := list(_direct_caller())) or not isinstance(path, str | os.PathLike):
        return tuple(found)
    for frame in dropwhile(lambda frame: _module(frame) != found[0], _frames()):
        found.append(_module(frame))
        code, variables = frame.f_code, frame.f_locals
        given = (variables.get(name) for name in code.co_varnames[: code.co_argcount])
        paths = (one for value in given for one in (value if type(value) is list else [value]))
        if not any(isinstance(one, str | Path) and str(one) == str(path) for one in paths):
            break
    return tuple(found)


def _drops_the_result(frame: FrameType) -> bool:
    later = (step for step in dis.get_instructions(frame.f_code) if step.offset > frame.f_lasti)
    return next(later).opname == "POP_TOP"


def _frames() -> Iterator[FrameType]:
    """Innermost first, without this module's."""
    frames = (frame for frame, _ in walk_stack(sys._getframe(1)))  # noqa: SLF001
    return (frame for frame in frames if _module(frame) != __name__)


def _module(frame: FrameType) -> str:
    return frame.f_globals.get("__name__") or ""
