"""The kernel classifier in place of pretraining's steps."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from ..config import RunConfig
from ..data.split import PUData
from ..nn.classifiers import Classifier
from ..randomness import stream
from ..training.shares import class_shares
from .fitting import Fitted, fit_kernel_classifier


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
        None if data.encoded.pictures is None else data.encoded.pictures[data.positives],
    )
    classifier.to(device)
    doubted = [[int(data.positives[i]), round(float(fitted.spied[i]), 4)] for i in fitted.doubted()]
    estimates = [one._asdict() for one in fitted.classes]
    return _shares(fitted) | {"estimates": estimates, "doubted": doubted, "copies": fitted.copies}


def _unknown(data: PUData) -> np.ndarray:
    return data.unlabeled[~np.isin(data.unlabeled, data.known_negatives)]


def _shares(fitted: Fitted) -> dict[str, Any]:
    shares = np.array([one.share[0] for one in fitted.classes]).clip(1e-4)
    return {
        "prior": round(float(shares.sum()), 4),
        "prior_shares": (shares / shares.sum()).tolist(),
    }
