"""Carries out a run and the work that it needs in this process, with or without a folder."""

from collections.abc import Callable, Iterator

from ..data.loading import Dataset
from ..errors import Interrupted, RunError
from ..planning.jobs import Job
from ..storage.folder import CHECKPOINT, WEIGHTS
from ..storage.formats import Document
from .checkpointing import CHECKPOINT_SECONDS, Store, work


class MemoryStore:
    """For a run that is not kept, and so is not resumed."""

    def __init__(self) -> None:
        self.files: dict[tuple[str, str], bytes] = {}
        self.records: dict[str, Document] = {}

    def arrays(self, kind: str, job_id: str, name: str) -> bytes | None:
        return self.files.get((job_id, name))

    def save_file(self, kind: str, job_id: str, name: str, data: bytes) -> None:
        if name != CHECKPOINT:
            self.files[job_id, name] = data

    def save_shared(self, kind: str, job_id: str, weights: bytes) -> None:
        self.files[job_id, WEIGHTS] = weights

    def save_record(self, record: Document) -> None:
        self.records[record["run_id"]] = record

    def record(self, run_id: str) -> Document | None:
        return self.records.get(run_id)


def stages(job: Job) -> list[Job]:
    """The job, after all that it needs."""
    found = {stage.id: stage for need in job.needs for stage in stages(need)}
    return [*found.values(), job]


def carry_out(
    job: Job,
    dataset: Dataset,
    store: Store,
    report: Callable[[Document], bool] = lambda progress: False,
    checkpoint_seconds: float = CHECKPOINT_SECONDS,
) -> Iterator[Job]:
    """Yields each stage once it is done, now or earlier. `report` is as for `work`."""
    for stage in stages(job):
        if stage is job or not store.arrays(stage.kind, stage.id, WEIGHTS):
            *_, end = work(stage, dataset, store, "auto", report, checkpoint_seconds)
            if end.state == "stopped":
                raise Interrupted
            if end.state != "done":
                raise RunError(f"{stage.title} failed: {end.findings['error']}")
        yield stage
