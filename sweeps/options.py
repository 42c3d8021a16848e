"""Where a sweep runs and with what. None of this enters a run's id."""

import math
import os
from dataclasses import dataclass, field

from cnicgan.errors import InputError
from cnicgan.execution.checkpointing import CHECKPOINT_SECONDS


def _checkpoint_seconds() -> float:
    given = os.environ.get("CNICGAN_CHECKPOINT_SECONDS", CHECKPOINT_SECONDS)
    try:
        return float(given)
    except ValueError:
        raise InputError(f"CNICGAN_CHECKPOINT_SECONDS is {given!r}. Give a number.") from None


@dataclass(frozen=True)
class Options:
    address: str | None = None
    cpus_per_run: float | None = None
    gpus_per_run: float | None = None
    max_concurrent: int | None = None
    checkpoint_seconds: float = field(default_factory=_checkpoint_seconds)

    def __post_init__(self) -> None:
        cpus, gpus = self.cpus_per_run, self.gpus_per_run
        if cpus is not None and not (0.01 <= cpus < math.inf and (cpus < 1 or cpus % 1 == 0)):
            raise InputError(f"--cpus-per-run {cpus:g}: give a whole number, or a fraction of one.")
        if gpus and not (0.01 <= gpus <= 1):
            raise InputError(f"--gpus-per-run {gpus:g}: give 0, 1, or a fraction such as 0.25.")
        if self.max_concurrent is not None and self.max_concurrent < 1:
            raise InputError(f"--max-concurrent {self.max_concurrent}: give 1 or more.")
