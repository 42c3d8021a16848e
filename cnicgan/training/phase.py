"""What the phases of training share: the data, the classifier, and its losses on real images."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..config import PretrainSettings, RetrainSettings, RunConfig
from ..data.split import PUData
from ..nn.augmentation import augment
from ..nn.classifiers import Classifier, Outputs
from ..nn.hardware import Hardware
from ..nn.inputs import Images, Inputs
from ..nn.learner import Learner, initialise
from ..nn.optimisers import Adam, Rate
from ..nn.steps import Drawn, Host, Stepped
from ..parts.contracts import Objective, Problem, Shape
from ..parts.registry import find
from ..randomness import stream
from .anchor import Anchor
from .consistency import Consistency
from .held_out import Validated
from .lesson import Lesson
from .losses import Risk, Term
from .networks import build_classifier
from .objectives import Batch
from .shares import chances_in_p, class_shares

OBJECTIVE_PREFIX = "objective."
KNOWN_NEGATIVES_IN_A_BATCH, KNOWN_NEGATIVES_WEIGHT = 8, 0.5


class Augmented(NamedTuple):
    indices: Drawn
    augmentation: Drawn


class RealDraws(NamedTuple):
    """For the classifier's losses on real images. What is None is not part of the step."""

    batch: Augmented
    """Images of P, followed by images of U."""
    labels: Drawn
    hidden_labels: Drawn
    views: tuple[Drawn, ...]
    for_objective: dict[str, Drawn]
    host: Host
    known_negatives: Augmented | None
    consistency: Augmented | None


class Phase(Stepped):
    def __init__(self, config: RunConfig, data: PUData, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.config, self.data = config, data
        self.images = Images(data.images, hardware)
        self.inputs: Inputs = data.encoded.inputs(hardware) if data.encoded else self.images
        """What the classifier takes: the images, or an encoder's features of them."""
        self.shape = Shape(self.images.channels, self.images.side, config.positive_class_count + 1)
        self.random = partial(stream, config.seed)
        self.lesson: Lesson | None = None
        """Where there is one, it takes the place of the objective and of consistency."""

    def new_classifier(self) -> Classifier:
        encoded_size = self.data.encoded and self.data.encoded.features.shape[1]
        build = partial(build_classifier, self.config, self.shape, encoded_size)
        return initialise(build, self.config.seed, "classifier weights", self.hardware)

    def classifier_from(self, weights: dict[str, Tensor]) -> Classifier:
        network = self.new_classifier()
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
        return network

    def new_learner(
        self, network: Classifier, how: PretrainSettings | RetrainSettings
    ) -> Learner[Classifier]:
        return Learner(
            network,
            how.learning_rate,
            ema_decay=how.average,
            muon_rate=how.muon_rate,
            weight_decay=self.config.classifier.weight_decay,
        )

    def set_classifier(self, network: Classifier, how: PretrainSettings | RetrainSettings) -> None:
        """Make this network the classifier that `descend` trains."""
        config, data = self.config, self.data
        self.classifier = self.new_learner(network, how)
        part = find(Objective, config.classifier.estimator)
        features, shares = network.head.in_features, class_shares(data)
        problem = Problem(self.shape.classes, features, len(data.images), data.positives, shares)
        build = partial(_as_module, partial(part.build, problem, part.settings_in(config)))
        self.objective = initialise(build, config.seed, "objective weights", self.hardware)
        self.objective_optimiser = Adam(self.objective.parameters(), how.learning_rate)
        self.estimator, self.chances = part, chances_in_p(data)

        settings = config.consistency
        self.anchored = bool(settings.weight) and settings.slack < 1
        if settings.weight:
            shares = class_shares(data, even_if_plausible=True).astype(np.float32)
            self.consistency = Consistency(settings, self.hardware.put(shares))
        if self.anchored:
            self.anchor = Anchor(self.classifier.ema, settings.slack)

    def descend(self, terms: list[Term], lr_factor: Rate) -> Tensor:
        """One step of the classifier on all terms, in one batch. Returns their weighted sum."""
        outputs = self.outputs(torch.cat([term.batch for term in terms]))
        value = objective = outputs.logits.new_zeros(())
        for term, of_term in zip(terms, outputs.split([len(t.batch) for t in terms]), strict=True):
            loss = Risk.of(term.loss(of_term))
            value = value + term.weight * loss.value
            objective = objective + term.weight * loss.objective
        if isinstance(validated := self.objective, Validated) and not self.lesson:
            self.classifier.descend(objective, lr_factor, follow=validated.is_sound)
            moved = validated.is_sound * (1 - (self.classifier.ema_decay or 0))
            self.classifier.ema.head.bias[-1:].add_(moved * validated.threshold)
        else:
            self.classifier.descend(objective, lr_factor)
        self.objective_optimiser.step(lr_factor)
        return value

    def outputs(self, inputs: Tensor) -> Outputs:
        with self.hardware.autocast():
            return self.classifier.network.outputs(inputs)

    def logits(self, inputs: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.classifier.ema(inputs)

    def draw_real(
        self,
        phase: str,
        step: int,
        progress: float,
        augmenting: np.random.Generator | None,
        consistent: bool,
    ) -> RealDraws:
        """`phase` is `pretrain` or `retrain`."""
        config, data, inputs, part = self.config, self.data, self.inputs, self.estimator
        sizes, random = getattr(config, phase), self.random(f"{phase} batch", step)
        chosen = random.choice(len(data.positives), sizes.positive_batch, p=self.chances)
        unlabeled = random.choice(data.unlabeled, sizes.unlabeled_batch)
        indices = np.concatenate([data.positives[chosen], unlabeled])
        size, negatives, consistency = len(indices), None, None
        usual = augmenting and inputs.draw_augmentation(size, config.augment, augmenting)
        views = [inputs.draw_augmentation(size, config.strong, random) for _ in range(part.views)]
        for_objective = dict(part.draw(random, size, part.settings_in(config)))
        if data.known_negatives:
            count, theirs = KNOWN_NEGATIVES_IN_A_BATCH, self.random(f"{phase} negatives", step)
            known = theirs.choice(data.known_negatives, count)
            negatives = Augmented(known, inputs.draw_augmentation(count, config.augment, theirs))
        if consistent:
            count, theirs = config.consistency.batch_size, self.random(f"{phase} consistency", step)
            some = theirs.choice(data.unlabeled, count)
            consistency = Augmented(some, inputs.draw_augmentation(count, config.strong, theirs))
        return RealDraws(
            Augmented(indices, usual),
            data.positive_labels[chosen],
            data.hidden_labels[unlabeled]
            if part.sees_hidden_labels and data.hidden_labels is not None
            else None,
            tuple(views),
            for_objective,
            Host(progress, random),
            negatives,
            consistency,
        )

    def real_terms(
        self,
        draws: RealDraws,
        objective: Callable[[Batch], Tensor | Risk],
        stage: Hashable,
        weight: float = 1.0,
    ) -> list[Term]:
        terms = [self._objective_term(draws, objective, stage)]
        if draws.known_negatives:
            batch = self._augmented(draws.known_negatives)
            terms.append(Term(KNOWN_NEGATIVES_WEIGHT, batch, _as_negatives))
        if draws.consistency:
            terms.append(self._consistency_term(draws.consistency))
        return [term._replace(weight=weight * term.weight) for term in terms]

    def draw_lesson(
        self, count: int, random: np.random.Generator, augmenting: np.random.Generator | None
    ) -> Augmented:
        assert self.lesson
        mild = None
        if augmenting:  # With a label for every image, there is less need to vary each.
            limits = self.config.augment.weakened(self.config.neighbours.student_augment)
            mild = self.inputs.draw_augmentation(count, limits, augmenting)
        return Augmented(self.lesson.draw(count, random), mild)

    def lesson_term(self, drawn: Augmented, weight: float = 1.0) -> Term:
        assert self.lesson
        return self.lesson.term(drawn.indices, self._augmented(drawn), weight)

    def _augmented(self, drawn: Augmented) -> Tensor:
        plain = self.inputs[drawn.indices]
        return (
            plain if drawn.augmentation is None else self.inputs.augment(plain, drawn.augmentation)
        )

    def _objective_term(
        self, draws: RealDraws, objective: Callable[[Batch], Tensor | Risk], stage: Hashable
    ) -> Term:
        images, indices = self._augmented(draws.batch), draws.batch.indices
        views = [self._augmented(Augmented(indices, view)) for view in draws.views]

        def loss(outputs: Outputs) -> Tensor | Risk:
            first, *others = outputs.split(len(indices)) if views else [outputs]
            batch = Batch(
                logits=first.logits,
                labels=draws.labels,
                prior=self.data.prior,
                cross_entropy=self.config.classifier.cross_entropy,
                features=first.features,
                indices=indices,
                views=others,
                images=images,
                classify=self.outputs,
                progress=draws.host.progress,
                random=draws.host.random,
                hidden_labels=draws.hidden_labels,
                stage=stage,
                drawn=draws.for_objective,
            )
            return objective(batch)

        return Term(1.0, torch.cat([images, *views]) if views else images, loss)

    def _consistency_term(self, drawn: Augmented) -> Term:
        real = self.images[drawn.indices]
        teacher_logits = self.logits(real)
        if self.anchored:
            with self.hardware.autocast():
                teacher_logits = self.anchor.hold(teacher_logits, real)
        return Term(
            self.config.consistency.weight,
            augment(real, drawn.augmentation),
            lambda outputs: self.consistency.loss(teacher_logits, outputs.logits),
        )


def _as_negatives(outputs: Outputs) -> Tensor:
    return -outputs.logits.log_softmax(1)[:, -1].mean()


class _Stateless(nn.Module):
    def __init__(self, function: Callable) -> None:
        super().__init__()
        self.forward = function


def _as_module(build: Callable[[], Callable]) -> nn.Module:
    return built if isinstance(built := build(), nn.Module) else _Stateless(built)
