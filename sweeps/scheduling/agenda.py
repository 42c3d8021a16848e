"""Decides which job is next, and what follows from each one's end. It knows no Ray or Optuna."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Protocol

from cnicgan.execution.runner import least_work
from cnicgan.parts.plugins import use_plugins
from cnicgan.planning.finished_runs import FinishedRuns, Key, training_of
from cnicgan.planning.jobs import Job, MeasureJob, RunJob
from cnicgan.planning.records import record_of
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
    def measuring_of(self, run: RunJob) -> list[MeasureJob]: ...
    def tell(self, job: Job, record: Document) -> None:
        """Called once the run has ended, and has been measured."""


class Agenda:
    def __init__(
        self,
        folder: ResultsFolder,
        announce: Callable[[Job, str, Document], None],
        finished_runs: FinishedRuns,
    ) -> None:
        self.folder, self.announce, self.finished_runs = folder, announce, finished_runs
        self.sources: deque[Source] = deque()
        self.paused: list[Source] = []
        self.startable: deque[Job] = deque()
        self.runs: dict[str, RunJob] = {}
        self.askers: dict[str, list[Source]] = {}
        """For each of those runs, the sources that are still to be told of its result."""
        self.training: dict[Key, list[RunJob]] = {}
        """For each run under way, the runs that wait to score its weights in another way."""
        self.waiting: dict[str, list[Job]] = defaultdict(list)
        """For each shared job that has not ended, the jobs that need it."""
        self.measuring: dict[str, set[str]] = {}
        """For each finished run, the ids of its jobs that have not ended."""
        self.untold: dict[str, tuple[RunJob, Document]] = {}
        self.available: set[str] = set()
        self.broken: dict[str, str] = {}
        self.tries: Counter[tuple[str, int]] = Counter()
        self.is_cancelled: Callable[[RunJob, Source], bool] = lambda job, source: False
        self.cancelled: set[str] = set()

    @property
    def finished(self) -> bool:
        return not (self.sources or self.paused or self.askers or self.waiting or self.measuring)

    def add(self, source: Source) -> None:
        if source not in self.sources:
            self.sources.append(source)

    def is_busy_with(self, source: Source) -> bool:
        waits = source in self.sources or source in self.paused
        return waits or any(source in askers for askers in self.askers.values())

    def next(self) -> Job | None:
        """A job that can start now."""
        while not self.startable and self.sources:
            self._ask(self.sources[0])
        return self.startable.popleft() if self.startable else None

    def should_prune(self, job: Job, curves: list[Document]) -> bool:
        askers = self.askers.get(job.id)
        return bool(askers) and all(asker.should_prune(job, curves) for asker in askers or ())

    def end(self, job: Job, state: str, findings: Document) -> None:
        """`state` is `done`, `pruned`, `failed`, `cancelled`, or `lost` and worth another try."""
        if state == "lost":
            if job.id in self.cancelled:
                state = "cancelled"
            elif self._count_try(job) < MAX_TRIES:
                self.announce(job, "retrying", findings)
                self.startable.appendleft(job)
                return
            else:
                state = "failed"
                findings = findings | {"error": f"{findings['error']} (tried {MAX_TRIES} times)"}
        self._end(job, state, findings)

    def stop_asking(self, source: Source) -> None:
        self.sources = deque(other for other in self.sources if other is not source)
        self.paused = [other for other in self.paused if other is not source]

    def cancel(self, is_cancelled: Callable[[RunJob, Source], bool]) -> None:
        """It also holds for the runs to come. The caller must stop those that are in flight."""
        self.is_cancelled = is_cancelled
        for run_id, askers in self.askers.items():
            if any(is_cancelled(self.runs[run_id], asker) for asker in askers):
                self.cancelled.add(run_id)
        queued = [*self.startable, *(job for jobs in self.waiting.values() for job in jobs)]
        for job in {job.id: job for job in queued if job.id in self.cancelled}.values():
            self._withdraw(job)
            self._end(job, "cancelled", {})

    def measure(self, job: MeasureJob) -> None:
        if job.id not in (pending := self.measuring.setdefault(job.needs[0].id, set())):
            pending.add(job.id)
            self.available.add(job.needs[0].id)  # Were the run lacking, it would be trained again.
            self._prepare(job)

    def _ask(self, source: Source) -> None:
        self.sources.remove(source)
        if job := source.ask():
            before = len(self.startable)
            self._admit(job, source)
            blocked = source.adaptive and len(self.startable) == before and job.id in self.askers
            (self.paused if blocked else self.sources).append(source)

    def _withdraw(self, job: Job) -> None:
        """Take the job out of the queue, with the unstarted shared work that only it needs."""
        self.startable = deque(other for other in self.startable if other.id != job.id)
        for need in job.needs:
            if need.id in self.waiting:
                self.waiting[need.id] = [
                    other for other in self.waiting[need.id] if other.id != job.id
                ]
                is_queued = any(queued.id == need.id for queued in self.startable) or any(
                    first.id in self.waiting for first in need.needs
                )
                if is_queued and not self.waiting[need.id]:
                    del self.waiting[need.id]
                    self._withdraw(need)

    def _end(self, job: Job, state: str, findings: Document) -> None:
        use_plugins(job.plugins)
        if isinstance(job, RunJob):
            self._end_run(job, state, findings)
        elif isinstance(job, MeasureJob):
            self.announce(job, state, findings)
            (pending := self.measuring[run_id := job.needs[0].id]).remove(job.id)
            if not pending:
                del self.measuring[run_id]
                self._tell(run_id)
        else:
            self._end_shared(job, state, findings)
        self.sources.extend(self.paused)
        self.paused.clear()

    def _admit(self, job: RunJob, source: Source) -> None:
        if self.is_cancelled(job, source):
            self.cancelled.add(job.id)
        self.runs[job.id] = job
        is_new = job.id not in self.askers
        self.askers.setdefault(job.id, []).append(source)
        if is_new and (record := self.folder.record(job.id)) and record["status"] == "done":
            self._complete(job, record)  # Another source has just had it made.
        elif is_new:
            self._begin(job)
        elif job.id in self.untold:
            self._complete(*self.untold[job.id])

    def _begin(self, job: RunJob) -> None:
        use_plugins(job.plugins)
        if (training := training_of(job)) in self.training:
            self.training[training].append(job)
            return
        self.training[training] = []
        if job.id in self.cancelled:
            self._end_run(job, "cancelled", {})
        else:
            self._prepare(least_work(job, self.finished_runs, self.folder))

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
        elif isinstance(job, MeasureJob):
            self.startable.appendleft(job)  # It is short, and a search may be waiting for it.
        else:
            self.startable.append(job)

    def _end_run(self, job: RunJob, state: str, findings: Document) -> None:
        record = record_of(job, state, findings)
        if state in ("pruned", "failed"):
            self.folder.save_record(record)
        self.announce(job, state, findings)
        self.finished_runs.add(record)
        self._complete(job, record)
        for same_training in self.training.pop(training_of(job)):
            self._begin(same_training)

    def _complete(self, job: RunJob, record: Document) -> None:
        self.untold[job.id] = job, record
        lacking = [found for source in self.askers[job.id] for found in source.measuring_of(job)]
        for measuring in lacking:
            self.measure(measuring)
        if job.id not in self.measuring:
            self._tell(job.id)

    def _tell(self, run_id: str) -> None:
        if ended := self.untold.pop(run_id, None):
            del self.runs[run_id]
            for source in self.askers.pop(run_id):
                source.tell(*ended)

    def _end_shared(self, job: Job, state: str, findings: Document) -> None:
        self.announce(job, state, findings)
        if state == "done":
            self.available.add(job.id)
        else:
            earlier = (self.broken[need.id] for need in job.needs if need.id in self.broken)
            self.broken[job.id] = next(earlier, f"{job.title} failed: {findings['error']}")
        for dependant in self.waiting.pop(job.id):
            # One that also needs an earlier one has just ended with that.
            if dependant.id not in self.broken:
                self._release(dependant)

    def _count_try(self, job: Job) -> int:
        checkpoint = self.folder.path / job.folder / CHECKPOINT
        key = job.id, checkpoint.stat().st_mtime_ns if checkpoint.exists() else 0
        self.tries[key] += 1
        return self.tries[key]
