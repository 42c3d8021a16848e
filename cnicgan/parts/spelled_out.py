"""Which values a part's source spells out. The hash of the source covers those already."""

import ast
import inspect
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from .hashing import as_text

# With any other statement in a class, its source does not say which members it has.
UNCONDITIONAL = (ast.Assign, ast.AnnAssign, ast.FunctionDef, ast.ClassDef, ast.Expr, ast.Pass)


class Binding(NamedTuple):
    kind: str
    """`literal`, `def`, `class` or `import`."""
    text: str
    """The literal's repr, the function's code, the class's bases, or `module:member`."""


class SpelledOut:
    """A name counts if the sources bind it in one way, and it still has that value."""

    def __init__(self, sources: Iterable[str], users_modules: set[str]) -> None:
        self.bindings = defaultdict[str, set[Binding]](set)
        """By qualified name, such as `WEIGHT` or `Mine.build`."""
        for source in sources:
            for name, binding in _bindings(source):
                # What comes from another of the user's modules is bound there.
                if binding.kind != "import" or binding.text.partition(":")[0] not in users_modules:
                    self.bindings[name].add(binding)

    def kind_of(self, name: str, value: Any) -> str | None:
        """The kind of binding that gave the name this value, if there is one."""
        if len(self.bindings[name]) != 1:
            return None
        ((kind, text),) = self.bindings[name]
        if kind == "literal":
            matches = _is_literal(value) and _canonical(value) == text
        elif kind == "def":
            getter: Any = value.fget if isinstance(value, property) else value
            function = inspect.unwrap(getter)
            matches = isinstance(function, FunctionType) and as_text(function.__code__) == text
        elif kind == "class":
            is_it = isinstance(value, type) and value.__qualname__ == name
            matches = is_it and " ".join(base.__name__ for base in value.__bases__) == text
        else:
            module, _, member = text.partition(":")
            imported = sys.modules.get(module)
            matches = value is (getattr(imported, member, None) if member else imported)
        return kind if matches else None


@lru_cache(maxsize=1024)
def compiled(source: str) -> CodeType | None:
    """None for a notebook's cell with IPython's syntax."""
    with suppress(SyntaxError):
        return compile(source, "", "exec", dont_inherit=True)
    return None


def nested(code: CodeType) -> Iterator[CodeType]:
    """The code, and that of the functions and classes that it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


@lru_cache(maxsize=1024)
def _bindings(source: str) -> list[tuple[str, Binding]]:
    if not (module := compiled(source)):
        return []
    functions = (code for code in nested(module) if code.co_flags & inspect.CO_NEWLOCALS)
    defined = [(code.co_qualname, Binding("def", as_text(code))) for code in functions]
    return defined + list(_bound_in(ast.parse(source), ""))


def _bound_in(node: ast.AST, scope: str) -> Iterator[tuple[str, Binding]]:
    match node:
        case ast.Assign(targets, value):
            for target in targets:
                yield from _literals(target, value, scope)
        case ast.AnnAssign(target, _, ast.expr() as value):
            yield from _literals(target, value, scope)
        case ast.Import(aliases):
            for alias in aliases:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield scope + (alias.asname or module), Binding("import", module)
        case ast.ImportFrom(source, aliases, 0):
            for alias in aliases:
                name = alias.asname or alias.name
                yield scope + name, Binding("import", f"{source}:{alias.name}")
        case ast.ClassDef(name, bases, _, body):
            names = " ".join(ast.unparse(base).rpartition(".")[2] for base in bases)
            if all(isinstance(statement, UNCONDITIONAL) for statement in body):
                yield scope + name, Binding("class", names or "object")
            scope += f"{name}."
        case ast.FunctionDef(name):
            scope += f"{name}.<locals>."
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _bound_in(child, scope)


def _literals(target: ast.expr, value: ast.expr, scope: str) -> Iterator[tuple[str, Binding]]:
    match target, value:
        case ast.Name(name), _:
            with suppress(ValueError, TypeError):
                yield scope + name, Binding("literal", _canonical(ast.literal_eval(value)))
        case ast.Tuple(targets), ast.Tuple(values) if len(targets) == len(values):
            for pair in zip(targets, values, strict=True):
                yield from _literals(*pair, scope)


def _is_literal(value: Any) -> bool:
    """Whether its repr tells all about it."""
    if type(value) in (list, tuple, set, dict):
        return all(map(_is_literal, value.items() if type(value) is dict else value))
    return type(value) in (int, float, bool, str, bytes, type(None))


def _canonical(literal: Any) -> str:
    return repr(sorted(map(repr, literal))) + " as a set" if type(literal) is set else repr(literal)
