"""The search at one grid point as an Optuna study, rebuilt from the results folder at each start."""

import json
import time
import zlib
from collections import deque
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from cnicgan.config import Settings
from cnicgan.errors import InputError
from cnicgan.planning.jobs import Job
from cnicgan.planning.settings import is_list
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document

from ..files.plan import Plan, PointSearch
from ..files.space import Dimension
from .grid import STATES, as_param

# A trial is judged only after this share of its phase 3: before, all look like the pretrained one.
PHASE_3_GRACE = 0.25
# TPE keeps coming back to a good set of choices. After a few repeats, draw at random instead.
TPE_DRAWS, MAX_DRAWS = 3, 500


class SearchStudy:
    adaptive = True

    def __init__(
        self, plan: Plan, search: PointSearch, folder: ResultsFolder, records: dict[str, Document]
    ) -> None:
        assert plan.sweep.search is not None
        self.plan, self.search, self.folder = plan, search, folder
        self.objective = plan.sweep.search.objective
        self.distributions = {name: _distribution(d) for name, d in search.space.items()}
        asked = plan.trials_so_far(search, folder)
        # A new seed for each start, or the sampler would open with the same points again.
        seed = zlib.crc32(f"{search.key} {len(asked)}".encode())
        self.tpe = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
        self.random = optuna.samplers.RandomSampler(seed)
        median = plan.sweep.search.pruner == "median"
        self.study = optuna.create_study(
            direction="maximize",
            sampler=self.tpe,
            pruner=optuna.pruners.MedianPruner() if median else optuna.pruners.NopPruner(),
        )
        self.run_ids = {trial["run_id"] for trial in asked}
        self.unfinished: deque[Settings] = deque()
        self.trials: dict[str, optuna.Trial] = {}
        self.reported: dict[str, int] = {}
        for trial in asked:
            record = records.get(trial["run_id"])
            if record and record["status"] != "failed":
                self.study.add_trial(self.ended_trial(trial["params"], record))
            else:
                self.unfinished.append(trial["params"])

    def ask(self) -> Job | None:
        if self.unfinished:
            self.study.enqueue_trial(_as_params(self.unfinished.popleft()))
            trial = self.study.ask(self.distributions)
            return self._start(trial, self._job(trial))
        while len(self.run_ids) < self.search.trials:
            if not (drawn := self._draw_new()):
                self.folder.warnings.append(
                    f"The search for {self.search.point.job.title} found no new point in "
                    f"{MAX_DRAWS} draws, and ends with {len(self.run_ids)} trials."
                )
                return None
            trial, job = drawn
            self.run_ids.add(job.id)
            asked = {"run_id": job.id, "asked": time.time(), "params": as_settings(trial.params)}
            self.folder.write(f"searches/{self.search.key}/{job.id}.json", asked)
            self._start(trial, job)
            record = self.folder.record(job.id)
            if not record or record["status"] == "failed":
                return job
            self.tell(job, record)  # Another sweep has made this very run.
        return None

    def should_prune(self, job: Job, curves: list[Document]) -> bool:
        trial = self._report(job, curves)
        return curves[-1]["step"] < job.settings["steps"] and trial.should_prune()

    def tell(self, job: Job, record: Document) -> None:
        trial = self._report(job, record.get("curves", []))
        del self.trials[job.id], self.reported[job.id]
        value = record["metrics"][self.objective] if record["status"] == "done" else None
        self.study.tell(trial, value, STATES[record["status"]])

    def ended_trial(self, params: Settings, record: Document) -> FrozenTrial:
        done = record["status"] == "done"
        return optuna.trial.create_trial(
            state=STATES[record["status"]],
            value=record["metrics"][self.objective] if done else None,
            params=_as_params(params),
            distributions=self.distributions,
            intermediate_values=self._judged(record["settings"], record.get("curves", [])),
            user_attrs={"run_id": record["run_id"]},
        )

    def _draw_new(self) -> tuple[optuna.Trial, Job] | None:
        for draw in range(MAX_DRAWS):
            self.study.sampler = self.tpe if draw < TPE_DRAWS else self.random
            trial = self.study.ask(self.distributions)
            try:
                if (job := self._job(trial)).id not in self.run_ids:
                    return trial, job
            except InputError:
                pass  # Values that are each valid, but not together.
            self.study.tell(trial, state=TrialState.FAIL)
        return None

    def _job(self, trial: optuna.Trial) -> Job:
        return self.plan.trial(self.search, as_settings(trial.params))

    def _start(self, trial: optuna.Trial, job: Job) -> Job:
        self.trials[job.id], self.reported[job.id] = trial, -1
        return job

    def _report(self, job: Job, curves: list[Document]) -> optuna.Trial:
        trial = self.trials[job.id]
        for index, value in self._judged(job.settings, curves).items():
            if index > self.reported[job.id]:
                trial.report(value, index)
                self.reported[job.id] = index
        return trial

    def _judged(self, settings: Settings, curves: list[Document]) -> dict[int, float]:
        """The objective at those points of the curves that the pruner may see."""
        start = settings.get("retrain.start", 1)
        first_step = (start + PHASE_3_GRACE * (1 - start)) * settings.get("steps", 0)
        return {
            index: point[self.objective]
            for index, point in enumerate(curves)
            if point["step"] >= first_step and "classifier_loss" in point
        }


def as_settings(params: dict[str, Any]) -> Settings:
    return {n: tuple(json.loads(value)) if is_list(n) else value for n, value in params.items()}


def _as_params(settings: Settings) -> dict[str, Any]:
    return {name: as_param(value) for name, value in settings.items()}


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, list):
        return CategoricalDistribution([as_param(choice) for choice in dimension])
    if isinstance(dimension["low"], int):
        return IntDistribution(**dimension)
    return FloatDistribution(**dimension)
