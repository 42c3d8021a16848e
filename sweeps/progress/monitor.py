"""Follows a sweep: a live view on a terminal, plain lines elsewhere, and news for `status`."""

import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console, Group
from rich.live import Live

from cnicgan.evaluation.signs import warning_signs
from cnicgan.planning.jobs import Job, MeasureJob, RunJob
from cnicgan.storage.folder import CHECKPOINT
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import HeldFolder
from cnicgan.storage.states import saved_in, states_of

from . import display

PUBLISH_SECONDS = 2.0
PLAIN_LINE_SECONDS = 30.0
MAX_ROWS = 20
ENDINGS = ("done", "failed", "pruned", "cancelled")

Sort = tuple[str, str]


class Monitor:
    def __init__(self, console: Console, folder: HeldFolder) -> None:
        self.console, self.folder, self.total = console, folder, 0
        self.ended, self.unfinished, self.titles = Counter[str](), Counter[Sort](), dict[str, str]()
        self.endings: dict[str, str] = {}
        """By run id. A failed trial ends again if another arm draws it."""
        self.curves: dict[str, Document] = {}
        """For each run that has begun: its curves, its settings and any warning."""
        self.durations: dict[Sort, list[float]] = defaultdict(list)
        self.said: set[str] = set()
        self.live = Live(
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.published, self.printed = 0.0, time.monotonic()

    def expect(self, done: int, to_do: Counter[Sort], shared: Counter[Sort]) -> None:
        self.total += done + to_do.total()
        self.ended["done"] += done
        self.unfinished.update(to_do + shared)

    def add(self, run_id: str, title: str, is_done: bool) -> None:
        """Count a run that was not known at the start, unless it has been counted."""
        if run_id not in self.titles:
            self.titles[run_id] = title
            self.total += 1
            self.ended["done"] += is_done

    def drop(self, run_id: str, is_done: bool) -> None:
        del self.titles[run_id]
        self.total -= 1
        if ending := self.endings.pop(run_id, "done" if is_done else None):
            self.ended[ending] -= 1

    def reached(self, job: Job, curves: list[Document], signs: list[str]) -> None:
        """A run is flagged once for going wrong, and not at each later point."""
        if signs and not self.curves.get(job.id, {}).get("warning"):
            self.say(
                f"warning: {self.titles.get(job.id, job.title)} [{job.id}]: {' '.join(signs)}",
                "yellow",
            )
        self.curves[job.id] = {
            "curves": curves,
            "settings": job.settings,
            "warning": " ".join(signs),
        }

    @contextmanager
    def watching(self) -> Iterator[None]:
        if self.console.is_terminal:
            self.live.start()
        try:
            yield
        finally:
            with suppress(OSError):
                self.live.stop()
            self.say_warnings()

    def say(self, text: str, style: str | None = None) -> None:
        with suppress(OSError):  # A terminal that has gone must not keep runs from being saved.
            self.console.print(text, style=style)

    def say_once(self, text: str) -> None:
        if text not in self.said:
            self.said.add(text)
            self.say(text, "yellow")

    def say_warnings(self) -> None:
        for warning in self.folder.take_warnings():
            self.say_once(f"warning: {warning}")

    def announce(self, job: Job, state: str, findings: Document) -> None:
        name = self.titles.get(job.id, job.title)
        if isinstance(job, MeasureJob):
            self.ended["unmeasured"] += state == "failed"
            if state == "done":
                return
        if isinstance(job, RunJob):
            name += f" [{job.id}]"
            if state != "retrying":
                if job.id in self.endings:
                    self.ended[self.endings[job.id]] -= 1
                self.endings[job.id] = state
                self.ended[state] += 1
        if state != "retrying":
            self.unfinished[job.sort] -= 1
        if state == "done" and not findings.keys() & {"trained_as", "remark"}:
            self.durations[job.sort].append(findings["seconds"])
        style = {"failed": "red", "retrying": "yellow"}.get(state)
        outcome = findings.get("remark") or (display.summary(findings) if findings else "")
        if state == "cancelled" and (saved := saved_in(self.folder.path / job.folder / CHECKPOINT)):
            outcome = display.reached(saved.step, saved.steps)
        self.say(f"{state:<8} {name}" + f": {outcome}" * bool(outcome), style)
        for machine in findings.get("provenance", {}).get("machines", ())[-1:]:
            if "eager" in machine:
                self.say_once(f"Steps are not replayed, which is slower: {machine['eager']}.")
        if isinstance(job, RunJob) and state == "done":
            for sign in warning_signs(findings | {"data": vars(job.dataset)}):
                self.say(f"warning: {name}: {sign}", "yellow")

    def announce_interrupted(self) -> None:
        for run_id, state in states_of(self.folder, self.folder.statuses(), None).items():
            if state.name == "interrupted" and (run_id in self.titles or run_id in self.curves):
                name = f"{self.titles.get(run_id, '')} [{run_id}]".strip()
                self.say(f"interrupted {name}: {display.reached(state.step, state.steps)}")

    def show(self, running: list[Document]) -> None:
        self.say_warnings()
        running = [
            job
            | {"title": self.titles.get(job["id"], job["title"])}
            | self.curves.get(job["id"], {})
            for job in running
        ]
        now, seconds_left = time.monotonic(), self._seconds_left(running)
        if now - self.published >= PUBLISH_SECONDS:
            self.published = now
            self.folder.publish(running, seconds_left)
        runs = sum(job.get("kind") == "run" for job in running)
        waiting = max(0, self.total - runs - sum(self.ended[state] for state in ENDINGS))
        headline = f"{self.tally()}, {runs} running, {waiting} waiting"
        headline += f", {display.time_left(seconds_left)}"
        if self.console.is_terminal:
            with suppress(OSError):
                table = display.progress_table(running[:MAX_ROWS])
                self.live.update(Group(headline, table), refresh=True)
        elif now - self.printed >= PLAIN_LINE_SECONDS:
            self.printed = now
            self.say("\n  ".join([headline, *map(display.progress_line, running[:MAX_ROWS])]))

    def tally(self) -> str:
        rare = "".join(f", {self.ended[s]} {s}" for s in ("pruned", "cancelled") if self.ended[s])
        return (
            f"{self.ended['done']} of {self.total} runs done{rare}, {self.ended['failed']} failed"
        )

    def _seconds_left(self, running: list[Document]) -> float | None:
        """Each job to come is taken to last as long as those of its sort so far."""
        durations = {sort: list(seconds) for sort, seconds in self.durations.items()}
        waiting, left = self.unfinished.copy(), []
        for progress in running:
            if progress["step"] > 0:
                whole = progress["seconds"] * progress["steps"] / progress["step"]
                left.append(whole - progress["seconds"])
                durations.setdefault(progress["sort"], []).append(whole)
                waiting[progress["sort"]] -= 1
        means = {sort: statistics.fmean(seconds) for sort, seconds in durations.items()}
        if not left:
            return None
        usual = statistics.fmean(means.values())
        to_come = sum(means.get(sort, usual) * count for sort, count in (+waiting).items())
        return max(*left, (sum(left) + to_come) / len(running))
