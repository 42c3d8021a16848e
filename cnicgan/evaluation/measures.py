"""The built-in metrics of a finished run.

Torchmetrics has three of them, and the tests compare with it. Importing it takes each worker longer
than measuring does.
"""

from collections.abc import Sequence

import numpy as np
import torch
from sklearn.metrics import (
    average_precision_score,
    f1_score,
    pairwise_distances,
    precision_recall_fscore_support,
    recall_score,
    roc_auc_score,
)
from sklearn.metrics.pairwise import polynomial_kernel

from .metrics import Metrics, evenly_spaced
from .trained import TrainedRun

CALIBRATION_BINS = 15
MOST_COMPARED = 2000
NEIGHBOURS = 3
INCEPTION_BATCH = 50


def on_test_set(run: TrainedRun) -> Metrics:
    return of_classifier(run.test_labels, run.probabilities, run.class_names)


def of_classifier(labels: np.ndarray, chances: np.ndarray, names: Sequence[str]) -> Metrics:
    """A class that the test set lacks has neither a recall nor an F1."""
    predicted, classes, positive = chances.argmax(1), np.unique(labels), labels != len(names) - 1
    recalls = recall_score(labels, predicted, labels=classes, average=None)
    found = {
        "macro_f1": f1_score(labels, predicted, labels=classes, average="macro", zero_division=0),
        "calibration_error": calibration_error(chances.max(1), predicted == labels),
    }
    if 0 < positive.sum() < len(labels):
        found["auc"] = roc_auc_score(positive, -chances[:, -1])
    return found | {f"recall_{names[c]}": r for c, r in zip(classes, recalls, strict=True)}


def positive_against_negative(run: TrainedRun) -> Metrics:
    """An image counts as called positive if it is put in any positive class."""
    negative = len(run.class_names) - 1
    positive, called = run.test_labels != negative, run.probabilities.argmax(1) != negative
    if not positive.any():
        return {}
    precision, recall, f1, _ = precision_recall_fscore_support(
        positive, called, average="binary", zero_division=0
    )
    return {
        "binary_precision": precision,
        "binary_recall": recall,
        "binary_f1": f1,
        "binary_average_precision": average_precision_score(positive, -run.probabilities[:, -1]),
    }


def of_generator(run: TrainedRun) -> Metrics:
    """In the oracle's features. The floors are those of real training images in place of samples."""
    sets = _positives_to_compare(run)
    if min(map(len, sets)) <= NEIGHBOURS:
        return {}
    real, fake, other_real = map(run.features, sets)
    return {
        "frechet_distance": frechet_distance(real, fake),
        "frechet_distance_floor": frechet_distance(real, other_real),
        "kernel_distance": kernel_distance(real, fake),
        "kernel_distance_floor": kernel_distance(real, other_real),
        "generator_precision": share_within(fake, real),
        "generator_recall": share_within(real, fake),
    }


def with_inception(run: TrainedRun) -> Metrics:
    """The usual FID, but on the same few images as `of_generator`, and so biased upwards."""
    from torchmetrics.image.fid import FrechetInceptionDistance

    distance, (real, fake, _) = FrechetInceptionDistance(), _positives_to_compare(run)
    for images in (real, fake):
        for batch in torch.tensor(images).permute(0, 3, 1, 2).split(INCEPTION_BATCH):
            distance.update(batch.expand(-1, 3, -1, -1), real=images is real)
    return {"frechet_distance_inception_v3": distance.compute().item()}


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Naeini et al. 2015: the gap between confidence and accuracy, over bins of confidence."""
    gaps = np.bincount((confidence * CALIBRATION_BINS).astype(int), confidence - right)
    return float(np.abs(gaps).sum() / len(right))


def frechet_distance(one: np.ndarray, other: np.ndarray) -> float:
    """Heusel et al. 2017, between two sets of features."""
    ours, theirs = (np.atleast_2d(np.cov(features.T)) for features in (one, other))
    shared = np.sqrt(np.linalg.eigvals(ours @ theirs).astype(complex)).real.sum()
    apart = np.square(one.mean(0, float) - other.mean(0, float)).sum()
    return float(apart + np.trace(ours + theirs) - 2 * shared)


def kernel_distance(one: np.ndarray, other: np.ndarray) -> float:
    """Bińkowski et al. 2018: the unbiased squared MMD with a cubic kernel, on all of the images."""
    one, other = one.astype(float), other.astype(float)
    within = sum(polynomial_kernel(x)[~np.eye(len(x), dtype=bool)].mean() for x in (one, other))
    return float(within - 2 * polynomial_kernel(one, other).mean())


def share_within(points: np.ndarray, others: np.ndarray) -> float:
    """Kynkäänniemi et al. 2019: nearer to one of `others` than its third nearest neighbour is."""
    radii = np.partition(pairwise_distances(others), NEIGHBOURS)[:, NEIGHBOURS]
    return float((pairwise_distances(points, others) <= radii).any(1).mean())


def _positives_to_compare(run: TrainedRun) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Test images, and as many samples and training images of each positive class."""
    positives = np.flatnonzero(run.test_labels != len(run.class_names) - 1)
    chosen = evenly_spaced(positives, MOST_COMPARED)
    fake, other_real = [run.test_images[:0]], [run.test_images[:0]]
    for label, count in enumerate(np.bincount(run.test_labels[chosen])):
        fake.append(run.sample(label, count))
        members = np.flatnonzero(run.train_labels == label)
        other_real.append(run.train_images[evenly_spaced(members, count)])
    return run.test_images[chosen], np.concatenate(fake), np.concatenate(other_real)
