"""Decides which job is next, and what follows from each one's end. It knows no Ray or Optuna."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from typing import Protocol

from cnicgan.execution.runner import least_work
from cnicgan.planning.jobs import Job, MeasureJob, RunJob
from cnicgan.planning.records import record_of
from cnicgan.planning.twins import Key, Twins, training_of
from cnicgan.storage.folder import CHECKPOINT, WEIGHTS, ResultsFolder
from cnicgan.storage.formats import Document

# Tries in a row that reach no new checkpoint. A long run may lose any number of spot nodes.
MAX_TRIES = 3


class Source(Protocol):
    """Where runs come from: a grid or a search."""

    adaptive: bool
    """Its choices depend on earlier results, so it should be asked as late as possible."""

    def ask(self) -> RunJob | None: ...
    def should_prune(self, job: Job, curves: list[Document]) -> bool: ...
    def tell(self, job: Job, record: Document) -> None: ...


class Agenda:
    def __init__(
        self,
        sources: Sequence[Source],
        folder: ResultsFolder,
        announce: Callable[[Job, str, Document], None],
        twins: Twins,
        measuring_of: Callable[[RunJob], list[MeasureJob]],
    ) -> None:
        """`measuring_of` gives the jobs that follow a run that has ended."""
        self.twins, self.measuring_of = twins, measuring_of
        self.training: dict[Key, list[RunJob]] = {}
        """For each run under way, those that need only its weights."""
        self.sources, self.folder, self.announce = deque(sources), folder, announce
        self.startable: deque[Job] = deque()
        self.askers: dict[str, list[Source]] = {}
        """For each run that has not ended, who wants its result."""
        self.waiting: dict[str, list[Job]] = defaultdict(list)
        """For each shared job that has not ended, the jobs that need it."""
        self.measuring: set[str] = set()
        self.available: set[str] = set()
        self.broken: dict[str, str] = {}
        self.paused: list[Source] = []
        self.tries: Counter[tuple[str, int]] = Counter()

    @property
    def finished(self) -> bool:
        return not (self.sources or self.paused or self.askers or self.waiting or self.measuring)

    def next(self) -> Job | None:
        """A job that can start now."""
        while not self.startable and self.sources:
            source = self.sources.popleft()
            if job := source.ask():
                self._admit(job, source)
                blocked = source.adaptive and not self.startable and job.id in self.askers
                (self.paused if blocked else self.sources).append(source)
        return self.startable.popleft() if self.startable else None

    def should_prune(self, job: Job, curves: list[Document]) -> bool:
        askers = self.askers.get(job.id)
        return bool(askers) and all(asker.should_prune(job, curves) for asker in askers or ())

    def end(self, job: Job, state: str, findings: Document) -> None:
        """`state` is `done`, `pruned`, `failed` or `lost`. A run that is done has its record."""
        if state == "lost":
            if self._count_try(job) < MAX_TRIES:
                self.announce(job, "retrying", findings)
                self.startable.appendleft(job)
                return
            state = "failed"
            findings = findings | {"error": f"{findings['error']} (tried {MAX_TRIES} times)"}
        self._end(job, state, findings)
        self.sources.extend(self.paused)
        self.paused.clear()

    def measure(self, job: MeasureJob) -> None:
        self.measuring.add(job.id)
        self.available.add(job.needs[0].id)  # Were the run lacking, it would be trained again.
        self._prepare(job)

    def _end(self, job: Job, state: str, findings: Document) -> None:
        if isinstance(job, RunJob):
            self._end_run(job, state, findings)
        elif isinstance(job, MeasureJob):
            self.measuring.remove(job.id)
            self.announce(job, state, findings)
        else:
            self._end_shared(job, state, findings)

    def _admit(self, job: RunJob, source: Source) -> None:
        if job.id in self.askers:
            self.askers[job.id].append(source)
            return
        self.askers[job.id] = [source]
        self._begin(job)

    def _begin(self, job: RunJob) -> None:
        if (training := training_of(job)) in self.training:
            self.training[training].append(job)
        else:
            self.training[training] = []
            self._prepare(least_work(job, self.twins, self.folder))

    def _prepare(self, job: Job) -> None:
        """Put the shared work that the job lacks before it, and so on for that work."""
        new = []
        for need in job.needs:
            if need.id in self.available or need.id in self.broken:
                continue
            if need.id not in self.waiting:
                if self.folder.arrays(need.folder, WEIGHTS):
                    self.available.add(need.id)
                    continue
                new.append(need)
            self.waiting[need.id].append(job)
        self._release(job)
        for need in new:
            self._prepare(need)

    def _release(self, job: Job) -> None:
        if any(need.id in self.waiting for need in job.needs):
            return
        if causes := [self.broken[need.id] for need in job.needs if need.id in self.broken]:
            self._end(job, "failed", {"error": causes[0]})
        else:
            self.startable.append(job)

    def _end_run(self, job: RunJob, state: str, findings: Document) -> None:
        record = record_of(job, state, findings)
        if state != "done":
            self.folder.save_record(record)
        self.announce(job, state, findings)
        for source in self.askers.pop(job.id):
            source.tell(job, record)
        for measuring in self.measuring_of(job):
            self.measure(measuring)
        self.twins.add(record)
        for twin in self.training.pop(training_of(job)):
            self._begin(twin)

    def _end_shared(self, job: Job, state: str, findings: Document) -> None:
        self.announce(job, state, findings)
        if state == "done":
            self.available.add(job.id)
        else:
            self.broken[job.id] = f"{job.title} failed: {findings['error']}"
        for dependant in self.waiting.pop(job.id):
            self._release(dependant)

    def _count_try(self, job: Job) -> int:
        checkpoint = self.folder.path / job.folder / CHECKPOINT
        key = job.id, checkpoint.stat().st_mtime_ns if checkpoint.exists() else 0
        self.tries[key] += 1
        return self.tries[key]
