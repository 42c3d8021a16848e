"""A run's record: its settings, how it ended, and what was measured."""

from dataclasses import asdict

from ..config import AS_BEFORE, Settings, frozen
from ..data.catalog import DatasetInfo
from ..data.scale import SIXTEEN_BITS
from ..storage.formats import Document
from . import recipes
from .jobs import Job, revisions_of, settings_read
from .parts import Objective, Part
from .registry import parts_of
from .settings import general_defaults


def record_of(job: Job, status: str, findings: Document) -> Document:
    method, *others = parts_of(job.settings)
    revisions = revisions_of(others)
    return {
        "run_id": job.id,
        "status": status,
        "settings": settings_read(job.settings),
        "method_revision": method.revision,
        **({"part_revisions": revisions} if revisions else {}),
        **({"hidden_labels": True} if any(map(_sees_hidden_labels, others)) else {}),
        "data": asdict(job.dataset),
        **findings,
    }


def _sees_hidden_labels(part: Part) -> bool:
    return isinstance(part, Objective) and part.sees_hidden_labels


def dataset_of(record: Document) -> DatasetInfo:
    stored = {name: frozen(value) for name, value in record["data"].items()}
    stored.setdefault("scale", SIXTEEN_BITS)
    return DatasetInfo(**stored)


def settings_of(record: Document) -> Settings:
    """Every setting of a stored run. Those that it did not read have `compact`'s values."""
    stored = {name: frozen(value) for name, value in record["settings"].items()}
    return general_defaults() | recipes.defaults("compact", dataset_of(record)) | AS_BEFORE | stored
