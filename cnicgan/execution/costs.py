"""What a job will take, from a few of its steps on this machine."""

import statistics
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from ..data.loading import Dataset
from ..nn.hardware import callers_torch_restored
from ..planning.jobs import Job
from .active_job import Task, task_of
from .runs import RunTask

WARM_STEPS, TIMED_STEPS, FEW_SAMPLES = 3, 8, 500
BRIEF = {
    "gan.aux_threshold": 0.0,  # The auxiliary loss is zero for most of a run.
    "evaluation.samples": FEW_SAMPLES,  # The Inception Score's cost is known.
    "neighbours.least_agreement": 0.0,  # An untrained teacher would get no student.
}


class Cost(NamedTuple):
    seconds: float
    size: float


def measure_cost(job: Job, dataset: Dataset, device: str) -> Cost:
    with callers_torch_restored():
        task = _begun(job, dataset, device)
        clock, kinds = task.hardware.clock, defaultdict(list)
        for step in range(task.steps):
            kinds[task.training.kind_of(step)].append(step)
        seconds = task.cpu_seconds
        for steps in kinds.values():
            times = []
            for step in (steps * WARM_STEPS * TIMED_STEPS)[: WARM_STEPS + TIMED_STEPS]:
                task.notes.step, started = max(1, step), clock()
                task.curve_steps, points = frozenset(), task.curve_steps
                task.advance()
                task.curve_steps = points
                times.append(clock() - started)
            seconds += len(steps) * statistics.median(times[WARM_STEPS:])
        started = clock()
        task.measure()
        seconds += (clock() - started) * len(task.curve_steps)
        started = clock()
        outcome = task.conclude()
        seconds += clock() - started
        if isinstance(task, RunTask) and task.evaluator:
            started = clock()
            task.evaluator.measure(task.networks()["generator"], 2 * FEW_SAMPLES)
            seconds += (clock() - started) * job.settings["evaluation.samples"] / (2 * FEW_SAMPLES)
    return Cost(seconds, len(outcome.weights) + len(outcome.samples or b""))


def _begun(job: Job, dataset: Dataset, device: str) -> Task:
    """On what the jobs before it would leave if they had no steps."""
    shared = {need.kind: _begun(need, dataset, device).conclude().weights for need in job.needs}
    settings = job.settings | {name: BRIEF[name] for name in BRIEF.keys() & job.settings}
    return task_of(job)(replace(job, settings=settings), dataset, shared, device)
