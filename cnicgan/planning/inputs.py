"""Which settings each kind of job gets. Its id covers them, and reading any other raises."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from ..config import GuidanceSettings, RunConfig, Settings, fields_of, reaches
from ..data.catalog import DatasetInfo
from ..parts.contracts import ClassifierNetwork, DataSource, Method, Part
from ..parts.registry import built_in, classifier_parts, find, generator_parts, of_kind
from .resolve import Resolved, estimates

# These describe a run, but all that follows from them is in its data or in other settings.
DESCRIPTIVE = (
    "recipe",
    "budget",
    "positive_rate",
    "negative_share",
    "image_size",
    "unlabeled",
    "splits",
)
# These decide how a run is scored and applied. Its training never sees them.
JUDGING = ("oracle.", "evaluation.samples", "test_negative_classes", "image_fit")

EVERY_JOB = ("dataset", "image_size", "seed", "precision", "threads", "holdout")
POSITIVES = (
    "positive_classes",
    "merge_positives",
    "positive_count",
    "positive_counts",
    "positive_bias",
)
UNLABELED_SET = ("unlabeled_type", "unlabeled_shares", "unlabeled_size", "negative_classes")
STUDENTS = "neighbours.students"
OF_COLOUR = {f"{group}.{name}" for group in ("augment", "strong") for name in ("hue", "grey")}


@dataclass
class Inputs:
    """A job has some settings that another switches off, such as phase 3's when that never starts.

    Those keep their recipe's values, so that changing them changes nothing.
    """

    named: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)
    """One that is used but not `named` counts in the id only where it departs from `compact`."""

    def add(self, *names: str, used: object = True, named: bool = True) -> "Inputs":
        """A name that ends in a dot stands for those of its group that belong to no part."""
        self.named.update(_expanded(names) if named else ())
        self.used.update(_expanded(names) if used else ())
        return self

    def add_parts(self, parts: Iterable[Part], settings: Settings, used: object = True) -> None:
        for part in parts:
            self.named |= (read := part.reads(settings, find(Method, settings["method"])))
            self.used |= read - part.idle(settings) if used else set()

    def include(self, other: "Inputs") -> None:
        self.named |= other.named
        self.used |= other.used


def inputs_of(
    kind: Callable[[Settings, DatasetInfo], Inputs], resolved: Resolved
) -> tuple[Inputs, Settings]:
    """The settings that this kind of job reads, and their values."""
    settings, dataset = resolved.settings, resolved.dataset
    while True:
        read = kind(settings, dataset)
        every = read.named | read.used
        read.used -= OF_COLOUR if dataset.channels == 1 else set()
        idle = {name: resolved.usual[name] for name in every - read.used}
        if idle.items() <= settings.items():
            return read, {name: value for name, value in settings.items() if name in every}
        settings = settings | idle  # One of them may have decided which others there are.


def of_oracle(settings: Settings, dataset: DatasetInfo) -> Inputs:
    return Inputs().add("dataset", "oracle.")


def of_estimation(settings: Settings, dataset: DatasetInfo) -> Inputs:
    read = Inputs().add(*EVERY_JOB, *POSITIVES, *UNLABELED_SET, "classifier.architecture")
    read.add("estimate.").add("augment.", used=not dataset.encoded)
    if settings["prior_shares"] == "estimate":  # An estimate stored without them lacks the shares.
        read.add("prior_shares")
    read.add_parts(classifier_parts(settings)[:1], settings)
    return read


def of_pretraining(settings: Settings, dataset: DatasetInfo) -> Inputs:
    read = Inputs().add(*EVERY_JOB, *POSITIVES, *UNLABELED_SET, "prior", "prior_shares")
    descends = not find(ClassifierNetwork, settings["classifier.architecture"]).closed_form
    read.add("classifier.architecture").add("pretrain.", used=descends)
    read.add_parts(classifier_parts(settings)[:1], settings)
    steps = settings["pretrain.steps"]
    consistent = steps - 1 >= settings["consistency.start"] * steps
    _add_real_batches(read, settings, dataset, descends, consistent)
    if settings["pretrain.augment"]:
        read.add("augment.", used=not dataset.encoded)
    if estimates(settings):
        read.include(of_estimation(settings, dataset))
    return read


def has_students(settings: Settings) -> bool:
    """By the size of U before any hold-out, so that a search's trials are like its final runs."""
    return bool(settings["neighbours.count"]) and (
        settings["unlabeled_size"] >= settings["neighbours.least_unlabeled"]
    )


def why_no_students(settings: Settings) -> list[str]:
    """A sentence, if a run asks for a second opinion and will get none."""
    if not settings.get("neighbours.count") or has_students(settings):
        return []
    least = settings["neighbours.least_unlabeled"]
    return [
        f"A U of fewer than {least:,} images gets no second opinion (neighbours.least_unlabeled)."
    ]


def of_neighbours(settings: Settings, dataset: DatasetInfo) -> Inputs:
    """What decides U, and no more, so that runs with another P or another seed can share them."""
    read = Inputs().add("dataset", "image_size", "neighbours.count", "neighbours.upright")
    if settings["holdout"] or settings["unlabeled_size"] < dataset.size:
        read.add("seed", "holdout", "positive_classes", "merge_positives", *UNLABELED_SET)
    return read.add(*POSITIVES * bool(settings["holdout"]))


def of_student(settings: Settings, dataset: DatasetInfo) -> Inputs:
    own = (name for name in _expanded(("neighbours.",)) if name != STUDENTS)
    return of_pretraining(settings, dataset).add(*own)


def of_run(settings: Settings, dataset: DatasetInfo) -> Inputs:
    method, source = find(Method, settings["method"]), of_kind(DataSource).get(settings["dataset"])
    read = Inputs().add(*EVERY_JOB, *POSITIVES, "recipe", "budget", "positive_rate", "method")
    read.add("image_fit", "unlabeled", "splits").add_parts(
        [method, *filter(None, [source])], settings
    )
    if settings["positive_bias"]:  # What is easy depends on what it is told from.
        read.add("negative_classes")
    if method.has_classifier:
        read.include(of_pretraining(settings, dataset))
        read.add("negative_share", "test_negative_classes", "neighbours.count")
        read.add(*["neighbours.least_unlabeled"] * bool(settings["neighbours.count"]))
        if has_students(settings):
            read.add(STUDENTS).include(of_student(settings, dataset))
    if method.has_gan or method.retrains:
        read.add("steps", "evaluation.curve_points")
    if method.has_gan:
        _add_guidance(read, settings, method)
        read.add("gan.").add("oracle.", "evaluation.samples", used=not dataset.partly_labelled)
        read.add_parts(generator_parts(settings, method.generative_model), settings)
    if method.retrains:
        _add_phase_3(read, settings, dataset, method)
    return read


def _add_guidance(read: Inputs, settings: Settings, method: Method) -> None:
    if method.has_auxiliary_loss:
        weight, starts = settings["gan.aux_weight"], reaches(settings, "gan.aux_start")
        read.add("gan.aux_weight", used=starts or not weight)
        if weight:
            read.add("gan.aux_start").add("gan.aux_threshold", used=starts)
    if method.has_classifier:
        read.add("gan.mislabel", *["gan.mislabel_by"] * bool(settings["gan.mislabel"]))


def _add_phase_3(read: Inputs, settings: Settings, dataset: DatasetInfo, method: Method) -> None:
    starts, names = reaches(settings, "retrain.start"), set(_expanded(("retrain.",)))
    on_real = not method.has_gan or settings["retrain.risk_weight"]
    if not method.has_gan:
        names -= {"retrain.risk_weight", "retrain.confidence"}
    elif not on_real:
        names -= {"retrain.positive_batch", "retrain.unlabeled_batch", "retrain.balanced"}
    read.add("retrain.start").add(*sorted(names), used=starts)
    if settings["retrain.augment"] != "none":
        read.add("augment.", used=starts and (method.has_gan or not dataset.encoded))
    if method.has_classifier:
        _add_real_batches(read, settings, dataset, starts and on_real, consistent=True)
        read.add("classifier.weight_decay", used=starts)


def _add_real_batches(
    read: Inputs, settings: Settings, dataset: DatasetInfo, used: object, consistent: bool
) -> None:
    """The objective, consistency and the known negatives."""
    read.add("classifier.", "consistency.weight", used=used).add("classifier.estimator")
    read.add_parts(classifier_parts(settings)[1:], settings, used)
    if settings["consistency.weight"]:
        read.add("consistency.weight", "consistency.start")
        read.add("consistency.", "strong.", used=used and consistent)
    if dataset.known_negatives:
        read.add("augment.", used=used and not dataset.encoded, named=False)


@cache
def _expanded(names: tuple[str, ...]) -> list[str]:
    of_parts = {name for part in built_in() for name in part.settings_fields()}
    of_parts.update(fields_of(GuidanceSettings, "gan."))
    groups = tuple(name for name in names if name.endswith("."))
    return [
        n
        for n in fields_of(RunConfig)
        if n in names or (n.startswith(groups) and n not in of_parts)
    ]
