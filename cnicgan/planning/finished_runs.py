"""Finds finished runs that were trained just as a planned one would be, so that it reuses them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ..config import frozen
from ..storage.formats import Document
from .inputs import DESCRIPTIVE
from .jobs import RescoreJob, RunJob, run_job
from .records import settings_of

Key = tuple[Any, ...]


def training_of(job: RunJob) -> Key:
    """A key that is the same for runs that differ only in how they are scored."""
    return _key(job.trains_with, job.settings, job.dataset.fingerprint)


class FinishedRuns:
    """The finished runs of a folder, by the settings that they were trained with."""

    def __init__(self, records: Iterable[Document]) -> None:
        self.records: dict[str, Document] = {}
        self.indexes: dict[tuple[str, ...], dict[Key, list[Document]]] = {}
        for record in records:
            self.add(record)

    def add(self, record: Document) -> None:
        if record["status"] == "done":
            self.records[record["run_id"]] = record
            for names in self.indexes:
                self._index(names, record)

    def as_stored(self, job: RunJob) -> RunJob:
        """The job, under a finished run's id if they differ only in settings that have no effect."""
        for match, _ in () if job.id in self.records else self._trained_like(job):
            assert job.resolved and match.resolved
            anew = replace(match.resolved, usual=job.resolved.usual)
            if run_job(anew, job.plugins, job.borrowed_estimate).id == job.id:
                return replace(match, resolved=job.resolved)
        return job

    def rescorings(self, job: RunJob) -> Iterator[RescoreJob]:
        """The ways to make the run without training it. The first need of each has the weights."""
        for match, record in self._trained_like(job):
            needing = replace(job, needs=(replace(match, needs=()), *job.needs))
            yield RescoreJob(**vars(needing), finished=record)

    def _trained_like(self, job: RunJob) -> Iterator[tuple[RunJob, Document]]:
        if job.trains_with not in self.indexes:
            self.indexes[job.trains_with] = defaultdict(list)
            for record in self.records.values():
                self._index(job.trains_with, record)
        for record in self.indexes[job.trains_with].get(training_of(job), ()):
            assert job.resolved
            theirs = {
                name: value
                for name, value in settings_of(record).items()
                if name in job.given and name not in (*job.trains_with, *DESCRIPTIVE, "dataset")
            }
            # Only the id vouches for the revisions of the code, and for the shared work.
            settings = job.given | theirs
            usual = job.resolved.usual | theirs
            resolved = replace(job.resolved, settings=settings, usual=usual)
            match = run_job(resolved, job.plugins, job.borrowed_estimate)
            if match.id == record["run_id"] != job.id:
                yield match, record

    def _index(self, names: tuple[str, ...], record: Document) -> None:
        key = _key(names, record["settings"], record["data"]["fingerprint"])
        self.indexes[names][key].append(record)


def _key(names: Iterable[str], settings: Document, fingerprint: str) -> Key:
    return fingerprint, *(frozen(settings.get(name)) for name in names if name != "dataset")
