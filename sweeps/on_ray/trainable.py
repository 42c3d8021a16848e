"""The Ray Tune trainable: one whole alternating run, or one piece of the work that runs share."""

import gc
import os
import threading
from collections.abc import Iterator
from typing import Any

import ray
from ray import tune

from cnicgan.errors import CniCganError
from cnicgan.execution.checkpointing import Update
from cnicgan.planning.jobs import Job

from .surroundings import BEAT_SECONDS, Surroundings


class Run(tune.Trainable):
    """Each step trains to the next point of the curves. Checkpoints go to the store, not Tune.

    With `on_a_card`, the worker of that card trains, and this one only follows it.
    """

    def setup(self, config: dict[str, Any], surroundings: Surroundings) -> None:  # type: ignore[override]
        self.surroundings, self.capacity = surroundings, None
        gc.set_threshold(
            100_000
        )  # Collecting is a large part of the time that torch takes to load.
        if not surroundings.use_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Ray leaves them all visible.
        self.job_id, self.ended = config["job"].id, threading.Event()
        self.me = ray.get_runtime_context().current_actor
        if not config["on_a_card"]:
            threading.Thread(target=self._beat, daemon=True).start()
        self.reset_config(config)

    def cleanup(self) -> None:
        self.ended.set()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.job_id = (job := new_config["job"]).id
        if new_config["on_a_card"]:
            self.updates = self._follow(job)
        else:  # Only a job that has given a sign of life can be missed.
            self.surroundings.store.actor.beat.remote(job.id, self.me)
            self.updates = self.surroundings.work(job)
        return True

    def step(self) -> dict[str, Any]:
        try:
            update = next(self.updates)
        except CniCganError as error:
            return {"done": True, "update": Update("stopped"), "trouble": error}
        if update.spoiled:
            # Tune does not reuse the actor of a trial that raised, and the job counts as lost.
            raise RuntimeError(" ".join(update.findings["error"].split()))
        done = update.state != "running"
        return {"done": done, "update": update, "trouble": None, "capacity": self.capacity}

    def _beat(self) -> None:
        """From a thread of its own, so that a long step is not taken for a frozen process."""
        while not self.ended.wait(BEAT_SECONDS):
            self.surroundings.store.actor.beat.remote(self.job_id, self.me)

    def _follow(self, job: Job) -> Iterator[Update]:
        card = self.surroundings.store.wait_for("card", job.id)
        ray.get(card.start.remote(job))
        self.surroundings.store.actor.beat.remote(job.id, card)
        while True:
            update, self.capacity = ray.get(card.next_update.remote(job.id))
            if isinstance(update, CniCganError):
                raise update
            yield update
