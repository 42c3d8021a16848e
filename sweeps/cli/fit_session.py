"""`cnicgan fit` as its user sees it: what was found, and what came of it."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.live import Live

from cnicgan.api.fit import LEAST_POSITIVES_TO_HOLD_OUT, UNFINISHED, Fit, remove_unfinished
from cnicgan.config import Settings
from cnicgan.errors import InputError, Interrupted
from cnicgan.evaluation.signs import warning_signs
from cnicgan.execution.runner import Runner
from cnicgan.execution.stored_run import RECORD, holds, read_model
from cnicgan.names import class_names
from cnicgan.planning.jobs import Job
from cnicgan.storage.folder import SAMPLES, WEIGHTS
from cnicgan.storage.formats import Document, load_arrays
from cnicgan.storage.lock import own

from ..options import Options
from ..progress import display
from ..progress.fit import FitProgress
from ..scheduling.signals import stop_on_signals

NEARLY_ALL = 0.95
POSITIVES_FOR_A_GOOD_ESTIMATE = 100  # Of each class.


def fit_folder(
    folder: Path, out: Path, settings: Settings, encoder: str | None, device: str
) -> None:
    _check_place(folder, out)
    console, options = display.new_console(), Options()
    console.print(f"Reading {folder}")
    fit = Fit.of(folder, settings, encoder)
    for warning in fit.images.warnings:
        console.print(f"warning: {warning}", style="yellow")
    info = fit.images.info
    counts = ", ".join(map("{} {:,}".format, info.class_names, info.class_counts))
    colour = "colour" if info.channels == 3 else "grey"
    console.print(f"Images: {counts}. Working at {info.side}×{info.side}, in {colour}.")
    if not holds(out, fit.job.id):
        _train(fit, out, console, options, device)
    remove_unfinished(out)
    for line in summary(read_model(out)[0]):
        console.print(line, style="yellow" if line.startswith("warning") else None)
    console.print(f"Model: {out}" + f"\nSamples: {out / SAMPLES}" * (out / SAMPLES).exists())


def summary(record: Document) -> Iterator[str]:
    yield from (f"warning: {sign}" for sign in warning_signs(record))
    if "called_shares" not in record:
        return
    metrics = record["metrics"]
    how = "estimated" if record["settings"]["prior"] == "estimate" else "as given"
    yield f"π = {metrics['learner_prior']:.3f} ({how}): the share of the unlabeled images in a class."
    fewest = min(record["data"]["class_counts"][:-1])
    if how == "estimated" and fewest < POSITIVES_FOR_A_GOOD_ESTIMATE:
        yield (
            f"warning: with under {POSITIVES_FOR_A_GOOD_ESTIMATE} labelled images in a class, the "
            "estimate is often far too high. Look at a hundred unlabeled images, and give the "
            "share that belongs to your classes as --prior."
        )
    shares = dict(zip(class_names(record), record["called_shares"], strict=True))
    yield "They are predicted as: " + ", ".join(
        f"{name} {share:.0%}" for name, share in shares.items()
    )
    if "proxy_accuracy" in metrics:
        value, reach = metrics["proxy_accuracy"], 2 * metrics["proxy_accuracy_error"]
        low, high = (min(max(end, 0), 1) for end in (value - reach, value + reach))
        yield (
            f"Accuracy: probably {low:.0%} to {high:.0%}, from held-out images. No negative is "
            "labelled, so this holds only if π is right and the labelled images are typical."
        )
    else:
        yield (
            "Accuracy: unknown, as no image was held out. That is done from "
            f"{LEAST_POSITIVES_TO_HOLD_OUT} labelled images up. Look through some predictions."
        )
    for name, share in shares.items():
        if share >= NEARLY_ALL:
            yield (
                f"warning: nearly everything ({share:.0%}) is predicted as {name}. If that cannot be, "
                "check π and give --prior, label more images, or try --encoder."
            )


def _check_place(folder: Path, out: Path) -> None:
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(
            f"--out {out} lies in {folder}, where it would be a class. Put it outside."
        )
    ours = (out / RECORD).exists() or (out / UNFINISHED / "format.json").exists()
    for name in () if ours else (WEIGHTS, SAMPLES, UNFINISHED):
        if (out / name).exists():
            raise InputError(
                f"{out} already has {name}, which is no model's. Choose another --out."
            )


def _train(fit: Fit, out: Path, console: Console, options: Options, device: str) -> None:
    def say_how_to_resume() -> None:
        console.print(str(Interrupted()))

    with (
        own(out / UNFINISHED, "cnicgan fit") as folder,
        stop_on_signals(say_how_to_resume) as stop,
        Live(console=console, auto_refresh=False, transient=True) as live,
    ):
        view = FitProgress(fit, live)

        def report(progress: Document) -> bool:
            view.show(progress)
            if stop and progress["id"] == "features":
                raise Interrupted
            return bool(stop)

        def announce(job: Job, state: str, findings: Document) -> None:
            if job.kind == "prior" and (stored := folder.arrays("prior", job.id, WEIGHTS)):
                console.print(
                    f"Estimated π = {load_arrays(stored)[1]['prior']:.3f}. --prior sets it."
                )

        fit.train(folder, Runner(folder, device, report, announce, options.checkpoint_seconds))
        fit.deliver(folder, out)
