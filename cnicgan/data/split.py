"""Draws P and U from a labelled training set, and keeps the hidden labels from the learner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..config import RunConfig
from ..randomness import stream
from .easiness import easiness
from .loading import Dataset


@dataclass(frozen=True)
class PUData:
    """All that the learner gets. P and U are indices, so the images exist only once."""

    images: np.ndarray
    positives: np.ndarray
    positive_labels: np.ndarray
    unlabeled: np.ndarray
    prior: float
    """π, the share of positives in U."""
    encoded: Any = None
    prior_shares: np.ndarray | None = None
    """How π is divided among the positive classes, if not as P is. They sum to one."""
    known_negatives: tuple[int, ...] = ()
    """Images of U that the user has seen to be in no class."""
    hidden_labels: np.ndarray | None = None
    """Only for an objective that declares that it sees them."""


@dataclass(frozen=True)
class HeldOut:
    """Indices of training images that are in neither of the learner's sets."""

    positives: np.ndarray
    unlabeled: np.ndarray
    everything: np.ndarray


ABSENT = -1
"""The label of an image whose class is neither positive nor among the chosen negatives."""


def relabelling(
    config: RunConfig, dataset_classes: int, negatives: Sequence[int | str] = ()
) -> np.ndarray:
    """Which of the K+1 classes each of the data set's own belongs to. By default none is absent."""
    table = np.full(dataset_classes, ABSENT if negatives else config.positive_class_count)
    table[list(map(int, negatives))] = config.positive_class_count
    for index, number in enumerate(config.positive_classes):
        table[int(number)] = 0 if config.merge_positives else index
    return table


def split(
    images: np.ndarray, labels: np.ndarray, config: RunConfig, partly_labelled: bool = False
) -> tuple[PUData, HeldOut]:
    """With U's true π. `labels` are those of the K+1 classes, and `config` has its sizes as counts."""
    negative = config.positive_class_count
    positives, held = _positives_and_holdout(images, labels, config)
    unlabeled = _draw_unlabeled(labels, config, partly_labelled)
    kept_positives, kept_unlabeled = positives[~held[positives]], unlabeled[~held[unlabeled]]
    prior = float(np.mean(labels[kept_unlabeled] != negative))
    return (
        PUData(images, kept_positives, labels[kept_positives], kept_unlabeled, prior),
        HeldOut(positives[held[positives]], unlabeled[held[unlabeled]], np.flatnonzero(held)),
    )


def positives_alone(images: np.ndarray, labels: np.ndarray, config: RunConfig) -> PUData:
    """The P of `split`, for a method that has no use for U."""
    positives, held = _positives_and_holdout(images, labels, config)
    kept = positives[~held[positives]]
    return PUData(images, kept, labels[kept], kept[:0], math.nan)


def unlabeled_alone(
    images: np.ndarray, labels: np.ndarray, config: RunConfig, partly_labelled: bool
) -> np.ndarray:
    """The U of `split`. It depends on P only through a hold-out."""
    if config.holdout:
        return split(images, labels, config, partly_labelled)[0].unlabeled
    return _draw_unlabeled(labels, config, partly_labelled)


def as_told(data: PUData, labels: np.ndarray, config: RunConfig) -> PUData:
    """With the π, and its division among the classes, that the settings give the learner."""
    prior = config.prior if isinstance(config.prior, float) else data.prior
    weights = np.array(config.prior_shares) if isinstance(config.prior_shares, tuple) else None
    if config.prior_shares == "true":  # A class that U lacks must still be drawn now and then.
        classes = config.positive_class_count + 1
        weights = np.bincount(labels[data.unlabeled], minlength=classes)[:-1].clip(min=1)
    shares = None if weights is None else weights / weights.sum()
    return replace(data, prior=prior, prior_shares=shares)


def largest_unlabeled_size(counts: Sequence[int], kind: str, shares: Sequence[float] = ()) -> int:
    """The most that classes of these sizes give without replacement."""
    if kind == "all":
        return sum(counts)
    spacings = one_in(len(counts), kind, shares)
    return int(min(n * spacing + 1e-6 for n, spacing in zip(counts, spacings, strict=True)))


def one_in(classes: int, kind: str, shares: Sequence[float] = ()) -> list[float]:
    """The reciprocal of each class's share of U."""
    if kind == "type1":
        return [classes] * classes
    if kind == "type2":
        return [2.0 * (classes - 1)] * (classes - 1) + [2.0]
    return [1 / share if share else math.inf for share in shares]


def with_test_negatives(dataset: Dataset, config: RunConfig) -> Dataset:
    """Without the test images of classes that are neither positive nor chosen as negatives."""
    if not config.test_negative_classes:
        return dataset
    kept = np.isin(dataset.test_labels, [*config.positive_classes, *config.test_negative_classes])
    return replace(
        dataset, test_images=dataset.test_images[kept], test_labels=dataset.test_labels[kept]
    )


def _positives_and_holdout(
    images: np.ndarray, labels: np.ndarray, config: RunConfig
) -> tuple[np.ndarray, np.ndarray]:
    """All of P, and for each image of the training set whether it is held out."""
    positives, held = _draw_positives(images, labels, config), np.zeros(len(labels), bool)
    if config.holdout:
        held = stream(config.seed, "holdout").random(len(labels)) < config.holdout
        held &= labels != ABSENT
        # P is too small to leave to chance: an exact share goes, and every class stays.
        most = len(positives) - config.positive_class_count
        going = np.clip(round(config.holdout * len(positives)), 1, most)
        held[positives] = np.arange(len(positives)) >= len(positives) - going
    return positives, held


def _draw_positives(images: np.ndarray, labels: np.ndarray, config: RunConfig) -> np.ndarray:
    """At random, but for one of each class in front."""
    members = np.flatnonzero((labels != config.positive_class_count) & (labels != ABSENT))
    order = stream(config.seed, "positives").permutation(members)
    if config.positive_bias:
        # Sorting by log weight plus Gumbel noise draws by those weights, without replacement.
        noise = stream(config.seed, "biased positives").gumbel(size=len(order))
        order = order[np.argsort(-config.positive_bias * easiness(images, labels)[order] - noise)]
    if config.positive_counts:
        taken = [
            order[labels[order] == c][:count] for c, count in enumerate(config.positive_counts)
        ]
        order = order[np.isin(order, np.concatenate(taken))]
    firsts = np.unique(labels[order], return_index=True)[1]
    return np.concatenate([order[firsts], np.delete(order, firsts)])[: config.positive_count]


def _draw_unlabeled(labels: np.ndarray, config: RunConfig, partly_labelled: bool) -> np.ndarray:
    order = _unlabeled_order(labels, config)
    if partly_labelled:
        order = order[labels[order] == config.positive_class_count]
    return order[: config.unlabeled_size]


def _unlabeled_order(labels: np.ndarray, config: RunConfig) -> np.ndarray:
    """An order in which every beginning has the type's class shares, so that sizes nest."""
    order = stream(config.seed, "unlabeled").permutation(len(labels))
    order = order[labels[order] != ABSENT]
    if config.unlabeled_type == "all":
        return order
    due = np.empty(len(order))
    classes = config.positive_class_count + 1
    for label, spacing in enumerate(
        one_in(classes, config.unlabeled_type, config.unlabeled_shares)
    ):
        members = labels[order] == label
        due[members] = (np.arange(members.sum()) + 0.5) * spacing
    return order[np.argsort(due, kind="stable")]
