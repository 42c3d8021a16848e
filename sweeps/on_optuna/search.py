"""The search at one grid point as an Optuna study, rebuilt from the results folder at each start."""

import json
import time
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from cnicgan.config import Settings, frozen
from cnicgan.errors import InputError
from cnicgan.planning.jobs import Job, MeasureJob, RunJob
from cnicgan.planning.settings import is_list
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document

from ..files.plan import Plan
from ..files.points import PointSearch, measured
from ..files.space import Dimension
from .grid import STATES, as_param

# A trial is judged only after this share of its phase 3: before, all look like the pretrained one.
PHASE_3_GRACE = 0.25
# TPE keeps coming back to a good set of choices. After a few repeats, draw at random instead.
TPE_DRAWS, MAX_DRAWS = 3, 500


@dataclass
class OpenTrial:
    trial: optuna.Trial
    runs: int
    records: list[Document] = field(default_factory=list)
    """Of those of its runs that have ended."""
    reported: int = -1
    """The last point of the curves that the pruner has seen."""


class SearchStudy:
    adaptive = True

    def __init__(
        self,
        plan: Plan,
        search: PointSearch,
        folder: ResultsFolder,
        on_drawn: Callable[[PointSearch, RunJob], None] = lambda search, run: None,
    ) -> None:
        """`on_drawn` is called with each run of a new trial."""
        self.plan, self.search, self.folder = plan, search, folder
        self.on_drawn = on_drawn
        self.objective = search.objective
        self.direction = StudyDirection["MINIMIZE" if search.lower_is_better else "MAXIMIZE"]
        self.distributions = {name: _distribution(d) for name, d in search.space.items()}
        asked = search.asked(folder)
        # A new seed for each start, or the sampler would open with the same points again.
        seed = zlib.crc32(f"{search.key} {len(asked)}".encode())
        self.tpe = optuna.samplers.TPESampler(seed=seed, constant_liar=True)
        self.random = optuna.samplers.RandomSampler(seed)
        self.study = optuna.create_study(
            direction=self.direction,
            sampler=self.tpe,
            pruner=optuna.pruners.MedianPruner() if search.prunes else optuna.pruners.NopPruner(),
        )
        self.sampled = {trial["run_id"] for trial in asked}
        """Each trial is known by the id of its first run."""
        self.unfinished: deque[Settings] = deque()
        self.startable: deque[RunJob] = deque()
        self.trials: dict[str, OpenTrial] = {}
        """By the id of each run that has not ended."""
        for trial in asked:
            records = (measured(folder, run_id) for run_id in trial["run_ids"])
            ended = [record for record in records if record and search.is_settled(record)]
            if len(ended) == len(trial["run_ids"]):
                self.study.add_trial(self.ended_trial(trial["params"], ended))
            else:
                self.unfinished.append(trial["params"])

    def ask(self) -> RunJob | None:
        while not self.startable:
            if self.unfinished:
                self.study.enqueue_trial(_as_params(self.unfinished.popleft()))
                trial = self.study.ask(self.distributions)
            elif len(self.sampled) < self.search.trials and (drawn := self._draw_new()):
                trial = drawn
                for job in self._jobs(trial):
                    self.on_drawn(self.search, job)
            else:
                return None
            self._start(trial)
        return self.startable.popleft()

    def should_prune(self, job: Job, curves: list[Document]) -> bool:
        self._report(running := self.trials[job.id], job, curves)
        return curves[-1]["step"] < job.settings["steps"] and running.trial.should_prune()

    def tell(self, job: Job, record: Document) -> None:
        self._report(running := self.trials.pop(job.id), job, record.get("curves", []))
        running.records.append(
            measured(self.folder, job.id) or record if record["status"] == "done" else record
        )
        if len(running.records) == running.runs:
            self.study.tell(running.trial, *self._outcome(running.records))

    def measuring_of(self, run: RunJob) -> list[MeasureJob]:
        return self.plan.measuring_of(self.folder, run)

    def ended_trial(self, params: Settings, records: list[Document]) -> FrozenTrial:
        (value, state), first = self._outcome(records), records[0]
        return optuna.trial.create_trial(
            state=state,
            value=value,
            params=_as_params(params),
            distributions=self.distributions,
            intermediate_values=self._judged(first["settings"], first.get("curves", [])),
            user_attrs={"run_id": first["run_id"], "run_ids": [r["run_id"] for r in records]},
        )

    def _outcome(self, records: list[Document]) -> tuple[float | None, TrialState]:
        for record in records:
            if record["status"] != "done":
                return None, STATES[record["status"]]
            if self.objective not in record["metrics"]:
                self.folder.warnings.append(
                    f"The run {record['run_id']} has no {self.objective}, so its trial has no score."
                )
                return None, TrialState.FAIL
        return self.search.score(records), TrialState.COMPLETE

    def _draw_new(self) -> optuna.Trial | None:
        for draw in range(MAX_DRAWS):
            self.study.sampler = self.tpe if draw < TPE_DRAWS else self.random
            trial = self.study.ask(self.distributions)
            try:
                first, *_ = run_ids = [job.id for job in self._jobs(trial)]
            except InputError:
                first = ""  # Values that are each valid, but not together.
            if first and first not in self.sampled:
                self.sampled.add(first)
                asked = {"run_id": first, "run_ids": run_ids, "params": as_settings(trial.params)}
                self.folder.write(
                    f"searches/{self.search.key}/{first}.json", asked | {"asked": time.time()}
                )
                return trial
            self.study.tell(trial, state=TrialState.FAIL)
        self.folder.warnings.append(
            f"The search for {self.search.point.job.title} found no new point in {MAX_DRAWS} draws, "
            f"and ends with {len(self.sampled)} trials."
        )
        return None

    def _jobs(self, trial: optuna.Trial) -> list[RunJob]:
        return self.plan.trial(self.search, as_settings(trial.params))

    def _start(self, trial: optuna.Trial) -> None:
        running = OpenTrial(trial, len(jobs := self._jobs(trial)))
        for job in jobs:
            self.trials[job.id] = running
            if (record := measured(self.folder, job.id)) and self.search.is_settled(record):
                self.tell(job, record)  # An earlier command or another sweep has made this run.
            else:
                self.startable.append(job)

    def _report(self, running: OpenTrial, job: Job, curves: list[Document]) -> None:
        for index, value in self._judged(job.settings, curves).items():
            if index > running.reported:
                running.trial.report(value, index)
                running.reported = index

    def _judged(self, settings: Settings, curves: list[Document]) -> dict[int, float]:
        """The objective at those points of the curves that the pruner may see."""
        start = settings.get("retrain.start", 1)
        first_step = (start + PHASE_3_GRACE * (1 - start)) * settings.get("steps", 0)
        return {
            index: point[self.objective]
            for index, point in enumerate(curves)
            if point["step"] >= first_step and point.keys() >= {"classifier_loss", self.objective}
        }


def as_settings(params: dict[str, Any]) -> Settings:
    return {
        n: frozen(json.loads(value)) if is_list(n) and value else value
        for n, value in params.items()
    }


def _as_params(settings: Settings) -> dict[str, Any]:
    return {name: as_param(value) for name, value in settings.items()}


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, list):
        return CategoricalDistribution([as_param(choice) for choice in dimension])
    if isinstance(dimension["low"], int):
        return IntDistribution(**dimension)
    return FloatDistribution(**dimension)
