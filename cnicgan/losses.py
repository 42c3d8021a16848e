"""The losses. None of them branches on a tensor's value, so none makes a GPU wait for the host."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from .networks import one_hot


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
    cross_entropy: str = "all",
) -> Risk:
    """The multi-class non-negative PU risk, Eq. 4. The last logit is the negative class's."""
    on_positives, on_unlabeled = _positiveness(positive_logits), _positiveness(unlabeled_logits)
    among = positive_logits if cross_entropy == "all" else positive_logits[:, :-1]
    fit = prior * torch.sigmoid(-on_positives).mean() + F.cross_entropy(among, positive_labels)
    negative = torch.sigmoid(on_unlabeled).mean() - prior * torch.sigmoid(on_positives).mean()
    # Kiryo et al. 2017: a negative estimate means overfitting, so climb back, ignoring the fit.
    objective = torch.where(negative >= 0, fit + negative, -negative)
    return Risk((fit + negative.clamp(min=0)).detach(), objective)


def _positiveness(logits: Tensor) -> Tensor:
    return logits[:, :-1].logsumexp(1) - logits[:, -1]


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
