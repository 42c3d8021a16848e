"""What the phases of training share: the data, the classifier, and its losses on real images."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..config import PretrainSettings, RetrainSettings, RunConfig
from ..data.split import PUData
from ..nn.augmentation import augment
from ..nn.classifiers import Classifier, LinearClassifier
from ..nn.encoder import Features
from ..nn.hardware import Hardware
from ..nn.inputs import Images
from ..nn.learner import Learner, initialise
from ..randomness import stream
from .anchor import Anchor
from .consistency import Consistency, expected_shares
from .losses import Risk, pu_risk


class Term(NamedTuple):
    """A part of the classifier's loss: a batch, and what is asked of its logits."""

    weight: float
    batch: Tensor
    loss: Callable[[Tensor], Risk]


class Phase(nn.Module):
    def __init__(self, config: RunConfig, data: PUData, hardware: Hardware) -> None:
        super().__init__()
        self.config, self.data, self.hardware = config, data, hardware
        self.images = Images(data.images, hardware)
        self.inputs = Features(data.encoded, hardware) if data.encoded else self.images
        """What the classifier sees of them."""
        self.random = partial(stream, config.seed)

    def new_classifier(self) -> nn.Module:
        shape, classes = self.config.classifier, self.config.positive_class_count + 1

        def build() -> nn.Module:
            if isinstance(self.inputs, Features):
                return LinearClassifier(self.inputs.size, classes)
            return Classifier(self.images.channels, classes, shape.widths, shape.strides)

        return initialise(build, self.config.seed, "classifier weights", self.hardware)

    def take_on(self, network: nn.Module, how: PretrainSettings | RetrainSettings) -> None:
        """Make this network the classifier that `descend` trains."""
        self.classifier = Learner(
            network, how.learning_rate, average_decay=how.average, muon_rate=how.muon_rate
        )
        settings = self.config.consistency
        self.anchored = bool(settings.weight) and settings.slack < 1
        if settings.weight:
            shares = expected_shares(np.bincount(self.data.positive_labels), self.data.prior)
            self.consistency = Consistency(settings, self.hardware.put(shares))
        if self.anchored:
            self.anchor = Anchor(self.classifier.average, settings.slack)

    def descend(self, terms: list[Term], pace: float) -> Tensor:
        """One step of the classifier on all terms, in one batch. Returns their weighted sum."""
        with self.hardware.autocast():
            logits = self.classifier.network(torch.cat([term.batch for term in terms]))
        value = objective = logits.new_zeros(())
        for term, own in zip(terms, logits.split([len(t.batch) for t in terms]), strict=True):
            loss = term.loss(own)
            value = value + term.weight * loss.value
            objective = objective + term.weight * loss.objective
        self.classifier.descend(objective, pace)
        return value

    def classify(self, inputs: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.classifier.average(inputs)

    def pu_batch(
        self, sizes: PretrainSettings | RetrainSettings, random: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        """Images of P followed by images of U, and the labels of the first."""
        chosen = random.integers(len(self.data.positives), size=sizes.positive_batch)
        unlabeled = random.choice(self.data.unlabeled, sizes.unlabeled_batch)
        images = self.inputs[np.concatenate([self.data.positives[chosen], unlabeled])]
        return images, self.hardware.put(self.data.positive_labels[chosen])

    def risk(self, labels: Tensor, logits: Tensor, balanced: bool = False) -> Risk:
        on_positives, on_unlabeled = logits[: len(labels)], logits[len(labels) :]
        prior, settings = self.data.prior, self.config.classifier
        return pu_risk(on_positives, labels, on_unlabeled, prior, settings, balanced)

    def consistency_term(self, risk_weight: float, random: np.random.Generator) -> Term:
        settings = self.config.consistency
        real = self.images[random.choice(self.data.unlabeled, settings.batch_size)]
        teacher_logits = self.classify(real)
        if self.anchored:
            with self.hardware.autocast():
                teacher_logits = self.anchor.hold(teacher_logits, real)
        loss = partial(self.consistency.loss, teacher_logits)
        return Term(risk_weight * settings.weight, augment(real, self.config.strong, random), loss)
