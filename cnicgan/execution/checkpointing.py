"""Carries one job from its last checkpoint to its end, the same way in and out of Ray."""

import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol

from ..data.loading import Dataset
from ..errors import FolderError, StorageError, is_gpu_fault, is_out_of_memory
from ..parts.plugins import describe_error
from ..planning.jobs import Job, RescoreJob
from ..storage.folder import CHECKPOINT, WEIGHTS
from ..storage.formats import Document

if TYPE_CHECKING:
    from .active_job import Task

PROGRESS_SECONDS, CHECKPOINT_SECONDS = 1.0, 55.0
ACCURACIES = ("validation_accuracy", "pu_accuracy", "proxy_accuracy")


class Store(Protocol):
    """The part of a results folder that a worker needs. It may be on another machine."""

    def arrays(self, folder: str, name: str) -> bytes | None: ...
    def save_checkpoint(self, folder: str, data: bytes) -> None: ...
    def save_shared(self, folder: str, weights: bytes) -> None: ...
    def save_run(self, record: Document, files: dict[str, bytes]) -> None: ...
    def save_measures(self, run_id: str, measures: list[Document]) -> None: ...


@dataclass(frozen=True)
class Update:
    state: Literal["running", "done", "stopped", "failed", "lost"]
    """`lost` is a failure that may pass, such as a lack of memory, and is worth another try."""
    findings: Document = field(default_factory=dict)
    needs_new_process: bool = False
    """After a CUDA error, every later use of the GPU in this process may fail."""
    picture: bytes | None = None


def work(
    job: Job,
    dataset: Dataset,
    store: Store,
    device: str,
    report: Callable[[Document], bool],
    checkpoint_seconds: float,
    replay: bool = False,
) -> Iterator[Update]:
    """Yield at each point of the curves, and once more at the end.

    `report` gets the progress about once a second, and answers whether to save and stop.
    With `replay`, a GPU replays the steps as CUDA graphs.
    """
    task = None
    try:
        task = _resume(job, dataset, store, device)
        if replay and task.steps and task.hardware.is_gpu:
            task.replay_steps()
        reported, saved = 0.0, time.monotonic()
        while True:
            now, stop = time.monotonic(), False
            if now - reported >= PROGRESS_SECONDS or task.done:
                reported, stop = now, report(_progress(task))
            # Also after the last step, because the evaluation that follows is not quick.
            if task.notes.step and (stop or task.done or now - saved >= checkpoint_seconds):
                store.save_checkpoint(job.folder, task.checkpoint())
                saved = now
            if stop or task.done:
                break
            if task.advance():
                yield Update("running", task.history(), picture=task.picture())
        if stop:
            end = Update("stopped")
        else:
            findings = task.keep(task.conclude(), store)
            end = Update("failed" if "error" in findings else "done", findings)
    except (Exception, SystemExit) as error:  # A plugin may call `exit`.
        if isinstance(error, StorageError | FolderError):
            raise  # The sweep's trouble, such as a full disk, and not this run's.
        exhausted, gpu_fault = is_out_of_memory(error), is_gpu_fault(error)
        cause = f"{'out of memory: ' if exhausted else ''}{describe_error(error)}"
        findings = {"error": cause, "traceback": traceback.format_exc()}
        findings |= task.history() if task else {}
        end = Update("lost" if exhausted or gpu_fault else "failed", findings, gpu_fault)
    finally:  # Also for a pruned run, whose caller asks for no more updates.
        if task and task.replay:
            task.replay.close()
    yield end


def _resume(job: Job, dataset: Dataset, store: Store, device: str) -> "Task":
    from .active_job import task_of

    shared: dict[str, bytes] = {}
    for need in job.needs:
        weights = store.arrays(need.folder, WEIGHTS)
        if weights is None:
            raise StorageError(f"the {need.title} is gone. Run the same command again.")
        shared[need.kind] = weights
    checkpoint = None if isinstance(job, RescoreJob) else store.arrays(job.folder, CHECKPOINT)
    return task_of(job)(job, dataset, shared, device, checkpoint)


def _progress(task: "Task") -> Document:
    latest = task.notes.curves[-1] if task.notes.curves else {}
    return {
        "id": task.job.id,
        "title": task.job.title,
        "sort": task.job.sort,
        "kind": task.job.kind,
        "step": task.notes.step,
        "steps": task.steps,
        "seconds": task.seconds,
        "device": task.hardware.device.type,
        "accuracy": next((latest[name] for name in ACCURACIES if name in latest), None),
    }
