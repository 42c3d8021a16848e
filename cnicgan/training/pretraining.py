"""Algorithm 1, phase 1: the classifier learns from P and U alone."""

from collections.abc import Hashable
from typing import NamedTuple

from torch import Tensor

from ..config import RunConfig
from ..data.split import PUData
from ..nn.hardware import Hardware
from ..nn.learner import Losses
from ..nn.steps import Drawn
from .objectives import balanced
from .phase import OBJECTIVE_PREFIX, Phase, RealDraws


class Kind(NamedTuple):
    balanced: bool
    consistent: bool
    stage: Hashable
    """What the objective's `stage` gives for this step."""


class Pretraining(Phase):
    """Phase 1."""

    def __init__(self, config: RunConfig, data: PUData, hardware: Hardware) -> None:
        super().__init__(config, data, hardware)
        self.set_classifier(self.new_classifier(), config.pretrain)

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

    def result(self) -> dict[str, Tensor]:
        """What phase 3 starts from: the classifier, and whatever the objective has learned."""
        return self.classifier.ema.state_dict() | self.objective.state_dict(prefix=OBJECTIVE_PREFIX)
