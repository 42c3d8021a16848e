"""Algorithm 1, phase 1: the classifier learns from P and U alone."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..config import RunConfig
from ..data.split import PUData
from ..nn.hardware import Hardware
from ..nn.learner import Losses
from ..nn.steps import Drawn
from .kernel import fit_kernel_classifier
from .objectives import balanced
from .phase import OBJECTIVE_PREFIX, Phase, RealDraws
from .shares import class_shares


class Kind(NamedTuple):
    balanced: bool
    consistent: bool
    stage: Hashable
    """The objective's."""


class Pretraining(Phase):
    """Phase 1."""

    def __init__(self, config: RunConfig, data: PUData, hardware: Hardware) -> None:
        super().__init__(config, data, hardware)
        self.take_on(self.new_classifier(), config.pretrain)

    def kind_of(self, step: int) -> Kind:
        pretrain, consistency = self.config.pretrain, self.config.consistency
        return Kind(
            step < pretrain.balanced * pretrain.steps,
            bool(consistency.weight) and step >= consistency.start * pretrain.steps,
            self.estimator.stage(step / pretrain.steps),
        )

    def draw(self, step: int) -> tuple[RealDraws, Drawn]:
        pretrain, consistent = self.config.pretrain, self.kind_of(step).consistent
        progress = step / pretrain.steps
        augmenting = self.random("pretrain augment", step) if pretrain.augment else None
        real = self.draw_real("pretrain", step, progress, augmenting, consistent)
        return real, self.hardware.number(1 - progress) if pretrain.decay else 1.0

    def update(self, kind: Kind, draws: tuple[RealDraws, Drawn]) -> Losses:
        real, lr_factor = draws
        objective = balanced if kind.balanced else self.objective
        terms = self.real_terms(real, objective, kind.stage)  # Eq. 4
        if self.anchored and not kind.consistent:
            self.anchor.follow(self.classifier.ema)
        return {"pretraining_loss": self.descend(terms, lr_factor)}

    @torch.no_grad()
    def solve(self) -> dict[str, Any]:
        """In place of the steps, for the kernel classifier. Returns what it has estimated."""
        data, known = self.data, np.array(self.data.known_negatives, int)
        classifier, unlabeled = (
            self.classifier.ema.cpu(),
            data.unlabeled[~np.isin(data.unlabeled, known)],
        )
        shares_as_told = class_shares(replace(data, prior=1))[:-1]
        # π is of the unlabeled images alone, and a known negative is none of them.
        fitted = fit_kernel_classifier(
            classifier,
            self.inputs[data.positives].cpu(),
            data.positive_labels,
            self.inputs[unlabeled].cpu(),
            self.inputs[known].cpu(),
            self.random("spies"),
            None if self.config.prior == "estimate" else data.prior,
            None if self.config.prior_shares == "estimate" else shares_as_told,
        )
        classifier.to(self.hardware.device)
        shares, doubted = (
            np.array([own.share[0] for own in fitted.classes]).clip(1e-4),
            fitted.doubted(),
        )
        return {
            "prior": round(float(shares.sum()), 4),
            "prior_shares": (shares / shares.sum()).tolist(),
            "estimates": [own._asdict() for own in fitted.classes],
            "doubted": [
                [int(data.positives[i]), round(float(fitted.spied[i]), 4)] for i in doubted
            ],
        }

    def result(self) -> dict[str, Tensor]:
        """What phase 3 starts from: the classifier, and whatever the objective has learned."""
        return self.classifier.ema.state_dict() | self.objective.state_dict(prefix=OBJECTIVE_PREFIX)
