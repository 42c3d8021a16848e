"""The objectives whose authors keep images out of training, to estimate on them or to stop in time.

In place of a pass over those images after each epoch, their scores in the recent batches are kept.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..parts.contracts import Problem
from .objectives import Batch, mean_over, positiveness

HELD_OUT_ONE_IN = 5
MEMORY = 0.98
LARGEST_SCORE = 16.0
# A held-out criterion that is this far above its lowest shows overfitting, and no longer noise.
PATIENCE, LEAST_HELD_OUT_DRAWS = 0.2, 200


class HoldingOut(nn.Module):
    held_out: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        held_out = np.arange(problem.images) % HELD_OUT_ONE_IN == 0
        held_out[problem.positives] = False
        # P begins with one image of each class, which must be trained on.
        held_out[problem.positives[problem.classes - 1 :: HELD_OUT_ONE_IN]] = True
        self.register_buffer("held_out", torch.from_numpy(held_out), persistent=False)

    def held(self, batch: Batch) -> tuple[Tensor, ...]:
        """Which of its images of P, and which of U."""
        return self.held_out[batch.indices].tensor_split([len(batch.labels)])


class Validated(HoldingOut):
    """A loss that falls for as long as the network learns P by heart, and that fixes no threshold.

    The classifier's EMA, which is the result, follows the network only while `is_sound`, and it
    calls an image positive from a score of `threshold`.
    """

    sums: Tensor
    counts: Tensor
    """Of the recent batches, for a subclass's statistic, and for held-out P and U."""
    lowest: Tensor
    is_sound: Tensor
    threshold: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.register_buffer("sums", torch.zeros(3))
        self.register_buffer("counts", torch.zeros(3))
        self.register_buffer("lowest", torch.tensor(math.inf))
        self.register_buffer("is_sound", torch.tensor(1.0))
        self.register_buffer("threshold", torch.tensor(0.0))

    def recent_mean(self, place: int, values: Tensor, counted: Tensor) -> Tensor:
        """NaN until a value has been counted."""
        self.sums[place].mul_(MEMORY).add_((values * counted).sum())
        self.counts[place].mul_(MEMORY).add_(counted.sum())
        return self.sums[place] / self.counts[place]

    def validate(self, batch: Batch, threshold: Tensor) -> None:
        """By Lee and Liu's (2003) recall² / share predicted. With a few dozen held-out positives,
        the loss itself would be that of the hardest one."""
        self.threshold.copy_(threshold.nan_to_num().clamp(-LARGEST_SCORE, LARGEST_SCORE))
        held_p, held_u = self.held(batch)
        recall = self.recent_mean(1, torch.sigmoid(batch.positive_scores - self.threshold), held_p)
        share = self.recent_mean(2, torch.sigmoid(batch.unlabeled_scores - self.threshold), held_u)
        criterion = share.log() - 2 * recall.log()
        is_settled = self.counts[1:].sum() >= LEAST_HELD_OUT_DRAWS
        self.lowest.copy_(torch.where(is_settled, self.lowest.fmin(criterion), self.lowest))
        self.is_sound.copy_(~(criterion > self.lowest + PATIENCE))


class Naive(Validated):
    """Elkan and Noto 2008: a classifier g of P against all of U, and their threshold for it."""

    def forward(self, batch: Batch) -> Tensor:
        held_p, held_u = self.held(batch)
        on_p, on_u = F.softplus(-batch.positive_scores), F.softplus(batch.unlabeled_scores)
        with torch.no_grad():
            c = self.recent_mean(0, (-on_p).exp(), held_p)
            # An image of U is positive with the chance (1 − c)/c · g/(1 − g).
            self.validate(batch, c.logit() - math.log(2))
        return mean_over(on_p / 2 + batch.class_losses, ~held_p) + mean_over(on_u, ~held_u) / 2


class Variational(Validated):
    """VPU (Chen et al. 2020), with Φ = sigmoid(h)."""

    def __init__(self, problem: Problem, mixup_weight: float, mixup_alpha: float) -> None:
        super().__init__(problem)
        self.mixup_weight = mixup_weight

    def forward(self, batch: Batch) -> Tensor:
        held_p, held_u = self.held(batch)
        on_p, on_u = F.logsigmoid(batch.positive_scores), F.logsigmoid(batch.unlabeled_scores)
        with torch.no_grad():
            top = torch.cat([on_p, on_u]).max().exp()
            largest = self.recent_mean(0, top, torch.ones_like(top))
            # The loss is blind to the scale of Φ, which is therefore divided by its maximum.
            self.validate(batch, (largest / 2).logit())
        loss = mean_over(on_u.exp(), ~held_u).clamp(min=1e-30).log()
        loss = loss + mean_over(batch.class_losses - on_p, ~held_p)
        if not self.mixup_weight:
            return loss
        # A mixture of a positive and an unlabeled image should get that mixture of 1 and Φ.
        pairs, share = min(len(on_p), len(on_u)), batch.drawn["share"]
        mixed = torch.lerp(batch.images[len(on_p) :][:pairs], batch.images[:pairs], share)
        target = (share + (1 - share) * on_u[:pairs].detach().exp()).clamp(min=1e-30)
        found = F.logsigmoid(positiveness(batch.classify(mixed).logits))
        trained = ~(held_p[:pairs] | held_u[:pairs])
        return loss + self.mixup_weight * mean_over((target.log() - found).square(), trained)
