"""CVIR for an unknown π."""

import torch
from torch import Tensor

from ..nn.layers import one_hot
from ..parts.contracts import Problem
from .held_out import LARGEST_SCORE, MEMORY, HoldingOut
from .objectives import Batch, cvir
from .prior import HIGHEST, LOWEST, bound_slack

BINS = 128


class TedN(HoldingOut):
    """(TED)ⁿ (Garg et al. 2021): CVIR, with π from best-bin estimation as it goes."""

    histograms: Tensor
    """Of the scores of held-out P and held-out U."""
    prior: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        counts = self.held_out[problem.positives].sum(), self.held_out.sum()
        self.slack = bound_slack(*(max(1, int(count)) for count in counts))
        self.register_buffer("histograms", torch.zeros(2, BINS))
        self.register_buffer("prior", torch.tensor(0.5))

    def forward(self, batch: Batch) -> Tensor:
        held_p, held_u = self.held(batch)
        self.estimate([(batch.positive_scores, held_p), (batch.unlabeled_scores, held_u)])
        return cvir(batch, self.prior, ~held_p, ~held_u)

    @torch.no_grad()
    def estimate(self, scored: list[tuple[Tensor, Tensor]]) -> None:
        """As in `prior`, but with no value read from the device."""
        for histogram, (scores, held_out) in zip(self.histograms, scored, strict=True):
            bins = ((scores / LARGEST_SCORE + 1) * BINS / 2).nan_to_num().clamp(0, BINS - 1).long()
            histogram.mul_(MEMORY).add_(held_out.float() @ one_hot(bins, BINS))
        above = self.histograms.flip(1).cumsum(1)
        of_p, of_u = above / above[:, -1:]
        best = ((of_u + self.slack) / of_p).nan_to_num(torch.inf).argmin(0, keepdim=True)
        found = (of_u / of_p).gather(0, best)[0]
        self.prior.copy_(torch.where(found.isfinite(), found.clamp(LOWEST, HIGHEST), self.prior))
