"""The classifier's losses on real images. None branches on a tensor's value."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from ..nn.classifiers import Outputs
from .losses import Risk

# Dist-PU's second stage, with its authors' values.
MIXUP_WEIGHT, MIXED_ENTROPY_WEIGHT = 5.0, 0.04


@dataclass
class Scored:
    """Logits for images of P, followed by those for images of U. The last is the negative class's."""

    logits: Tensor
    labels: Tensor
    """The classes of the images of P."""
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
        return F.cross_entropy(self._class_logits, self.labels)

    @cached_property
    def class_losses(self) -> Tensor:
        """`class_loss` for each image."""
        return F.cross_entropy(self._class_logits, self.labels, reduction="none")

    @property
    def _class_logits(self) -> Tensor:
        logits = self.logits[: len(self.labels)]
        return logits if self.cross_entropy == "all" else logits[:, :-1]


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
    progress: float | None
    """From 0 to 1 during pretraining, and 1 in phase 3."""
    random: np.random.Generator | None
    """This and `progress` are None in a replayed step."""
    hidden_labels: Tensor | None
    """Of the images of U, for an objective that `sees_hidden_labels`."""
    stage: Hashable = None
    drawn: dict[str, Tensor] = field(default_factory=dict)
    """What the part's `stage` and `draw` have given for this step."""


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
    """Zhao et al. 2022, the first stage: label distribution alignment and entropy minimisation."""
    on_p, on_u, prior = batch.positive_scores, batch.unlabeled_scores, batch.prior
    chances = torch.sigmoid(on_u)
    alignment = 2 * prior * torch.sigmoid(-on_p).mean() + (chances.mean() - prior).abs()
    entropy = (F.softplus(on_u) - chances * on_u).mean()
    return alignment + entropy_weight * entropy + batch.class_loss


def dist_pu_with_mixup(batch: Batch, entropy_weight: float) -> Tensor:
    """Both stages. In the second, a mixture of two images should get that mixture of their labels."""
    loss = dist_pu(batch, entropy_weight)
    if not batch.stage:
        return loss
    soft = torch.sigmoid(batch.unlabeled_scores.detach())
    labels = torch.cat([torch.ones_like(batch.positive_scores), soft])
    share, partners = batch.drawn["share"], batch.drawn["partners"]
    mixed, target = (torch.lerp(x, x[partners], share) for x in (batch.images, labels))
    scores = positiveness(batch.classify(mixed).logits)
    entropy = (F.softplus(scores) - torch.sigmoid(scores) * scores).mean()
    mixup = F.binary_cross_entropy_with_logits(scores, target)
    return loss + MIXUP_WEIGHT * mixup + MIXED_ENTROPY_WEIGHT * entropy


def supervised(batch: Batch) -> Tensor:
    """The ceiling: every image with its true label."""
    assert batch.hidden_labels is not None
    return F.cross_entropy(batch.logits, torch.cat([batch.labels, batch.hidden_labels]))


def cvir(
    batch: Batch,
    prior: Tensor | None = None,
    of_p: Tensor | None = None,
    of_u: Tensor | None = None,
) -> Tensor:
    """Garg et al. 2021: P against U, without the share π of U that looks most positive.

    The masks leave out images, and `prior` replaces the run's.
    """
    on_p, on_u = batch.positive_scores, batch.unlabeled_scores
    of_p = torch.ones_like(on_p, dtype=torch.bool) if of_p is None else of_p
    of_u = torch.ones_like(on_u, dtype=torch.bool) if of_u is None else of_u
    dropped = (batch.prior if prior is None else prior) * bool(batch.stage)  # A warm start.
    ranks = on_u.masked_fill(~of_u, torch.inf).argsort().argsort()
    negatives = mean_over(F.softplus(on_u), ranks < (1 - dropped) * of_u.sum())
    return mean_over(F.softplus(-on_p) / 2 + batch.class_losses, of_p) + negatives / 2


def mean_over(losses: Tensor, counted: Tensor) -> Tensor:
    return (losses * counted).sum() / counted.sum().clamp(min=1)


def _halves(batch: Scored) -> tuple[Tensor, Tensor]:
    """The sigmoid loss on the positives, and its estimate on the negatives."""
    on_p, on_u, prior = batch.positive_scores, batch.unlabeled_scores, batch.prior
    negative = torch.sigmoid(on_u).mean() - prior * torch.sigmoid(on_p).mean()
    return prior * torch.sigmoid(-on_p).mean(), negative


def _corrected(fit: Tensor, negative: Tensor) -> Risk:
    """Kiryo et al. 2017: a negative estimate means overfitting, so climb back, ignoring the fit."""
    objective = torch.where(negative >= 0, fit + negative, -negative)
    return Risk((fit + negative.clamp(min=0)).detach(), objective)
