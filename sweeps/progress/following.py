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
from cnicgan.storage.states import mark_cancelled

from ..files.points import measured
from .monitor import Monitor
from .tensorboard import events_file, export_curves
from .trackers import Trackers

# The page waits this many times as long as it took, so it costs under 2% of one core.
PAGE_PAUSE, LEAST_PAGE_SECONDS = 60, 10.0
REPORT = "report"


class Following:
    def __init__(
        self, monitor: Monitor, trackers: Trackers, renew_page: Callable[[Path], object] | None
    ) -> None:
        self.monitor, self.folder, self.trackers = monitor, monitor.folder, trackers
        self.renew_page, self.renewing = renew_page, Thread()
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
        self._pass_on_warnings()

    def ended(self, job: Job, state: str, findings: Document) -> None:
        if state == "cancelled":
            mark_cancelled(self.folder, job.id)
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

    def open_page(self) -> None:
        """Write the page before the first run, and say where it is."""
        self._renew()
        # That was mostly imports, and so says nothing of how long later renewals take.
        self.page_is_due = time.monotonic() + LEAST_PAGE_SECONDS
        self.monitor.say(
            f"Follow it in a browser: {(self.folder.path / REPORT / 'index.html').as_uri()}"
        )

    def renew_page_if_due(self) -> None:
        if time.monotonic() > self.page_is_due and not self.renewing.is_alive():
            self.renewing = Thread(target=self._renew, daemon=True)
            self.renewing.start()

    def close_page(self) -> None:
        """After a stop, which no report follows."""
        if not self.renewing.is_alive():
            self._renew()

    def flush(self, seconds: float) -> None:
        self.send_ended()
        self.trackers.flush(seconds)
        self._pass_on_warnings()
        if self.renewing.is_alive():
            self.renewing.join(seconds)

    def _renew(self) -> None:
        started = time.thread_time()
        try:
            if self.renew_page:
                self.renew_page(self.folder.path)
        except Exception as error:  # The runs matter more.
            self.folder.warnings.append(f"the report's page could not be renewed: {error}")
        spent = time.thread_time() - started
        self.page_is_due = time.monotonic() + max(LEAST_PAGE_SECONDS, PAGE_PAUSE * spent)

    def _pass_on_warnings(self) -> None:
        while self.trackers.warnings:
            self.folder.warnings.append(self.trackers.warnings.popleft())

    def _named(self, job: Job) -> Document:
        title = self.monitor.titles.get(job.id, job.title)
        return {"run_id": job.id, "title": title, "settings": job.settings}
