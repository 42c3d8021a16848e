"""The neighbours' opinion: a classifier's labels of U, spread over the graph of nearest neighbours.

A classifier that teaches itself keeps its mistakes. The graph was made without it, so most of an
image's neighbours are labelled rightly even where the image is not (Zhou et al. 2004).
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from ..config import NeighbourSettings

# An edge weighs e^-FADING at the distance of the image's furthest neighbour.
FADING = 4.0
# The expected shares may be wrong. So small a factor moves only the images that are in doubt.
GREATEST_FACTOR, SCALINGS = 2.0, 20


def agreement(nearest: np.ndarray, classes: np.ndarray) -> float:
    """How often a neighbour has an image's class: 0 is by chance or less, and 1 is always (Cohen's κ)."""
    by_chance = np.square(np.bincount(classes) / len(classes)).sum()
    alike = np.mean(classes[nearest] == classes[:, None])
    return max(0.0, float((alike - by_chance) / (1 - by_chance))) if by_chance < 1 else 0.0


def graph_of(nearest: np.ndarray, distances: np.ndarray) -> csr_array:
    """Its edges go both ways, and each image's weights sum to 1."""
    size, count = nearest.shape
    distances = distances.clip(min=1e-6)
    weights = np.exp(-FADING * distances / distances[:, -1:])
    starts = np.arange(size).repeat(count)
    graph = csr_array((weights.ravel(), (starts, nearest.ravel())), shape=(size, size))
    graph = graph + graph.T
    return diags_array(1 / graph.sum(1)) @ graph


def spread(chances: np.ndarray, graph: csr_array, settings: NeighbourSettings) -> np.ndarray:
    mixed = chances
    for _ in range(settings.hops):
        mixed = settings.own_weight * chances + (1 - settings.own_weight) * (graph @ mixed)
    return mixed


def sharpened(chances: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Squared, and with each positive class scaled towards its expected share of U."""
    squared, factors = np.square(chances), np.ones_like(shares)
    for _ in range(SCALINGS):
        factors *= shares / _normalised(squared * factors).mean(0).clip(min=1e-12)
        factors = (factors / factors[-1]).clip(1 / GREATEST_FACTOR, GREATEST_FACTOR)
    return _normalised(squared * factors)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(1, keepdims=True)
