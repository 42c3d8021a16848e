"""The losses on generated images. None branches on a tensor's value, which would stall a GPU."""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ..nn.layers import one_hot


class Risk(NamedTuple):
    value: Tensor
    """The risk, to report."""
    objective: Tensor
    """What to descend."""

    @classmethod
    def of(cls, loss: "Tensor | Risk") -> "Risk":
        return loss if isinstance(loss, Risk) else cls(loss.detach(), loss)


def generated_loss(classes: Tensor, weights: Tensor | None, logits: Tensor) -> Tensor:
    """Phase 3: a generated image counts as an example of the class that it was generated for."""
    if weights is None:
        return F.cross_entropy(logits, classes)
    return (weights * F.cross_entropy(logits, classes, reduction="none")).mean()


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


def gradient_penalty(scores: Tensor, *inputs: Tensor) -> Tensor:
    """Gulrajani et al. 2017, on the slope along all inputs together."""
    gradients = torch.autograd.grad(scores.sum(), inputs, create_graph=True)
    slopes = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1)
    return (slopes - 1).square().mean()
