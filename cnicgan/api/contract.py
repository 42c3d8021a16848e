"""The contract that every method keeps, as a check that takes a few seconds on the digits."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..errors import RunError
from ..execution.active_job import Task, task_of
from ..execution.stored_run import StoredRun
from ..nn.hardware import callers_torch_restored
from ..nn.optimisers import Optimiser
from ..parts.dependencies import nothing_stored
from ..parts.plugins import load_plugins
from ..parts.registry import is_built_in
from ..planning.datasets import Datasets
from ..planning.jobs import Job, run_job, stages
from ..planning.records import record_of
from ..planning.resolve import Resolver
from ..planning.settings import parse
from ..storage.formats import dump_document, load_arrays, load_document
from ..training.alternation import Alternation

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


@nothing_stored()
def check_method(
    name: str, settings: Mapping[str, Any] | None = None, *, plugins: Iterable[str | Path] = ()
) -> None:
    """Raise RunError unless the method trains all its parameters, resumes exactly, and loads.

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
        untrained = _until_trained(whole.training)
        checkpoint = _advanced(whole, whole.steps * 2 // 3).checkpoint()
        outcome = _advanced(whole).conclude()
        if untrained:
            raise RunError(
                f"{name} never trains {', '.join(untrained)}. A parameter learns if it is on `self` "
                "after `set_up`, alone or in a module, and if a loss gives it a gradient. What "
                "`weigh` returns passes none on. Call `requires_grad_(False)` on a fixed one."
            )
        record = load_document(dump_document(record_of(job, "done", outcome.findings)))
        StoredRun(record, outcome.weights)
        if not _same(whole, _advanced(begun(job, checkpoint))):
            raise RunError(
                f"{name} ends otherwise when it is resumed. Keep its state in tensors and modules "
                "on `self`, and draw from the global generators of torch, numpy or Python."
            )
        if all(is_built_in(part) or part.can_be_replayed for part in job.parts()):
            replayed = begun(job)
            with warnings.catch_warnings(action="ignore"):
                replayed.replay_steps()
                _advanced(replayed)
            reason = replayed.notes.machines[-1].get("eager")
            if reason or not _same(whole, replayed):
                raise RunError(f"{name} cannot be replayed: {reason or 'it ends otherwise'}.")


def _until_trained(run: Alternation) -> dict[str, Tensor]:
    """The parameters of the method and of phase 2. Each leaves when it first has a gradient."""
    held = {
        name: member for base in type(run.method).__mro__ for name, member in vars(base).items()
    }
    held |= vars(run.method) | {"run": None, "run.gan": getattr(run, "gan", None)}
    untrained = {
        name: weight
        for attribute, value in held.items()
        for name, weight in _parameters_in(value, f"self.{attribute}")
        if weight.requires_grad
    }
    optimisers = (module for module in run.modules() if isinstance(module, Optimiser))
    optimised = {weight for optimiser in optimisers for weight in optimiser.weights}

    def forget(name: str, _: Tensor) -> None:
        untrained.pop(name, None)

    for name, weight in untrained.items():
        if weight in optimised:
            weight.register_post_accumulate_grad_hook(partial(forget, name))
    return untrained


def _parameters_in(value: object, name: str) -> Iterator[tuple[str, Tensor]]:
    if isinstance(value, nn.Parameter):
        yield name, value
    elif isinstance(value, nn.Module):
        yield from value.named_parameters(name)
    elif isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _parameters_in(item, f"{name}[{key!r}]")


def _advanced(task: Task, step: int | None = None) -> Task:
    while task.notes.step < (task.steps if step is None else step):
        task.advance()
    return task


def _same(one: Task, other: Task) -> bool:
    mine, theirs = (load_arrays(task.checkpoint())[0] for task in (one, other))
    return mine.keys() == theirs.keys() and all(np.array_equal(mine[n], theirs[n]) for n in mine)
