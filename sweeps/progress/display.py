"""How progress and results read on a terminal. Users' text is never taken for markup."""

import os
import sys

from rich.console import Console
from rich.progress_bar import ProgressBar
from rich.table import Table

from cnicgan.storage.formats import Document
from cnicgan.storage.states import failure_of

HEADLINE_METRICS = {
    "pu_accuracy": "PU accuracy",
    "generator_label_accuracy": "generator label accuracy",
    "validation_accuracy": "validation",
    "proxy_accuracy": "proxy",
    "proxy_auc": "proxy AUC",
}


class _Unbreakable(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit, and a run would lose what it has not saved."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def new_console(aside: bool = False) -> Console:
    """It writes to a copy of standard output, which stays put while Ray's output goes to a log."""
    file = os.fdopen(os.dup(2 if aside else 1), "w", encoding=sys.stdout.encoding, errors="replace")
    return _Unbreakable(file=file, markup=False, highlight=False, emoji=False, soft_wrap=True)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def time_left(seconds: float | None) -> str:
    return "time left unknown" if seconds is None else f"about {duration(seconds)} left"


def summary(findings: Document) -> str:
    if "error" in findings:
        return " ".join(failure_of(findings).split())
    metrics = findings.get("metrics", {})
    if (
        "validation_accuracy" in metrics
    ):  # A trial: seeing its test accuracy invites choosing by it.
        metrics = {name: value for name, value in metrics.items() if name != "pu_accuracy"}
    parts = [f"{label} {metrics[n]:.2%}" for n, label in HEADLINE_METRICS.items() if n in metrics]
    source = findings.get("trained_as")
    return ", ".join(
        [*parts, f"with the weights of {source}" if source else duration(findings["seconds"])]
    )


def reached(step: int, steps: int) -> str:
    return f"step {step}" + f"/{steps}" * bool(steps)


def progress_line(progress: Document) -> str:
    return f"{progress['title']}: {_step(progress)}  {_accuracy(progress)}".rstrip()


def progress_table(running: list[Document]) -> Table:
    table = Table.grid(padding=(0, 2))
    for progress in running:
        bar = ProgressBar(progress["steps"] or 1, progress["step"], width=16)
        table.add_row(f"  {progress['title']}", bar, _step(progress), _accuracy(progress))
    return table


def _step(progress: Document) -> str:
    return f"step {progress['step']}/{progress['steps']}"


def _accuracy(progress: Document) -> str:
    accuracy = "" if progress["accuracy"] is None else f"accuracy {progress['accuracy']:.1%}"
    return accuracy + f"  warning: {progress.get('warning')}" * bool(progress.get("warning"))
