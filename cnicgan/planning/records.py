"""A run's record: its settings, how it ended, and what was measured."""

from dataclasses import asdict
from functools import lru_cache

from ..config import RunConfig, Settings, fields_of, frozen
from ..data.catalog import DatasetInfo
from ..parts.plugins import Plugin
from ..parts.registry import built_in
from ..storage.formats import Document
from . import recipes
from .jobs import Job, RunJob, revisions_of, titles_of
from .recipes.budget import for_budget
from .resolve import largest_unlabeled
from .settings import BUILT_IN_RECIPES, PLACING, general_defaults, settings_of_source


def record_of(job: Job, status: str, findings: Document) -> Document:
    method, *others = parts = job.parts()
    revisions = revisions_of(others)
    sees_hidden_labels = any(part.sees_hidden_labels for part in parts)
    by_objective = isinstance(job, RunJob) and job.resolved and job.resolved.by_objective
    return {
        "run_id": job.id,
        "status": status,
        "settings": job.settings,
        "method_revision": method.revision,
        **({"part_revisions": revisions} if revisions else {}),
        **({"hidden_labels": True} if sees_hidden_labels else {}),
        **({"by_objective": list(by_objective)} if by_objective else {}),
        "data": asdict(job.dataset),
        "data_settings": settings_of_source(job.settings["dataset"]),
        **findings,
    }


def dataset_of(record: Document) -> DatasetInfo:
    return DatasetInfo(**{name: frozen(value) for name, value in record["data"].items()})


def settings_of(record: Document) -> Settings:
    return {name: frozen(value) for name, value in record["settings"].items()}


def stored_run(record: Document, plugins: tuple[Plugin, ...] = ()) -> RunJob:
    settings = settings_of(record)
    return RunJob(record["run_id"], settings, dataset_of(record), titles_of(settings), (), plugins)


def departures_of(record: Document) -> Settings:
    """The settings that a stored run had to be given, beside those that place it in a table."""
    settings, dataset = settings_of(record), dataset_of(record)
    # A recipe file may be gone by now, or say something else.
    recipe = settings["recipe"] if settings["recipe"] in BUILT_IN_RECIPES else "compact"
    usual = for_budget(
        _defaults(recipe, dataset, recipes.has_many_labels(settings)), settings["budget"]
    )
    if "unlabeled_size" in settings:
        usual = usual | {"unlabeled_size": largest_unlabeled(settings, dataset)}
    derived = ("unlabeled_type", "unlabeled_shares") if settings.get("negative_share") else ()
    return {
        name: value
        for name, value in record["settings"].items()
        if name not in (*PLACING, *derived) and (name not in usual or settings[name] != usual[name])
    }


@lru_cache(maxsize=64)
def _defaults(recipe: str, dataset: DatasetInfo, many: bool) -> Settings:
    known = dict(fields_of(RunConfig))
    for part in built_in():
        known |= part.settings_fields()
    general = {name: field.default for name, field in known.items()}
    return general | recipes.defaults(recipe, dataset, many=many)


def compact_defaults(dataset: DatasetInfo) -> Settings:
    return general_defaults() | recipes.defaults("compact", dataset)
