"""The contract that every method keeps, as a check that takes a few seconds on the digits."""

import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import RunError
from ..execution.active_job import Task, task_of
from ..execution.runner import stages
from ..execution.stored_run import StoredRun
from ..nn.hardware import callers_torch_restored
from ..parts.plugins import load_plugins
from ..parts.registry import is_built_in
from ..planning.datasets import Datasets
from ..planning.jobs import Job, run_job
from ..planning.records import record_of
from ..planning.resolve import Resolver
from ..planning.settings import parse
from ..storage.formats import dump_document, load_arrays, load_document

SHORT = {
    "steps": 16,
    "pretrain.steps": 10,
    "oracle.steps": 2,
    "evaluation.samples": 100,
    "evaluation.curve_points": 1,
    "gan.batch_size": 16,
    "retrain.positive_batch": 8,
    "retrain.unlabeled_batch": 8,
    "precision": "float32",
}


def check_method(
    name: str, settings: Mapping[str, Any] | None = None, *, plugins: Iterable[str | Path] = ()
) -> None:
    """Raise RunError unless the method trains, resumes exactly, and gives a model that loads.

    If its parts say that they `can_be_replayed`, replayed steps must also equal eager ones.
    """
    loaded, datasets = load_plugins(plugins), Datasets(Path())
    given = SHORT | parse({**(settings or {}), "method": name})
    job = run_job(Resolver(datasets.describe)(given), loaded)
    dataset, jobs = datasets.load(job.dataset), {stage.id: stage for stage in stages(job)}

    def begun(stage: Job, checkpoint: bytes | None = None) -> Task:
        shared = {need.kind: weights_of(need.id) for need in stage.needs}
        return task_of(stage)(stage, dataset, shared, "cpu", checkpoint)

    @cache
    def weights_of(job_id: str) -> bytes:
        return _advanced(begun(jobs[job_id])).conclude().weights

    with callers_torch_restored():
        whole = begun(job)
        checkpoint = _advanced(whole, whole.steps * 2 // 3).checkpoint()
        outcome = _advanced(whole).conclude()
        record = load_document(dump_document(record_of(job, "done", outcome.findings)))
        StoredRun(record, outcome.weights)
        if not _same(whole, _advanced(begun(job, checkpoint))):
            raise RunError(
                f"{name} ends otherwise when it is resumed. Keep its state in tensors and modules "
                "on `self`, and draw with torch."
            )
        if all(is_built_in(part) or part.can_be_replayed for part in job.parts()):
            replayed = begun(job)
            with warnings.catch_warnings(action="ignore"):
                replayed.replay_steps()
                _advanced(replayed)
            reason = replayed.notes.machines[-1].get("eager")
            if reason or not _same(whole, replayed):
                raise RunError(f"{name} cannot be replayed: {reason or 'it ends otherwise'}.")


def _advanced(task: Task, step: int | None = None) -> Task:
    while task.notes.step < (task.steps if step is None else step):
        task.advance()
    return task


def _same(one: Task, other: Task) -> bool:
    mine, theirs = (load_arrays(task.checkpoint())[0] for task in (one, other))
    return mine.keys() == theirs.keys() and all(np.array_equal(mine[n], theirs[n]) for n in mine)
