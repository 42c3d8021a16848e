"""Algorithm 1, phases 2 and 3: the generator and the classifier train each other."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..config import RetrainSettings, RunConfig
from ..data.split import PUData
from ..nn.augmentation import augment
from ..nn.classifiers import Classifier
from ..nn.feature_discriminator import FrozenFeatures
from ..nn.hardware import Hardware
from ..nn.learner import Losses
from ..parts.contracts import Method
from .gan import Gan
from .generative import Context, GeneratorTraining, LabelledBatch, SingleLossTraining
from .losses import confident_loss, generated_loss
from .networks import build_generator
from .phase import OBJECTIVE_PREFIX, Phase, Term
from .shares import class_shares

FEATURE_SAMPLE = 512


class Alternation(Phase):
    """Phases 2 and 3. A method leaves out the parts that it does not have."""

    def __init__(
        self,
        config: RunConfig,
        method: Method,
        data: PUData,
        pretrained: dict[str, Tensor] | None,
        hardware: Hardware,
    ) -> None:
        super().__init__(config, data, hardware)
        self.method = method
        if pretrained is not None:
            how = config.retrain if method.retrains else RetrainSettings()
            self.take_on(self.classifier_from(pretrained), how)
            learned = {n: pretrained[OBJECTIVE_PREFIX + n] for n in self.objective.state_dict()}
            self.objective.load_state_dict(learned)
        if method.has_gan:
            self.gan = self.new_gan()

    def classifier_from(self, weights: dict[str, Tensor]) -> Classifier:
        network = self.new_classifier()
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
        return network

    def step(self, step: int) -> Losses:
        losses, generated = Losses(), None
        if self.method.has_gan:  # Phase 2
            losses, generated = self.gan.update(step, *self.labelled_real_batch(step))
        if self.retrains_at(step):  # Phase 3
            if self.method.has_gan and not generated:
                with torch.no_grad():
                    generated = self.gan.generate(self.random("retrain latents", step))
            losses["classifier_loss"] = self.update_classifier(step, generated)
        return losses

    def update_classifier(self, step: int, generated: LabelledBatch | None) -> Tensor:
        """Phase 3: cross-entropy on the generated batch, and the PU risk on a real one."""
        retrain, random = self.config.retrain, self.random("retrain augment", step)
        terms = [self.generated_term(*generated, random)] if generated else []
        if real_weight := retrain.risk_weight if generated else 1.0:
            terms.append(self.risk_term(real_weight, step, random))
            terms += self.known_negatives_term(real_weight, self.random("retrain negatives", step))
            if self.config.consistency.weight:
                random = self.random("retrain consistency", step)
                terms.append(self.consistency_term(real_weight, random))

        # Batch-norm statistics from generated images alone would not fit real ones.
        self.classifier.network.train(real_weight > 0)
        first = self.config.step_at(retrain.start)
        done = (step - first) / (self.config.steps - first)
        return self.descend(terms, 1 - retrain.decay * done)

    def generated_term(self, fake: Tensor, intended: Tensor, random: np.random.Generator) -> Term:
        retrain = self.config.retrain
        loss = partial(generated_loss, intended)
        if retrain.confidence:
            teacher_logits = self.classify_generated(fake)
            loss = partial(confident_loss, intended, teacher_logits, retrain.confidence)
        if retrain.augment != "none":
            fake = augment(fake, self.config.augment, random)
        return Term(1.0, self.inputs.of(fake), lambda outputs: loss(outputs.logits))

    def risk_term(self, weight: float, step: int, random: np.random.Generator) -> Term:
        retrain, drawing = self.config.retrain, self.random("retrain batch", step)
        augments = retrain.augment == "all" or (
            retrain.augment == "generated" and not self.method.has_gan
        )
        term = self.objective_term(
            retrain, drawing, random if augments else None, 1.0, self.objective
        )
        return term._replace(weight=weight)

    def labelled_real_batch(self, step: int) -> LabelledBatch:
        """Images of U with the classifier's labels; without a classifier, P with its own."""
        random, size = self.random("real batch", step), self.config.gan.batch_size
        if self.method.has_classifier:
            chosen = random.choice(self.data.unlabeled, size)
            return self.images[chosen], self.classify(self.inputs[chosen]).argmax(1)
        chosen = random.integers(len(self.data.positives), size=size)
        labels = self.hardware.put(self.data.positive_labels[chosen])
        return self.images[self.data.positives[chosen]], labels

    def retrains_at(self, step: int) -> bool:
        retrain = self.config.retrain
        started = self.method.retrains and step >= self.config.step_at(retrain.start)
        return started and (step + 1) % retrain.every == 0

    def new_gan(self) -> GeneratorTraining:
        config, name, shares = self.config, self.method.generative_model, self.label_shares()
        shape = self.shape._replace(classes=len(shares))
        features = self.frozen_features()
        context = Context(
            config, self.method, shape, shares, self.classify_generated, self.hardware, features
        )
        generator = context.initialise(
            partial(build_generator, config, shape, name), "generator weights"
        )
        return (Gan if name == Method.generative_model else SingleLossTraining)(generator, context)

    def frozen_features(self) -> FrozenFeatures | None:
        """Taken before any checkpoint is loaded, so that a resumed run has the same."""
        is_possible = self.method.has_classifier and self.method.generative_model == "gan"
        if not (is_possible and (depth := self.config.gan.feature_layers)):
            return None
        sample = self.random("feature sample").choice(self.data.unlabeled, FEATURE_SAMPLE)
        layers = list(self.classifier.ema.layers.children())[:depth]
        return FrozenFeatures(layers, self.images[sample])

    def classify_generated(self, images: Tensor) -> Tensor:
        return self.classify(self.inputs.of(images))

    def label_shares(self) -> np.ndarray:
        """The distribution of y."""
        if self.method.has_classifier:
            shares = class_shares(self.data)
        else:
            shares = np.bincount(self.data.positive_labels) / len(self.data.positive_labels)
        return (
            shares if self.config.gan.labels == "shares" else np.full(len(shares), 1 / len(shares))
        )
