"""Consistency on U: a strongly augmented image keeps the label that the teacher gave it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..config import ConsistencySettings

SHARE_MOMENTUM = 0.95


class Consistency(nn.Module):
    """The teacher's labels are aligned with the class shares, and sharpened (Berthelot et al. 2020)."""

    expected: Tensor
    called: Tensor
    """An EMA of the probability that the teacher predicts for each class."""

    def __init__(self, settings: ConsistencySettings, shares: Tensor) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("expected", shares, persistent=False)
        self.register_buffer("called", shares.clone())

    def loss(self, teacher_logits: Tensor, logits: Tensor) -> Tensor:
        self.called.lerp_(teacher_logits.softmax(1).mean(0), 1 - SHARE_MOMENTUM)
        lacking = torch.log(self.expected / self.called.clamp(min=1e-6))
        aligned = teacher_logits + self.settings.alignment * lacking
        return F.cross_entropy(logits, (aligned / self.settings.temperature).softmax(1))
