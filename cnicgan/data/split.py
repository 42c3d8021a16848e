"""Draws P and U from a labelled training set, and keeps the hidden labels from the learner."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..config import RunConfig
from ..randomness import stream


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


@dataclass(frozen=True)
class HeldOut:
    """Indices of training images that are in neither of the learner's sets."""

    positives: np.ndarray
    unlabeled: np.ndarray
    everything: np.ndarray


def relabelling(config: RunConfig, dataset_classes: int) -> np.ndarray:
    """Which of the K+1 classes each of the data set's own belongs to."""
    table = np.full(dataset_classes, config.positive_class_count)
    for index, number in enumerate(config.positive_classes):
        table[int(number)] = 0 if config.merge_positives else index
    return table


def split(
    images: np.ndarray, labels: np.ndarray, config: RunConfig, partly_labelled: bool = False
) -> tuple[PUData, HeldOut]:
    """`labels` are those of the K+1 classes, and `config` has its sizes as counts."""
    negative = config.positive_class_count
    positives = _positive_order(labels, negative, config.seed)[: config.positive_count]
    unlabeled = _unlabeled_order(labels, config)
    if partly_labelled:
        unlabeled = unlabeled[labels[unlabeled] == negative]
    unlabeled = unlabeled[: config.unlabeled_size]

    held = np.zeros(len(labels), bool)
    if config.holdout:
        held = stream(config.seed, "holdout").random(len(labels)) < config.holdout
        # P is too small to leave to chance: an exact share goes, and every class stays.
        going = np.clip(round(config.holdout * len(positives)), 1, len(positives) - negative)
        held[positives] = np.arange(len(positives)) >= len(positives) - going

    kept_positives, kept_unlabeled = positives[~held[positives]], unlabeled[~held[unlabeled]]
    true_prior = float(np.mean(labels[kept_unlabeled] != negative))
    prior = config.prior if isinstance(config.prior, float) else true_prior
    return (
        PUData(images, kept_positives, labels[kept_positives], kept_unlabeled, prior),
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


def _positive_order(labels: np.ndarray, negative: int, seed: int) -> np.ndarray:
    """The positives at random, but for one of each class in front."""
    order = stream(seed, "positives").permutation(np.flatnonzero(labels != negative))
    firsts = np.unique(labels[order], return_index=True)[1]
    return np.concatenate([order[firsts], np.delete(order, firsts)])


def _unlabeled_order(labels: np.ndarray, config: RunConfig) -> np.ndarray:
    """An order in which every beginning has the type's class shares, so that sizes nest."""
    order = stream(config.seed, "unlabeled").permutation(len(labels))
    if config.unlabeled_type == "all":
        return order
    due = np.empty(len(labels))
    classes = config.positive_class_count + 1
    for label, spacing in enumerate(
        one_in(classes, config.unlabeled_type, config.unlabeled_shares)
    ):
        members = labels[order] == label
        due[members] = (np.arange(members.sum()) + 0.5) * spacing
    return order[np.argsort(due, kind="stable")]
