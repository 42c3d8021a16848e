"""Which metrics a finished run lacks, as a job."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..config import Settings
from ..errors import choose
from ..storage.formats import Document
from . import registry
from .jobs import Job, digest, oracle_job
from .parts import Metric
from .plugins import Plugin, use_plugins
from .registry import find, of_kind
from .settings import group_of


def metrics_for(plugins: Sequence[Plugin], named: Iterable[str] = ()) -> tuple[str, ...]:
    """Those measured by default, of this package, the caller and these plugins; and the `named`."""
    foreign = registry.FROM_PLUGINS - set(use_plugins(plugins))
    known = {name: part for name, part in of_kind(Metric).items() if part not in foreign}
    usual = [name for name, metric in known.items() if metric.by_default]
    return tuple(dict.fromkeys([*usual, *(choose(name, known, "metric") for name in named)]))


def version_of(metric: Metric, settings: Settings) -> str:
    """Stored with its values. When it changes, they are measured again."""
    return digest([metric.revision, group_of(metric, settings).model_dump(mode="json")])


def measure_job(
    run: Job, record: Document, metrics: Sequence[str], measured: Document
) -> Job | None:
    """`measured` is what the run has so far. Without a test set nothing can be measured."""
    has = set() if run.dataset.partly_labelled else {"oracle"}
    has |= {"classifier"} if "test_confusion" in record else set()
    has |= {"generator"} if "confusion" in record else set()
    lacking = [
        metric
        for metric in (find(Metric, name) for name in metrics)
        if set(metric.needs) <= has
        and measured.get(metric.name, {}).get("version") != version_of(metric, run.settings)
    ]
    if not (lacking and has & {"oracle", "classifier"}):
        return None
    needs = [replace(run, needs=())]  # Its weights are all that is needed of it.
    if any("oracle" in metric.needs for metric in lacking):
        needs.append(oracle_job(run.settings, run.dataset))
    names = tuple(metric.name for metric in lacking)
    return replace(run, kind="measure", id=f"{run.id}-metrics", needs=tuple(needs), metrics=names)
