"""`cnicgan fit` as its user sees it: what was found, and what came of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.live import Live

from cnicgan.api.choices import prior_settings, refuse_a_poor_estimate
from cnicgan.api.fit import Fit, read_users_images
from cnicgan.api.generator_later import fit_behind
from cnicgan.api.model_folder import ModelFolder
from cnicgan.api.review import REVIEW
from cnicgan.api.summary import summary_of
from cnicgan.config import Settings
from cnicgan.data.folders import ImageFolder
from cnicgan.errors import InputError, Interrupted
from cnicgan.execution.runner import Runner
from cnicgan.execution.stored_run import LATER, RECORD, StoredRun, read_model
from cnicgan.planning.inputs import why_no_students
from cnicgan.planning.jobs import Job, PriorJob
from cnicgan.storage.folder import SAMPLES, WEIGHTS
from cnicgan.storage.formats import Document, load_arrays
from cnicgan.storage.trash import Trash, in_bytes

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
    generator: bool
    device: str


def fit_folder(asked: FitRequest) -> None:
    out, console, options = ModelFolder(asked.out), display.new_console(), Options()

    def tell(lines: Iterable[str]) -> None:
        for line in lines:
            console.print(line, style="yellow" if line.startswith("warning") else None)

    out.check(asked.folder)
    tell([f"Reading {asked.folder}"])
    images = read_users_images(asked.folder, asked.labels, asked.settings)
    tell(f"warning: {warning}" for warning in images.warnings)
    given = asked.settings | (
        prior_settings(asked.prior, images.info) if asked.prior is not None else {}
    )
    fit = Fit.of(
        images,
        given,
        asked.encoder,
        lambda job: not asked.replace and out.has_begun(job),
    )
    whole = fit.job
    if not (asked.generator or out.has(whole) or (out.unfinished / whole.folder).exists()):
        fit = fit.without_generator(given)
    tell([f"{asked.folder.resolve()}: {images.info.summary([fit.job.settings])}", *fit.notes])
    tell(why_no_students(fit.job.settings))
    out.check_unfinished(fit.job)
    if not out.has_begun(fit.job):
        refuse_a_poor_estimate(fit.job, given)
    with out.held():
        is_there = out.has(fit.job) and not fit.has_uncounted_copies(out)
        # A generator may join the classifier that it was left for.
        is_awaited = out.has(fit.without_generator(given).job) and fit.job is whole and not is_there
        is_taken = (out.path / RECORD).exists() and not (
            is_awaited and LATER in (out.record() or ())
        )
        if is_taken and not (is_there or asked.replace):
            what = "a model from other images or settings" if out.record() else "a damaged model"
            what = "a model that counted copies of an image apart" if out.has(fit.job) else what
            raise InputError(f"{out.path} holds {what}. Choose another --out, or give --replace.")
        # With the finished run still in its workplace, a delivery may have been cut short.
        if not is_there or (out.unfinished / fit.job.folder / RECORD).exists():
            _train(fit, out, asked.device, console, options, asked.labels)
        else:
            fit.review_again(out)
        out.tidy()
        if is_there and asked.replace:
            tell([_unchanged(images, out)])
        tell(summary_of(read_model(out.path)[0]))
    made = {"Model": out.path, "Review": out.path / REVIEW, "Samples": out.path / SAMPLES}
    tell(f"{what}: {place}" for what, place in made.items() if place.exists())
    if fit.later:
        tell(
            ["The generator is trained when `cnicgan sample` first needs it, or with --generator."]
        )
    if is_taken and not is_there:
        size = in_bytes(Trash(out.path).size)
        tell([f"`cnicgan restore` brings back the earlier model. The trash holds {size}."])


def add_generator(run: StoredRun, folder: Path) -> None:
    out, console = ModelFolder(folder), display.new_console(aside=True)
    console.print("This model has no generator yet. It is trained now, once.")
    fit = fit_behind(run)
    with out.held():
        _train(fit, out, "auto", console, Options())
        out.tidy()


def _unchanged(images: ImageFolder, out: ModelFolder) -> str:
    unchanged = f"Nothing has changed: {out.path} was fitted to these very labels and settings."
    for folder in images.layout.misplaced[:1]:
        raise InputError(
            f"{unchanged} {folder} labels nothing, because it lies among the unlabeled images. "
            f"Wrong finds belong in {images.layout.negatives_in}."
        )
    return unchanged


def _train(
    fit: Fit,
    out: ModelFolder,
    device: str,
    console: Console,
    options: Options,
    labels: Path | None = None,
) -> None:
    folder = out.workplace()
    with (
        stop_on_signals(lambda: console.print(str(Interrupted()))) as stop,
        Live(console=console, auto_refresh=False, transient=True) as live,
    ):
        view = FitProgress(fit, live)

        def report(progress: Document) -> bool:
            view.show(progress)
            return bool(stop)

        def announce(job: Job, state: str, findings: Document) -> None:
            if remark := findings.get("remark"):
                console.print(f"{job.title}: {remark}.", markup=False)
            is_new = isinstance(job, PriorJob) and fit.job.settings["prior"] == "estimate"
            if is_new and (stored := folder.arrays(job.folder, WEIGHTS)):
                console.print(
                    f"Estimated π = {load_arrays(stored)[1]['prior']:.3f}. --prior sets it."
                )

        fit.train(Runner(folder, device, report, announce, options.checkpoint_seconds), out)
        fit.deliver(out, labels)
