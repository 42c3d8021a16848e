"""Settings as users write them, by dotted name: their spelling, their types and their defaults."""

import os
import reprlib
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from ..config import Group, RunConfig
from ..data.catalog import CATALOG
from ..errors import InputError, blame, choose
from .methods import METHODS

Settings = dict[str, Any]
"""Values by dotted name, such as `gan.aux_weight`."""


def fields() -> dict[str, FieldInfo]:
    """Every setting, with those that methods bring."""
    known = dict(_fields(RunConfig, ""))
    for method in METHODS.values():
        known |= _fields(method.Settings, f"{method.group}.")
    return known


@cache
def _fields(group: type[Group], prefix: str) -> dict[str, FieldInfo]:
    found: dict[str, FieldInfo] = {}
    for name, field in group.model_fields.items():
        if isinstance(field.default, Group):
            found |= _fields(type(field.default), f"{name}.")
        elif name != "own":
            found[prefix + name] = field
    return found


def flatten(nested: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def parse_name(name: str) -> str:
    return choose(name, fields(), "setting")


def parse_value(name: str, value: Any, near: Path = Path()) -> Any:
    """The one clean spelling of `value` for the setting `name`. A path is relative to `near`."""
    field = fields()[name]
    with blame(name):
        if name == "dataset":
            return _dataset(value, near)
        if name == "method":
            return choose(value, METHODS)
        if get_origin(field.annotation) is Literal:
            return choose(value, get_args(field.annotation))
        try:
            return _adapter(field).validate_python(value)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            reason = reason.replace("Input", "It", 1).replace("tuple", "list")
            raise InputError(f"{reprlib.repr(value)} will not do. {reason}.") from None


def _dataset(value: Any, near: Path) -> str:
    """A built-in's name wins over a folder's: `./mnist` is the folder."""
    try:
        return choose(value, CATALOG)
    except InputError as error:
        folder = near / Path(str(value)).expanduser()
        if not (str(value).strip() and os.path.isdir(folder)):  # noqa: PTH112 (it never raises)
            raise InputError(f"{error} Or give the path of a folder of images.") from None
        return str(folder.resolve())


@cache
def _adapter(field: FieldInfo) -> TypeAdapter[Any]:
    constraints = field.metadata or [None]
    annotated: Any = Annotated[field.annotation, *constraints]
    return TypeAdapter(annotated)


def parse(nested: Mapping[Any, Any]) -> Settings:
    settings = {}
    for typed, value in flatten(nested):
        name = parse_name(typed)
        if name in settings:
            raise InputError(f"{name} is given twice. Remove one.")
        settings[name] = parse_value(name, value)
    return settings


def is_list(name: str) -> bool:
    """Whether one value of this setting is itself a list."""
    return get_origin(fields()[name].annotation) is tuple
