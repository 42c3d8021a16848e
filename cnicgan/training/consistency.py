"""Consistency on U: a strongly augmented image keeps the label that the teacher gave it."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import chdtrc
from torch import Tensor, nn

from ..config import ConsistencySettings
from .losses import Risk

SHARE_MOMENTUM = 0.95
SIGNIFICANCE = 1e-4


def expected_shares(counts: np.ndarray, prior: float) -> np.ndarray:
    """Of U's K+1 classes, from P's class counts and π.

    Two dozen images give a class's share only to a fifth, and the teacher would be pulled that far
    off. So the positive classes count as equally common, unless a χ² test says that they are not.
    The test is strict, because a false alarm costs more than ten points of accuracy.
    """
    chi_square = np.square(counts - counts.mean()).sum() / counts.mean()
    weights = counts if chdtrc(len(counts) - 1, chi_square) < SIGNIFICANCE else np.ones(len(counts))
    return np.append(prior * weights / weights.sum(), 1 - prior).astype(np.float32)


class Consistency(nn.Module):
    """The teacher's labels are aligned with the class shares, and sharpened (Berthelot et al. 2020)."""

    expected: Tensor
    called: Tensor
    """A moving average of the probability that the teacher gives to each class."""

    def __init__(self, settings: ConsistencySettings, shares: Tensor) -> None:
        super().__init__()
        self.settings = settings
        self.register_buffer("expected", shares, persistent=False)
        self.register_buffer("called", shares.clone())

    def loss(self, teacher_logits: Tensor, logits: Tensor) -> Risk:
        self.called.lerp_(teacher_logits.softmax(1).mean(0), 1 - SHARE_MOMENTUM)
        lacking = torch.log(self.expected / self.called.clamp(min=1e-6))
        aligned = teacher_logits + self.settings.alignment * lacking
        loss = F.cross_entropy(logits, (aligned / self.settings.temperature).softmax(1))
        return Risk(loss.detach(), loss)
