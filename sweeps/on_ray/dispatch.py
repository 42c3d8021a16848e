"""Runs an agenda on Ray Tune, which places the trials, and reuses or replaces their workers."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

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
from .card import Cards
from .cluster import Request, check_nodes, code_identity, gpu_trouble_on_every_node, request_for
from .store_actor import RemoteStore
from .surroundings import Surroundings
from .trainable import Run

POLL_SECONDS = 1.0
COUNT_NODES_SECONDS = 5.0
SAVE_SECONDS = 8.0
# A trial that only follows a card takes no core, but Tune wants it to ask for something.
FOLLOWER_BYTES = 1 << 20


class Steering(Protocol):
    """The driver, as the dispatcher sees it."""

    datasets: dict[str, Dataset]

    def steer(self, agenda: Agenda) -> None:
        """About once a second, and before the end. It may add to the agenda."""

    def follow(self, job: Job, update: Update) -> None: ...


def run_on_ray(
    agenda: Agenda,
    store: RemoteStore,
    steering: Steering,
    options: Options,
    threads: int,
    monitor: Monitor,
    stop: StopRequest,
    scratch: Path,
) -> None:
    launchable = launchable_nodes() if options.address else []
    if options.gpus_per_run is None and (trouble := gpu_trouble_on_every_node()):
        monitor.say_once(f"Ray counts a GPU, but {trouble}. The runs take the CPU.")
        options = replace(options, gpus_per_run=0)
    request = request_for(options, threads, [node for node, _ in launchable])
    if options.address:
        check_nodes(request)
        store.check_sees(agenda.folder)
    surroundings = Surroundings(
        store, code_identity(), request.gpus > 0, options.checkpoint_seconds
    )
    shares = options.runs_per_card or (request.gpus and options.gpus_per_run is None)
    cards = Cards(surroundings, request, options.runs_per_card) if shares else None
    slots_to_come = sum(request.slots(node) * count for node, count in launchable)
    dispatcher = Dispatcher(
        agenda, store, request, slots_to_come, options, monitor, stop, steering, cards
    )
    resources: dict[str, float] = (
        {"cpu": 0, "memory": FOLLOWER_BYTES}
        if cards
        else {"cpu": request.cpus, "gpu": request.gpus}
    )
    trainable = tune.with_parameters(Run, surroundings=surroundings)
    tune.Tuner(
        tune.with_resources(trainable, resources),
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
        agenda: Agenda,
        store: RemoteStore,
        request: Request,
        slots_to_come: int,
        options: Options,
        monitor: Monitor,
        stop: StopRequest,
        steering: Steering,
        cards: Cards | None,
    ) -> None:
        self.steering, self.cards, self.handles = steering, cards, dict[tuple[str, str], Any]()
        self.held: list[Job] = []
        """Those that wait for a card to themselves."""
        self.agenda, self.store, self.request = agenda, store, request
        self.slots_to_come, self.options = slots_to_come, options
        self.monitor, self.stop = monitor, stop
        self.in_flight: dict[str, Job] = {}
        self.training: set[str] = set()
        self.frozen: set[str] = set()
        self.trouble: CniCganError | None = None
        self.polled = self.counted = -COUNT_NODES_SECONDS
        self._count_slots()

    def next_config(self, trial_id: str) -> Any:
        if self.stop:
            return tune.search.Searcher.FINISHED
        if len(self.in_flight) < self.limit and (job := self._next()):
            self.in_flight[trial_id] = job
            if (key := ("dataset", job.dataset.fingerprint)) not in self.handles:
                self.handles[key] = ray.put(self.steering.datasets[key[1]])
                self.polled = 0
            return {"job": job, "on_a_card": bool(self.cards)}
        if self.agenda.finished:
            self._steer()
        return tune.search.Searcher.FINISHED if self.agenda.finished else None

    def _next(self) -> Job | None:
        if not (cards := self.cards):
            return self.agenda.next()
        if not (self.held or cards.has_room(None, self.places)):
            return None
        job = self.held.pop() if self.held else self.agenda.next()
        if job and not cards.has_room(job.id, self.places):
            self.held.append(job)
        elif job:
            cards.place(job.id, self.slots)
            self._settle(cards)  # At once: a job whose card died before the poll would get none.
            self.polled = 0
            return job
        return None

    def _settle(self, cards: Cards) -> None:
        self.handles |= {
            ("card", job_id): card for job_id, card in cards.settle(self.slots).items()
        }

    def on_result(self, trial_id: str, result: dict[str, Any]) -> bool:
        """Returns whether the trial ends here."""
        job, update = self.in_flight[trial_id], result["update"]
        state = update.state
        if self.cards:
            self.cards.learn(result.get("capacity"))
        if state == "running":
            self._guarded(self.steering.follow, job, update)
            if not self.agenda.should_prune(job, update.findings["curves"]):
                return False
            state = "pruned"
        if result["trouble"]:
            self._give_up(result["trouble"])
        if self._leave(job, has_died=False) and state == "lost":  # They may have taken its memory.
            state = "displaced"
        self._end(trial_id, state, update.findings)
        return True

    def on_lost(self, trial: Trial) -> None:
        if trial.trial_id in self.in_flight:
            state = "stopped" if self.stop else "lost"
            job_id, cause = self.in_flight[trial.trial_id].id, _cause_of_loss(trial)
            if job_id in self.frozen:
                self.frozen.remove(job_id)
                cause = f"its worker gave no sign of life for {self.options.silent_seconds:g} s"
            if self._leave(self.in_flight[trial.trial_id], has_died=True) and not self.stop:
                state = "displaced"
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
        if self.cards:
            self._settle(self.cards)
        job_ids = [job.id for job in self.in_flight.values()]
        cancelled = self.agenda.cancelled.intersection(job_ids)
        running, warnings = self.store.call(
            "poll", job_ids, bool(self.stop), cancelled, self.handles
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
        self._steer()

    @property
    def all_saved(self) -> bool:
        if self.stop.time is None:
            return False
        waited = time.monotonic() - self.stop.time
        return self.polled > self.stop.time and (not self.training or waited > SAVE_SECONDS)

    def _end(self, trial_id: str, state: str, findings: dict[str, Any]) -> None:
        job = self.in_flight.pop(trial_id)
        if state == "displaced" and self.cards:
            self.cards.suspects.add(job.id)
        if state != "stopped":
            self._guarded(self.agenda.end, job, state, findings)
        elif job.id in self.agenda.cancelled and not self.stop:
            self._guarded(self.agenda.end, job, "cancelled", findings)

    def _leave(self, job: Job, has_died: bool) -> bool:
        self.handles.pop(("card", job.id), None)
        return bool(self.cards and self.cards.leave(job, has_died))

    def _steer(self) -> None:
        self._guarded(self.steering.steer, self.agenda)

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
        self.slots = slots = self.request.slots_now()
        if not slots:
            self.monitor.say_once(f"Waiting for the cluster to add a node with {self.request}.")
        # Trials beyond the slots wait in Ray's queue, which is what an autoscaler acts on.
        wanted = max(slots + bool(self.options.address), self.slots_to_come)
        self.places = wanted
        most = math.inf if self.cards else wanted  # Cards say for themselves when they are full.
        self.limit = min(most, self.options.max_concurrent or most)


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
