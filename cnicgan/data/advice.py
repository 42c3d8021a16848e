"""A refusal offers only values of `splits` that have been tried on the data."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

from ..errors import InputError
from .listing import Entry, Layout, Said

Splits = tuple[str, ...] | Literal[False]
Found = TypeVar("Found")
MOST_TRIED = 8


class Advice(NamedTuple):
    sentence: str
    """With `{}` for the values that work."""
    values: Sequence[Splits]
    otherwise: str = ""
    """The sentence if none does."""
    keeping: list[Entry] | None = None
    """If given, one value is offered: the first that reads these images, or else any that works."""


class SplitsError(InputError):
    """The setting `splits` may settle it. `with_advice` finds out how."""

    def __init__(self, problem: str, *advice: Advice) -> None:
        super().__init__(problem)
        self.advice = advice


def with_advice(read: Callable[[Said], Found], said: Said) -> Found:
    try:
        return read(said)
    except SplitsError as error:
        problem, advice = str(error), error.advice
    faults: list[InputError] = []
    working = [_working(one, read, said, faults) for one in advice]
    sentences = [
        one.sentence.replace("{}", " or ".join(map(_as_typed, values))) if values else one.otherwise
        for one, values in zip(advice, working, strict=True)
    ]
    # A fault that no value gets past has to be mended first.
    if not any(working):
        sentences += [f"Also, {f}" for f in faults if not isinstance(f, SplitsError)][-1:]
    raise InputError(" ".join(filter(None, [problem, *sentences])))


def _working(
    advice: Advice, read: Callable[[Said], object], said: Said, faults: list[InputError]
) -> list[Splits]:
    """Adds the refusals of the other values to `faults`."""
    working = []
    for value in list(dict.fromkeys(advice.values))[:MOST_TRIED]:
        try:
            found = read(said._replace(splits=value))
        except InputError as error:
            faults.append(error.with_traceback(None))
            continue
        if isinstance(found, Layout) and found.entries == advice.keeping:
            return [value]
        working.append(value)
    return working if advice.keeping is None else working[:1]


def _as_typed(value: Splits) -> str:
    return f"splits=[{','.join(value)}]" if value else "splits=false"
