"""The losses. None of them branches on a tensor's value, so none makes a GPU wait for the host."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..config import ClassifierSettings
from ..nn.layers import one_hot


class Risk(NamedTuple):
    value: Tensor
    """The risk, to report."""
    objective: Tensor
    """What to descend."""


def pu_risk(
    positive_logits: Tensor,
    positive_labels: Tensor,
    unlabeled_logits: Tensor,
    prior: float,
    settings: ClassifierSettings,
    balanced: bool = False,
) -> Risk:
    """The multi-class PU risk, Eq. 4. The last logit is the negative class's."""
    among = positive_logits if settings.cross_entropy == "all" else positive_logits[:, :-1]
    return (_balanced if balanced else ESTIMATORS[settings.estimator])(
        positiveness(positive_logits),
        positiveness(unlabeled_logits),
        F.cross_entropy(among, positive_labels),
        prior,
        settings,
    )


def _non_negative(on_p: Tensor, on_u: Tensor, classes: Tensor, prior: float, _: object) -> Risk:
    fit, negative = _halves(on_p, on_u, prior)
    return _corrected(fit + classes, negative)


def _balanced(on_p: Tensor, on_u: Tensor, classes: Tensor, prior: float, _: object) -> Risk:
    """As if half of all images were negative, so that calling them all one thing gains nothing."""
    fit, negative = _halves(on_p, on_u, prior)
    return _corrected(fit / (2 * prior) + classes, negative / (2 * (1 - prior)))


def _corrected(fit: Tensor, negative: Tensor) -> Risk:
    """Kiryo et al. 2017: a negative estimate means overfitting, so climb back, ignoring the fit."""
    objective = torch.where(negative >= 0, fit + negative, -negative)
    return Risk((fit + negative.clamp(min=0)).detach(), objective)


def _unbiased(on_p: Tensor, on_u: Tensor, classes: Tensor, prior: float, _: object) -> Risk:
    """Du Plessis et al. 2015."""
    fit, negative = _halves(on_p, on_u, prior)
    risk = fit + classes + negative
    return Risk(risk.detach(), risk)


def _dist_pu(
    on_p: Tensor, on_u: Tensor, classes: Tensor, prior: float, settings: ClassifierSettings
) -> Risk:
    """Zhao et al. 2022: label distribution alignment and entropy minimisation, without mixup."""
    scores = torch.sigmoid(on_u)
    alignment = 2 * prior * torch.sigmoid(-on_p).mean() + (scores.mean() - prior).abs()
    entropy = (F.softplus(on_u) - scores * on_u).mean()
    risk = alignment + settings.entropy_weight * entropy + classes
    return Risk(risk.detach(), risk)


# Each takes the scores h of P and U, the cross-entropy among P's classes, π, and the settings.
ESTIMATORS: dict[str, Callable[[Tensor, Tensor, Tensor, float, ClassifierSettings], Risk]] = {
    "nnpu": _non_negative,
    "upu": _unbiased,
    "dist-pu": _dist_pu,
}


def _halves(on_p: Tensor, on_u: Tensor, prior: float) -> tuple[Tensor, Tensor]:
    """The sigmoid loss on the positives, and its estimate on the negatives."""
    negative = torch.sigmoid(on_u).mean() - prior * torch.sigmoid(on_p).mean()
    return prior * torch.sigmoid(-on_p).mean(), negative


def positiveness(logits: Tensor) -> Tensor:
    """The score h: the log odds of any positive class against the negative one."""
    return logits[:, :-1].logsumexp(1) - logits[:, -1]


def generated_loss(intended: Tensor, logits: Tensor) -> Risk:
    """Phase 3: a generated image counts as an example of the label that it was generated for."""
    loss = F.cross_entropy(logits, intended)
    return Risk(loss.detach(), loss)


def confident_loss(intended: Tensor, teacher_logits: Tensor, least: float, logits: Tensor) -> Risk:
    """As `generated_loss`, but an image whose label the teacher doubts counts for nothing."""
    believed = teacher_logits.softmax(1).gather(1, intended[:, None])[:, 0] >= least
    loss = (believed * F.cross_entropy(logits, intended, reduction="none")).mean()
    return Risk(loss.detach(), loss)


def auxiliary_loss(logits: Tensor, intended: Tensor, threshold: float) -> Tensor:
    """max(0, κ − mean agreement over the classes in the batch), with softmax for the indicator."""
    members = one_hot(intended, logits.shape[1])
    counts = members.sum(0)
    agreement = (logits.softmax(1) * members).sum(0) / counts.clamp(min=1)
    return F.relu(threshold - agreement.sum() / (counts > 0).sum())


# The discriminator's loss on one score, which is given negated for a generated image.
MEASURES: dict[str, Callable[[Tensor], Tensor]] = {
    "hinge": lambda score: F.relu(1 - score),
    "wgan-gp": lambda score: -score,
}


def gradient_penalty(scores: Tensor, images: Tensor) -> Tensor:
    """Gulrajani et al. 2017."""
    (gradient,) = torch.autograd.grad(scores.sum(), images, create_graph=True)
    return (gradient.flatten(1).norm(dim=1) - 1).square().mean()
