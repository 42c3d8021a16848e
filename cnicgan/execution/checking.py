"""Tries a few steps of each recipe on this machine's devices."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from ..config import Settings
from ..data.loading import Dataset
from ..nn import hardware
from ..planning.datasets import Datasets
from ..planning.jobs import Job, run_job
from ..planning.resolve import Resolver
from ..planning.settings import BUILT_IN_RECIPES, parse
from .active_job import Task, task_of

STEPS, TIMED_STEPS = 10, 10
# Few steps, all of which are in phase 3. Devices round differently, and training amplifies that.
SHORT = {
    "dataset": "digits",
    "steps": STEPS + TIMED_STEPS,
    "pretrain.steps": 4,
    "neighbours.least_agreement": 0,
    "oracle.steps": 4,
    "retrain.start": 0,
    "gan.aux_start": 0,
    "confusion.start": 0,
    "evaluation": {"samples": 100, "curve_points": 2},
}
TOLERANCES = {"float32": 0.05, "bfloat16": 0.25}


class Trial(NamedTuple):
    device: str
    recipe: str
    precision: str
    trouble: str
    """Empty if all is well."""
    step_seconds: float = 0.0


def try_devices(replay: bool = False) -> list[Trial]:
    """The CPU, and the GPU if there is one; each also in bfloat16 if runs would take that."""
    trials, devices = [], ["cpu"]
    if torch.cuda.device_count() and (trouble := hardware.gpu_trouble()):
        trials.append(Trial("GPU", "any recipe", "any precision", trouble))
    elif torch.cuda.device_count():
        devices.append("cuda")
    with hardware.callers_torch_restored():
        for recipe in BUILT_IN_RECIPES:
            reference = None
            for device in devices:
                usual = hardware.set_up(device, "auto", threads=1).precision
                for precision in dict.fromkeys(["float32", usual]):
                    trial, losses = _try(recipe, device, precision, reference, replay)
                    reference = reference or losses
                    trials.append(trial)
    return trials


class Brief:
    """Begins jobs in memory, once those that they need have been trained."""

    def __init__(self, dataset: Dataset, device: str) -> None:
        self.dataset, self.device, self.weights = dataset, device, dict[str, bytes]()

    def begun(self, job: Job, checkpoint: bytes | None = None) -> Task:
        for need in (need for need in job.needs if need.id not in self.weights):
            self.weights[need.id] = _advanced(self.begun(need)).conclude().weights
        shared = {need.kind: self.weights[need.id] for need in job.needs}
        return task_of(job)(job, self.dataset, shared, self.device, checkpoint)


def _try(
    recipe: str, device: str, precision: str, reference: list[float] | None, replay: bool = False
) -> tuple[Trial, list[float]]:
    job = _job(sources := Datasets(Path()), {"recipe": recipe, "precision": precision})
    brief, trouble = Brief(sources.load(job.dataset), device), ""
    graphs = ExitStack()

    def begun(checkpoint: bytes | None = None) -> Task:
        graphs.close()  # As in a sweep, one job's graphs are freed before the next one's are made.
        task = brief.begun(job, checkpoint)
        if replay and device == "cuda":
            task.replay_steps()
        if task.replay:
            graphs.callback(task.replay.close)
        return task

    try:
        task = _advanced(begun(), STEPS)
        losses = [value for name, value in task.notes.curves[-1].items() if "loss" in name]
        checkpoint, started = task.checkpoint(), time.perf_counter() - task.notes.evaluation_seconds
        _advanced(task)  # Its last step reads the losses, and so waits for the device.
        seconds = (time.perf_counter() - task.notes.evaluation_seconds - started) / TIMED_STEPS
        if _advanced(begun(checkpoint)).conclude().weights != task.conclude().weights:
            trouble = "a resumed run differs"
    except Exception as error:  # Finding any failure is the point.
        return Trial(device, recipe, precision, f"{type(error).__name__}: {error}"), []
    finally:
        graphs.close()
    if reason := task.notes.machines[-1].get("eager"):
        trouble = f"its steps are not replayed: {reason}"
    tolerance = TOLERANCES[precision]
    if reference and not np.allclose(losses, reference, tolerance, tolerance):
        trouble = f"its losses are {losses}, and the CPU's in float32 {reference}"
    return Trial(task.hardware.name, recipe, precision, trouble, seconds), losses


def _job(sources: Datasets, given: Settings) -> Job:
    return run_job(Resolver(sources.describe)(parse(SHORT | given)))


def _advanced(task: Task, step: int | None = None) -> Task:
    while task.notes.step < (step or task.steps):
        task.advance()
    return task
