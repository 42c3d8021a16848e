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
    """`labels` are those of the K+1 classes, and `config` has its sizes as counts."""
    negative = config.positive_class_count
    positives = _draw_positives(images, labels, config)
    unlabeled = _unlabeled_order(labels, config)
    if partly_labelled:
        unlabeled = unlabeled[labels[unlabeled] == negative]
    unlabeled = unlabeled[: config.unlabeled_size]

    held = np.zeros(len(labels), bool)
    if config.holdout:
        held = stream(config.seed, "holdout").random(len(labels)) < config.holdout
        held &= labels != ABSENT
        # P is too small to leave to chance: an exact share goes, and every class stays.
        going = np.clip(round(config.holdout * len(positives)), 1, len(positives) - negative)
        held[positives] = np.arange(len(positives)) >= len(positives) - going

    kept_positives, kept_unlabeled = positives[~held[positives]], unlabeled[~held[unlabeled]]
    true_prior = float(np.mean(labels[kept_unlabeled] != negative))
    prior = config.prior if isinstance(config.prior, float) else true_prior
    weights = np.array(config.prior_shares) if isinstance(config.prior_shares, tuple) else None
    if config.prior_shares == "true":  # A class that U lacks must still be drawn now and then.
        weights = np.bincount(labels[kept_unlabeled], minlength=negative + 1)[:-1].clip(min=1)
    shares = None if weights is None else weights / weights.sum()
    return (
        PUData(images, kept_positives, labels[kept_positives], kept_unlabeled, prior, None, shares),
        HeldOut(positives[held[positives]], unlabeled[held[unlabeled]], np.flatnonzero(held)),
    )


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
