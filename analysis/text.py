"""Names for people."""

import json
from collections.abc import Container, Iterable, Mapping
from enum import Enum
from pathlib import PurePath
from typing import Any

from cnicgan.columns import NUMBERS, RECALL
from cnicgan.names import in_natural_order

METHOD_LABELS = {
    "pu": "Original PU",
    "no-gan": "No GAN",
    "cgan-p": "CGAN-P",
    "cgan-a": "CGAN-A",
    "rcgan-u": "RCGAN-U",
    "rcgan-u-original": "RCGAN-U, original",
    "cni-cgan": "CNI-CGAN",
    "real-c": "C from real images",
    "true-c": "True C [hidden labels]",
}
DATASET_LABELS = {
    "digits": "Digits",
    "mnist": "MNIST",
    "fashion-mnist": "Fashion-MNIST",
    "cifar10": "CIFAR-10",
    "kmnist": "KMNIST",
    "svhn": "SVHN",
    "cifar100": "CIFAR-100",
    "stl10": "STL-10",
}
TYPE_LABELS = {"all": "All", "type1": "Type 1", "type2": "Type 2", "custom": "Own shares"}
METRIC_NAMES = {name: column.title for name, column in NUMBERS.items() if column.title}
SHARES_OF_ONE = {name for name, column in NUMBERS.items() if column.is_share}
# A number with no more digits than this was typed, and is shown whole.
TYPED_DIGITS = 10
SETTING_LABELS = {
    "positive_rate": "Positive rate",
    "unlabeled_size": "Unlabeled images",
    "negative_share": "Share of negatives in U",
    "prior": "π given to the learner",
    "classifier.estimator": "Objective",
    "positive_bias": "Bias towards easy positives",
    "budget": "Budget, as a multiple of the recipe's",
    "gan.labels": "Shares of y",
    "dataset": "Data set",
    "positive_count": "Labelled images",
}
GROUP_WORDS = {"gan": "GAN", "pretrain": "pretraining", "retrain": "phase 3", "confusion": "C's"}
_WEAK = "pretrain.augment=False, retrain.risk_weight=0.0"
_WEAK_LABEL = "unaugmented, and generated images only"
VARIANT_LABELS = {
    "": "as it is",
    "confusion.start=1.0": "without C",
    "gan.aux_weight=0.0": "without the auxiliary loss",
    "retrain.start=1.0": "without phase 3",
    "retrain.risk_weight=0.0": "phase 3 on generated images only",
    "consistency.weight=0.0": "without consistency",
    "consistency.alignment=0.0": "without alignment",
    "consistency.slack=1.0": "without the anchor",
    "pretrain.muon_rate=0.0": "Adam in place of Muon",
    "pretrain.average=0.0": "without the teacher's EMA",
    "gan.aux_threshold=0.75": "auxiliary loss up to 75%",
    "retrain.confidence=0.0, retrain.risk_weight=1.0": "all generated images, at full weight",
    "augment.grey=0.0, augment.hue=0.0, strong.grey=0.0, strong.hue=0.0": "without hue and grey",
    "gan.labels=uniform": "uniform y",
    "gan.labels=predicted": "y as U is labelled",
    "gan.labels=predicted, retrain.risk_weight=0.0": "y as U is labelled, generated images only",
    "gan.mislabel=0.3": "30% mislabelled at random",
    "gan.mislabel=0.3, steps=1000": "30% mislabelled at random, 1,000 steps",
    "gan.mislabel=0.3, gan.mislabel_by=brightness": "the darkest 30% mislabelled",
    "gan.labels=predicted, gan.mislabel=0.3": "30% at random, y as U is labelled",
    "gan.labels=predicted, gan.mislabel=0.3, gan.mislabel_by=brightness": (
        "the darkest 30%, y as U is labelled"
    ),
    "pretrain.augment=False": "unaugmented pretraining",
    "retrain.augment=none, retrain.average=0.0, retrain.risk_weight=0.0": "with the paper's phase 3",
    _WEAK: _WEAK_LABEL,
    f"{_WEAK}, steps=5400": f"{_WEAK_LABEL}, 3× the steps",
    f"{_WEAK}, steps=18000": f"{_WEAK_LABEL}, 10× the steps",
    f"gan.discriminator_widths=[32, 64, 128], gan.generator_widths=[64, 32], {_WEAK}": (
        f"{_WEAK_LABEL}, 2× the width"
    ),
    "evaluation.samples=2000, pretrain.balanced=0.0, unlabeled_size=5000, unlabeled_type=type1": (
        "5,000 of Type 1, no balanced start"
    ),
}


class Unset(Enum):
    """No text, so that it is told from an arm or a value that is called `default`."""

    DEFAULT = "default"
    BY_ARM = "as in the arm"

    def __str__(self) -> str:
        return self.value


DEFAULT, BY_ARM = Unset.DEFAULT, Unset.BY_ARM
"""The value of a coordinate that the user has left to the recipe, or to the cell's arm."""


def method_label(method: str) -> str:
    return METHOD_LABELS.get(method, method)


def value_label(setting: str, value: Any) -> str:
    if value is None or isinstance(value, Unset):
        return str(value or DEFAULT)
    if setting in ("method", "dataset"):
        return (METHOD_LABELS if setting == "method" else DATASET_LABELS).get(value, value)
    if setting == "positive_rate":
        return percent(value)
    return number_label(value) if isinstance(value, float) else str(as_scalar(value))


def number_label(value: float) -> str:
    """Whole if it was typed. One that was computed or sampled gets six digits."""
    typed = f"{value:.{TYPED_DIGITS}g}"
    return typed if typed == f"{value:.{TYPED_DIGITS + 4}g}" else f"{value:.6g}"


def as_scalar(value: Any) -> Any:
    """For a cell of a data frame."""
    if isinstance(value, Unset):
        return str(value)
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | tuple) else value


def describe(settings: Mapping[str, Any]) -> str:
    """As `name=value`, after the arm."""
    pairs = sorted(settings.items(), key=lambda pair: (pair[0] != "arm", pair[0]))
    return ", ".join(str(v) if name == "arm" else f"{name}={as_scalar(v)}" for name, v in pairs)


def scale_of(metric: str) -> int:
    """Our own shares are stored as fractions, and shown in percent. A user's stay as they are."""
    return 100 if metric in SHARES_OF_ONE or metric.startswith(RECALL) else 1


def setting_label(setting: str) -> str:
    """In words: `gan.aux_weight` is "GAN aux weight"."""
    *groups, name = setting.split(".")
    words = " ".join([*(GROUP_WORDS.get(group, group) for group in groups), name]).replace("_", " ")
    return SETTING_LABELS.get(setting, words[:1].upper() + words[1:])


def metric_label(metric: str) -> str:
    words = METRIC_NAMES.get(metric) or setting_label(metric.replace(".", "_"))
    words = f"Recall of {metric.removeprefix(RECALL)}" if metric.startswith(RECALL) else words
    return words + " (%)" * (scale_of(metric) == 100)


def variant_label(changed: Mapping[str, Any]) -> str:
    return VARIANT_LABELS.get(conditions := describe(changed), conditions)


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def in_usual_order(names: Iterable[str], usual: Mapping[str, str]) -> list[str]:
    present = set(names)
    return [name for name in usual if name in present] + sorted(present - set(usual), key=by_value)


def percent(rate: float) -> str:
    return f"{number_label(rate * 100)}%"


def by_value(value: Any) -> list[Any]:
    """A key that sorts numbers as numbers, also within a text or beside one."""
    return in_natural_order(str(value), r"\d+\.?\d*(?:e[+-]?\d+)?")


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """For each path, as little of its end as tells it from the others."""
    parts = {path: PurePath(path).parts for path in set(paths)}

    def short(whole: tuple[str, ...]) -> str:
        ends = (whole[-length:] for length in range(1, len(whole)))
        unique = (e for e in ends if sum(other[-len(e) :] == e for other in parts.values()) == 1)
        return str(PurePath(*next(unique, whole)))

    return {path: short(whole) for path, whole in parts.items()}


def dataset_titles(datasets: Iterable[str], jpeg: Container[str] = ()) -> dict[str, str]:
    names = short_names(datasets).items()
    return {n: DATASET_LABELS.get(n, short) + " (JPEG)" * (n in jpeg) for n, short in names}
