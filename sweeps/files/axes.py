"""The settings in a section of a sweep file, each with its values."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cnicgan.config import Settings
from cnicgan.errors import InputError
from cnicgan.planning.settings import flatten, is_list, parse_name, parse_value

Axes = dict[str, list[Any]]


def parse_base(section: Any, near: Path) -> Settings:
    base = {}
    for name, values in parse_axes(section, near).items():
        if len(values) > 1:
            raise InputError(f"{name} has {len(values)} values. Move it under `grid:`.")
        base[name] = values[0]
    return base


def _lists_values(name: str, given: list[Any]) -> bool:
    """Whether a list, for a setting that takes one, is an axis and not one value."""
    words = name == "prior_shares" and any(str(item).isalpha() for item in given)
    return words or any(isinstance(item, list) for item in given)


def parse_axes(section: Any, near: Path = Path()) -> Axes:
    if not isinstance(section, Mapping | None):
        raise InputError("it should hold lines such as `seed: 0`, with a space after the colon.")
    axes = {}
    for typed, given in flatten(section or {}):
        name = parse_name(typed)
        if name in axes:
            raise InputError(f"{name} is given twice. Remove one.")
        if given is None or given == []:
            raise InputError(f"{name} is empty. Give it a value, or remove it.")
        several = isinstance(given, list) and (not is_list(name) or _lists_values(name, given))
        values = [parse_value(name, value, near) for value in (given if several else [given])]
        axes[name] = list(dict.fromkeys(values))
    return axes
