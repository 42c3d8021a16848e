"""A job is its inputs: its id is a hash of exactly what it gets to read.

A run is a job, and so is the work that runs share (an oracle, an estimate of π, a pretrained
classifier, the neighbours in U, a student of them), and the measuring of a finished run.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from ..config import AS_BEFORE, Settings
from ..data.catalog import CATALOG, DatasetInfo
from ..parts.contracts import ClassifierNetwork, Method, Part
from ..parts.dependencies import refuse_uncovered
from ..parts.plugins import Plugin
from ..parts.registry import classifier_parts, find, parts_of
from ..storage.formats import Document
from . import inputs
from .inputs import DESCRIPTIVE, JUDGING, Inputs, inputs_of
from .resolve import Resolved, estimates, largest_unlabeled
from .settings import is_among, settings_of_source


@dataclass(frozen=True)
class Job:
    kind: ClassVar[str]
    """Its name in ids, and among what another job needs."""
    revision: ClassVar[int] = 1
    """Raise it with any change of code that alters this kind's results. Parts have their own."""
    task: ClassVar[str]
    """The class in `execution` that carries it out."""
    place: ClassVar[str] = "shared"
    """Where a results folder keeps what it leaves."""

    id: str
    settings: Settings
    """Its inputs. Only a run has the settings that describe it, too."""
    dataset: DatasetInfo
    run_title: tuple[str, str] = ("", "")
    """The recipe of the run that it is for, and that run's rate and seed."""
    needs: tuple["Job", ...] = ()
    plugins: tuple[Plugin, ...] = ()

    @property
    def what(self) -> str:
        raise NotImplementedError

    @property
    def title(self) -> str:
        return f"{Path(self.dataset.name).name} {self.what} {self.run_title[1]}".rstrip()

    @property
    def sort(self) -> tuple[str, str]:
        """Jobs of one sort take about as long as each other."""
        return self.dataset.fingerprint, f"{self.what} {self.run_title[0]}"

    @property
    def folder(self) -> str:
        return f"{self.place}/{self.id}"

    def parts(self) -> Sequence[Part]:
        """The parts that it builds."""
        return ()


class OracleJob(Job):
    kind, task, what = "oracle", "tasks:OracleTask", "oracle"

    @classmethod
    def of(cls, settings: Settings, dataset: DatasetInfo) -> "OracleJob":
        read = inputs.of_oracle(settings, dataset)
        values = {name: settings[name] for name in read.named}
        return cls(_identity(cls, values, dataset), values, dataset)


class PriorJob(Job):
    kind, revision, task, what = "prior", 2, "tasks:PriorTask", "estimate of π"

    def parts(self) -> Sequence[Part]:
        return [find(ClassifierNetwork, self.settings["classifier.architecture"])]


class PretrainJob(Job):
    kind, task, what = "pretrain", "tasks:PretrainTask", "pretraining"

    def parts(self) -> Sequence[Part]:
        return classifier_parts(self.settings)


class NeighboursJob(Job):
    kind, task, what = "neighbours", "second_opinion:NeighboursTask", "neighbours"


class StudentJob(Job):
    """It needs the neighbours and a teacher, which is the pretraining or an earlier student."""

    kind, task, what = "student", "second_opinion:StudentTask", "student"

    def parts(self) -> Sequence[Part]:
        return classifier_parts(self.settings)


@dataclass(frozen=True)
class RunJob(Job):
    kind, task, place = "run", "runs:RunTask", "runs"

    trains_with: tuple[str, ...] = ()
    """The settings that its weights depend on."""
    resolved: Resolved | None = field(default=None, repr=False, compare=False)
    """What it was made from. A stored run has none."""
    borrowed_estimate: Job | None = None

    @property
    def what(self) -> str:
        return self.settings["method"]

    @property
    def estimate(self) -> Job | None:
        """The estimate of π behind it."""
        return next((stage for stage in stages(self) if isinstance(stage, PriorJob)), None)

    @property
    def given(self) -> Settings:
        """Every setting, also those that it ignores."""
        return self.resolved.settings if self.resolved else self.settings

    def parts(self) -> Sequence[Part]:
        return parts_of(self.settings)


@dataclass(frozen=True)
class RescoreJob(RunJob):
    """A run that takes its weights from a finished one, which was only scored in another way."""

    task = "runs:RescoreTask"

    finished: Document = field(default_factory=dict, repr=False)
    """The finished run's record."""


@dataclass(frozen=True)
class MeasureJob(Job):
    kind, task = "measure", "measuring:MeasureTask"

    metrics: dict[str, Document] = field(default_factory=dict)
    """For each by name, the `version` and the `settings` that its values are stored with."""
    code: Document = field(default_factory=dict)
    """The revisions of the parts that the run was trained with."""
    columns: dict[str, str] = field(default_factory=dict)
    """The metric behind each value that the run has so far."""

    @property
    def what(self) -> str:
        return f"metrics of {self.settings['method']}"


def run_job(
    resolved: Resolved, plugins: tuple[Plugin, ...] = (), estimate: Job | None = None
) -> RunJob:
    """`estimate` is another run's estimate of π, to be used in place of its own."""
    dataset, method, borrowed = resolved.dataset, resolved.method, estimate
    read, settings = inputs_of(inputs.of_run, resolved)
    refuse_uncovered(parts_of(settings))
    needs, title = list[Job](), titles_of(settings)
    if method.has_gan and not dataset.partly_labelled:
        needs.append(OracleJob.of(settings, dataset))
    depends_on = [method.revision, *(need.id for need in needs)]
    if method.has_classifier:
        parts = classifier_parts(settings)
        if estimates(settings) and not estimate:
            its_inputs, values = inputs_of(inputs.of_estimation, resolved)
            identity = _identity(
                PriorJob, _hashed(its_inputs, values, resolved), dataset, parts[:1]
            )
            estimate = PriorJob(identity, values, dataset, title, (), plugins)
        first = (estimate,) if estimate and estimates(settings) else ()
        its_inputs, values = inputs_of(inputs.of_pretraining, resolved)
        hashed, before = _hashed(its_inputs, values, resolved), [job.id for job in first]
        identity = _identity(PretrainJob, hashed, dataset, parts, before)
        pretraining = PretrainJob(identity, values, dataset, title, first, plugins)
        if tested := settings["test_negative_classes"]:  # As the ids of stored runs have it.
            hashed["test_negative_classes"] = tested
            identity = _identity(PretrainJob, hashed, dataset, parts, before)
        depends_on.append(identity)
        students = _students(resolved, pretraining) if inputs.has_students(settings) else []
        depends_on += [student.id for student in students]
        needs.append([pretraining, *students][-1])
    hashed = _hashed(read, settings, resolved)
    identity = _identity(RunJob, hashed, dataset, parts_of(settings), depends_on)
    training = read.used.difference(DESCRIPTIVE)
    trains_with = tuple(n for n in settings if n in training and not is_among(n, JUDGING))
    return RunJob(
        identity, settings, dataset, title, tuple(needs), plugins, trains_with, resolved, borrowed
    )


def stages(job: Job) -> list[Job]:
    """The job, after all that it needs."""
    found = {stage.id: stage for need in job.needs for stage in stages(need)}
    return [*found.values(), job]


def _neighbours(resolved: Resolved, plugins: tuple[Plugin, ...]) -> Job:
    (read, values), dataset = inputs_of(inputs.of_neighbours, resolved), resolved.dataset
    if "seed" in values and _draws_all(resolved):
        values["seed"] = 0  # It only shuffles U.
    identity = _identity(NeighboursJob, _hashed(read, values, resolved), dataset)
    title = "", f"seed {values['seed']}" if "seed" in values else ""
    return NeighboursJob(identity, values, dataset, title, (), plugins)


def _draws_all(resolved: Resolved) -> bool:
    settings = resolved.settings
    is_largest = settings["unlabeled_size"] == largest_unlabeled(settings, resolved.dataset)
    return is_largest and settings["unlabeled_type"] == "all" and not settings["holdout"]


def _students(resolved: Resolved, teacher: Job) -> list[Job]:
    dataset, (recipe, run), plugins = resolved.dataset, teacher.run_title, teacher.plugins
    read, values = inputs_of(inputs.of_student, resolved)
    neighbours, hashed = _neighbours(resolved, plugins), _hashed(read, values, resolved)
    students: list[Job] = []
    for number in range(1, resolved.settings[inputs.STUDENTS] + 1):
        needs, title = (neighbours, teacher), (recipe, f"{number} at {run}")
        identity = _identity(StudentJob, hashed, dataset, depends_on=[job.id for job in needs])
        students.append(teacher := StudentJob(identity, values, dataset, title, needs, plugins))
    return students


def titles_of(settings: Settings) -> tuple[str, str]:
    budget, rate = settings["budget"], f"{settings['positive_rate'] * 100:.3g}%"
    return settings["recipe"] + f" × {budget:g}" * (budget != 1), f"{rate} seed {settings['seed']}"


def revisions_of(parts: Sequence[Part]) -> dict[str, int | str]:
    """Revisions by kind of part, without the method's and without those that are still 1."""
    return {p.kind: p.revision for p in parts if p.revision != 1 and not isinstance(p, Method)}


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _hashed(read: Inputs, values: Settings, resolved: Resolved) -> Settings:
    """Without what the data's fingerprint or another setting already covers."""
    covered = {*DESCRIPTIVE, *settings_of_source(values["dataset"])}
    covered.update(["image_fit"] * resolved.dataset.reshaped)
    return {
        name: value
        for name, value in values.items()
        if name not in covered and (name in read.named or value != resolved.compact[name])
    }


def _identity(
    kind: type[Job],
    settings: Settings,
    dataset: DatasetInfo,
    parts: Sequence[Part] = (),
    depends_on: Sequence[int | str] = (),
) -> str:
    hashed = {n: v for n, v in settings.items() if n not in AS_BEFORE or v != AS_BEFORE[n]}
    if dataset.name not in CATALOG:
        del hashed["dataset"]  # A user's data is its images, wherever it comes from.
    if hashed.get("unlabeled_type") == "type2" and (
        hashed["merge_positives"] or len(hashed["positive_classes"]) == 1
    ):
        hashed["unlabeled_type"] = "type1"  # With K = 1 the two types are the same.
    if revisions := revisions_of(parts):
        hashed["parts"] = revisions
    return digest([kind.kind, kind.revision, dataset.fingerprint, hashed, depends_on or None])
