"""Algorithm 1, phase 1: the classifier learns from P and U alone."""

from torch import Tensor

from ..config import RunConfig
from ..data.split import PUData
from ..nn.hardware import Hardware
from ..nn.learner import Losses
from .objectives import balanced
from .phase import OBJECTIVE_PREFIX, Phase


class Pretraining(Phase):
    """Phase 1."""

    def __init__(self, config: RunConfig, data: PUData, hardware: Hardware) -> None:
        super().__init__(config, data, hardware)
        self.take_on(self.new_classifier(), config.pretrain)

    def step(self, step: int) -> Losses:
        pretrain, consistency = self.config.pretrain, self.config.consistency
        random, progress = self.random("pretrain batch", step), step / pretrain.steps
        augmenting = self.random("pretrain augment", step) if pretrain.augment else None
        objective = balanced if step < pretrain.balanced * pretrain.steps else self.objective
        terms = [self.objective_term(pretrain, random, augmenting, progress, objective)]  # Eq. 4
        if consistency.weight and step >= consistency.start * pretrain.steps:
            terms.append(self.consistency_term(1.0, self.random("pretrain consistency", step)))
        elif self.anchored:
            self.anchor.follow(self.classifier.ema)
        return {"pretraining_loss": self.descend(terms, 1 - pretrain.decay * step / pretrain.steps)}

    def result(self) -> dict[str, Tensor]:
        """What phase 3 starts from: the classifier, and whatever the objective has learned."""
        return self.classifier.ema.state_dict() | self.objective.state_dict(prefix=OBJECTIVE_PREFIX)
