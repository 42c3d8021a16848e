"""The kernel classifier in place of pretraining's steps, and as an estimator of π."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..config import RunConfig
from ..data.split import PUData
from ..nn.classifiers import Classifier
from ..nn.hardware import CPU
from ..nn.inputs import Images
from ..randomness import stream
from ..training.prior import HIGHEST, LOWEST
from ..training.shares import class_shares
from .fitting import MOST_UNLABELED, Fitted, fit_kernel_classifier
from .kernel import KernelFeatures

SMALL_SIDE = 16


@torch.no_grad()
def solve(classifier: Classifier, data: PUData, config: RunConfig) -> dict[str, Any]:
    """Sets the classifier's weights. Returns what it has estimated."""
    device, features = classifier.head.weight.device, torch.tensor(data.encoded.features)
    known = np.array(data.known_negatives, int)
    fitted = fit_kernel_classifier(
        classifier.cpu(),
        features[data.positives],
        data.positive_labels,
        features[_unknown(data)],  # π is of these alone, and a known negative is none of them.
        features[known],
        stream(config.seed, "spies"),
        None if config.prior == "estimate" else data.prior,
        None if config.prior_shares == "estimate" else class_shares(replace(data, prior=1))[:-1],
    )
    classifier.to(device)
    doubted = [[int(data.positives[i]), round(float(fitted.spied[i]), 4)] for i in fitted.doubted()]
    estimates = [own._asdict() for own in fitted.classes]
    return _shares(fitted) | {"estimates": estimates, "doubted": doubted, "copies": fitted.copies}


@torch.no_grad()
def prior_from_pixels(data: PUData, seed: int) -> dict[str, Any]:
    """π and its division, by spies among small copies of the images."""
    images, random = Images(data.images, CPU), stream(seed, "spies")
    unlabeled = random.permutation(data.unlabeled)[:MOST_UNLABELED]

    def rows(indices: np.ndarray) -> Tensor:
        side, parts = min(images.side, SMALL_SIDE), np.array_split(indices, len(indices) // 512 + 1)
        small = (torch.nn.functional.adaptive_avg_pool2d(images[part], side) for part in parts)
        return torch.cat(list(small)).flatten(1)

    positives = rows(data.positives)
    size, classes = positives.shape[1], int(data.positive_labels.max()) + 2
    with torch.random.fork_rng([]):
        classifier = Classifier(KernelFeatures(size, is_table=False), (size,), classes)
    found = _shares(
        fit_kernel_classifier(
            classifier, positives, data.positive_labels, rows(unlabeled), positives[:0], random
        )
    )
    return found | {"prior": float(np.clip(found["prior"], LOWEST, HIGHEST))}


def _unknown(data: PUData) -> np.ndarray:
    return data.unlabeled[~np.isin(data.unlabeled, data.known_negatives)]


def _shares(fitted: Fitted) -> dict[str, Any]:
    shares = np.array([own.share[0] for own in fitted.classes]).clip(1e-4)
    return {
        "prior": round(float(shares.sum()), 4),
        "prior_shares": (shares / shares.sum()).tolist(),
    }
