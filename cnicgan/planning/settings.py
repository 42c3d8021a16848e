"""Settings as users write them, by dotted name: their spelling, their types and their defaults."""

import os
import reprlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from ..config import Group, RunConfig, Settings, fields_of, frozen
from ..errors import InputError, blame, choose
from ..names import expanded
from ..parts.contracts import DataSource, Part
from ..parts.registry import SELECTORS, every, of_kind, parts_of
from ..reading import as_names, as_values

RECIPES = Path(__file__).with_name("recipes")
BUILT_IN_RECIPES = {file.stem: file for file in sorted(RECIPES.glob("*.yaml"))}

GROUPS = {name.partition(".")[0] for name in fields_of(RunConfig) if "." in name}

# These place a run in a table. Any other setting that is not the recipe's makes it a variant.
PLACING = ("dataset", "method", "recipe", "positive_rate", "positive_count", "seed")
# These say what the problem is, and not how it is solved.
PROBLEM = (
    *("dataset", "image_", "method", "recipe", "seed", "holdout", "merge_positives", "prior"),
    *("negative_", "test_negative_", "positive_", "unlabeled", "splits"),
)
# These name something of the user's, so `1.10` is not `1.1`.
NAMING = (
    *("dataset", "recipe", "unlabeled", "splits"),
    *("positive_classes", "negative_classes", "test_negative_classes"),
)


def is_among(name: str, starts: tuple[str, ...]) -> bool:
    """Whether it is a built-in setting that starts with one of these."""
    return name in fields_of(RunConfig) and name.startswith(starts)


def fields() -> dict[str, FieldInfo]:
    """Every setting, with those that parts bring."""
    return _fields(tuple(every()))


@cache
def _fields(parts: tuple[Part, ...]) -> dict[str, FieldInfo]:
    known = dict(fields_of(RunConfig))
    for part in parts:
        known |= part.settings_fields()
    return known


def general_defaults() -> Settings:
    return {n: frozen(f.get_default(call_default_factory=True)) for n, f in fields().items()}


def settings_of_source(dataset: str) -> list[str]:
    source = of_kind(DataSource).get(dataset)
    return list(fields_of(source.Settings, f"{source.group}.")) if source else []


def group_of(part: Part, settings: Mapping[str, Any]) -> Group:
    """The settings that the part brings."""
    return _group(part.group, part.Settings, settings)


def _group(group: str, kind: type[Group], settings: Mapping[str, Any]) -> Group:
    names = {name: f"{group}.{name}" for name in kind.model_fields}
    try:
        return kind(**{n: settings[full] for n, full in names.items() if full in settings})
    except ValidationError as error:
        raise InputError(f"{group}: {_reason(error)}.") from None


def as_config(settings: Mapping[str, Any], parts: Sequence[Part] | None = None) -> RunConfig:
    """With the groups of `parts`, which by default are all that the run trains with.

    Reading a setting that is not among `settings` raises.
    """
    parts = parts_of(settings) if parts is None else parts
    nested: dict[str, Any] = {name: {} for name in GROUPS}
    for key in fields_of(RunConfig).keys() & settings.keys():
        group, _, name = key.rpartition(".")
        (nested.setdefault(group, {}) if group else nested)[name] = settings[key]
    brought = (item for part in parts for item in part.settings_groups().items())
    groups = {name: _group(name, kind, settings) for name, kind in brought if name not in GROUPS}
    config = RunConfig(**nested, groups=groups)
    for key in fields_of(RunConfig).keys() - settings.keys():
        group, _, name = key.rpartition(".")
        del vars(getattr(config, group) if group else config)[name]
    return config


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
    field, value = fields()[name], as_names(value) if name in NAMING else as_values(value)
    with blame(name):
        if name == "dataset":
            what = "a folder of images, a .npz or a .parquet"
            return _name_or_path(value, of_kind(DataSource), near, os.path.exists, what)
        if name == "recipe":
            return _name_or_path(value, BUILT_IN_RECIPES, near, os.path.isfile, "a recipe file")
        if name in SELECTORS:
            return choose(value, of_kind(SELECTORS[name]))
        if get_origin(field.annotation) is Literal and type(get_args(field.annotation)[0]) is str:
            return choose(value, get_args(field.annotation))
        try:
            adapter = _adapter(field)
            return frozen(adapter.dump_python(adapter.validate_python(value), mode="json"))
        except ValidationError as error:
            raise InputError(f"{reprlib.repr(value)} will not do. {_reason(error)}.") from None


def _reason(error: ValidationError) -> str:
    reason = error.errors()[0]["msg"].removeprefix("Value error, ")
    return reason.replace("Input", "It", 1).replace("tuple", "list")


def _name_or_path(
    value: Any, names: Collection[str], near: Path, exists: Callable[[Path], bool], what: str
) -> str:
    """A name wins over a path: `./mnist` is the folder."""
    try:
        return choose(value, names)
    except InputError as error:
        path = near / expanded(str(value))
        if not (str(value).strip() and exists(path)):
            raise InputError(f"{error} Or give the path of {what}.") from None
        return str(path.resolve())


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
    annotation = fields()[name].annotation
    kinds = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    kinds = [get_args(kind)[0] if get_origin(kind) is Annotated else kind for kind in kinds]
    return any((get_origin(kind) or kind) in (tuple, list, Sequence) for kind in kinds)
