"""The class shares of U, as far as the learner can know them."""

import numpy as np
from scipy.special import chdtrc

from ..data.split import PUData

SIGNIFICANCE = 1e-4


def class_shares(data: PUData, even_if_plausible: bool = False) -> np.ndarray:
    """Of the K+1 classes: π divided by P's class counts, and 1 − π for the negatives.

    Two dozen images give a class's share only to a fifth, which matters where predictions are
    pulled to these shares. There the positive classes count as equally common, unless a χ² test
    says that they are not. It is strict, because a false alarm costs ten points of accuracy.
    """
    counts = np.bincount(data.positive_labels)
    chi_square = np.square(counts - counts.mean()).sum() / counts.mean()
    if even_if_plausible and not chdtrc(len(counts) - 1, chi_square) < SIGNIFICANCE:
        counts = np.ones_like(counts)
    return np.append(counts / counts.sum() * data.prior, 1 - data.prior)
