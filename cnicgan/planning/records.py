"""A run's record: its settings, how it ended, and what was measured."""

from dataclasses import asdict

from ..storage.formats import Document
from .jobs import Job, settings_read
from .methods import METHODS


def record_of(job: Job, status: str, findings: Document) -> Document:
    method = METHODS[job.settings["method"]]
    return {
        "run_id": job.id,
        "status": status,
        "settings": settings_read(job.settings, method),
        "method_revision": method.revision,
        "data": asdict(job.dataset),
        **findings,
    }
