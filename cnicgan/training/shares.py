"""The class shares of U, as far as the learner can know them."""

import numpy as np
from scipy.special import chdtrc

from ..data.split import PUData

SIGNIFICANCE = 1e-4


def class_shares(data: PUData, even_if_plausible: bool = False) -> np.ndarray:
    """Of the K+1 classes: π, divided as the run was told or else as P is, and 1 − π.

    Two dozen images give a class's share only to a fifth, which matters where predictions are
    pulled to these shares. There the positive classes count as equally common, unless a χ² test
    says that they are not. It is strict, because a false alarm costs ten points of accuracy.
    """
    if data.prior_shares is not None:
        return np.append(data.prior_shares / data.prior_shares.sum() * data.prior, 1 - data.prior)
    counts = np.bincount(data.positive_labels)
    chi_square = np.square(counts - counts.mean()).sum() / counts.mean()
    if even_if_plausible and not chdtrc(len(counts) - 1, chi_square) < SIGNIFICANCE:
        counts = np.ones_like(counts)
    return np.append(counts / counts.sum() * data.prior, 1 - data.prior)


def chances_in_p(data: PUData) -> np.ndarray | None:
    """Drawn with these, a batch of P has the classes in U's proportions, as the PU risk assumes."""
    if data.prior_shares is None:
        return None
    chances = (data.prior_shares / np.bincount(data.positive_labels))[data.positive_labels]
    return chances / chances.sum()
