"""A grid as an Optuna study. Its points are enqueued, never sampled, so none is run twice."""

import json
import math
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState

from cnicgan.planning.jobs import Job, MeasureJob, RunJob
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document

from ..files.plan import Plan
from ..files.points import Point

STATES = {"done": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
STATES["cancelled"] = TrialState.FAIL


def as_param(value: Any) -> Any:
    """Optuna's parameters are scalars."""
    return json.dumps(value) if isinstance(value, tuple | list) else value


class GridStudy:
    """A trial's value is its PU accuracy, or −∞ without a classifier. Nothing is chosen by it."""

    adaptive = False

    def __init__(self, plan: Plan, folder: ResultsFolder) -> None:
        self.plan, self.folder, self.axes = plan, folder, plan.sweep.axes
        to_come = [plan.point(given, s.point.arm) for s in plan.searches for given in s.followers]
        params = list(map(self._params, plan.points + to_come))
        if params and "seed" in self.axes:
            comparisons = (one for of_study in plan.comparisons.values() for one in of_study)
            params += [params[0] | {"seed": one.seeds[-1]} for one in comparisons]
        names = params[0] if params else ()
        self.distributions = {
            name: _distribution({point[name] for point in params}) for name in names
        }
        self.study = optuna.create_study(
            study_name=plan.sweep.name,
            direction="maximize",
            sampler=optuna.samplers.RandomSampler(),
        )
        self.to_do: deque[Point] = deque()
        self.trials: dict[str, optuna.Trial] = {}
        self.points: dict[str, Point] = {}

    def add(self, points: Iterable[Point], records: Callable[[str], Document | None]) -> None:
        for run_id, point in {point.job.id: point for point in points}.items():
            if run_id in self.points:
                continue
            self.points[run_id] = point
            record = records(run_id)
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

    def measuring_of(self, run: RunJob) -> list[MeasureJob]:
        return self.plan.measuring_of(self.folder, run)

    def _params(self, point: Point) -> dict[str, Any]:
        params = {name: as_param(point.job.given[name]) for name in self.axes}
        return params | ({"arm": point.arm} if point.arm else {})


def _value(record: Document) -> float:
    return float(record["metrics"].get("pu_accuracy", -math.inf))


def _distribution(values: set[Any]) -> BaseDistribution:
    kinds = set(map(type, values))
    if kinds == {int}:
        return IntDistribution(min(values), max(values))
    if kinds == {float}:
        return FloatDistribution(min(values), max(values))
    return CategoricalDistribution(sorted(values, key=str))
