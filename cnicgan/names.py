"""What classes are called, and how users' names stay text."""

from typing import Any

NEGATIVE, UNLABELED = "other", "unlabeled"


def class_names(record: dict[str, Any]) -> list[str]:
    """Of a run's K+1 classes."""
    settings, names = record["settings"], record["data"]["class_names"]
    positives = [names[number] for number in settings["positive_classes"]]
    merged = settings["merge_positives"] and len(positives) > 1
    return [*(["positive"] if merged else positives), NEGATIVE]


def inert(value: Any) -> Any:
    """For a CSV cell: a spreadsheet would run some texts as formulas."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value
