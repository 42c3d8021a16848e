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
from ..nn.classifiers import Classifier, Outputs
from ..nn.encoder import Features
from ..nn.hardware import Hardware
from ..nn.inputs import Images
from ..nn.learner import Learner, initialise
from ..nn.optimisers import Adam
from ..parts.contracts import Objective, Problem, Shape
from ..parts.registry import find
from ..randomness import stream
from .anchor import Anchor
from .consistency import Consistency
from .losses import Risk
from .networks import build_classifier
from .objectives import Batch
from .shares import chances_in_p, class_shares

OBJECTIVE_PREFIX = "objective."
KNOWN_NEGATIVES_IN_A_BATCH, KNOWN_NEGATIVES_WEIGHT = 8, 0.5


class Term(NamedTuple):
    """A part of the classifier's loss: a batch, and what is asked of its outputs."""

    weight: float
    batch: Tensor
    loss: Callable[[Outputs], Tensor | Risk]


class Phase(nn.Module):
    def __init__(self, config: RunConfig, data: PUData, hardware: Hardware) -> None:
        super().__init__()
        self.config, self.data, self.hardware = config, data, hardware
        self.images = Images(data.images, hardware)
        self.inputs = Features(data.encoded, hardware) if data.encoded else self.images
        """What the classifier sees of them."""
        self.shape = Shape(self.images.channels, self.images.side, config.positive_class_count + 1)
        self.random = partial(stream, config.seed)

    def new_classifier(self) -> Classifier:
        encoded_size = self.inputs.size if isinstance(self.inputs, Features) else None
        build = partial(build_classifier, self.config, self.shape, encoded_size)
        return initialise(build, self.config.seed, "classifier weights", self.hardware)

    def take_on(self, network: Classifier, how: PretrainSettings | RetrainSettings) -> None:
        """Make this network the classifier that `descend` trains."""
        config, data = self.config, self.data
        self.classifier = Learner(
            network,
            how.learning_rate,
            ema_decay=how.average,
            muon_rate=how.muon_rate,
            weight_decay=config.classifier.weight_decay,
        )
        part = find(Objective, config.classifier.estimator)
        features, shares = network.head.in_features, class_shares(data)
        problem = Problem(self.shape.classes, features, len(data.images), data.positives, shares)
        build = partial(_as_module, partial(part.build, problem, part.settings_in(config)))
        self.objective = initialise(build, config.seed, "objective weights", self.hardware)
        self.objective_optimiser = Adam(self.objective.parameters(), how.learning_rate)
        self.views, self.chances = part.views, chances_in_p(data)

        settings = config.consistency
        self.anchored = bool(settings.weight) and settings.slack < 1
        if settings.weight:
            shares = class_shares(data, even_if_plausible=True).astype(np.float32)
            self.consistency = Consistency(settings, self.hardware.put(shares))
        if self.anchored:
            self.anchor = Anchor(self.classifier.ema, settings.slack)

    def descend(self, terms: list[Term], lr_factor: float) -> Tensor:
        """One step of the classifier on all terms, in one batch. Returns their weighted sum."""
        outputs = self.outputs(torch.cat([term.batch for term in terms]))
        value = objective = outputs.logits.new_zeros(())
        for term, own in zip(terms, outputs.split([len(t.batch) for t in terms]), strict=True):
            loss = Risk.of(term.loss(own))
            value = value + term.weight * loss.value
            objective = objective + term.weight * loss.objective
        self.classifier.descend(objective, lr_factor)
        self.objective_optimiser.step(lr_factor)
        return value

    def outputs(self, inputs: Tensor) -> Outputs:
        with self.hardware.autocast():
            return self.classifier.network.outputs(inputs)

    def classify(self, inputs: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.classifier.ema(inputs)

    def objective_term(
        self,
        sizes: PretrainSettings | RetrainSettings,
        random: np.random.Generator,
        augmenting: np.random.Generator | None,
        progress: float,
        objective: Callable[[Batch], Tensor | Risk],
    ) -> Term:
        """The objective on images of P followed by images of U."""
        config, data, put = self.config, self.data, self.hardware.put
        chosen = random.choice(len(data.positives), sizes.positive_batch, p=self.chances)
        unlabeled = random.choice(data.unlabeled, sizes.unlabeled_batch)
        indices = np.concatenate([data.positives[chosen], unlabeled])
        plain = self.inputs[indices]
        images = self.inputs.augment(plain, config.augment, augmenting) if augmenting else plain
        views = [self.inputs.augment(plain, config.strong, random) for _ in range(self.views)]

        def loss(outputs: Outputs) -> Tensor | Risk:
            first, *others = outputs.split(len(indices)) if views else [outputs]
            batch = Batch(
                logits=first.logits,
                labels=put(data.positive_labels[chosen]),
                prior=data.prior,
                cross_entropy=config.classifier.cross_entropy,
                features=first.features,
                indices=put(indices),
                views=others,
                images=images,
                classify=self.outputs,
                progress=progress,
                random=random,
                hidden_labels=None
                if data.hidden_labels is None
                else put(data.hidden_labels[unlabeled]),
            )
            return objective(batch)

        return Term(1.0, torch.cat([images, *views]) if views else images, loss)

    def known_negatives_term(self, risk_weight: float, random: np.random.Generator) -> list[Term]:
        """If the user has any."""
        if not self.data.known_negatives:
            return []
        chosen = random.choice(self.data.known_negatives, KNOWN_NEGATIVES_IN_A_BATCH)
        batch = self.inputs.augment(self.inputs[chosen], self.config.augment, random)
        weight = risk_weight * KNOWN_NEGATIVES_WEIGHT
        return [Term(weight, batch, lambda outputs: -outputs.logits.log_softmax(1)[:, -1].mean())]

    def consistency_term(self, risk_weight: float, random: np.random.Generator) -> Term:
        settings = self.config.consistency
        real = self.images[random.choice(self.data.unlabeled, settings.batch_size)]
        teacher_logits = self.classify(real)
        if self.anchored:
            with self.hardware.autocast():
                teacher_logits = self.anchor.hold(teacher_logits, real)
        return Term(
            risk_weight * settings.weight,
            augment(real, self.config.strong, random),
            lambda outputs: self.consistency.loss(teacher_logits, outputs.logits),
        )


class _Stateless(nn.Module):
    def __init__(self, function: Callable) -> None:
        super().__init__()
        self.forward = function


def _as_module(build: Callable[[], Callable]) -> nn.Module:
    return built if isinstance(built := build(), nn.Module) else _Stateless(built)
