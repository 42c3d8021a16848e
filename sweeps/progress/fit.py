"""The stage that `cnicgan fit` is in, and the time that it has left."""

import time

from rich.console import Group
from rich.live import Live

from cnicgan.api.fit import Fit
from cnicgan.planning.jobs import Job, NeighboursJob, PretrainJob, PriorJob, StudentJob, stages
from cnicgan.storage.formats import Document
from cnicgan.training import prior

from . import display
from .monitor import PLAIN_LINE_SECONDS

STAGE_NAMES = {
    "features": "encoding the images",
    "prior": "estimating π",
    "pretrain": "training the classifier",
    "neighbours": "finding each image's neighbours",
    "student": "training a student of the neighbours",
    "run": "alternating training",
}


class FitProgress:
    def __init__(self, fit: Fit, live: Live) -> None:
        self.live, self.encodes = live, fit.encoder is not None
        self.stages = {stage.id: stage for stage in stages(fit.job)}
        self.order = ["features"] * self.encodes + list(self.stages)
        self.first_seen: dict[str, tuple[float, int]] = {}
        self.printed = 0.0

    def show(self, progress: Document) -> None:
        key, now = progress["id"], time.monotonic()
        if key not in self.first_seen:
            self.first_seen[key], self.printed = (now, progress["step"]), 0.0
        kind = self.stages[key].kind if key in self.stages else key
        title = f"{self.order.index(key) + 1}/{len(self.order)} {STAGE_NAMES[kind]}"
        shown = progress | {"title": title, "accuracy": None}
        started, first_step = self.first_seen[key]
        if progress["step"] == first_step:
            return
        left = self._time_left(progress, (now - started) / (progress["step"] - first_step))
        if self.live.console.is_terminal:
            self.live.update(Group(display.progress_table([shown]), f"  {left}"), refresh=True)
        elif not self.printed or now - self.printed >= PLAIN_LINE_SECONDS:
            self.printed = now
            self.live.console.print(f"{display.progress_line(shown)}, {left}")

    def _time_left(self, progress: Document, step_seconds: float) -> str:
        key, of_stage = progress["id"], (progress["steps"] - progress["step"]) * step_seconds
        later = self.order[self.order.index(key) + 1 :]
        if self.encodes or not later:  # An encoder's stages say nothing of each other's speed.
            return display.time_left(of_stage) + " of this stage" * bool(later)
        to_come = sum(_effort(self.stages[other]) for other in later) / _effort(self.stages[key])
        return display.time_left(of_stage + to_come * progress["steps"] * step_seconds)


def _effort(stage: Job) -> float:
    """In images through the classifier. One through the GAN costs about three."""
    settings = stage.settings
    if isinstance(stage, PriorJob):
        return settings["estimate.steps"] * prior.FOLDS * 2 * prior.BATCH_SIZE
    if isinstance(stage, NeighboursJob):
        return stage.dataset.size
    if isinstance(stage, StudentJob):
        steps = settings["neighbours.student_length"] * settings["pretrain.steps"]
        return steps * settings["neighbours.student_batch"]
    consistent = settings.get("consistency.batch_size", 0)
    group = "pretrain" if isinstance(stage, PretrainJob) else "retrain"
    real = sum(settings.get(f"{group}.{kind}_batch", 0) for kind in ("positive", "unlabeled"))
    if isinstance(stage, PretrainJob):
        return settings["pretrain.steps"] * (real + consistent)
    generated, start = settings.get("gan.batch_size", 0), settings.get("retrain.start", 1)
    return settings.get("steps", 0) * (
        3 * generated + (1 - start) * (real + generated + consistent)
    )
