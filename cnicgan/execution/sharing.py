"""Several jobs on one device. They take turns on the host, and overlap on a card's streams."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import torch

from ..parts.plugins import use_plugins
from ..parts.registry import is_built_in
from ..planning.jobs import Job, RunJob
from .checkpointing import Update

if TYPE_CHECKING:
    from .active_job import Task

# Torch hands out its streams from a pool of 32.
MOST_RUNS = 16
WARM_STEPS, TIMED_STEPS = 45, 10


@dataclass
class Turn:
    job: Job
    updates: Iterator[Update]
    stream: Any
    task: "Task | None" = None
    times: list[float] = field(default_factory=list)


class SharedDevice:
    def __init__(self, on_gpu: bool) -> None:
        self.on_gpu, self.turns = on_gpu, dict[str, Turn]()
        self.streams = [torch.cuda.Stream() if on_gpu else None for _ in range(MOST_RUNS)]
        self.capacity: int | None = None
        """How many runs it is worth holding, once one has been measured."""
        # Freeing one graph can free a workspace that another uses, so each stream keeps its last.
        self.retired: dict[Any, Any] = {}

    def add(self, job: Job, updates: Iterator[Update]) -> None:
        """`updates` come from `work`, after each step."""
        use_plugins(job.plugins)
        # Graphs share the state of torch's own generator, so those that may draw share a stream.
        draws = job.settings.get("gan.mislabel") or not all(map(is_built_in, job.parts()))
        taken = [turn.stream for turn in self.turns.values()]
        stream = self.streams[0] if draws else min(self.streams[1:], key=taken.count)
        self.turns[job.id] = Turn(job, updates, stream)

    def drop(self, job_id: str) -> None:
        if (turn := self.turns.pop(job_id, None)) and turn.task and turn.task.replay:
            graphs = self.retired.setdefault(turn.stream, [])
            graphs[:] = [*graphs[:1], turn.task.replay.graphs]

    def round(self) -> Iterator[tuple[str, Update]]:
        """One step of each job. Yields what is worth telling."""
        for job_id, turn in list(self.turns.items()):
            use_plugins(turn.job.plugins)
            with self._on(turn.stream):
                started, update = time.perf_counter(), next(turn.updates)
                turn.task = update.task or turn.task
                if update.task and self.capacity is None and isinstance(turn.job, RunJob):
                    self._measure(turn, started)
            if update.state != "stepped":
                if update.state != "running":
                    self.drop(job_id)
                yield job_id, update

    def _measure(self, turn: Turn, started: float) -> None:
        """The host can feed as many runs as the card's time for a step is a multiple of its own."""
        if not self.on_gpu:
            self.capacity = 1
        elif turn.task and turn.task.notes.step > WARM_STEPS:
            issued = time.perf_counter()
            turn.stream.synchronize()
            turn.times.append((time.perf_counter() - started) / (issued - started))
            if len(turn.times) >= TIMED_STEPS:
                by_time = round(sorted(turn.times)[TIMED_STEPS // 2] + 0.5)
                # Twice what it holds now, for phase 3 and for the evaluation.
                by_memory = 1 + torch.cuda.mem_get_info()[0] // (
                    2 * torch.cuda.max_memory_reserved()
                )
                self.capacity = min(by_time, by_memory, MOST_RUNS)

    def _on(self, stream: Any) -> AbstractContextManager:
        return torch.cuda.stream(stream) if self.on_gpu else nullcontext()
