"""`cnicgan fit` as its user sees it: what was found, and what came of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.live import Live

from cnicgan.api.choices import prior_settings
from cnicgan.api.fit import (
    UNFINISHED,
    Fit,
    check_out,
    is_begun_in,
    read_own_images,
    remove_unfinished,
)
from cnicgan.api.review import REVIEW
from cnicgan.api.summary import summary_of
from cnicgan.config import Settings
from cnicgan.data.folders import ImageFolder
from cnicgan.errors import Interrupted
from cnicgan.execution.runner import Runner
from cnicgan.execution.stored_run import RECORD, holds, read_model
from cnicgan.names import NEGATIVE
from cnicgan.planning.jobs import Job
from cnicgan.storage.folder import SAMPLES, WEIGHTS
from cnicgan.storage.formats import Document, load_arrays
from cnicgan.storage.lock import own

from ..options import Options
from ..progress import display
from ..progress.fit import FitProgress
from ..scheduling.signals import stop_on_signals


@dataclass(frozen=True)
class FitRequest:
    folder: Path
    out: Path
    settings: Settings
    labels: Path | None
    prior: str | None
    encoder: str | None
    replace: bool
    device: str


def fit_folder(asked: FitRequest) -> None:
    out, console, options = asked.out, display.new_console(), Options()

    def tell(lines: Iterable[str]) -> None:
        for line in lines:
            console.print(line, style="yellow" if line.startswith("warning") else None)

    check_out(asked.folder, out)
    tell([f"Reading {asked.folder}"])
    images = read_own_images(asked.folder, asked.labels, asked.settings)
    tell([*(f"warning: {warning}" for warning in images.warnings), _contents(images)])
    given = asked.settings | (
        prior_settings(asked.prior, images.info) if asked.prior is not None else {}
    )
    fit = Fit.of(
        images, given, asked.encoder, lambda job: not asked.replace and is_begun_in(out, job)
    )
    tell(fit.notes)
    if asked.replace and (out / RECORD).exists():
        is_there = read_model(out)[0]["run_id"] == fit.job.id
    else:
        is_there = holds(out, fit.job.id)
    # With `unfinished` still there, a delivery may have been cut short.
    if not is_there or (out / UNFINISHED / "runs" / fit.job.id / RECORD).exists():
        _train(fit, asked, console, options)
    remove_unfinished(out)
    tell(summary_of(read_model(out)[0]))
    made = {"Model": out, "Review": out / REVIEW, "Samples": out / SAMPLES}
    tell(f"{what}: {place}" for what, place in made.items() if place.exists())


def _contents(images: ImageFolder) -> str:
    info, known, tested = (
        images.info,
        len(images.dataset.known_negatives),
        len(images.dataset.test_labels),
    )
    counts = replace(
        info, class_counts=(*info.class_counts[:-1], info.class_counts[-1] - known)
    ).contents
    counts += f", {NEGATIVE} {known:,}" * bool(known) + f"; {tested:,} for the test" * bool(tested)
    colour = "colour" if info.channels == 3 else "grey"
    return f"Images: {counts}. Working at {info.side}×{info.side}, in {colour}."


def _train(fit: Fit, asked: FitRequest, console: Console, options: Options) -> None:
    with (
        own(asked.out / UNFINISHED, "cnicgan fit") as folder,
        stop_on_signals(lambda: console.print(str(Interrupted()))) as stop,
        Live(console=console, auto_refresh=False, transient=True) as live,
    ):
        view = FitProgress(fit, live)

        def report(progress: Document) -> bool:
            view.show(progress)
            return bool(stop)

        def announce(job: Job, state: str, findings: Document) -> None:
            is_new = job.kind == "prior" and fit.job.settings["prior"] == "estimate"
            if is_new and (stored := folder.arrays("prior", job.id, WEIGHTS)):
                console.print(
                    f"Estimated π = {load_arrays(stored)[1]['prior']:.3f}. --prior sets it."
                )

        fit.train(
            Runner(folder, asked.device, report, announce, options.checkpoint_seconds), asked.out
        )
        fit.deliver(folder, asked.out)
