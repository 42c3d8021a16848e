"""How easy an image is to classify, so that labels can be drawn with a bias."""

import numpy as np

MOST_FITTED, MOST_PIXELS_ALONG_A_SIDE = 10_000, 16
RIDGE = 0.01


def easiness(images: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each image's rank in its class, from 0 to 1, by the margin of a linear classifier of pixels.

    That classifier is fully supervised, and no run's own. Labels below 0 are left out.
    """
    stride = -(-images.shape[1] // MOST_PIXELS_ALONG_A_SIDE)
    pixels = images[:, ::stride, ::stride].reshape(len(images), -1)
    present = np.flatnonzero(labels >= 0)
    fitted = present[:: -(-len(present) // MOST_FITTED)]
    inputs, targets = pixels[fitted] / 255, np.eye(labels.max() + 1)[labels[fitted]]
    mean = inputs.mean(0)
    covariance = np.cov(inputs.T) + RIDGE * np.eye(len(mean))
    weights = np.linalg.solve(covariance, (inputs - mean).T @ targets / len(fitted))

    ranks = np.zeros(len(images))
    for label in np.unique(labels[present]):
        members = np.flatnonzero(labels == label)
        scores = (pixels[members] / 255 - mean) @ weights + targets.mean(0)
        margins = scores[:, label] - np.delete(scores, label, 1).max(1)
        ranks[members[np.argsort(margins, kind="stable")]] = np.linspace(0, 1, len(members))
    return ranks
