"""The Ray Tune trainable: one whole alternating run, or one piece of the work that runs share."""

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
    """What all trials of a sweep have in common."""

    store: RemoteStore
    datasets: dict[str, ray.ObjectRef]
    """In Ray's object store, so each node holds one copy, and only of those that it uses."""
    code_identity: str
    use_gpu: bool
    checkpoint_seconds: float


class Run(tune.Trainable):
    """Each step trains to the next point of the curves. Checkpoints go to the store, not Tune."""

    def setup(self, config: dict[str, Any], surroundings: Surroundings) -> None:  # type: ignore[override]
        self.surroundings = surroundings
        if not surroundings.use_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Ray leaves them all visible.
        self.job_id, self.ended = config["job"].id, threading.Event()
        me = ray.get_runtime_context().current_actor
        threading.Thread(target=self._beat, args=[me], daemon=True).start()
        self.reset_config(config)

    def cleanup(self) -> None:
        self.ended.set()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.job_id, self.updates = new_config["job"].id, self._work(new_config["job"])
        return True

    def step(self) -> dict[str, Any]:
        try:
            update = next(self.updates)
        except CniCganError as error:
            return {"done": True, "update": Update("stopped"), "trouble": error}
        if update.spoiled:
            # Tune does not reuse the actor of a trial that raised, and the job counts as lost.
            raise RuntimeError(" ".join(update.findings["error"].split()))
        return {"done": update.state != "running", "update": update, "trouble": None}

    def _beat(self, me: Any) -> None:
        """From a thread of its own, so that a long step is not taken for a frozen process."""
        while True:
            self.surroundings.store.actor.beat.remote(self.job_id, me)
            if self.ended.wait(BEAT_SECONDS):
                return

    def _work(self, job: Job) -> Iterator[Update]:
        shared = self.surroundings
        check_this_node(shared.code_identity)
        dataset = ray.get(shared.datasets[job.dataset.fingerprint])
        device, store = "auto" if shared.use_gpu else "cpu", shared.store
        yield from work(job, dataset, store, device, store.report, shared.checkpoint_seconds)
