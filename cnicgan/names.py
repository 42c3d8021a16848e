"""What classes are called, and how users' names stay text."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

NEGATIVE, UNLABELED = "other", "unlabeled"


def class_names(record: dict[str, Any]) -> list[str]:
    """Of a run's K+1 classes."""
    return names_of_classes(record["settings"], record["data"]["class_names"])


def names_of_classes(settings: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    positives = [names[number] for number in settings["positive_classes"]]
    merged = settings["merge_positives"] and len(positives) > 1
    return [*(["positive"] if merged else positives), NEGATIVE]


def inert(value: Any) -> Any:
    """For a CSV cell: a spreadsheet would run some texts as formulas."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def expanded(path: str | Path) -> Path:
    """With `~` replaced. Unlike pathlib's own, it leaves the `~name` of no user as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
