"""Tries a few steps of each recipe on this machine's devices."""

import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import torch

from ..nn.hardware import callers_torch_restored, gpu_trouble
from ..planning.datasets import Datasets
from ..planning.jobs import Job, run_job
from ..planning.resolve import Resolver
from ..planning.settings import BUILT_IN_RECIPES, parse
from .active_job import Task, task_of
from .runner import stages

STEPS, TIMED_STEPS = 10, 10
# Few steps, all of which are in phase 3. Devices round differently, and training amplifies that.
SHORT = {
    "dataset": "digits",
    "precision": "float32",
    "steps": STEPS + TIMED_STEPS,
    "pretrain.steps": 4,
    "oracle.steps": 4,
    "retrain.start": 0,
    "gan.aux_start": 0,
    "confusion.start": 0,
    "evaluation": {"samples": 100, "curve_points": 2},
}
TOLERANCE = 0.05
# Beside its tensors, a process keeps a CUDA context and libraries of about this size on the card.
CONTEXT_BYTES = 1 << 30


class Trial(NamedTuple):
    device: str
    recipe: str
    trouble: str
    """Empty if all is well."""
    step_seconds: float = 0.0
    runs_to_a_card: int = 0


def try_devices() -> list[Trial]:
    """The CPU, and the GPU if there is one."""
    trials = []
    with callers_torch_restored():
        for recipe in BUILT_IN_RECIPES:
            on_cpu, reference = _try(recipe, "cpu", None)
            trials.append(on_cpu)
            if torch.cuda.device_count():
                trouble = gpu_trouble()
                trials.append(
                    Trial("GPU", recipe, trouble) if trouble else _try(recipe, "cuda", reference)[0]
                )
    return trials


def _try(recipe: str, device: str, reference: list[float] | None) -> tuple[Trial, list[float]]:
    sources = Datasets(Path())
    job = run_job(Resolver(sources.describe)(parse(SHORT | {"recipe": recipe})))
    dataset = sources.load(job.dataset)

    def begun(stage: Job, checkpoint: bytes | None = None) -> Task:
        shared: dict[str, bytes] = {need.kind: weights_of(need.id) for need in stage.needs}
        return task_of(stage)(stage, dataset, shared, device, checkpoint)

    @cache
    def weights_of(job_id: str) -> bytes:
        task = begun(next(stage for stage in stages(job) if stage.id == job_id))
        return _advanced(task, task.steps).conclude().weights

    try:
        task = _advanced(begun(job), STEPS)
        losses = [value for name, value in task.notes.curves[-1].items() if "loss" in name]
        checkpoint, started = task.checkpoint(), time.perf_counter() - task.notes.evaluation_seconds
        _advanced(task, task.steps)  # Its last step reads the losses, and so waits for the device.
        seconds = (time.perf_counter() - task.notes.evaluation_seconds - started) / TIMED_STEPS
        resumed = _advanced(begun(job, checkpoint), task.steps)
        trouble = (
            "" if resumed.conclude().weights == task.conclude().weights else "a resumed run differs"
        )
    except Exception as error:  # Finding any failure is the point.
        return Trial(device, recipe, f"{type(error).__name__}: {error}"), []
    if reference and not np.allclose(losses, reference, TOLERANCE, TOLERANCE):
        trouble = f"its losses are {losses}, and the CPU's {reference}"
    return Trial(
        task.hardware.name, recipe, trouble, seconds, _runs_to_a_card() if device == "cuda" else 0
    ), losses


def _advanced(task: Task, step: int) -> Task:
    while task.notes.step < step:
        task.advance()
    return task


def _runs_to_a_card() -> int:
    """As many as its memory holds, and as there are cores to feed it: the networks are small."""
    by_memory = torch.cuda.mem_get_info()[1] // (
        2 * (torch.cuda.max_memory_reserved() + CONTEXT_BYTES)
    )
    return max(1, min(by_memory, joblib.cpu_count() // torch.cuda.device_count()))
