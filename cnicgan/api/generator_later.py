"""Trains the generator that a `fit` on an encoder has left until it is needed."""

import os
import tempfile
from pathlib import Path

from ..encoded.encoder import Encoder
from ..errors import InputError
from ..execution.runner import Runner
from ..execution.stored_run import LATER, StoredRun, read_model
from ..planning.records import settings_of
from .choices import job_like
from .fit import Fit, read_users_images
from .model_folder import ModelFolder

HOW = "`cnicgan fit FOLDER --out MODEL --generator` trains it, with --replace if they have changed."


def fit_behind(run: StoredRun) -> Fit:
    """On the images that the classifier had, and with the encoder that the model has."""
    later, encoder = run.record[LATER], run.networks["encoder"]
    assert isinstance(encoder, Encoder)
    settings, folder = settings_of(later), Path(later["folder"])
    try:
        images = read_users_images(folder, later["labels"] and Path(later["labels"]), settings)
        job = job_like(images.info, settings, encoder)
    except InputError as error:
        raise InputError(f"the generator needs the images of the fit: {error} {HOW}") from None
    if job.id != later["run_id"]:
        raise InputError(
            f"the generator needs the images of the fit, but {folder} has changed. {HOW}"
        )
    return Fit(images, encoder, job, [])


def with_generator(run: StoredRun, folder: Path | None) -> StoredRun:
    """It is kept in the model's `folder`, if that still holds the model and takes writes."""
    fit = fit_behind(run)
    with tempfile.TemporaryDirectory() as scratch:
        out = ModelFolder(folder if folder and os.access(folder, os.W_OK) else Path(scratch))
        if (out.record() or {}).get("run_id") not in (run.record["run_id"], fit.job.id):
            out = ModelFolder(Path(scratch))
        with out.held():
            if not out.has(fit.job):
                fit.train(Runner(out.workplace()), out)
                fit.deliver(out)
                out.tidy()
            return StoredRun(*read_model(out.path))
