"""CVIR with π estimated in the loop, which Garg et al. 2021 call (TED)ⁿ."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..nn.layers import one_hot
from ..parts.contracts import Problem
from .objectives import Batch
from .prior import HIGHEST, LOWEST, bound_slack

HELD_OUT_ONE_IN = 5
# For this share of pretraining nothing is dropped, as in the paper's warm start.
WARM_START = 0.2
# In place of a pass over the held-out images after each epoch, their scores in the recent batches
# are kept, as histograms.
BINS, LARGEST_SCORE, MEMORY = 128, 16.0, 0.98


class Cvir(nn.Module):
    held_out: Tensor
    histograms: Tensor
    """Of held-out P and held-out U."""
    prior: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        held_out = np.arange(problem.images) % HELD_OUT_ONE_IN == 0
        held_out[problem.positives] = False
        # P begins with one image of each class, which must be trained on.
        held_out[problem.positives[problem.classes - 1 :: HELD_OUT_ONE_IN]] = True
        counts = held_out[problem.positives].sum(), held_out.sum()
        self.slack = bound_slack(*(max(1, int(count)) for count in counts))
        self.register_buffer("held_out", torch.from_numpy(held_out), persistent=False)
        self.register_buffer("histograms", torch.zeros(2, BINS))
        self.register_buffer("prior", torch.tensor(0.5))

    def forward(self, batch: Batch) -> Tensor:
        on_p, on_u = batch.positive_scores, batch.unlabeled_scores
        held_p, held_u = self.held_out[batch.indices].split([len(on_p), len(on_u)])
        self.estimate([(on_p.detach(), held_p), (on_u.detach(), held_u)])
        warm = batch.progress < WARM_START
        dropped, weight = (0.0, 0.5) if warm else (self.prior, self.prior)

        # The images of U with the highest loss as negatives are taken for its positives.
        ranks = on_u.masked_fill(held_u, torch.inf).argsort().argsort()
        kept = ranks < (1 - dropped) * (~held_u).sum()
        logits = batch.logits[: len(on_p)]
        among = logits if batch.cross_entropy == "all" else logits[:, :-1]
        on_positives = weight * F.softplus(-on_p) + F.cross_entropy(
            among, batch.labels, reduction="none"
        )
        return _mean(on_positives, ~held_p) + (1 - weight) * _mean(F.softplus(on_u), kept)

    def estimate(self, scored: list[tuple[Tensor, Tensor]]) -> None:
        """Best-bin estimation, as in `prior`, but with no value read from the device."""
        for histogram, (scores, held_out) in zip(self.histograms, scored, strict=True):
            bins = ((scores / LARGEST_SCORE + 1) * BINS / 2).nan_to_num().clamp(0, BINS - 1).long()
            histogram.mul_(MEMORY).add_(held_out.float() @ one_hot(bins, BINS))
        above = self.histograms.flip(1).cumsum(1)
        of_p, of_u = above / above[:, -1:]
        best = ((of_u + self.slack) / of_p).nan_to_num(torch.inf).argmin(0, keepdim=True)
        found = (of_u / of_p).gather(0, best)[0]
        self.prior.copy_(torch.where(found.isfinite(), found.clamp(LOWEST, HIGHEST), self.prior))


def _mean(losses: Tensor, counted: Tensor) -> Tensor:
    return (losses * counted).sum() / counted.sum().clamp(min=1)
