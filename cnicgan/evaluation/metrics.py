"""The metrics, as plain functions of labels and probabilities."""

import numpy as np

Metrics = dict[str, float]


def confusion_matrix(true: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """Row i holds the shares of class i that were predicted as each class."""
    counts = np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, -1)
    return counts / counts.sum(1, keepdims=True).clip(min=1)


def label_accuracy(intended: np.ndarray, judged: np.ndarray) -> float:
    """Agreement of the oracle with the labels that images were made for, classes weighted alike."""
    return float(np.mean([np.mean(judged[intended == c] == c) for c in np.unique(intended)]))


def inception_score(probabilities: np.ndarray, splits: int = 10) -> tuple[float, float]:
    """exp E[KL(p(y|x) ‖ p(y))], Salimans et al. 2016: its mean and deviation over the splits."""
    scores = [
        np.exp(_entropy(part.mean(0)) - _entropy(part).mean())
        for part in np.array_split(probabilities.astype(np.float64), splits)
    ]
    return float(np.mean(scores)), float(np.std(scores))


def _entropy(probabilities: np.ndarray) -> np.ndarray:
    return -(probabilities * np.log(probabilities.clip(min=1e-300))).sum(-1)


def proxy_accuracy(
    on_positives: np.ndarray,
    positive_labels: np.ndarray,
    on_unlabeled: np.ndarray,
    prior: float,
    negative: int,
) -> float:
    """An unbiased estimate of (K+1)-way accuracy that needs no negative label."""
    predicted_positive = on_positives != negative
    binary = 2 * prior * predicted_positive.mean() + np.mean(on_unlabeled == negative) - prior
    return float(binary - prior * np.mean(predicted_positive & (on_positives != positive_labels)))


def proxy_standard_error(
    on_positives: np.ndarray,
    positive_labels: np.ndarray,
    on_unlabeled: np.ndarray,
    prior: float,
    negative: int,
) -> float:
    """With π taken as exact. One right and one wrong image are added, so that it is never 0."""
    credit = (on_positives != negative).astype(float) + (on_positives == positive_labels)
    of_p, of_u = (
        np.append(prior * credit, [0, 2 * prior]),
        np.append(on_unlabeled == negative, [0, 1]),
    )
    return float(np.sqrt(of_p.var() / len(of_p) + of_u.var() / len(of_u)))


def proxy_auc(on_positives: np.ndarray, on_unlabeled: np.ndarray) -> float:
    """The AUC of P against U. It is π/2 + (1 − π) times the true one, so it ranks alike without π."""
    ordered = np.sort(on_unlabeled)
    below = np.searchsorted(ordered, on_positives) + np.searchsorted(ordered, on_positives, "right")
    return float(below.mean() / (2 * len(ordered)))


def evenly_spaced(members: np.ndarray, most: int) -> np.ndarray:
    return members[np.linspace(0, len(members) - 1, min(len(members), most), dtype=int)]
