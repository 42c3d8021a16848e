"""Estimates π from P and U alone: best-bin estimation (Garg et al. 2021), cross-fitted.

Each class's share of U is estimated by itself. Pooling them would assume that P has the classes in
the proportions that U has, and people label about as many of a rare class as of a common one.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from ..config import RunConfig
from ..data.split import PUData
from ..nn.hardware import Hardware
from ..nn.inference import logits_of
from ..nn.learner import Learner, Losses, warm_then_cool
from ..nn.steps import Drawn
from .objectives import positiveness
from .phase import Phase

# Each image is scored by a network that has not seen it, and every positive is scored.
FOLDS = 3
BATCH_SIZE = 32
LEARNING_RATE = 3e-3
MOST_SCORED = 6000
# An estimate of 0 or 1 would leave one side with nothing to learn from.
LOWEST, HIGHEST = 0.02, 0.98
DELTA, GAMMA = 0.1, 0.01


def best_bin_estimate(on_positives: np.ndarray, on_unlabeled: np.ndarray, terms: int = 1) -> float:
    """Above a threshold that only positives pass, the share of U is π times the share of P.

    The threshold is the one with the lowest upper confidence bound on that ratio. In a sum of
    several `terms` the errors partly cancel, so each needs a narrower bound.
    """
    thresholds = np.sort(on_positives)
    of_p, of_u = (
        1 - np.searchsorted(np.sort(scores), thresholds) / len(scores)
        for scores in (on_positives, on_unlabeled)
    )
    slack = bound_slack(len(on_positives), len(on_unlabeled))
    best = np.argmin((of_u + slack / np.sqrt(terms)) / of_p)
    return float(of_u[best] / of_p[best])


def bound_slack(*counts: int) -> float:
    return float((1 + GAMMA) * sum(np.sqrt(np.log(4 / DELTA) / (2 * count)) for count in counts))


class PriorEstimation(Phase):
    """Trains a classifier of P against U for each fold."""

    def __init__(self, config: RunConfig, data: PUData, hardware: Hardware) -> None:
        super().__init__(config, data, hardware)
        networks = [self.new_classifier() for _ in range(FOLDS)]
        self.learners = nn.ModuleList(Learner(network, LEARNING_RATE) for network in networks)
        self.steps = FOLDS * config.estimate.steps
        self.folds = np.zeros(len(data.images), int)
        by_class = data.positives[np.argsort(data.positive_labels, kind="stable")]
        for members in (data.unlabeled, by_class):
            self.folds[members] = np.arange(len(members)) % FOLDS

    def kind_of(self, step: int) -> int:
        return step % FOLDS

    def draw(self, step: int) -> tuple[Drawn, ...]:
        fold, data, random = self.kind_of(step), self.data, self.random("prior batch", step)
        chosen = random.choice(np.flatnonzero(self.folds[data.positives] != fold), BATCH_SIZE)
        unlabeled = random.choice(data.unlabeled[self.folds[data.unlabeled] != fold], BATCH_SIZE)
        return (
            np.concatenate([data.positives[chosen], unlabeled]),
            data.positive_labels[chosen],
            self.inputs.draw_augmentation(2 * BATCH_SIZE, self.config.augment, random),
            self.hardware.number(warm_then_cool(step, self.steps)),
        )

    def update(self, kind: int, draws: tuple[Drawn, ...]) -> Losses:
        (indices, labels, augmentation, lr_factor), learner = draws, self._learner(kind)
        with self.hardware.autocast():
            logits = learner.network(self.inputs.augment(self.inputs[indices], augmentation))
        on_p, on_u = positiveness(logits).chunk(2)
        among_positives = F.cross_entropy(logits[:BATCH_SIZE, :-1], labels)
        loss = F.softplus(-on_p).mean() + F.softplus(on_u).mean() + among_positives
        learner.descend(loss, lr_factor)
        return {"cross_entropy": loss.detach()}

    def estimate(self) -> dict[str, Any]:
        """π, and how it is divided among the classes."""
        data, classes = self.data, self.config.positive_class_count
        on_positives, on_unlabeled = np.empty(len(data.positives)), []
        for fold in range(FOLDS):
            unseen = data.unlabeled[self.folds[data.unlabeled] == fold][:MOST_SCORED]
            (in_fold,) = np.nonzero(self.folds[data.positives] == fold)
            on_u = self._scores(fold, unseen)
            on_p = self._scores(fold, data.positives[in_fold])
            # As ranks within U, the scores of different networks can be pooled.
            on_unlabeled.append(_ranks(on_u, on_u))
            on_positives[in_fold] = _ranks(on_p, on_u)[
                np.arange(len(in_fold)), data.positive_labels[in_fold]
            ]
        found = [
            best_bin_estimate(on_positives[data.positive_labels == label], ranks, classes)
            for label, ranks in enumerate(np.concatenate(on_unlabeled).T)
        ]
        weights = np.clip(found, 1 / len(data.unlabeled), None)
        prior = round(float(np.clip(sum(found), LOWEST, HIGHEST)), 4)
        return {"prior": prior, "prior_shares": (weights / weights.sum()).round(6).tolist()}

    def _scores(self, fold: int, members: np.ndarray) -> np.ndarray:
        """A column for each positive class: its log odds against all others."""
        logits = logits_of(self._learner(fold).network.eval(), self.inputs, members)
        diagonal = torch.eye(logits.shape[1], dtype=torch.bool, device=logits.device)
        others = logits.unsqueeze(1).masked_fill(diagonal, -torch.inf).logsumexp(2)
        return (logits - others)[:, :-1].cpu().numpy()

    def _learner(self, fold: int) -> Learner:
        learner = self.learners[fold]
        assert isinstance(learner, Learner)
        return learner


def _ranks(scores: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Column by column, the share of `among` that is below each score."""
    columns = map(np.searchsorted, np.sort(among.T), scores.T)
    return np.stack(list(columns), 1) / len(among)
