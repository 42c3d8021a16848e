"""A job is its configuration: its id is a hash of exactly what can affect its result.

A run is a job, and so is the work that runs share: an oracle, an estimate of π, or a pretrained
classifier.
"""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from ..data.catalog import CATALOG, DatasetInfo
from .methods import Method
from .plugins import Plugin
from .resolve import Resolved
from .settings import Settings

Kind = Literal["oracle", "prior", "pretrain", "run"]

# Raise one with any change of code that alters that kind's results. Methods have their own.
REVISIONS: dict[Kind, int] = {"oracle": 1, "prior": 2, "pretrain": 1, "run": 1}

# A new setting is listed here with the value that means "as before", so that old ids stand.
LEFT_OUT_AT: Settings = {
    "holdout": 0.0,
    "threads": 1,
    "augment.colour": 0.0,
    "augment.hue": 0.0,
    "augment.grey": 0.0,
    "augment.cutout": 0.0,
    "pretrain.decay": False,
    "pretrain.balanced": 0.0,
    "pretrain.muon_rate": 0.0,
    "pretrain.average": 0.0,
    "retrain.decay": False,
    "retrain.muon_rate": 0.0,
    "retrain.confidence": 0.0,
    "classifier.estimator": "nnpu",
    "consistency.weight": 0.0,
    "consistency.slack": 1.0,
    "unlabeled_shares": (),
    "prior": None,
}

# These describe a run, but all that follows from them is in other settings.
DESCRIPTIVE = ("recipe", "positive_rate", "negative_share", "image_size")

EVERY_JOB = ("dataset", "image_size", "seed", "precision", "threads", "holdout")
POSITIVES = ("positive_classes", "merge_positives", "positive_count")
UNLABELED = ("unlabeled_type", "unlabeled_shares", "unlabeled_size")


@dataclass(frozen=True)
class Job:
    kind: Kind
    id: str
    settings: Settings
    dataset: DatasetInfo
    needs: tuple["Job", ...] = ()
    plugins: tuple[Plugin, ...] = ()

    @property
    def sort(self) -> tuple[str, str]:
        """Jobs of one sort take about as long as each other."""
        work = self.settings["method"] if self.kind == "run" else self.kind
        recipe = "" if self.kind == "oracle" else self.settings["recipe"]  # Recipes share oracles.
        return self.dataset.fingerprint, f"{work} {recipe}"

    @property
    def title(self) -> str:
        settings, data = self.settings, Path(self.dataset.name).name
        if self.kind == "oracle":
            return f"{data} oracle"
        what = {"prior": "estimate of π", "pretrain": "pretraining", "run": settings["method"]}
        rate = f"{settings['positive_rate'] * 100:.3g}%"
        return f"{data} {what[self.kind]} {rate} seed {settings['seed']}"


def run_job(resolved: Resolved, plugins: tuple[Plugin, ...] = ()) -> Job:
    settings, method, dataset = resolved.settings, resolved.method, resolved.dataset

    def job(kind: Kind, read: Settings, needs: list[Job], *revision: int | str) -> Job:
        depends_on = [*revision, *(need.id for need in needs)] or None
        identity = _identity(kind, read, dataset, depends_on)
        return Job(kind, identity, settings, dataset, tuple(needs), plugins)

    needs = []
    if method.has_gan and not dataset.partly_labelled:
        needs.append(job("oracle", _select(settings, ("dataset", "oracle.")), []))
    if method.has_classifier:
        estimates = settings["prior"] == "estimate"
        first = [job("prior", _estimation(settings), [])] if estimates else []
        needs.append(job("pretrain", _pretraining(settings), first))
    return job("run", settings_read(settings, method), needs, method.revision)


def settings_read(settings: Settings, method: Method) -> Settings:
    """The settings that describe this run. Any other is ignored, and so makes no new run."""
    read, ignored = [*EVERY_JOB, *POSITIVES, "recipe", "positive_rate", "method"], []
    read += [f"{method.group}."]
    if method.has_classifier:
        read += [*_pretraining(settings), "negative_share"]
    if method.has_gan or method.retrains:
        read += ["steps", "evaluation.curve_points"]
    if method.has_gan:
        read += ["gan.", "oracle.", "evaluation."]
        if settings["gan.loss"] != "wgan-gp":
            ignored += ["gan.penalty_weight"]
        if not method.has_auxiliary_loss:
            ignored += ["gan.aux_weight"]
        if not (method.has_auxiliary_loss and settings["gan.aux_weight"]):
            ignored += ["gan.aux_threshold", "gan.aux_start"]
    if method.retrains:
        read += ["retrain."]
        if settings["retrain.augment"] != "none":
            read += ["augment."]
        if not method.has_gan:
            ignored += ["retrain.risk_weight", "retrain.confidence"]
        if method.has_gan and not settings["retrain.risk_weight"]:
            ignored += ["retrain.positive_batch", "retrain.unlabeled_batch"]
    return _select(settings, tuple(read), tuple(ignored))


def _pretraining(settings: Settings) -> Settings:
    read = [*EVERY_JOB, *POSITIVES, *UNLABELED, "prior", "classifier.", "pretrain."]
    read += (
        ["consistency.", "strong."] if settings["consistency.weight"] else ["consistency.weight"]
    )
    if settings["prior"] == "estimate":
        read += _estimation(settings)
    if settings["pretrain.augment"]:
        read += ["augment."]
    ignored = (
        () if settings["classifier.estimator"] == "dist-pu" else ("classifier.entropy_weight",)
    )
    return _select(settings, tuple(read), ignored)


def _estimation(settings: Settings) -> Settings:
    network = ("classifier.widths", "classifier.strides")
    return _select(
        settings, (*EVERY_JOB, *POSITIVES, *UNLABELED, *network, "augment.", "estimate.")
    )


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _select(settings: Settings, read: tuple[str, ...], ignored: tuple[str, ...] = ()) -> Settings:
    return {name: settings[name] for name in _names(tuple(settings), read, ignored)}


@cache
def _names(known: tuple[str, ...], read: tuple[str, ...], ignored: tuple[str, ...]) -> list[str]:
    """The names in `read`, where one that ends in a dot stands for its whole group."""
    groups = tuple(name for name in read if name.endswith("."))
    return [n for n in known if (n in read or n.startswith(groups)) and n not in ignored]


def _identity(kind: Kind, read: Settings, dataset: DatasetInfo, depends_on: Any = None) -> str:
    hashed = {name: value for name, value in read.items() if name not in DESCRIPTIVE}
    if dataset.name not in CATALOG:
        del hashed["dataset"]  # A folder is its images, wherever it lies.
    for name, as_before in LEFT_OUT_AT.items():
        if name in hashed and hashed[name] == as_before:
            del hashed[name]
    if hashed.get("unlabeled_type") == "type2" and (
        hashed["merge_positives"] or len(hashed["positive_classes"]) == 1
    ):
        hashed["unlabeled_type"] = "type1"  # With K = 1 the two types are the same.
    return digest([kind, REVISIONS[kind], dataset.fingerprint, hashed, depends_on])
