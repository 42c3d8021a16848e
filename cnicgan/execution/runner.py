"""Carries out a job and the work that it needs in this process."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..data.loading import Dataset
from ..errors import Interrupted, RunError
from ..planning.finished_runs import FinishedRuns
from ..planning.jobs import Job, MeasureJob, RunJob, stages
from ..planning.measuring import measure_job
from ..planning.records import record_of
from ..storage.folder import WEIGHTS, ResultsFolder
from ..storage.formats import Document, dump_document, load_document
from .checkpointing import CHECKPOINT_SECONDS, Update, work


class MemoryStore:
    """For a run that is not kept, and so is not resumed."""

    def __init__(self) -> None:
        self.files: dict[tuple[str, str], bytes] = {}
        self.ended: dict[str, Document] = {}
        self.measured: dict[str, list[Document]] = defaultdict(list)

    def arrays(self, folder: str, name: str) -> bytes | None:
        return self.files.get((folder, name))

    def has_weights(self, run_id: str) -> bool:
        return (f"runs/{run_id}", WEIGHTS) in self.files

    def save_checkpoint(self, folder: str, data: bytes) -> None:
        pass

    def save_shared(self, folder: str, weights: bytes) -> None:
        self.files[folder, WEIGHTS] = weights

    def save_run(self, record: Document, files: dict[str, bytes]) -> None:
        self.files |= {(f"runs/{record['run_id']}", name): data for name, data in files.items()}
        self.save_record(record)

    def save_record(self, record: Document) -> None:
        self.ended[record["run_id"]] = load_document(dump_document(record))

    def record(self, run_id: str) -> Document | None:
        return self.ended.get(run_id)

    def save_measures(self, run_id: str, measures: list[Document]) -> None:
        self.measured[run_id] += measures

    def measures(self, run_id: str) -> list[Document]:
        return self.measured[run_id]


@dataclass(frozen=True)
class Runner:
    store: MemoryStore | ResultsFolder
    device: str = "auto"
    report: Callable[[Document], bool] = lambda progress: False
    """Gets the progress about once a second, and answers whether to save and stop."""
    announce: Callable[[Job, str, Document], None] = lambda job, state, findings: None
    """Hears how each job has ended."""
    checkpoint_seconds: float = CHECKPOINT_SECONDS
    follow: Callable[[Job, Update], None] = lambda job, update: None
    """Hears of each point of a run's curves."""
    replay: bool = False

    def carry_out(self, job: Job, dataset: Dataset) -> None:
        """Raises RunError if the job fails, or work that it needs. A run then has a failed record."""
        from ..nn.hardware import callers_torch_restored, usable_device

        store, device = self.store, usable_device(self.device)
        for stage in stages(job):
            if stage is not job and store.arrays(stage.folder, WEIGHTS):
                continue
            if stage is not job and isinstance(stage, RunJob):
                raise RunError(f"the weights of {stage.title} are gone.")
            with callers_torch_restored():
                seconds = self.checkpoint_seconds
                for end in work(stage, dataset, store, device, self.report, seconds, self.replay):
                    if end.state == "running":
                        self.follow(stage, end)
            if end.state == "stopped":
                raise Interrupted
            self.announce(stage, "done" if end.state == "done" else "failed", end.findings)
            if end.state != "done":
                cause = f"{stage.title} failed: {end.findings['error']}"
                findings = end.findings if stage is job else {"error": cause}
                if isinstance(job, RunJob):
                    store.save_record(record_of(job, "failed", findings))
                if stage is not job:
                    self.announce(job, "failed", findings)
                raise RunError(cause)


def least_work(run: RunJob, finished: FinishedRuns, folder: ResultsFolder) -> RunJob:
    """The run; or, if the folder has the weights that it would end with, the job that scores those."""
    possible = (
        job for job in finished.rescorings(run) if folder.arrays(job.needs[0].folder, WEIGHTS)
    )
    return next(possible, run)


def lacking_measures(
    run: RunJob, store: MemoryStore | ResultsFolder, metrics: Sequence[str]
) -> MeasureJob | None:
    """The job that would complete a finished run's metrics."""
    record = store.record(run.id)
    if not (record and record["status"] == "done" and store.has_weights(run.id)):
        return None
    return measure_job(run, run.given, record, metrics, store.measures(run.id))
