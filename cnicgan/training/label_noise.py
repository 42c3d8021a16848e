"""How CNI-CGAN and RCGAN-U come by their matrix C."""

import math

import torch
from torch import Tensor, nn

from ..nn.layers import one_hot
from ..parts.label_noise import LabelNoise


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


class LearnedNoise(LabelNoise):
    """RCGAN-U: the row-softmax of free logits."""

    INITIAL_DIAGONAL = 0.95

    def __init__(self, classes: int, learning_rate: float) -> None:
        super().__init__(classes)
        odds = self.INITIAL_DIAGONAL / (1 - self.INITIAL_DIAGONAL) * (classes - 1)
        self.logits = nn.Parameter(math.log(odds) * torch.eye(classes))
        self.learning_rate = learning_rate

    def matrix(self) -> Tensor:
        return self.logits.softmax(1)
