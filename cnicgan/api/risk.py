"""The PU risk by itself, for any torch network."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

from ..config import ClassifierSettings, DistPUSettings
from ..errors import InputError, choose
from ..planning.settings import parse_value
from ..training.losses import Risk
from ..training.objectives import Scored, dist_pu, non_negative, unbiased

# The objectives that need nothing but logits.
ESTIMATORS: dict[str, Callable[[Scored], Tensor | Risk]] = {
    "nnpu": non_negative,
    "upu": unbiased,
    "dist-pu": partial(dist_pu, entropy_weight=DistPUSettings().entropy_weight),
}


class PURisk(nn.Module):
    """Eq. 4 as a loss: `PURisk(prior)(logits, labels)`.

    `logits` is (n, K+1) with the negative class last, or one score for each sample, high for a
    positive. `labels` is 0 to K−1 for a positive, and -1 for an unlabeled sample. The result is the
    risk. Its gradient is Kiryo et al.'s, which climbs back when the estimate falls below zero.
    """

    def __init__(
        self,
        prior: float,
        estimator: Literal["nnpu", "upu", "dist-pu"] = "nnpu",
        cross_entropy: Literal["all", "positives"] = "positives",
    ) -> None:
        super().__init__()
        if not 0 < prior < 1:
            raise InputError(
                f"prior is {prior}. Give the share of positives in U, between 0 and 1."
            )
        self.prior = float(prior)
        self._settings = ClassifierSettings(
            estimator=choose(estimator, ESTIMATORS, "estimator"),
            cross_entropy=parse_value("classifier.cross_entropy", cross_entropy),
        )

    def forward(self, logits: Tensor, labels: Tensor) -> Tensor:
        if logits.shape[1:] in ((), (1,)):
            logits = torch.stack([logits.flatten(), torch.zeros_like(logits.flatten())], 1)
        labelled, positives = labels != -1, logits.shape[1] - 1
        if labels.min() < -1 or labels.max() >= positives:
            raise InputError(
                f"labels are -1 for unlabeled, and 0 to {positives - 1} for positives."
            )
        if labelled.all() or not labelled.any():
            raise InputError(
                "a batch needs both positives and unlabeled samples. Draw some of each."
            )
        ordered, settings = torch.cat([logits[labelled], logits[~labelled]]), self._settings
        scored = Scored(ordered, labels[labelled], self.prior, settings.cross_entropy)
        risk = Risk.of(ESTIMATORS[settings.estimator](scored))
        return risk.value + (risk.objective - risk.objective.detach())
