"""What all workers of a sweep have in common."""

from collections.abc import Iterator
from dataclasses import dataclass

import ray

from cnicgan.execution.checkpointing import Update, work
from cnicgan.planning.jobs import Job

from .cluster import check_this_node
from .store_actor import RemoteStore

BEAT_SECONDS = 3.0


@dataclass(frozen=True)
class Surroundings:
    store: RemoteStore
    code_identity: str
    use_gpu: bool
    checkpoint_seconds: float

    @property
    def device(self) -> str:
        return "auto" if self.use_gpu else "cpu"

    def work(self, job: Job, each_step: bool = False) -> Iterator[Update]:
        check_this_node(self.code_identity)
        store = RemoteStore(self.store.actor)
        # In Ray's object store, so each node holds one copy, and only of those that it uses.
        dataset = ray.get(store.wait_for("dataset", job.dataset.fingerprint))
        seconds = self.checkpoint_seconds
        yield from work(job, dataset, store, self.device, store.report, seconds, each_step)
