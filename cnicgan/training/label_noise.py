"""How the methods come by their matrix C."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..nn.layers import one_hot
from ..parts.contracts import Shape
from ..parts.label_noise import LabelNoise
from .algorithm import Generated, Real


class EstimatedNoise(LabelNoise):
    """CNI-CGAN: an EMA of the classifier's confusion on generated images."""

    def __init__(
        self,
        classes: int,
        momentum: float,
        first_step: int = 0,
        round_steps: int = 1,
        from_round_step: int = 1,
    ) -> None:
        super().__init__(classes)
        self.momentum, self.first_step = momentum, first_step
        self.round_steps, self.from_round_step = round_steps, from_round_step

    def updates_at(self, step: int) -> bool:
        return step >= self.first_step and step % self.round_steps + 1 >= self.from_round_step

    def update(self, predicted: Tensor, intended: Tensor) -> None:
        classes = len(self.confusion)
        counts = one_hot(intended, classes).T @ one_hot(predicted, classes)
        totals = counts.sum(1, keepdim=True)
        observed = torch.where(totals > 0, counts / totals, self.confusion)  # Eq. 5
        self.confusion.lerp_(observed, 1 - self.momentum)  # Eq. 6

    def update_where(self, counted: Tensor, predicted: Tensor, intended: Tensor) -> None:
        # No row has the label -1. Unlike a selection, this keeps the shapes, and can be replayed.
        self.update(predicted, intended.where(counted, -1))


class CountedNoise(LabelNoise):
    """The confusion among all recent labels, from the first step."""

    MEMORY = 0.99
    counts: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__(classes)
        self.register_buffer("counts", torch.eye(classes))

    def update(self, predicted: Tensor, intended: Tensor) -> None:
        classes = len(self.counts)
        self.counts.mul_(self.MEMORY)
        self.counts.add_(one_hot(intended, classes).T @ one_hot(predicted, classes))
        totals = self.counts.sum(1, keepdim=True)
        self.confusion.copy_(torch.where(totals > 1e-3, self.counts / totals, self.confusion))


class LearnedNoise(LabelNoise):
    """RCGAN-U: the row-softmax of free logits."""

    def __init__(self, logits: Tensor, learning_rate: float) -> None:
        super().__init__(len(logits))
        self.logits, self.learning_rate = nn.Parameter(logits), learning_rate

    def matrix(self) -> Tensor:
        return self.logits.softmax(1)


def near_identity(classes: int, diagonal: float = 0.95) -> Tensor:
    return math.log(diagonal / (1 - diagonal) * (classes - 1)) * torch.eye(classes)


def at_random(classes: int) -> Tensor:
    return nn.init.xavier_uniform_(torch.empty(classes, classes))


class PermutationRegulariser(nn.Linear):
    """A linear classifier of the noisy labels, each class against the rest. Too weak to learn noise."""

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape.channels * shape.side**2, shape.classes)

    def to_learn(self, real: Real) -> Tensor:
        return F.binary_cross_entropy_with_logits(self(real.images.flatten(1)), real.weights)

    def to_guide(self, fake: Generated) -> Tensor:
        logits = F.linear(fake.images.flatten(1), self.weight.detach(), self.bias.detach())
        return F.binary_cross_entropy_with_logits(logits, one_hot(fake.labels, self.out_features))
