"""A job is its configuration: its id is a hash of exactly what can affect its result.

A run is a job, and so is the work that runs share (an oracle, an estimate of π, a pretrained
classifier), and the measuring of a finished run.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ..config import AS_BEFORE, RunConfig, Settings, fields_of
from ..data.catalog import CATALOG, DatasetInfo
from .parts import DataSource, Method, Part
from .plugins import Plugin
from .registry import classifier_parts, every, find, of_kind, parts_of
from .resolve import Resolved, estimates

JobKind = Literal["oracle", "prior", "pretrain", "run", "measure"]

# Raise one with any change of code that alters that kind's results. Parts have their own.
REVISIONS: dict[JobKind, int] = {"oracle": 1, "prior": 2, "pretrain": 1, "run": 1}

# These describe a run, but all that follows from them is in other settings.
DESCRIPTIVE = ("recipe", "budget", "positive_rate", "negative_share", "image_size", "image_fit")

EVERY_JOB = ("dataset", "image_size", "image_fit", "seed", "precision", "threads", "holdout")
POSITIVES = (
    "positive_classes",
    "merge_positives",
    "positive_count",
    "positive_counts",
    "positive_bias",
)
UNLABELED_SET = ("unlabeled_type", "unlabeled_shares", "unlabeled_size", "negative_classes")


@dataclass(frozen=True)
class Job:
    kind: JobKind
    id: str
    settings: Settings
    dataset: DatasetInfo
    needs: tuple["Job", ...] = ()
    plugins: tuple[Plugin, ...] = ()
    metrics: tuple[str, ...] = ()
    """What a job of the kind `measure` measures."""

    @property
    def estimate(self) -> "Job | None":
        """The estimate of π behind a run."""
        return next((first for need in self.needs for first in need.needs), None)

    @property
    def sort(self) -> tuple[str, str]:
        """Jobs of one sort take about as long as each other."""
        work = self.settings["method"] if self.kind == "run" else self.kind
        recipe, budget = self.settings["recipe"], self.settings.get("budget", 1)
        if self.kind == "oracle":  # Recipes share oracles.
            recipe = ""
        elif budget != 1:
            recipe += f" × {budget:g}"
        return self.dataset.fingerprint, f"{work} {recipe}"

    @property
    def title(self) -> str:
        settings, data = self.settings, Path(self.dataset.name).name
        if self.kind == "oracle":
            return f"{data} oracle"
        what = {
            "prior": "estimate of π",
            "pretrain": "pretraining",
            "run": settings["method"],
            "measure": f"metrics of {settings['method']}",
        }
        rate = f"{settings['positive_rate'] * 100:.3g}%"
        return f"{data} {what[self.kind]} {rate} seed {settings['seed']}"


def run_job(
    resolved: Resolved, plugins: tuple[Plugin, ...] = (), estimate: Job | None = None
) -> Job:
    """`estimate` is another run's estimate of π, to be used in place of its own."""
    settings, dataset, parts = resolved.settings, resolved.dataset, parts_of(resolved.settings)
    method = resolved.method

    def job(kind: JobKind, read: set[str], built: Sequence[Part], needs: list[Job]) -> Job:
        depends_on = [*([method.revision] if kind == "run" else []), *(need.id for need in needs)]
        identity = _identity(kind, read, revisions_of(built), settings, dataset, depends_on)
        return Job(kind, identity, settings, dataset, tuple(needs), plugins)

    needs = []
    if method.has_gan and not dataset.partly_labelled:
        needs.append(oracle_job(settings, dataset))
    if method.has_classifier:
        network, objective = classifier_parts(settings)
        first = []
        if estimates(settings):
            first = [estimate or job("prior", _estimation(settings, method), [network], [])]
        needs.append(job("pretrain", _pretraining(settings, method), [network, objective], first))
    return job("run", _run(settings, method), parts, needs)


def oracle_job(settings: Settings, dataset: DatasetInfo) -> Job:
    read = _general("dataset", "oracle.")
    return Job("oracle", _identity("oracle", read, {}, settings, dataset, []), settings, dataset)


def settings_read(settings: Settings) -> Settings:
    """The settings that describe this run. Any other is ignored, and so makes no new run."""
    method, source = find(Method, settings["method"]), of_kind(DataSource).get(settings["dataset"])
    read = _run(settings, method) | (source.reads(settings, method) if source else set())
    return {name: value for name, value in settings.items() if name in read}


def revisions_of(parts: Sequence[Part]) -> dict[str, int | str]:
    """By kind. A method's is kept apart, and a first revision adds nothing to an id."""
    return {p.kind: p.revision for p in parts if p.revision != 1 and not isinstance(p, Method)}


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _run(settings: Settings, method: Method) -> set[str]:
    read = _general(*EVERY_JOB, *POSITIVES, "recipe", "budget", "positive_rate", "method")
    read = read.union(*(part.reads(settings, method) for part in parts_of(settings)))
    if settings["positive_bias"]:  # What is easy depends on what it is told from.
        read.add("negative_classes")
    if method.has_classifier:
        read |= _pretraining(settings, method) | {"negative_share"}
    if method.has_gan or method.retrains:
        read |= {"steps", "evaluation.curve_points"}
    if method.has_gan:
        read |= _general("gan.", "oracle.", "evaluation.")
    if method.retrains:
        read |= _general("retrain.")
        if settings["retrain.augment"] != "none":
            read |= _general("augment.")
        if not method.has_gan:
            read -= {"retrain.risk_weight", "retrain.confidence"}
        elif not settings["retrain.risk_weight"]:
            read -= {"retrain.positive_batch", "retrain.unlabeled_batch"}
    return read


def _pretraining(settings: Settings, method: Method) -> set[str]:
    read = _general(*EVERY_JOB, *POSITIVES, *UNLABELED_SET, "prior", "classifier.", "pretrain.")
    read = read.union(*(part.reads(settings, method) for part in classifier_parts(settings)))
    read |= {"consistency.weight", "prior_shares", "test_negative_classes"}
    if settings["consistency.weight"]:
        read |= _general("consistency.", "strong.")
    if estimates(settings):
        read |= _estimation(settings, method)
    if settings["pretrain.augment"]:
        read |= _general("augment.")
    return read


def _estimation(settings: Settings, method: Method) -> set[str]:
    data, (network, _) = (*EVERY_JOB, *POSITIVES, *UNLABELED_SET), classifier_parts(settings)
    read = _general(*data, "classifier.architecture", "augment.", "estimate.")
    if settings["prior_shares"] == "estimate":  # An estimate stored without them lacks the shares.
        read.add("prior_shares")
    return read | network.reads(settings, method)


def _general(*names: str) -> set[str]:
    """These settings, where a name that ends in a dot stands for those of its group that no part
    has as its own."""
    return set(_expanded(names))


@cache
def _expanded(names: tuple[str, ...]) -> list[str]:
    owned = {n for part in every() for n in fields_of(part.Settings, f"{part.group}.")}
    groups = tuple(name for name in names if name.endswith("."))
    return [
        n for n in fields_of(RunConfig) if n in names or (n.startswith(groups) and n not in owned)
    ]


def _identity(
    kind: JobKind,
    read: set[str],
    revisions: dict[str, int | str],
    settings: Settings,
    dataset: DatasetInfo,
    depends_on: list[int | str],
) -> str:
    hashed = {name: settings[name] for name in read.difference(DESCRIPTIVE)}
    if dataset.name not in CATALOG:
        del hashed["dataset"]  # A user's data is its images, wherever it comes from.
    for name in hashed.keys() & AS_BEFORE.keys():
        if hashed[name] == AS_BEFORE[name]:
            del hashed[name]
    if hashed.get("unlabeled_type") == "type2" and (
        hashed["merge_positives"] or len(hashed["positive_classes"]) == 1
    ):
        hashed["unlabeled_type"] = "type1"  # With K = 1 the two types are the same.
    if revisions:
        hashed["parts"] = revisions
    return digest([kind, REVISIONS[kind], dataset.fingerprint, hashed, depends_on or None])
