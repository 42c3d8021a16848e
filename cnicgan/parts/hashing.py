"""A hash of a value's content that is the same in every process."""

import os
import pickle
import random
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
from joblib.hashing import NumpyHasher

from .watching import CommandLine

CachedFunction = type(cache(len))
WRAPPERS = (staticmethod, classmethod, CachedFunction)
# A run seeds these, so their state does not count.
GLOBAL_GENERATORS = (random.seed.__self__, np.random.rand.__self__)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Home:
    """Where a part's code is. Neither its folder nor its modules' prefix enters a hash."""

    is_users: Callable[[str], bool]
    """Whether the module of this name is the user's, and not installed."""
    folder: Path = Path()
    module_prefix: str = ""

    def has(self, module: ModuleType) -> bool:
        """Whether it is the user's, as is one that was made by hand and not imported."""
        package, dot, _ = module.__name__.partition(".")
        is_imported = getattr(sys.modules.get(package), "__spec__", None) and (
            dot or module.__spec__
        )
        return self.is_users(module.__name__) or not is_imported

    def anywhere(self, text: str) -> str:
        is_inside = self.folder.is_absolute() and f"{text}/".startswith(f"{self.folder}/")
        return text.removeprefix(str(self.folder) if is_inside else self.module_prefix)


def is_command_line(value: object) -> bool:
    return value is sys.argv or isinstance(value, CommandLine)


def is_environment(value: object) -> bool:
    variables = (os.environ, os.environb, os.getenv, os.getenvb)
    return is_command_line(value) or any(value is one for one in variables)


def as_text(code: CodeType) -> str:
    """What the code does, without its place in a file."""

    def constant(value: Any) -> Any:
        if isinstance(value, frozenset):  # Its order differs from process to process.
            return sorted(map(repr, value))
        return as_text(value) if isinstance(value, CodeType) else value

    return repr([code.co_code, code.co_names, code.co_varnames, *map(constant, code.co_consts)])


class ContentHasher(NumpyHasher):
    """joblib's hasher, with stand-ins for what pickle stores by name, by address or in any order.

    It raises for a value that cannot be pickled.
    """

    # joblib sorts a dictionary, but code can see its order.
    _batch_setitems = pickle._Pickler._batch_setitems  # type: ignore[attr-defined] # noqa: SLF001

    def __init__(self, home: Home) -> None:
        super().__init__("sha256")
        self.home, self.entered = home, set[FunctionType]()
        self.users_code: list[FunctionType | type | ModuleType] = []
        """The user's functions, classes and modules in the value. What they refer to is not hashed."""
        self.texts: list[str] = []
        """Its strings and paths, any of which may name a file."""

    def save(self, obj: Any) -> None:
        super().save(self._stand_in(obj))

    def memoize(self, obj: Any) -> None:
        if not isinstance(obj, tuple):  # Whether equal tuples are one object is an accident.
            super().memoize(obj)

    def _stand_in(self, value: Any) -> Any:
        torch = sys.modules.get("torch")
        if type(value) is str or isinstance(value, PurePath):
            self.texts.append(str(value))
            return self.home.anywhere(str(value))
        if isinstance(value, set | frozenset):
            return type(value), self._in_order(value)
        if torch and isinstance(value, torch.Tensor):
            dense = value.detach().cpu().to_dense().resolve_conj().flatten()
            content = dense.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()
            return type(value), str(value.dtype), tuple(value.shape), value.requires_grad, content
        if torch and isinstance(value, torch.jit.ScriptFunction):
            graph = value.inlined_graph  # It prints no tensor's content.
            constants = [node.output().toIValue() for node in graph.findAllNodes("prim::Constant")]
            return "script", graph.str(print_source_ranges=False), constants
        if is_environment(value):
            raise TypeError("it holds the environment")
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            if not self._notes(value, value.__module__):
                return "class", value.__module__, value.__qualname__
            members = [name for name in vars(value) if not name.startswith("__")]
            return "class", value.__qualname__, value.__bases__, members
        if isinstance(value, ModuleType):
            if not self.home.has(value):
                return "module", value.__name__
            self.users_code.append(value)
            return "module", ""
        if isinstance(value, WRAPPERS):
            return type(value), value.__wrapped__
        if isinstance(value, property):
            return property, value.fget, value.fset, value.fdel
        if isinstance(value, cached_property):
            return cached_property, value.func
        if isinstance(value, MappingProxyType):
            return dict(value)
        return type(value) if any(value is one for one in GLOBAL_GENERATORS) else value

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        code, module = function.__code__, function.__globals__.get("__name__", "")
        if self._notes(function, module):
            return "function", as_text(code)
        # A plugin's `import_module` gives only modules that its revision covers.
        if function in self.entered or module == f"{__package__}.plugins":
            return "function", module, code.co_qualname
        self.entered.add(function)
        # A library's function is known by its name, and one that a call has made also by its closure.
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        made_from = (closure, function.__defaults__) if "<" in code.co_qualname else ()
        return "function", module, code.co_qualname, made_from

    def _notes(self, code: FunctionType | type, module: str) -> bool:
        """Adds it to `users_code`, and says so, if its module is the user's."""
        if is_users := self.home.is_users(module):
            self.users_code.append(code)
        return is_users

    def _in_order(self, items: Iterable[Any]) -> list[Any]:
        return sorted(items, key=lambda item: ContentHasher(self.home).hash(item))
