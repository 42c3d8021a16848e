"""Passes on what runs have reached: to TensorBoard, to the trackers, and to the report's page."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import Thread

from cnicgan.evaluation.signs import warning_signs
from cnicgan.execution.checkpointing import Update
from cnicgan.planning.jobs import Job, RunJob
from cnicgan.storage.atomic import write_atomically
from cnicgan.storage.folder import LATEST_SAMPLES
from cnicgan.storage.formats import Document

from ..files.points import measured
from .monitor import Monitor
from .tensorboard import events_file, export_curves
from .trackers import Trackers

# The page waits this many times as long as it took, so it costs under 2% of one core.
PAGE_PAUSE, LEAST_PAGE_SECONDS = 60, 10.0


class Following:
    def __init__(
        self, monitor: Monitor, trackers: Trackers, renew_page: Callable[[Path], object] | None
    ) -> None:
        self.monitor, self.folder, self.trackers = monitor, monitor.folder, trackers
        self.renew_page, self.renewing = renew_page, Thread()
        self.has_page = False
        self.page_is_due = time.monotonic() + LEAST_PAGE_SECONDS
        self.unsent: dict[str, tuple[Job, str]] = {}
        """Runs that have ended, until they have been measured."""

    def point(self, job: Job, update: Update) -> None:
        curves = update.findings["curves"]
        export_curves(events_file(self.folder, job.id, job.settings), curves)
        if update.picture:
            write_atomically(self.folder.place(job.id) / LATEST_SAMPLES, update.picture)
        self.monitor.reached(
            job, curves, warning_signs({"curves": curves, "data": vars(job.dataset)})
        )
        self.trackers.send(self._named(job) | {"curves": curves})

    def ended(self, job: Job, state: str, findings: Document) -> None:
        self.monitor.announce(job, state, findings)
        if isinstance(job, RunJob) and state != "retrying":
            export_curves(
                events_file(self.folder, job.id, job.settings), findings.get("curves", [])
            )
            if state != "cancelled" or job.id in self.monitor.curves:
                self.unsent[job.id] = job, state

    def send_ended(self, is_pending: Callable[[str], bool] = lambda run_id: False) -> None:
        for run_id in [run_id for run_id in self.unsent if not is_pending(run_id)]:
            job, state = self.unsent.pop(run_id)
            record = (self.trackers.names and measured(self.folder, run_id)) or {}
            self.trackers.send({"curves": []} | record | self._named(job) | {"status": state})

    def turn(self) -> None:
        if self.renew_page and time.monotonic() > self.page_is_due and not self.renewing.is_alive():
            self.renewing = Thread(target=self._renew, args=[self.renew_page], daemon=True)
            self.renewing.start()

    def close(self, seconds: float) -> None:
        self.send_ended()
        self.trackers.close(seconds)
        if self.renewing.is_alive():
            self.renewing.join(seconds)

    def _renew(self, renew: Callable[[Path], object]) -> None:
        started, is_first, self.has_page = time.thread_time(), not self.has_page, True
        try:
            renew(self.folder.path)
        except Exception as error:  # The runs matter more.
            self.folder.warnings.append(f"the report's page could not be renewed: {error}")
        # The first time is mostly imports, which the last report would have had to make.
        spent = 0 if is_first else time.thread_time() - started
        self.page_is_due = time.monotonic() + max(LEAST_PAGE_SECONDS, PAGE_PAUSE * spent)

    def _named(self, job: Job) -> Document:
        title = self.monitor.titles.get(job.id, job.title)
        return {"run_id": job.id, "title": title, "settings": job.settings}
