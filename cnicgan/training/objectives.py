"""The classifier's losses on real images. None branches on a tensor's value."""

import math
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
    hidden_labels: Tensor | None
    """Of the images of U, for an objective that `sees_hidden_labels`."""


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


def supervised(batch: Batch) -> Tensor:
    """The ceiling: every image with its true label."""
    assert batch.hidden_labels is not None
    return F.cross_entropy(batch.logits, torch.cat([batch.labels, batch.hidden_labels]))


def naive(batch: Scored) -> Tensor:
    """All of U counts as negative, and weighs as much as P."""
    binary = F.softplus(-batch.positive_scores).mean() + F.softplus(batch.unlabeled_scores).mean()
    return binary / 2 + batch.class_loss


def variational(batch: Batch, mixup_weight: float, mixup_alpha: float) -> Tensor:
    """VPU (Chen et al. 2020), with Φ = sigmoid(h). It needs no π."""
    on_p, on_u = F.logsigmoid(batch.positive_scores), F.logsigmoid(batch.unlabeled_scores)
    loss = on_u.logsumexp(0) - math.log(len(on_u)) - on_p.mean() + batch.class_loss
    if not mixup_weight:
        return loss
    # A mixture of a positive and an unlabeled image should get that mixture of 1 and Φ.
    pairs, share = min(len(on_p), len(on_u)), float(batch.random.beta(mixup_alpha, mixup_alpha))
    mixed = torch.lerp(batch.images[len(on_p) :][:pairs], batch.images[:pairs], share)
    target = (share + (1 - share) * on_u[:pairs].detach().exp()).clamp(min=1e-30)
    found = F.logsigmoid(positiveness(batch.classify(mixed).logits))
    return loss + mixup_weight * (target.log() - found).square().mean()


def _halves(batch: Scored) -> tuple[Tensor, Tensor]:
    """The sigmoid loss on the positives, and its estimate on the negatives."""
    on_p, on_u, prior = batch.positive_scores, batch.unlabeled_scores, batch.prior
    negative = torch.sigmoid(on_u).mean() - prior * torch.sigmoid(on_p).mean()
    return prior * torch.sigmoid(-on_p).mean(), negative


def _corrected(fit: Tensor, negative: Tensor) -> Risk:
    """Kiryo et al. 2017: a negative estimate means overfitting, so climb back, ignoring the fit."""
    objective = torch.where(negative >= 0, fit + negative, -negative)
    return Risk((fit + negative.clamp(min=0)).detach(), objective)
