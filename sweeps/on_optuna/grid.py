"""A grid as an Optuna study. Its points are enqueued, never sampled, so none is run twice."""

import json
import math
from collections import deque
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from cnicgan.planning.jobs import Job, RunJob
from cnicgan.storage.formats import Document

from ..files.plan import Plan, Point

STATES = {"done": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def as_param(value: Any) -> Any:
    """Optuna's parameters are scalars."""
    return json.dumps(value) if isinstance(value, tuple | list) else value


class GridStudy:
    """A trial's value is its PU accuracy, or −∞ without a classifier. Nothing is chosen by it."""

    adaptive = False

    def __init__(self, plan: Plan, records: dict[str, Document]) -> None:
        self.axes = plan.sweep.axes
        self.distributions = {
            name: _distribution({as_param(point.job.given[name]) for point in plan.points})
            for name in self.axes
        }
        self.study = optuna.create_study(
            study_name=plan.sweep.name,
            direction="maximize",
            sampler=optuna.samplers.RandomSampler(),
        )
        self.to_do: deque[Point] = deque()
        self.trials: dict[str, optuna.Trial] = {}
        for run_id, point in plan.runs.items():
            record = records.get(run_id)
            if record and record["status"] == "done":
                self.study.add_trial(
                    optuna.trial.create_trial(
                        params=self._params(point),
                        distributions=self.distributions,
                        value=_value(record),
                        user_attrs={"run_id": run_id},
                    )
                )
            else:
                self.to_do.append(point)

    def ask(self) -> RunJob | None:
        if not self.to_do:
            return None
        point = self.to_do.popleft()
        self.study.enqueue_trial(self._params(point), {"run_id": point.job.id})
        self.trials[point.job.id] = self.study.ask(self.distributions)
        return point.job

    def should_prune(self, job: Job, curves: list[Document]) -> bool:
        return False

    def tell(self, job: Job, record: Document) -> None:
        value = _value(record) if record["status"] == "done" else None
        self.study.tell(self.trials.pop(job.id), value, STATES[record["status"]])

    def _params(self, point: Point) -> dict[str, Any]:
        return {name: as_param(point.job.given[name]) for name in self.axes}


def _value(record: Document) -> float:
    return float(record["metrics"].get("pu_accuracy", -math.inf))


def _distribution(values: set[Any]) -> BaseDistribution:
    kinds = set(map(type, values))
    if kinds == {int}:
        return IntDistribution(min(values), max(values))
    if kinds == {float}:
        return FloatDistribution(min(values), max(values))
    return CategoricalDistribution(sorted(values, key=str))
