"""What stored runs differ in: their settings, their data and their code."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from ..config import frozen
from ..storage.formats import Document

DATA, CODE = "data", "code of "
# The setting that names the part of each kind.
NAMED_BY = {
    "method": "method",
    "generative model": "method",
    "objective": "classifier.estimator",
    "classifier": "classifier.architecture",
    "GAN architecture": "gan.architecture",
}


def facts_of(record: Document) -> dict[str, Any]:
    """The settings that a run read, the digest of its data, and the revision of each part."""
    settings, revisions = record["settings"], record.get("part_revisions", {})
    unread = record.get("unread", ())
    revisions = revisions | {"method": record["method_revision"]}
    return {
        **{name: frozen(value) for name, value in settings.items() if name not in unread},
        DATA: record["data"]["fingerprint"],
        **code_of(settings, revisions),
    }


def code_of(settings: Mapping[str, Any], revisions: Mapping[str, Any]) -> dict[str, Any]:
    """From revisions by kind, in which a part that is not listed has its first."""
    return {
        f"{CODE}{kind} {settings[setting]}": revisions.get(kind, 1)
        for kind, setting in NAMED_BY.items()
        if setting in settings
    }


def differences(runs: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The facts that have several values among the runs that have them, with those values."""
    values: dict[str, dict[Any, None]] = defaultdict(dict)
    for facts in runs:
        for name, value in facts.items():
            values[name][value] = None
    return {name: list(found) for name, found in values.items() if len(found) > 1}
