"""The classifier's losses on real images. None branches on a tensor's value."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..nn.classifiers import Outputs
from .losses import Risk


@dataclass
class Scored:
    """Logits for images of P, followed by those for images of U. The last is the negative class's."""

    logits: Tensor
    labels: Tensor
    """Of the images of P."""
    prior: float
    cross_entropy: str

    @cached_property
    def positive_scores(self) -> Tensor:
        return positiveness(self.logits[: len(self.labels)])

    @cached_property
    def unlabeled_scores(self) -> Tensor:
        return positiveness(self.logits[len(self.labels) :])

    @cached_property
    def class_loss(self) -> Tensor:
        """The cross-entropy on P, over the logits that `classifier.cross_entropy` names."""
        logits = self.logits[: len(self.labels)]
        return F.cross_entropy(
            logits if self.cross_entropy == "all" else logits[:, :-1], self.labels
        )


@dataclass
class Batch(Scored):
    """All that an objective sees in a step."""

    features: Tensor
    indices: Tensor
    """Each image's place in the training set."""
    views: list[Outputs]
    """Logits and features for each further copy of the images."""
    images: Tensor
    classify: Callable[[Tensor], Outputs]
    """One more pass through the classifier, as mixup needs."""
    progress: float
    """From 0 to 1 during pretraining, and 1 in phase 3."""
    random: np.random.Generator


def positiveness(logits: Tensor) -> Tensor:
    """The score h: the log odds of any positive class against the negative one."""
    return logits[:, :-1].logsumexp(1) - logits[:, -1]


def non_negative(batch: Scored) -> Risk:
    """The multi-class PU risk, Eq. 4."""
    fit, negative = _halves(batch)
    return _corrected(fit + batch.class_loss, negative)


def balanced(batch: Scored) -> Risk:
    """As if half of all images were negative, so that predicting one class for all gains nothing."""
    (fit, negative), prior = _halves(batch), batch.prior
    return _corrected(fit / (2 * prior) + batch.class_loss, negative / (2 * (1 - prior)))


def unbiased(batch: Scored) -> Tensor:
    """Du Plessis et al. 2015."""
    fit, negative = _halves(batch)
    return fit + batch.class_loss + negative


def dist_pu(batch: Scored, entropy_weight: float) -> Tensor:
    """Zhao et al. 2022: label distribution alignment and entropy minimisation, without mixup."""
    on_p, on_u, prior = batch.positive_scores, batch.unlabeled_scores, batch.prior
    chances = torch.sigmoid(on_u)
    alignment = 2 * prior * torch.sigmoid(-on_p).mean() + (chances.mean() - prior).abs()
    entropy = (F.softplus(on_u) - chances * on_u).mean()
    return alignment + entropy_weight * entropy + batch.class_loss


def _halves(batch: Scored) -> tuple[Tensor, Tensor]:
    """The sigmoid loss on the positives, and its estimate on the negatives."""
    on_p, on_u, prior = batch.positive_scores, batch.unlabeled_scores, batch.prior
    negative = torch.sigmoid(on_u).mean() - prior * torch.sigmoid(on_p).mean()
    return prior * torch.sigmoid(-on_p).mean(), negative


def _corrected(fit: Tensor, negative: Tensor) -> Risk:
    """Kiryo et al. 2017: a negative estimate means overfitting, so climb back, ignoring the fit."""
    objective = torch.where(negative >= 0, fit + negative, -negative)
    return Risk((fit + negative.clamp(min=0)).detach(), objective)
