"""One worker that trains several runs on one card. Each run is still a trial of its own."""

import os
import queue
import threading
import time
from collections import defaultdict
from typing import Any

import ray

from cnicgan.errors import CniCganError
from cnicgan.execution.checkpointing import Update
from cnicgan.planning.jobs import Job

from .cluster import Request
from .surroundings import BEAT_SECONDS, Surroundings

THREADS = 80
# A card without work is given back after so long, so that an autoscaler can end its node.
IDLE_SECONDS = 60


class Card:
    """All training happens in one thread. The others only pass on its updates."""

    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings, self.device = surroundings, None
        self.orders: queue.SimpleQueue[Job | str] = queue.SimpleQueue()
        self.news: dict[str, queue.SimpleQueue] = defaultdict(queue.SimpleQueue)
        if not surroundings.use_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        me = ray.get_runtime_context().current_actor
        threading.Thread(target=self._train, daemon=True).start()
        threading.Thread(target=self._beat, args=[me], daemon=True).start()

    def answer(self) -> None:
        """Ray calls it once it has found a node for this worker."""

    def start(self, job: Job) -> None:
        self.news[job.id] = queue.SimpleQueue()
        self.orders.put(job)

    def drop(self, job_id: str) -> None:
        self.news.pop(job_id, None)
        self.orders.put(job_id)

    def next_update(self, job_id: str) -> tuple[Update | CniCganError, int | None]:
        """With how many runs the card is worth holding, if that is known by now."""
        return self.news[job_id].get(), getattr(self.device, "capacity", None)

    def _train(self) -> None:
        try:
            self._take_turns()
        finally:  # Ray then tells the trials, whose jobs resume on a new worker.
            time.sleep(1)
            os._exit(1)

    def _take_turns(self) -> None:
        from cnicgan.execution.sharing import SharedDevice
        from cnicgan.nn.hardware import usable_device

        device = SharedDevice(usable_device(self.surroundings.device) == "cuda")
        self.device = device  # type: ignore[assignment]
        while True:
            try:
                while not (device.turns and self.orders.empty()):
                    if isinstance(order := self.orders.get(), str):
                        device.drop(order)
                    else:
                        device.add(order, self.surroundings.work(order, each_step=True))
                for job_id, update in device.round():
                    if update.spoiled:  # It may be any of its runs that caused this.
                        print(update.findings["traceback"], flush=True)
                        return
                    self.news[job_id].put(update)
            except CniCganError as trouble:
                device.turns.clear()
                for news in list(self.news.values()):
                    news.put(trouble)

    def _beat(self, me: Any) -> None:
        while True:
            for job_id in list(self.news):
                self.surroundings.store.actor.beat.remote(job_id, me)
            time.sleep(BEAT_SECONDS)


class Cards:
    """Which job is on which card. A card is asked of Ray once those that there are have no room."""

    def __init__(self, surroundings: Surroundings, request: Request, runs: int | None) -> None:
        """Without `runs`, a card holds one until it has measured how many are worth it."""
        worker: Any = ray.remote(num_cpus=request.cpus, num_gpus=request.gpus)(Card)
        self.new = lambda: worker.options(max_concurrency=THREADS).remote(surroundings)
        self.runs, self.is_chosen = runs or 1, bool(runs)
        self.jobs: dict[Any, set[str]] = {}
        self.awaited: dict[Any, ray.ObjectRef] = {}
        """The cards that Ray has not started yet, and perhaps never will."""
        self.last_used: dict[Any, float] = {}
        self.suspects: set[str] = set()
        """Each was on a card that failed, beside others. Alone, the one at fault shows."""
        self.crowded: set[str] = set()

    def learn(self, capacity: int | None) -> None:
        if capacity and not self.is_chosen:
            self.runs, self.is_chosen = capacity, True

    def has_room(self, job_id: str | None, most_cards: int) -> bool:
        return len(self.jobs) < most_cards or bool(self._with_room(job_id))

    def place(self, job_id: str, sure_cards: int) -> None:
        """Jobs spread over the cards that the cluster has, and fill those before it is asked for more."""
        free = self._with_room(job_id)
        if not free or (self.jobs[free[0]] and len(self.jobs) < sure_cards):
            free = [card := self.new()]
            self.jobs[card], self.awaited[card] = set(), card.answer.remote()
            self.last_used[card] = time.monotonic()
        self.jobs[free[0]].add(job_id)

    def settle(self, sure_cards: int) -> dict[str, Any]:
        """The card of each job that can start. One that waits for a card may take another's room."""
        self.awaited = {c: ref for c, ref in self.awaited.items() if ray.wait([ref], timeout=0)[1]}
        waiting = {job_id: card for card in self.awaited for job_id in self.jobs[card]}
        for job_id, card in waiting.items():
            free = [other for other in self._with_room(job_id) if other not in self.awaited]
            if free and (not self.jobs[free[0]] or len(self.jobs) > sure_cards):
                self.jobs[card].remove(job_id)
                self.jobs[free[0]].add(job_id)
        placed: dict[str, Any] = {}
        for card, own in list(self.jobs.items()):
            if own:
                self.last_used[card] = time.monotonic()
            elif card in self.awaited or time.monotonic() > self.last_used[card] + IDLE_SECONDS:
                self._give_back(card)
            if card not in self.awaited:
                placed |= dict.fromkeys(own, card)
                self.crowded |= own if len(own) > 1 else set()
        return placed

    def leave(self, job: Job, has_died: bool) -> bool:
        """Returns whether it has had neighbours."""
        for card in [card for card, own in self.jobs.items() if job.id in own]:
            self.jobs[card].remove(job.id)
            card.drop.remote(job.id)
            if has_died and card not in self.awaited:
                self._give_back(card)
        had_neighbours = job.id in self.crowded
        self.crowded.discard(job.id)
        return had_neighbours

    def _give_back(self, card: Any) -> None:
        ray.kill(card)
        for by_card in (self.jobs, self.awaited, self.last_used):
            by_card.pop(card, None)

    def _with_room(self, job_id: str | None) -> list[Any]:
        most = 1 if job_id in self.suspects else self.runs
        free = [
            card for card, own in self.jobs.items() if len(own) < most and not own & self.suspects
        ]
        return sorted(free, key=lambda card: len(self.jobs[card]))
