"""Where a sweep runs and with what. None of this enters a run's id."""

import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from cnicgan.errors import InputError
from cnicgan.execution.checkpointing import CHECKPOINT_SECONDS

SILENT_SECONDS, MOST_RUNS_ON_A_CARD = 60.0, 100


def _seconds(variable: str, default: float) -> Any:
    def read() -> float:
        with suppress(ValueError):
            if (seconds := float(os.environ.get(variable, default))) >= 0:
                return min(seconds, 1e9)
        raise InputError(f"{variable} is {os.environ[variable]!r}. Give a number.")

    return field(default_factory=read)


@dataclass(frozen=True)
class Options:
    address: str | None = None
    cpus_per_run: float | None = None
    gpus_per_run: float | None = None
    max_concurrent: int | None = None
    runs_per_card: int | None = None
    replay: bool = False
    checkpoint_seconds: float = _seconds("CNICGAN_CHECKPOINT_SECONDS", CHECKPOINT_SECONDS)
    silent_seconds: float = _seconds("CNICGAN_SILENT_SECONDS", SILENT_SECONDS)

    @property
    def gpu_share(self) -> float | None:
        """Of a card, for each run. None leaves it to whether the cluster has GPUs."""
        return 1 / self.runs_per_card if self.runs_per_card else self.gpus_per_run

    def __post_init__(self) -> None:
        cpus, gpus = self.cpus_per_run, self.gpus_per_run
        if cpus is not None and not (0.01 <= cpus < math.inf and (cpus < 1 or cpus % 1 == 0)):
            raise InputError(f"--cpus-per-run {cpus:g}: give a whole number, or a fraction of one.")
        if gpus and not (0.01 <= gpus <= 1):
            raise InputError(f"--gpus-per-run {gpus:g}: give 0, 1, or a fraction such as 0.25.")
        if self.runs_per_card is not None and not 1 <= self.runs_per_card <= MOST_RUNS_ON_A_CARD:
            raise InputError(
                f"--runs-per-card {self.runs_per_card}: give 1 to {MOST_RUNS_ON_A_CARD}."
            )
        if self.runs_per_card and gpus is not None:
            raise InputError("--runs-per-card and --gpus-per-run both divide a card. Keep one.")
        if self.max_concurrent is not None and self.max_concurrent < 1:
            raise InputError(f"--max-concurrent {self.max_concurrent}: give 1 or more.")
