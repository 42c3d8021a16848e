"""Which metrics a finished run lacks, as a job."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..config import Settings, frozen
from ..errors import choose
from ..parts import registry
from ..parts.contracts import Metric
from ..parts.dependencies import refuse_uncovered
from ..parts.plugins import Plugin, use_plugins
from ..parts.registry import find, of_kind
from ..storage.formats import Document
from .inputs import of_oracle
from .jobs import Job, MeasureJob, OracleJob, RunJob, digest
from .records import compact_defaults
from .settings import group_of


def metrics_for(plugins: Sequence[Plugin], named: Iterable[str] = ()) -> tuple[str, ...]:
    """The `named` metrics and the default ones, except those of other sweeps' plugins."""
    foreign = registry.FROM_PLUGINS - set(use_plugins(plugins))
    known = {name: part for name, part in of_kind(Metric).items() if part not in foreign}
    usual = [name for name, metric in known.items() if metric.by_default]
    names = tuple(dict.fromkeys([*usual, *(choose(name, known, "metric") for name in named)]))
    refuse_uncovered(known[name] for name in names)
    return names


def key_of(metric: Metric, run: RunJob, given: Settings) -> Document:
    """What its values are stored with: the `settings` that the run does not fix, and a `version`."""
    refuse_uncovered([metric])
    group = group_of(metric, given).model_dump(mode="json")
    seen = ["test_negative_classes"]
    seen += sorted(of_oracle(given, run.dataset).named) if "oracle" in metric.needs else []
    free = [name for name in seen if name in given and name not in run.settings]
    usual = {}
    if free:
        usual = run.resolved.compact if run.resolved else compact_defaults(run.dataset)
    others = {name: given[name] for name in free if frozen(given[name]) != usual[name]}
    return {
        "settings": {f"{metric.group}.{name}": value for name, value in group.items()} | others,
        "version": digest([metric.revision, group, *filter(None, [others])]),
    }


def measure_job(
    run: RunJob, given: Settings, record: Document, metrics: Sequence[str], measured: list[Document]
) -> MeasureJob | None:
    """`measured` is what the run has so far. Without a test set nothing can be measured."""
    has = set() if run.dataset.partly_labelled else {"oracle"}
    has |= {"classifier"} if "test_confusion" in record else set()
    has |= {"generator"} if "confusion" in record else set()
    possible = (metric for name in metrics if set((metric := find(Metric, name)).needs) <= has)
    keys = {metric.name: key_of(metric, run, given) for metric in possible}
    lacking = {name: key for name, key in keys.items() if not _is_current(name, key, measured)}
    if not (lacking and has & {"oracle", "classifier"}):
        return None
    settings = dict(run.settings)
    for key in lacking.values():
        settings |= {name: frozen(value) for name, value in key["settings"].items()}
    settings.setdefault("test_negative_classes", ())
    needs: list[Job] = [replace(run, needs=())]  # Its weights are all that is needed of it.
    if any("oracle" in find(Metric, name).needs for name in lacking):
        needs.append(OracleJob.of(compact_defaults(run.dataset) | settings, run.dataset))
        settings |= needs[-1].settings
    identity, code = f"{run.id}-metrics-{digest(lacking)}", record.get("part_revisions", {})
    # A metric that is no longer there may have been renamed, and does not hold on to its columns.
    present = (one for one in measured if one["metric"] in of_kind(Metric))
    columns = {name: one["metric"] for one in present for name in one["values"]}
    common = identity, settings, run.dataset, run.run_title, tuple(needs), run.plugins
    return MeasureJob(*common, lacking, code, columns)


def _is_current(name: str, key: Document, measured: list[Document]) -> bool:
    """Whether the last measurement with these settings was by this code."""
    of_metric = (one for one in measured if one["metric"] == name)
    alike = [
        one["version"] for one in of_metric if digest(one["settings"]) == digest(key["settings"])
    ]
    return alike[-1:] == [key["version"]]
