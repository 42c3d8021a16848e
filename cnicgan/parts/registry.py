"""The one registry of parts, and which of them a run is built from."""

import pkgutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from ..config import RunConfig, fields_of
from ..errors import InputError, plain
from .contracts import (
    KINDS,
    ClassifierNetwork,
    GanNetworks,
    GenerativeModel,
    Method,
    Objective,
    Part,
)
from .inspection import check_definition
from .live_code import LiveCode

Kind = TypeVar("Kind", bound=Part)

# Each has a table of its parts in `built_in.py`, beside their code.
WITH_BUILT_IN_PARTS = ("training", "nn", "encoded", "data", "evaluation")
# The setting that chooses a part of each kind.
SELECTORS: dict[str, type[Part]] = {
    "method": Method,
    "classifier.estimator": Objective,
    "classifier.architecture": ClassifierNetwork,
    "gan.architecture": GanNetworks,
}

PARTS: list[Part] = []
FROM_PLUGINS: set[Part] = set()
FROM_PYTHON: dict[Part, LiveCode] = {}
_collected: ContextVar[list[Part] | None] = ContextVar("collected", default=None)


def register(defined: type[Kind]) -> type[Kind]:
    """A class decorator for any kind of part. Sweeps and settings can then name it."""
    if not (isinstance(defined, type) and issubclass(defined, KINDS)):
        kinds = ", ".join(kind.__name__ for kind in KINDS)
        raise InputError(f"@register takes a subclass of one of {kinds}.")
    check_definition(defined)
    if (collected := _collected.get()) is not None:
        collected.append(defined())
        return defined
    part = defined()
    FROM_PYTHON[part] = LiveCode(defined)
    FROM_PYTHON[part].revise(part)
    place = defined.__module__, defined.__qualname__  # The same again is a cell that was rerun.
    earlier = [p for p in every() if (type(p).__module__, type(p).__qualname__) == place]
    add([part], replacing={*earlier, *FROM_PLUGINS})
    return defined


def revise() -> None:
    """A module may have been reloaded, or a variable set, since a part was registered."""
    for part in FROM_PYTHON.keys() & every():
        FROM_PYTHON[part].revise(part)


@contextmanager
def collecting() -> Iterator[list[Part]]:
    """The parts that are registered inside end up in the list, and not in the registry."""
    token = _collected.set(collected := list[Part]())
    try:
        yield collected
    finally:
        _collected.reset(token)


def add(new: Iterable[Part], replacing: set[Part]) -> None:
    """All or none. A name or a group that is taken is refused, unless its owner may be replaced."""
    parts = list(every())
    for part in new:
        if part.group in RunConfig.model_fields:
            raise InputError(f"the group of settings {part.group!r} is built in. Choose another.")
        for other in list(parts):
            if taken := other is not part and _clash(part, other):
                if other not in replacing and not _same(part, other):
                    how = "built in" if is_built_in(other) else f"taken by {type(other).__name__}"
                    raise InputError(f"{taken} is {how}. Choose another name.")
                parts.remove(other)
        if part not in parts:
            parts.append(part)
    PARTS[:] = parts


def every() -> list[Part]:
    if not PARTS:
        PARTS.extend(built_in())
    return PARTS


@cache
def built_in() -> list[Part]:
    tables = (
        pkgutil.resolve_name(f"cnicgan.{name}.built_in:PARTS") for name in WITH_BUILT_IN_PARTS
    )
    return [part for table in tables for part in table]


def of_kind(kind: type[Kind]) -> dict[str, Kind]:
    return {part.name: part for part in every() if isinstance(part, kind)}


def find(kind: type[Kind], name: str) -> Kind:
    if part := of_kind(kind).get(name):
        return part
    raise InputError(
        f"the {kind.kind} {name!r} is not built in. Name the plugin that defines it: --plugin FILE "
        "on the command line, or plugins=[FILE] in Python."
    )


def is_built_in(part: Part) -> bool:
    return part in built_in()


def classifier_parts(settings: Mapping[str, Any]) -> list[Part]:
    network = find(ClassifierNetwork, settings["classifier.architecture"])
    return [network, find(Objective, settings["classifier.estimator"])]


def generator_parts(settings: Mapping[str, Any], generative_model: str) -> list[Part]:
    model = find(GenerativeModel, generative_model)
    if "gan.architecture" not in fields_of(model.Settings, f"{model.group}."):
        return [model]
    return [model, find(GanNetworks, settings["gan.architecture"])]


def parts_of(settings: Mapping[str, Any]) -> list[Part]:
    """What a run trains with, its method first."""
    method = find(Method, settings["method"])
    return [
        method,
        *(classifier_parts(settings) if method.has_classifier else ()),
        *(generator_parts(settings, method.generative_model) if method.has_gan else ()),
    ]


def _clash(part: Part, other: Part) -> str:
    if part.kind == other.kind and plain(part.name) == plain(other.name):
        return f"the {part.kind} {part.name!r}"
    if (
        part.group
        and plain(part.group) == plain(other.group)
        # Two plugins that import one file each have a copy of its classes.
        and repr(part.Settings.model_fields) != repr(other.Settings.model_fields)
    ):
        return f"the group of settings {part.group!r}"
    return ""


def _same(part: Part, other: Part) -> bool:
    """One file may be both imported and named as a plugin."""
    mine, theirs = type(part), type(other)
    sources = {
        p.dependencies.source_revision if p.dependencies else p.revision for p in (part, other)
    }
    alike = mine.__name__ == theirs.__name__ and len(sources) == 1
    return alike and isinstance(part.revision, str) and mine.__module__ != theirs.__module__
