"""One run, from Python."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..data.catalog import data_folder
from ..data.loading import Dataset
from ..errors import notify
from ..evaluation.signs import warning_signs
from ..execution.runner import MemoryStore, Runner, lacking_measures, least_work
from ..model import Model
from ..parts.contracts import Metric
from ..parts.dependencies import nothing_stored
from ..parts.plugins import load_plugins
from ..parts.registry import find
from ..planning.datasets import Datasets
from ..planning.finished_runs import FinishedRuns
from ..planning.jobs import RunJob, run_job
from ..planning.measuring import key_of, metrics_for
from ..planning.resolve import Resolver
from ..planning.settings import parse
from ..storage.folder import FROM_PYTHON, WEIGHTS, with_measures
from ..storage.lock import hold


def train(
    settings: Mapping[str, Any] | None = None,
    *,
    out: str | Path | None = None,
    data_dir: str | Path | None = None,
    plugins: Iterable[str | Path] = (),
    device: str = "auto",
) -> Model:
    """Train one configuration in this process. `settings` are as under a sweep file's `base:`.

    With `out`, the run is kept in that results folder, resumes there, and is not trained twice.
    `device` is `auto`, `cpu` or `cuda`.
    """
    loaded, datasets = load_plugins(plugins), Datasets(data_folder(data_dir))
    resolved = Resolver(datasets.describe)(parse(settings or {}))
    for warning in datasets.warnings:
        notify(warning)
    load = partial(datasets.load, resolved.dataset)
    if out is None:
        with nothing_stored():
            runner = Runner(MemoryStore(), device)
            return finished(run_job(resolved, loaded), load, runner, metrics_for(loaded))
    job, metrics = run_job(resolved, loaded), metrics_for(loaded)
    with hold(Path(out), "cnicgan.train") as folder:
        if not folder.arrays(job.folder, WEIGHTS):
            finished_runs = FinishedRuns(folder.records().values())
            job = least_work(finished_runs.as_stored(job), finished_runs, folder)
        folder.write(f"{job.folder}/{FROM_PYTHON}", {})
        return finished(job, load, Runner(folder, device), metrics)


def finished(
    job: RunJob, load: Callable[[], Dataset], runner: Runner, metrics: Sequence[str] = ()
) -> Model:
    """The job's model, trained and measured as far as the runner's store lacks that."""
    store, load = runner.store, cache(load)
    weights, record = store.arrays(job.folder, WEIGHTS), store.record(job.id)
    if not (weights and record and record["status"] == "done"):
        runner.carry_out(job, load())
        weights, record = store.arrays(job.folder, WEIGHTS), store.record(job.id)
    if measuring := lacking_measures(job, store, metrics):
        runner.carry_out(measuring, load())
    assert record and weights
    for sign in warning_signs(record):
        notify(f"{job.title}: {sign}")
    if record["metrics"].get("second_opinion") == 0:
        notify(
            f"{job.title}: it got no second opinion, since U has too few images "
            "(neighbours.least_unlabeled) or they agree too little (neighbours.least_agreement)."
        )
    # The run may also have been measured under other settings, or by other code.
    asked = {name: key_of(find(Metric, name), job, job.given)["version"] for name in metrics}
    measures = store.measures(job.id)
    current = [
        one for one in measures if asked.get(one["metric"], one["version"]) == one["version"]
    ]
    return Model(with_measures(record, current), weights, just_trained=True)
