"""The Ray Tune trainable: one whole alternating run, or one piece of the work that runs share."""

import gc
import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import ray
from ray import tune

from cnicgan.errors import CniCganError
from cnicgan.execution.checkpointing import Update, work
from cnicgan.planning.jobs import Job

from .cluster import check_this_node
from .store_actor import RemoteStore

BEAT_SECONDS = 3.0


@dataclass(frozen=True)
class Surroundings:
    """What all workers of a sweep have in common."""

    store: RemoteStore
    code_identity: str
    use_gpu: bool
    checkpoint_seconds: float
    replay: bool


class Run(tune.Trainable):
    """Each step trains to the next point of the curves. Checkpoints go to the store, not Tune."""

    def setup(self, config: dict[str, Any], surroundings: Surroundings) -> None:  # type: ignore[override]
        self.surroundings = surroundings
        # Collecting is a large part of the time that torch takes to load.
        gc.set_threshold(100_000)
        if not surroundings.use_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Ray leaves them all visible.
        self.ended, self.me = threading.Event(), ray.get_runtime_context().current_actor
        self.reset_config(config)
        threading.Thread(target=self._beat, daemon=True).start()

    def cleanup(self) -> None:
        self.ended.set()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.job_id = (job := new_config["job"]).id
        # Only a job that has given a sign of life can be missed.
        self.surroundings.store.actor.beat.remote(job.id, self.me)
        self.updates = self._work(job)
        if self.surroundings.use_gpu:
            gc.collect()  # The last job's tensors must leave the card before this one's arrive.
        return True

    def step(self) -> dict[str, Any]:
        try:
            update = next(self.updates)
        except CniCganError as error:
            return {"done": True, "update": Update("stopped"), "trouble": error}
        if update.needs_new_process:
            # Tune does not reuse the actor of a trial that raised, and the job counts as lost.
            raise RuntimeError(" ".join(update.findings["error"].split()))
        return {"done": update.state != "running", "update": update, "trouble": None}

    def _work(self, job: Job) -> Iterator[Update]:
        given = self.surroundings
        check_this_node(given.code_identity)
        store, device = RemoteStore(given.store.actor), "auto" if given.use_gpu else "cpu"
        dataset, seconds = store.dataset(job.dataset.fingerprint), given.checkpoint_seconds
        yield from work(job, dataset, store, device, store.report, seconds, given.replay)

    def _beat(self) -> None:
        """From a separate thread, so that a long step is not taken for a frozen process."""
        while not self.ended.wait(BEAT_SECONDS):
            self.surroundings.store.actor.beat.remote(self.job_id, self.me)
