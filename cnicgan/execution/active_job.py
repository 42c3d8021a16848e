"""A job in progress: it steps, measures itself, and turns into bytes and back."""

import math
import platform
import time
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from .. import __version__
from ..data.loading import Dataset
from ..errors import DivergedError, RunError, notify
from ..evaluation.metrics import Metrics
from ..nn import hardware
from ..parts.plugins import use_plugins
from ..parts.registry import is_built_in
from ..planning.inputs import JUDGING
from ..planning.jobs import Job
from ..planning.settings import as_config, is_among
from ..randomness import stream
from ..storage.formats import Document, array_checksum, dump_arrays, load_arrays
from .replay import Replay
from .weights import arrays_of, tensors_of

if TYPE_CHECKING:
    from .checkpointing import Store

# Reading a loss makes a GPU wait, so it is done only this often.
STEPS_BETWEEN_CHECKS = 20


@dataclass
class Notes:
    """The part of a task's state that is no tensor."""

    precision: str
    step: int = 0
    steps: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    """Unlike `seconds`, it does not grow when the machine is busy. On a GPU it is the time held."""
    evaluation_seconds: float = 0.0
    curves: list[Metrics] = field(default_factory=list)
    recent_losses: dict[str, list[float]] = field(default_factory=dict)
    """Sum and count of each loss since the last point of the curves."""
    machines: list[Document] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    weights: bytes
    findings: Document
    samples: bytes | None = None


class Task:
    """`build`, `measure` and `conclude` are what differs between kinds of job."""

    training: Any
    steps: int
    curve_steps: frozenset[int] = frozenset()
    uses_run_precision = True
    """An oracle and a measurement serve runs with any precision and any number of threads."""

    def __init__(
        self,
        job: Job,
        dataset: Dataset,
        shared: dict[str, bytes],
        device: str,
        checkpoint: bytes | None = None,
    ) -> None:
        """`shared` has the weights of each kind of job that this one needs."""
        use_plugins(job.plugins)
        self.job, self.dataset = job, dataset
        for_training = {n: v for n, v in job.settings.items() if not is_among(n, JUDGING)}
        self.config = as_config(for_training, job.parts())
        self.judging = as_config(job.settings, ())
        """With the settings that only the evaluation may read."""
        self.shared = {kind: load_arrays(data) for kind, data in shared.items()}
        # Processors round differently, so one id can stand for several sets of weights.
        self.checksums = {need.id: array_checksum(self.shared[need.kind][0]) for need in job.needs}
        state, saved = load_arrays(checkpoint) if checkpoint else (None, {})
        precision, threads = "float32", 1
        if self.uses_run_precision:
            precision, threads = self.precision(), self.config.threads
        self.hardware = hardware.set_up(device, saved.get("precision", precision), threads)
        self.notes = Notes(**saved) if saved else Notes(self.hardware.precision)
        self.notes.machines.append(
            {
                "from_step": self.notes.step,
                "device": self.hardware.name,
                "cnicgan": __version__,
                "torch": str(torch.__version__),
                "numpy": np.__version__,
                "python": platform.python_version(),
            }
        )
        self.unread: list[dict[str, Tensor]] = []
        self.started = time.perf_counter() - self.notes.seconds
        self.cpu_started = self.hardware.clock() - self.notes.cpu_seconds
        self.build()
        if state:
            self.training.load_state_dict(tensors_of(state))
        self.replay: Replay | None = None

    def replay_steps(self) -> None:
        """Replay the steps from now on, unless a user's part does not allow it."""
        machine = self.notes.machines[-1]

        def give_up(reason: str) -> None:  # Without `self`, so that no cycle keeps the task alive.
            machine["eager"] = reason
            notify(f"steps are not replayed, which is slower: {reason}.")

        for part in self.job.parts():
            if not (is_built_in(part) or part.can_be_replayed):
                return give_up(f"the {part.kind} {part.name} does not set `can_be_replayed`")
        self.replay = Replay(self.training, give_up)

    def precision(self) -> str:
        return self.config.precision

    def build(self) -> None:
        raise NotImplementedError

    def measure(self) -> Metrics:
        """One point of the curves."""
        return {}

    def picture(self) -> bytes | None:
        """A PNG of what the generator draws by now, if there is one."""
        return None

    def conclude(self) -> Outcome:
        raise NotImplementedError

    def keep(self, outcome: Outcome, store: "Store") -> Document:
        """Hand the outcome to the store. Returns what there is to tell of it."""
        store.save_shared(self.job.folder, outcome.weights)
        return self.history()

    @property
    def done(self) -> bool:
        return self.notes.step >= self.steps

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    @property
    def cpu_seconds(self) -> float:
        return self.hardware.clock() - self.cpu_started

    def advance(self) -> Metrics | None:
        """Train one step. Returns the new point of the curves, if there is one."""
        if self.notes.step == 0 and 0 in self.curve_steps:
            self._add_point()
        # So dropout draws the same in a resumed run, with no state to save.
        random = stream(
            self.job.settings.get("seed", 0), f"torch in {self.job.kind}", self.notes.step
        )
        seed = int(random.integers(2**63))
        if self.replay:
            self.unread.append(self.replay.step(self.notes.step, seed))
        else:
            self.hardware.seed(seed)
            self.unread.append(self.training.step(self.notes.step))
        self.notes.step += 1
        if self.notes.step % STEPS_BETWEEN_CHECKS == 0 or self.done:
            self._read_losses()
        return self._add_point() if self.notes.step in self.curve_steps else None

    def checkpoint(self) -> bytes:
        self._read_losses()
        self.notes.steps = self.steps
        self.notes.seconds, self.notes.cpu_seconds = self.seconds, self.cpu_seconds
        return dump_arrays(arrays_of(self.training.state_dict()), vars(self.notes))

    def history(self) -> Document:
        """What a record says of how the run went, however it ended."""
        notes, shared = self.notes, dict[str, float]()
        for need in self.job.needs:
            theirs = self.shared[need.kind][1]
            shared |= theirs.get("shared_cpu_seconds", {}) | {need.id: theirs.get("cpu_seconds", 0)}
        return {
            "seconds": round(self.seconds, 2),
            "cpu_seconds": round(self.cpu_seconds, 2),
            "shared_cpu_seconds": shared,
            "shared_checksums": self.checksums,
            "evaluation_seconds": round(notes.evaluation_seconds, 2),
            "curves": notes.curves,
            "provenance": {"precision": notes.precision, "machines": notes.machines},
        }

    def _read_losses(self) -> None:
        unread, self.unread = self.unread, []
        pending = [loss.float() for losses in unread for loss in losses.values()]
        values = iter(torch.stack(pending).tolist() if pending else ())  # One wait for all.
        for step, losses in enumerate(unread, self.notes.step - len(unread) + 1):
            for name in losses:
                if not math.isfinite(value := next(values)):
                    raise DivergedError(f"{name} became {value} (not finite) in step {step}")
                total, count = self.notes.recent_losses.get(name, (0.0, 0))
                self.notes.recent_losses[name] = [total + value, count + 1]

    def _add_point(self) -> Metrics:
        self._read_losses()
        started = time.perf_counter()
        losses = {name: total / count for name, (total, count) in self.notes.recent_losses.items()}
        measured = self.measure()
        for name in losses.keys() & {"step", *measured}:
            raise RunError(f"the curves have a value called {name} already. Log another name.")
        # Five decimals would wipe out a small value that a method logs.
        point = {name: round(v, 5) or float(f"{v:.3g}") for name, v in (losses | measured).items()}
        self.notes.curves.append({"step": self.notes.step, **point})
        self.notes.recent_losses = {}
        self.notes.evaluation_seconds += time.perf_counter() - started
        return self.notes.curves[-1]


def task_of(job: Job) -> type[Task]:
    return resolve_name(f"{__package__}.{job.task}")
