"""Algorithm 1, phase 1: the classifier learns from P and U alone."""

from functools import partial

from ..config import RunConfig
from ..data.split import PUData
from ..nn.hardware import Hardware
from ..nn.learner import Losses
from .phase import Phase, Term


class Pretraining(Phase):
    """Phase 1."""

    def __init__(self, config: RunConfig, data: PUData, hardware: Hardware) -> None:
        super().__init__(config, data, hardware)
        self.take_on(self.new_classifier(), config.pretrain)

    def step(self, step: int) -> Losses:
        pretrain, consistency = self.config.pretrain, self.config.consistency
        images, labels = self.pu_batch(pretrain, self.random("pretrain batch", step))
        if pretrain.augment:
            random = self.random("pretrain augment", step)
            images = self.inputs.augment(images, self.config.augment, random)
        balanced = step < pretrain.balanced * pretrain.steps
        terms = [Term(1.0, images, partial(self.risk, labels, balanced=balanced))]  # Eq. 4
        if consistency.weight and step >= consistency.start * pretrain.steps:
            terms.append(self.consistency_term(1.0, self.random("pretrain consistency", step)))
        elif self.anchored:
            self.anchor.follow(self.classifier.average)
        return {"pretraining_loss": self.descend(terms, 1 - pretrain.decay * step / pretrain.steps)}
