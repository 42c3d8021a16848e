"""Fits a classifier to an encoder's features in closed form, with each class's share of U.

Each class is told from all else by kernel ridge regression. In turn, an eighth of its labelled
images are put among the unlabeled ones as spies (Liu et al. 2002). Their scores are then those of
the class's images in U, which gives its share, its probabilities and its recall.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor

from ..nn.classifiers import Classifier
from ..training.prior import HIGHEST
from .copies import most_like_unlabeled, originals_of
from .estimates import ClassEstimate, Scores, calibration, estimate_class, share_of
from .kernel import KernelFeatures, gaussian_kernel

FOLDS = 8
DIMENSIONS, RIDGE = 200, 3e-3
MOST_UNLABELED, ROWS_AT_ONCE = 20_000, 2048
# In the second fit, those of U that look like the class are no longer its negatives, and the
# surest of them, this share, are its positives.
PROMOTED = 0.5
# A known negative weighs as much as this many unlabeled images.
KNOWN_NEGATIVE_WEIGHT = 5
MOST_DOUBTED, DOUBT = 48, 0.2
LEAST_DISTINCT = 8


class Fitted(NamedTuple):
    classes: list[ClassEstimate]
    spied: np.ndarray
    """The probability of each labelled image's class, had it been unlabeled."""
    copies: int = 0
    """How many images were taken for copies of others."""

    def doubted(self) -> np.ndarray:
        """The labelled images that look least like their class."""
        return np.argsort(self.spied)[: min(MOST_DOUBTED, np.sum(self.spied < DOUBT))]


def fit_kernel_classifier(
    classifier: Classifier,
    positives: Tensor,
    labels: np.ndarray,
    unlabeled: Tensor,
    negatives: Tensor,
    random: np.random.Generator,
    prior: float | None = None,
    prior_shares: np.ndarray | None = None,
    pictures: np.ndarray | None = None,
) -> Fitted:
    """Sets the classifier's weights. What is not given of π and its division is estimated.

    Labelled images that have the same number in `pictures` are turns or mirrors of one.
    """
    backbone, total, every = classifier.layers, len(unlabeled), np.arange(len(labels))
    assert isinstance(backbone, KernelFeatures)
    unlabeled = unlabeled[random.permutation(total)[:MOST_UNLABELED]]
    upright = every if pictures is None else most_like_unlabeled(positives, pictures, unlabeled)
    is_upright = upright == every
    positives, labels = positives[is_upright], labels[is_upright]

    labelled, every = len(labels), np.arange(len(labels) + len(unlabeled))
    # In a table, equal rows are no copies: they tell how common such rows are.
    both = torch.cat([positives, unlabeled])
    originals = every if backbone.is_table else originals_of(both, labelled)
    of_p, of_u = np.split(originals, [labelled])
    of_p = np.where(labels[of_p] == labels, of_p, every[:labelled])
    if (of_u == every[labelled:]).sum() < LEAST_DISTINCT:
        of_u = every[labelled:]
    kept_p, kept_u = of_p == every[:labelled], of_u == every[labelled:]

    # The copies in U of labelled images are set aside too, but count in the shares of U.
    copied = np.bincount(labels[of_u[of_u < labelled]], minlength=labels.max() + 1) / len(of_u)
    rest = 1 - copied.sum()
    if prior is not None and copied.any():
        prior = max(prior - copied.sum(), 1 / total) / rest
        if prior_shares is not None:
            whole = prior_shares / prior_shares.sum() * (prior * rest + copied.sum())
            prior_shares = (whole - copied).clip(1 / total)
    size = round(total * kept_u.mean())
    distinct = positives[kept_p], labels[kept_p], unlabeled[kept_u], negatives
    estimates, spied = _fit(classifier, *distinct, size, random, prior, prior_shares)
    estimates = [one.with_copies(copied[c], rest) for c, one in enumerate(estimates)]
    spied = spied[kept_p.cumsum()[of_p] - 1][is_upright.cumsum()[upright] - 1]
    return Fitted(
        estimates, spied, int(sum(np.sum(~kept) for kept in (is_upright, kept_p, kept_u)))
    )


def _fit(
    classifier: Classifier,
    positives: Tensor,
    labels: np.ndarray,
    unlabeled: Tensor,
    negatives: Tensor,
    total: int,
    random: np.random.Generator,
    prior: float | None,
    prior_shares: np.ndarray | None,
) -> tuple[list[ClassEstimate], np.ndarray]:
    """On images that are all different. `total` is the size of U, of which this may be a part."""
    backbone, classes = classifier.layers, labels.max() + 1
    assert isinstance(backbone, KernelFeatures)
    backbone.fit(
        torch.cat([positives, unlabeled])[random.permutation(len(positives) + len(unlabeled))]
    )
    rows, basis, centre = _reduced(backbone, torch.cat([positives, unlabeled, negatives]))
    regression = _Regression(rows, labels, len(unlabeled), random)

    def shares_of(scores: Sequence[Scores]) -> np.ndarray:
        found = np.array([share_of(of_class) for of_class in scores])
        weights = found if prior_shares is None else prior_shares
        return weights / weights.sum() * (prior or min(found.sum(), HIGHEST))

    first = [regression.fit(label) for label in range(classes)]
    shares = shares_of([regression.scores(label, w) for label, w in enumerate(first)])
    second = [regression.fit(label, w, shares[label]) for label, w in enumerate(first)]
    scores = [regression.scores(label, weights) for label, weights in enumerate(second)]
    shares = shares_of(scores)
    slopes, middles = np.array(list(map(calibration, scores, shares))).T
    # A share that the user has given says that the class is there.
    absent = [
        of_class.is_absent and not (prior and (prior_shares is not None or classes == 1))
        for of_class in scores
    ]
    for label in np.flatnonzero(absent).tolist():
        middles[label] = max(middles[label], scores[label].unlabeled.max() + 1 / slopes[label])

    def logits(found: np.ndarray) -> np.ndarray:
        """The negative class's is zero."""
        return np.pad(slopes * (found - middles), ((0, 0), (0, 1)))

    weights = np.array([by_fold.mean(0) for by_fold in second]).T
    on_kernel = basis @ weights[:-1] * slopes
    bias = logits(weights[-1:])[0] - np.append(centre @ on_kernel, 0)
    head = {"weight": np.pad(on_kernel.T, ((0, 1), (0, 0))), "bias": bias}
    classifier.head.load_state_dict({name: torch.tensor(array) for name, array in head.items()})

    as_spies = rows[: len(labels)] @ weights
    for label, of_class in enumerate(scores):
        as_spies[labels == label, label] = of_class.spies
    chances, predicted = (
        softmax(logits(as_spies), 1),
        logits(regression.unlabeled @ weights).argmax(1),
    )
    known = prior is not None and (prior_shares is not None or classes == 1)
    estimates = [
        estimate_class(
            scores[c],
            shares[c],
            known,
            chances[labels == c].argmax(1) == c,
            np.mean(predicted == c),
            total,
            random,
        )
        for c in range(classes)
    ]
    estimates = [one.none_found() if absent[c] else one for c, one in enumerate(estimates)]
    return estimates, chances[np.arange(len(labels)), labels]


def _reduced(backbone: KernelFeatures, features: Tensor) -> tuple[np.ndarray, ...]:
    """The rows' principal components in the kernel's space (Nyström), followed by a 1; and the
    `basis` and `centre` for which they are (similarities − centre) @ basis."""
    similar = torch.cat(list(map(backbone, features.split(ROWS_AT_ONCE)))).double()
    values, vectors = torch.linalg.eigh(
        gaussian_kernel(backbone.landmarks, backbone.landmarks).double()
        * backbone.landmarks.any(1, keepdim=True)
    )
    basis, centre = vectors[:, values > 1e-3] / values[values > 1e-3].sqrt(), similar.mean(0)
    points = (similar - centre) @ basis
    axes = torch.linalg.eigh(points.T @ points).eigenvectors[:, -DIMENSIONS:]
    size = (points @ axes).square().sum(1).mean().sqrt().clamp(min=1e-9)
    rows = np.pad((points @ axes / size).numpy(), ((0, 0), (0, 1)), constant_values=1)
    return rows, (basis @ axes / size).numpy(), centre.numpy()


class _Regression:
    """The rows are P, then U, then the known negatives."""

    def __init__(
        self, rows: np.ndarray, labels: np.ndarray, unlabeled: int, random: np.random.Generator
    ) -> None:
        self.rows, self.labels = rows, labels
        self.in_u = np.arange(len(labels), len(labels) + unlabeled)
        self.unlabeled = rows[self.in_u]
        weights = np.where(np.arange(len(rows)) > self.in_u[-1], KNOWN_NEGATIVE_WEIGHT, 1)
        self.gram = (rows.T * weights) @ rows
        self.folds = np.empty(len(labels), int)
        for label in np.unique(labels):
            count = np.sum(labels == label)
            # A class's only image cannot be spared.
            self.folds[labels == label] = random.permutation(count) % FOLDS if count > 1 else -1

    def fit(self, label: int, earlier: np.ndarray | None = None, share: float = 0) -> np.ndarray:
        """A row of weights for each fold. The class and the rest weigh a half each."""
        members, found = np.flatnonzero(self.labels == label), []
        for fold in range(min(FOLDS, len(members))):
            spying = self.folds[members] == fold
            positives, dropped = members[~spying], members[:0]
            if earlier is not None:
                candidates = np.concatenate([members[spying], self.in_u])
                count = min(int(share * len(self.in_u)) + spying.sum(), len(candidates) - 1)
                alike = candidates[np.argsort(-(self.rows @ earlier[fold])[candidates])[:count]]
                promoted, dropped = np.split(alike, [int(PROMOTED * count)])
                positives = np.concatenate([positives, promoted])
            inside, left_out = (
                self.rows[chosen].T @ self.rows[chosen] for chosen in (positives, dropped)
            )
            rest = self.gram - inside - left_out
            # A Gram matrix's last row has the sums of the columns, and ends in the count.
            inside, rest = inside / inside[-1, -1], rest / rest[-1, -1]
            penalty = np.diag(np.append(np.full(len(inside) - 1, RIDGE), 0))
            found.append(np.linalg.solve((inside + rest) / 2 + penalty, inside[-1] - rest[-1]))
        return np.array(found)

    def scores(self, label: int, weights: np.ndarray) -> Scores:
        members = np.flatnonzero(self.labels == label)
        spies = (self.rows[members] * weights[self.folds[members]]).sum(1)
        return Scores(spies, self.unlabeled @ weights.mean(0))
