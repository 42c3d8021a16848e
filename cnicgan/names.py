"""What classes are called, and how users' names stay text."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

NEGATIVE, UNLABELED = "other", "unlabeled"
MAX_FILE_NAME_BYTES = 200
# What some file system refuses, drops or hides, and the names of devices on Windows.
NOT_IN_A_FILE_NAME = re.compile(
    r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)|$)',
    re.IGNORECASE,
)


def class_names(record: dict[str, Any]) -> list[str]:
    """Of a run's K+1 classes."""
    return names_of_classes(record["settings"], record["data"]["class_names"])


def names_of_classes(settings: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    positives = [names[number] for number in settings["positive_classes"]]
    merged = settings["merge_positives"] and len(positives) > 1
    names = ["positive"] if merged else positives
    return [*names, unlike(NEGATIVE, names, " (negative)")]


def file_names(names: Iterable[str]) -> list[str]:
    """A different one for each, which any file system takes. A name that it takes stays as it is."""
    names = list(names)
    cut = (name.encode(errors="replace")[:MAX_FILE_NAME_BYTES] for name in names)
    safe = [NOT_IN_A_FILE_NAME.sub("_", name.decode(errors="ignore")) for name in cut]
    intact = [name for name, one in zip(names, safe, strict=True) if name == one]
    found: list[str] = []
    for name, one in zip(names, safe, strict=True):
        is_free = name == one and unlike(one, found, "_") == one
        found.append(one if is_free else unlike(one, found + intact, "_"))
    return found


def unlike(name: str, others: Iterable[str], suffix: str) -> str:
    """The name, with the suffix as often as it takes to differ from the others."""
    taken = {other.casefold() for other in others}
    while name.casefold() in taken:
        name += suffix
    return name


def in_natural_order(text: str, number: str = r"\d+") -> list[Any]:
    """A key that sorts 2 before 10. `number` is the pattern of what counts as one."""
    pieces = re.split(f"({number})", text.casefold())
    # A digit stands in for each number, so that it sorts among other characters as digits do.
    texts = [piece + "0" for piece in pieces[:-1:2]] + pieces[-1:]
    return list(zip(texts, [*map(float, pieces[1::2]), 0], strict=True))


def inert(value: Any) -> Any:
    """For a CSV cell: a spreadsheet would run some texts as formulas."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def expanded(path: str | Path) -> Path:
    """With `~` replaced. Unlike pathlib's own, it leaves the `~name` of no user as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
