"""Runs an agenda on Ray Tune, which places the trials, and reuses or replaces their workers."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial

from cnicgan.data.loading import Dataset
from cnicgan.errors import CniCganError
from cnicgan.execution.checkpointing import Update
from cnicgan.planning.jobs import Job

from ..options import Options
from ..progress.monitor import Monitor
from ..scheduling.agenda import Agenda
from ..scheduling.signals import StopRequest
from .autoscaler import launchable_nodes
from .cluster import Request, check_nodes, code_identity, gpu_trouble_on_every_node, request_for
from .store_actor import RemoteStore
from .trainable import Run, Surroundings

POLL_SECONDS = 1.0
COUNT_NODES_SECONDS = 5.0
SAVE_SECONDS = 8.0


@dataclass(frozen=True)
class Work:
    """What the driver gives the dispatcher to do."""

    agenda: Agenda
    datasets: dict[str, Dataset]
    threads: int
    steer: Callable[[], None]
    """Called about once a second, and before the end. It may add to the agenda."""
    follow: Callable[[Job, Update], None]
    """Called at each point of a run's curves."""


def run_on_ray(
    work: Work,
    store: RemoteStore,
    options: Options,
    monitor: Monitor,
    stop: StopRequest,
    scratch: Path,
) -> None:
    launchable = launchable_nodes() if options.address else []
    if options.gpu_share is None and (trouble := gpu_trouble_on_every_node()):
        monitor.say_once(f"Ray counts a GPU, but {trouble}. The runs take the CPU.")
        options = replace(options, gpus_per_run=0)
    request = request_for(options, work.threads, [node for node, _ in launchable])
    if request.gpus and options.gpu_share is None:
        monitor.say("Each run gets a whole GPU. To put four on each, give --runs-per-card 4.")
    if options.address:
        check_nodes(request)
        store.check_sees(work.agenda.folder)
    surroundings = Surroundings(
        store, code_identity(), request.gpus > 0, options.checkpoint_seconds, options.replay
    )
    slots_to_come = sum(request.slots(node) * count for node, count in launchable)
    dispatcher = Dispatcher(work, store, request, slots_to_come, options, monitor, stop)
    trainable = tune.with_parameters(Run, surroundings=surroundings)
    tune.Tuner(
        tune.with_resources(trainable, {"cpu": request.cpus, "gpu": request.gpus}),
        tune_config=tune.TuneConfig(
            search_alg=_Searcher(dispatcher),
            num_samples=-1,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        ),
        run_config=tune.RunConfig(
            storage_path=str(scratch),
            stop=_Stopper(dispatcher),
            callbacks=[_Callback(dispatcher)],
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        ),
    ).fit()
    dispatcher.poll()
    if dispatcher.trouble:
        raise dispatcher.trouble


class Dispatcher:
    """Hands the agenda's jobs to Tune, and Tune's news back.

    A lost job returns to the agenda and comes out as a new trial. So the limit on concurrent runs
    holds during retries, and progress since the last loss earns a job fresh tries.
    """

    def __init__(
        self,
        work: Work,
        store: RemoteStore,
        request: Request,
        slots_to_come: int,
        options: Options,
        monitor: Monitor,
        stop: StopRequest,
    ) -> None:
        self.work, self.agenda, self.store, self.request = work, work.agenda, store, request
        self.slots_to_come, self.options = slots_to_come, options
        self.monitor, self.stop = monitor, stop
        self.dataset_refs: dict[str, ray.ObjectRef] = {}
        self.in_flight: dict[str, Job] = {}
        self.training: set[str] = set()
        self.frozen: set[str] = set()
        self.trouble: CniCganError | None = None
        self.polled = self.counted = -COUNT_NODES_SECONDS
        self._count_slots()

    def next_config(self, trial_id: str) -> Any:
        if self.stop:
            return tune.search.Searcher.FINISHED
        if len(self.in_flight) < self.limit and (job := self.agenda.next()):
            self.in_flight[trial_id] = job
            if (fingerprint := job.dataset.fingerprint) not in self.dataset_refs:
                self.dataset_refs[fingerprint] = ray.put(self.work.datasets[fingerprint])
                self.polled = 0
            return {"job": job}
        if self.agenda.finished:
            self._guarded(self.work.steer)
        return tune.search.Searcher.FINISHED if self.agenda.finished else None

    def on_result(self, trial_id: str, result: dict[str, Any]) -> bool:
        """Returns whether the trial ends here."""
        job, update = self.in_flight[trial_id], result["update"]
        state = update.state
        if state == "running":
            self._guarded(self.work.follow, job, update)
            if not self.agenda.should_prune(job, update.findings["curves"]):
                return False
            state = "pruned"
        if result["trouble"]:
            self._give_up(result["trouble"])
        self._end(trial_id, state, update.findings)
        return True

    def on_lost(self, trial: Trial) -> None:
        if trial.trial_id in self.in_flight:
            state = "stopped" if self.stop else "lost"
            job_id, cause = self.in_flight[trial.trial_id].id, _cause_of_loss(trial)
            if job_id in self.frozen:
                self.frozen.remove(job_id)
                cause = f"its worker gave no sign of life for {self.options.silent_seconds:g} s"
            self._end(trial.trial_id, state, {"error": cause})

    def on_turn(self) -> None:
        now = time.monotonic()
        if now - self.counted >= COUNT_NODES_SECONDS:
            self._count_slots()
            patience = math.ceil(self.options.silent_seconds / COUNT_NODES_SECONDS)
            job_ids = [job.id for job in self.in_flight.values()]
            self.frozen.update(self.store.call("end_silent", job_ids, patience))
        if now - self.polled >= POLL_SECONDS or self.stop:
            self.poll()

    def poll(self) -> None:
        self.polled = time.monotonic()
        job_ids = [job.id for job in self.in_flight.values()]
        cancelled = self.agenda.cancelled.intersection(job_ids)
        running, warnings = self.store.call(
            "poll", job_ids, bool(self.stop), cancelled, self.dataset_refs
        )
        self.training = {progress["id"] for progress in running}
        self.agenda.folder.warnings += warnings
        if self.request.gpus and any(progress["device"] == "cpu" for progress in running):
            self.monitor.say_once(
                "A run was given a GPU that torch cannot use. It runs on the CPU."
            )
        if self.stop:
            self.monitor.say_once("Stopping: saving the runs in progress.")
            return
        self._guarded(self.monitor.show, running)
        self._guarded(self.work.steer)

    @property
    def all_saved(self) -> bool:
        if self.stop.time is None:
            return False
        waited = time.monotonic() - self.stop.time
        return self.polled > self.stop.time and (not self.training or waited > SAVE_SECONDS)

    def _end(self, trial_id: str, state: str, findings: dict[str, Any]) -> None:
        job = self.in_flight.pop(trial_id)
        if state != "stopped":
            self._guarded(self.agenda.end, job, state, findings)
        elif job.id in self.agenda.cancelled and not self.stop:
            self._guarded(self.agenda.end, job, "cancelled", findings)

    def _guarded(self, act: Callable[..., object], *arguments: Any) -> None:
        try:
            act(*arguments)
        except CniCganError as trouble:
            self._give_up(trouble)

    def _give_up(self, trouble: CniCganError) -> None:
        self.trouble = self.trouble or trouble
        self.stop.make()

    def _count_slots(self) -> None:
        self.counted = time.monotonic()
        slots = self.request.slots_now()
        if not slots:
            self.monitor.say_once(f"Waiting for the cluster to add a node with {self.request}.")
        # Trials beyond the slots wait in Ray's queue, which is what an autoscaler acts on.
        wanted = max(slots + bool(self.options.address), self.slots_to_come)
        self.limit = min(wanted, self.options.max_concurrent or wanted)


def _cause_of_loss(trial: Trial) -> str:
    file = Path(trial.error_file) if trial.error_file else None
    text = file.read_text() if file and file.exists() else ""
    if "running low on memory" in text:
        return "out of memory: Ray ended its worker to keep the node alive"
    if "ActorDiedError" in text or "is unavailable" in text or "actor died" in text:
        return "its worker died: it was killed, perhaps out of memory, or lost its node"
    return f"its worker failed: {text.strip().splitlines()[-1] if text.strip() else 'see the log'}"


class _Adapter:
    """Tune pickles and copies its plug-ins, for a restore that we never ask for."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__()
        self.dispatcher = dispatcher

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def __deepcopy__(self, memo: object) -> "_Adapter":
        return self


class _Searcher(_Adapter, tune.search.Searcher):
    def suggest(self, trial_id: str) -> Any:
        return self.dispatcher.next_config(trial_id)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The stopper and the callback have seen it already, with more detail."""

    def save(self, checkpoint_path: str) -> None:
        Path(checkpoint_path).touch()


class _Stopper(_Adapter, tune.Stopper):
    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return self.dispatcher.on_result(trial_id, result)

    def stop_all(self) -> bool:
        return self.dispatcher.all_saved


class _Callback(_Adapter, tune.Callback):
    def on_step_begin(self, iteration: int, trials: list[Trial], **info: Any) -> None:
        self.dispatcher.on_turn()

    def on_trial_error(
        self, iteration: int, trials: list[Trial], trial: Trial, **info: Any
    ) -> None:
        self.dispatcher.on_lost(trial)
