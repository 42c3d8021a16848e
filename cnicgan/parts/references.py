"""Walks from a user's part to every value that its code refers to, and hashes each."""

import dis
import sys
from collections.abc import Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel

from .hashing import WRAPPERS, ContentHasher, Home, is_environment
from .part import Part
from .spelled_out import SpelledOut, nested
from .users_code import module_of

# Python, pydantic and this package keep these on a user's classes and parts.
BOOKKEEPING = ("_abc_impl", "__hash__", "model_config", "revision", "dependencies")
LOOK_UP_ANY_NAME = ("globals", "eval", "exec")


class References:
    """What the part's `ignores` lists is not looked at."""

    def __init__(self, part: Part, sources: Mapping[str, str], home: Home) -> None:
        self.home, self.ignores = home, part.ignores
        modules = {"__main__", *map(module_of, sources)}
        self.spelled_out = SpelledOut(sources.values(), modules)
        self.values: list[tuple[int, str, str]] = []
        """Of each value that the sources do not spell out: its place in the walk, name and hash."""
        self.unhashable: dict[str, str] = {}
        """The reason, by name."""
        self.variables: list[str] = []
        """The environment variables that the code reads."""
        self.texts: list[str] = []
        """The strings and paths in the code and in the values."""
        self._seen: dict[tuple[str, int], object] = {}
        self._add(type(part).__qualname__, type(part))
        self._add_members("self", vars(part))

    def _is_new(self, name: str, value: object) -> bool:
        is_new = (name, id(value)) not in self._seen
        self._seen[name, id(value)] = value  # Kept, so that no other value gets its id.
        return is_new

    def _add(self, name: str, value: Any, owner: object = None) -> None:
        """`name` is qualified as in the source. `owner` tells apart the closures of one function."""
        short_name = name.rpartition(".")[2]
        if short_name in self.ignores or not self._is_new(f"{id(owner)} {name}", value):
            return
        hasher, place = ContentHasher(self.home), len(self._seen)
        try:
            binding = self.spelled_out.kind_of(name, value)
            if binding == "import":  # Of an installed package.
                return
            digest = hasher.hash(value)
        except Exception as error:  # Pickling runs any object's code.
            self.unhashable[short_name] = str(error).partition("\n")[0]
            return
        if not binding:
            self.values.append((place, name, digest))
        self.texts += hasher.texts
        for code in hasher.users_code:
            if self._is_new("", code):
                self._follow(code)

    def _follow(self, code: FunctionType | type | ModuleType) -> None:
        if isinstance(code, ModuleType):
            return self._add_members("", vars(code))
        self._add_members(code.__qualname__, vars(code), code)
        if isinstance(code, FunctionType):
            self._follow_function(code)
        elif issubclass(code, BaseModel) and code.__name__ != "Settings":  # Those are in the id.
            fields = code.model_fields.items()
            defaults = {name: (field.default, field.default_factory) for name, field in fields}
            self._add_members(code.__qualname__, defaults, code)

    def _add_members(self, scope: str, members: Mapping[str, Any], owner: object = None) -> None:
        for name, value in list(members.items()):
            is_pythons = name.startswith("__") and not isinstance(value, (FunctionType, *WRAPPERS))
            if not (is_pythons or (scope and name in BOOKKEEPING)):
                self._add(f"{scope}.{name}".lstrip("."), value, owner)

    def _follow_function(self, function: FunctionType) -> None:
        code, held = function.__code__, dict(function.__kwdefaults__ or {})
        parameters = reversed(code.co_varnames[: code.co_argcount])
        held.update(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # It has no value yet.
                held[name] = cell.cell_contents
        self._add_members(function.__qualname__, held, function)
        modules = {name: value for name, value in held.items() if isinstance(value, ModuleType)}
        for inner in nested(code):
            self._follow_names(inner, function.__globals__, modules)

    def _follow_names(
        self, code: CodeType, namespace: dict[str, Any], local_modules: dict[str, ModuleType]
    ) -> None:
        steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
        self.texts += constant_texts(code.co_consts)
        for place, step in enumerate(steps):
            name, is_global = step.argval, step.opname in ("LOAD_GLOBAL", "LOAD_NAME")
            if step.opname == "IMPORT_NAME" and name in sys.modules:
                local_modules[name] = sys.modules[name]
                if self.home.is_users(name):
                    self._add(name, sys.modules[name])
            elif is_global and name in namespace and not name.startswith("__"):
                self._follow_attributes(name, namespace[name], steps[place + 1 :])
            elif is_global and name in LOOK_UP_ANY_NAME and name not in self.ignores:
                self.unhashable[name] = "it can look up any name"
            elif step.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and name in local_modules:
                self._follow_attributes(name, local_modules[name], steps[place + 1 :])

    def _follow_attributes(self, name: str, value: Any, following: list[dis.Instruction]) -> None:
        """Of `lab.losses.WEIGHT` only the last counts, and of `F.relu` only the first."""
        for step in following:
            if not (isinstance(value, ModuleType) and step.opname in ("LOAD_ATTR", "LOAD_METHOD")):
                break
            member = vars(value).get(step.argval)
            if not (self.home.is_users(value.__name__) or is_environment(member)):
                break
            name, value = step.argval, member
        if value is sys.argv:
            self.variables.append("sys.argv")
        elif is_environment(value):  # As in `os.environ["W"]` or `os.environ.get("W")`.
            key = next(step for step in following if not step.opname.endswith(("ATTR", "METHOD")))
            is_named = key.opname == "LOAD_CONST" and isinstance(key.argval, str)
            self.variables.append(key.argval if is_named else "os.environ")
        else:
            self._add(name, value)


def constant_texts(constants: tuple[Any, ...]) -> list[str]:
    inner = (text for one in constants if isinstance(one, tuple) for text in constant_texts(one))
    return [*(one for one in constants if isinstance(one, str)), *inner]
