"""One run, from Python."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..data.catalog import data_folder
from ..data.loading import Dataset
from ..data.sources import describe, load
from ..execution.runner import MemoryStore, carry_out
from ..model import Model, load_model
from ..planning.jobs import Job, run_job
from ..planning.resolve import Resolver
from ..planning.settings import parse
from ..storage.folder import WEIGHTS
from ..storage.lock import own


def train(
    settings: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    data_dir: str | Path | None = None,
) -> Model:
    """Train one configuration in this process. `settings` are as under a sweep file's `base:`.

    With `out`, the run is kept in that results folder, resumes there, and is not trained twice.
    """
    data = data_folder(Path(data_dir) if data_dir else None)
    job = run_job(Resolver(partial(describe, folder=data))(parse(settings or {})))
    if out is None:
        return train_in_memory(job, load(job.dataset, data))
    with own(Path(out), "cnicgan.train") as folder:
        record = folder.record(job.id)
        if not (record and record["status"] == "done" and folder.arrays("run", job.id, WEIGHTS)):
            list(carry_out(job, load(job.dataset, data), folder))
        return load_model(folder.place("run", job.id))


def train_in_memory(job: Job, dataset: Dataset) -> Model:
    list(carry_out(job, dataset, store := MemoryStore()))
    return Model(store.records[job.id], store.files[job.id, WEIGHTS])
