"""The results folder as workers reach it: an actor on the driver's node. So they need no disk."""

import time
from pathlib import Path
from typing import Any

import ray

from cnicgan.data.loading import Dataset
from cnicgan.errors import CniCganError, InputError
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import LIVE

from .cluster import on_node


class StoreActor(ResultsFolder):
    """All that it keeps in memory is sent again every second, so it can be restarted freely."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, owner=True)
        self.progress: dict[str, Document] = {}
        self.stopping, self.cancelled = False, set[str]()
        self.dataset_refs: dict[str, ray.ObjectRef] = {}
        self.workers: dict[str, tuple[Any, int]] = {}
        """For each job, its worker, and the checks since that last gave a sign of life."""

    def beat(self, job_id: str, worker: Any) -> None:
        self.workers[job_id] = worker, 0

    def end_silent(self, in_flight: list[str], patience: int) -> list[str]:
        """Kill the workers that have been silent for so many calls of this, and name their jobs.

        Calls and not seconds, so that suspending the whole sweep makes no worker look frozen.
        """
        self.workers = {job: (w, n + 1) for job, (w, n) in self.workers.items() if job in in_flight}
        silent = [job for job, (_, calls) in self.workers.items() if calls > patience]
        for job in silent:
            ray.kill(self.workers.pop(job)[0])
        return silent

    def report(self, progress: Document) -> bool:
        """From a worker. The answer is whether it should save and stop."""
        self.progress[progress["id"]] = progress
        return self.stopping or progress["id"] in self.cancelled

    def dataset_ref(self, fingerprint: str) -> list[ray.ObjectRef]:
        """In a list, which is empty until the driver has sent it."""
        return [self.dataset_refs[fingerprint]] if fingerprint in self.dataset_refs else []

    def poll(
        self, in_flight: list[str], stopping: bool, cancelled: set[str], dataset_refs: dict
    ) -> tuple[list[Document], list[str]]:
        """From the driver. The answer is the progress of those jobs, and any warnings."""
        self.stopping, self.cancelled, self.dataset_refs = stopping, cancelled, dataset_refs
        self.progress = {job: self.progress[job] for job in in_flight if job in self.progress}
        return list(self.progress.values()), self.take_warnings()


class RemoteStore:
    """Calls the actor's methods as if it were the folder."""

    def __init__(self, actor: Any) -> None:
        self.actor = actor
        self.answer: ray.ObjectRef | None = None

    @classmethod
    def start(cls, folder: ResultsFolder) -> "RemoteStore":
        here = on_node(ray.get_runtime_context().get_node_id())
        options = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)
        return cls(options(StoreActor).options(scheduling_strategy=here).remote(folder.path))

    def check_sees(self, folder: ResultsFolder) -> None:
        if not self.call("read", LIVE):
            raise InputError(
                f"Ray's processes on this node cannot see {folder.path}. Run the command on a node "
                "of the cluster, in the same container as its Ray, or choose another --out."
            )

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            return ray.get(getattr(self.actor, method).remote(*arguments))
        except ray.exceptions.RayTaskError as error:
            raise (error.cause if isinstance(error.cause, CniCganError) else error) from None

    def dataset(self, fingerprint: str) -> Dataset:
        """From Ray's object store, so that each node holds one copy, and only if it uses it."""
        while not (found := self.call("dataset_ref", fingerprint)):
            time.sleep(0.1)  # A store that was restarted has it again within a second.
        return ray.get(found[0])

    def arrays(self, folder: str, name: str) -> bytes | None:
        return self.call("arrays", folder, name)

    def save_checkpoint(self, folder: str, data: bytes) -> None:
        self.call("save_checkpoint", folder, data)

    def save_shared(self, folder: str, weights: bytes) -> None:
        self.call("save_shared", folder, weights)

    def save_run(self, record: Document, files: dict[str, bytes]) -> None:
        self.call("save_run", record, files)

    def save_measures(self, run_id: str, measures: list[Document]) -> None:
        self.call("save_measures", run_id, measures)

    def report(self, progress: Document) -> bool:
        """Training does not wait for the store: the answer is the one to the report before."""
        stop = False
        if self.answer is not None:
            if not ray.wait([self.answer], timeout=0)[0]:
                return False
            stop = ray.get(self.answer)
        self.answer = self.actor.report.remote(progress)
        return stop
