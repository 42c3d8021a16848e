"""The types of settings' values, which read them as people write them."""

from decimal import Decimal, InvalidOperation
from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def as_number(value: Any) -> Any:
    """Read `0.2%` as exactly the float that `0.002` is."""
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    if isinstance(value, str) and value.strip().endswith("%"):
        try:
            return float(Decimal(value.strip()[:-1]) / 100)
        except InvalidOperation:
            raise ValueError("Input should be a number, such as 0.002 or 0.2%") from None
    return value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def as_split_names(value: Any) -> Any:
    if value is None or value is False:
        return value
    if not 1 <= len(names := as_list(value)) <= 2:
        raise ValueError("Input should be the split to train on and then the test set, or false")
    return names


def as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _as_name(value: Any) -> Any:
    """YAML reads the names `true` and `1.5` as values."""
    return str(value).lower() if isinstance(value, bool) else as_text(value)


def _as_class(value: Any) -> Any:
    """A whole number may be a class's place."""
    return value if type(value) is int else _as_name(value)


Number = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(as_number)]
Integer = Annotated[int, BeforeValidator(as_number)]
Count = Annotated[Integer, Field(ge=1, le=10**9)]
Counts = Annotated[tuple[Count, ...], BeforeValidator(as_list), Field(min_length=1)]
Positive = Annotated[Number, Field(gt=0)]
Weight = Annotated[Number, Field(ge=0)]
Share = Annotated[Number, Field(ge=0, le=1)]
BelowOne = Annotated[Number, Field(ge=0, lt=1)]
Inside = Annotated[Number, Field(gt=0, lt=1)]
Name = Annotated[str, BeforeValidator(_as_name)]
Classes = Annotated[
    tuple[Annotated[int | str, BeforeValidator(_as_class)], ...], BeforeValidator(as_list)
]
