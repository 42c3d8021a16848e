"""The revision of a part that was registered from Python: a hash of the code that is loaded.

That is its file or notebook cell, and the user's modules that it imports. Whatever it refers to that
those do not spell out counts too: another cell, a variable, or a function from before an edit.
"""

import ast
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ..config import Group
from .contracts import Part
from .inspection import source_around
from .users_code import (
    files_of,
    locate,
    module_of,
    read_declared,
    read_source,
    revision_of,
    with_imports,
)

# A module's source when it was first seen. A reload gives the module a new spec.
_AS_LOADED: dict[str, tuple[object, str]] = {}


class LiveCode:
    def __init__(self, defined: type[Part]) -> None:
        module = sys.modules.get(defined.__module__)
        self.defined, self.source = defined, source_around(defined)
        self.folder = Path(getattr(module, "__file__", None) or "cell").absolute().parent
        self.file = files_of(defined.__module__)[not hasattr(module, "__path__")]

    def revise(self, part: Part) -> None:
        parsed = self.source if _tree(self.source) else ""  # A cell may have IPython's own syntax.
        sources = with_imports(self.file, parsed, _loaded_source) | {self.file: self.source}
        references = References(self.defined.__module__, sources)
        references.follow(self.defined)
        data = read_declared(part.files, self.folder)
        part.revision = revision_of([*sources.values(), *references.unwritten()], data)
        # Stored models have revisions that cover only its own file.
        part.fits_weights_of = [*self.defined.fits_weights_of, revision_of([self.source])]


class References:
    """The user's functions and values that a class leads to. It adds their sources to `sources`."""

    def __init__(self, home: str, sources: dict[str, str]) -> None:
        self.home, self.sources = home, sources
        self.seen: dict[int, object] = {}
        self.codes: list[CodeType] = []
        self.values: list[tuple[str, str, bool]] = []
        """A name, its value, and whether it is a class's member."""

    def follow(self, thing: Any) -> None:
        if id(thing) in self.seen:
            return
        self.seen[id(thing)] = thing
        if isinstance(thing, FunctionType):
            self._follow_function(thing)
        elif isinstance(thing, type):
            if self._is_users(thing.__module__) and not issubclass(thing, Group):
                for name, member in vars(thing).items():
                    self._follow_name(name, member, is_member=True)
                self.follow(thing.__bases__)
        elif isinstance(thing, list | tuple | dict):
            for item in thing.values() if isinstance(thing, dict) else thing:
                self.follow(item)
        elif isinstance(thing, partial):
            self._follow_name("partial", (thing.args, thing.keywords))
            self.follow(thing.func)
        else:
            self.follow(type(thing))
            for name in ("__wrapped__", "__func__", "fget", "func"):
                if name in dir(thing):
                    self.follow(getattr(thing, name, None))

    def unwritten(self) -> Iterator[str]:
        trees = list(filter(None, map(_tree, self.sources.values())))
        written = {code for source in self.sources.values() for code in _compiled(source)}
        yield from (text for code in self.codes if (text := _as_text(code)) not in written)
        literals, state = _assignments(trees)
        for name, value, is_member in self.values:
            is_written = value in literals[name] if is_member else literals[name] == {value}
            if not (is_written or name in state):
                yield f"{name}={value}"

    def _follow_function(self, function: FunctionType) -> None:
        self.follow(getattr(function, "__wrapped__", None))
        code, module = function.__code__, function.__globals__.get("__name__", "")
        if not self._is_users(module):
            return
        if Path(code.co_filename).is_file():
            self._add_module(module)
            self.codes.append(code)
        elif cell := "".join(linecache.getlines(code.co_filename)):
            if cell not in self.sources.values():
                self.sources[code.co_filename] = cell
        else:
            self.codes.append(code)
        parameters = code.co_varnames[: code.co_argcount]
        defaults = dict(zip(parameters[::-1], (function.__defaults__ or ())[::-1], strict=False))
        for name, value in (defaults | (function.__kwdefaults__ or {})).items():
            self._follow_name(name, value, is_member=True)
        for name, variable in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                self._follow_name(name, variable.cell_contents)
        names = list(dict.fromkeys(name for own in _nested(code) for name in own.co_names))
        spaces, entered = [function.__globals__], set[str]()
        while spaces:
            space = spaces.pop()
            for name, value in [(name, space[name]) for name in names if name in space]:
                if not isinstance(value, ModuleType):
                    self._follow_name(name, value)
                elif value.__name__ not in entered and self._is_users(value.__name__):
                    entered.add(value.__name__)
                    self._add_module(value.__name__)
                    spaces.append(vars(value))

    def _follow_name(self, name: str, value: Any, is_member: bool = False) -> None:
        if not _is_plain(value):
            self.follow(value)
        elif not name.startswith(("__", "_abc")):
            self.values.append((name, repr(value), is_member))

    def _add_module(self, module: str) -> None:
        for file in files_of(module) if module != self.home else ():
            if file not in self.sources and (source := _loaded_source(file)) is not None:
                self.sources |= with_imports(file, source, _loaded_source)

    def _is_users(self, module: str) -> bool:
        return module in (self.home, "__main__") or any(map(locate, files_of(module)))


def _loaded_source(file: str) -> str | None:
    if (path := locate(file)) is None:
        return None
    spec = getattr(sys.modules.get(module_of(file)), "__spec__", None)
    if spec is None or file not in _AS_LOADED or _AS_LOADED[file][0] is not spec:
        _AS_LOADED[file] = spec, read_source(path)
    return _AS_LOADED[file][1]


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return _is_plain(list(value.items()))
    if isinstance(value, list | tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str | bytes | None)


def _assignments(trees: list[ast.Module]) -> tuple[dict[str, set[str]], set[str]]:
    """The literal values of each name; and the names that the code counts or collects in."""
    literals, state = defaultdict[str, set[str]](set), set[str]()
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Assign | ast.AnnAssign):
            found: dict[str, Any] = {}
            inside = ast.walk(node.value) if node.value else ()
            if not any(isinstance(part, ast.Name | ast.Call) for part in inside):
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                with suppress(Exception):
                    assigned = " = ".join(map(ast.unparse, [*targets, node.value or targets[0]]))
                    exec(assigned, {"__builtins__": {}}, found)
            for name, value in found.items():
                literals[name].add(repr(value))
                state.update([name] if value in ([], {}) else [])
        elif isinstance(node, ast.FunctionDef):
            counted = (n.target for n in ast.walk(node) if isinstance(n, ast.AugAssign))
            for part in (part for target in counted for part in ast.walk(target)):
                state.add(getattr(part, "id", None) or getattr(part, "attr", ""))
    return literals, state


@lru_cache(maxsize=1024)
def _tree(source: str) -> ast.Module | None:
    with suppress(SyntaxError):
        return ast.parse(source)
    return None


@lru_cache(maxsize=1024)
def _compiled(source: str) -> list[str]:
    with suppress(SyntaxError):
        return list(map(_as_text, _nested(compile(source, "", "exec", dont_inherit=True))))
    return []


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _as_text(code: CodeType) -> str:
    def constant(value: Any) -> Any:
        if isinstance(value, frozenset):  # Its order differs from process to process.
            return sorted(map(repr, value))
        return _as_text(value) if isinstance(value, CodeType) else value

    return repr([code.co_code, code.co_names, *map(constant, code.co_consts)])
