"""Walks from a user's part to every value that its code refers to, and hashes each."""

import dis
import importlib.util
import sys
from collections.abc import Mapping
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel

from .hashing import WRAPPERS, CachedFunction, ContentHasher, Home, is_command_line, is_environment
from .part import Part
from .spelled_out import SpelledOut, nested
from .users_code import module_of

# What Python, pydantic and this package keep on a user's classes. No result depends on it.
BOOKKEEPING = ("_abc_impl", "__hash__", "model_config")
BOOKKEEPING_OF_PARTS = (*BOOKKEEPING, "revision", "dependencies", "ignores")
LOOK_UP_ANY_NAME = ("globals", "eval", "exec")
LOOK_UP_A_MODULE = (sys.modules, importlib.import_module, __import__)


class References:
    """What the part's `ignores` lists is not looked at."""

    def __init__(self, part: Part, sources: Mapping[str, str], home: Home) -> None:
        self.home, self.ignores = home, part.ignores
        self.settings = [vars(base).get("Settings") for base in type(part).__mro__]
        """Their values are in the id."""
        modules = {"__main__", *map(module_of, sources)}
        self.spelled_out = SpelledOut(sources.values(), modules)
        self.values: list[tuple[int, str, str]] = []
        """Of each value that the sources do not spell out: its place in the walk, name and hash."""
        self.unhashable: dict[str, str] = {}
        """The reason, by name."""
        self.variables: list[str] = []
        """The environment variables that the code plainly reads. Others show as it runs."""
        self.texts: list[str] = []
        """The strings and paths in the code and in the values."""
        self.has_cache = False
        """Whether it calls a function that remembers its results, which no hash shows."""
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
        self.has_cache |= isinstance(value, CachedFunction)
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
        elif issubclass(code, BaseModel) and code not in self.settings:
            fields = code.model_fields.items()
            defaults = {name: (field.default, field.default_factory) for name, field in fields}
            self._add_members(code.__qualname__, defaults, code)

    def _add_members(self, scope: str, members: Mapping[str, Any], owner: object = None) -> None:
        is_part = scope == "self" or (isinstance(owner, type) and issubclass(owner, Part))
        bookkeeping = BOOKKEEPING_OF_PARTS if is_part else BOOKKEEPING
        for name, value in list(members.items()):
            is_pythons = name.startswith("__") and not isinstance(value, (FunctionType, *WRAPPERS))
            if not (is_pythons or (scope and name in bookkeeping)):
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
            if step.opname == "IMPORT_NAME":
                relative = "." * steps[place - 2].argval + name
                with suppress(ImportError):  # It will fail for the part too.
                    name = importlib.util.resolve_name(relative, namespace.get("__package__"))
                if name in sys.modules:
                    local_modules[name] = sys.modules[name]
                self._add_module(name)
            elif is_global and name == "__import__" and not self.home.module_prefix:
                self._follow_attributes(name, __import__, steps[place + 1 :])
            elif is_global and name in namespace and not name.startswith("__"):
                self._follow_attributes(name, namespace[name], steps[place + 1 :])
            elif is_global and name in LOOK_UP_ANY_NAME:
                self._refuse_look_up(name)
            elif step.opname.startswith(("LOAD_FAST", "LOAD_DEREF")) and name in local_modules:
                self._follow_attributes(name, local_modules[name], steps[place + 1 :])

    def _add_module(self, name: str) -> None:
        if name in sys.modules and self.home.has(sys.modules[name]):
            self._add(name, sys.modules[name])

    def _refuse_look_up(self, name: str) -> None:
        if name not in self.ignores:
            self.unhashable[name] = "it can look up any name"

    def _follow_attributes(self, name: str, value: Any, following: list[dis.Instruction]) -> None:
        """Of `lab.losses.WEIGHT` only the last counts, and of `F.relu` only the first."""
        while isinstance(value, ModuleType) and is_attribute(following[0]):
            member = vars(value).get(following[0].argval)
            if not (self.home.has(value) or is_environment(member) or finds_modules(member)):
                break
            name, value, following = following[0].argval, member, following[1:]
        if is_command_line(value):
            self.variables.append("sys.argv")
        elif is_environment(value):
            self.variables += filter(None, [constant_key(following)])
        elif not finds_modules(value):
            self._add(name, value)
        # A plugin has copies of its modules, so `sys.modules` would give it others.
        elif (key := constant_key(following)) and key[0] != "." and not self.home.module_prefix:
            self._add_module(key)
        else:
            self._refuse_look_up(name)


def is_attribute(step: dis.Instruction) -> bool:
    return step.opname in ("LOAD_ATTR", "LOAD_METHOD")


def finds_modules(value: object) -> bool:
    return any(value is one for one in LOOK_UP_A_MODULE)


def constant_key(following: list[dis.Instruction]) -> str | None:
    """The W of a look-up that goes on with `["W"]`, `("W")` or `.get("W")`."""
    steps = (s for s in following if s.opname != "PUSH_NULL")
    key = next(steps)
    if is_attribute(key) and key.argval == "get":
        key = next(steps)
    if key.opname == "LOAD_CONST" and isinstance(key.argval, str):
        ends_the_key = ("BINARY_SUBSCR", "PRECALL", "CALL", "LOAD_CONST")
        return key.argval if next(steps).opname in ends_the_key else None
    return None


def constant_texts(constants: tuple[Any, ...]) -> list[str]:
    inner = (text for one in constants if isinstance(one, tuple) for text in constant_texts(one))
    return [*(one for one in constants if isinstance(one, str)), *inner]
