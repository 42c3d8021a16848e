"""The networks, data and losses that a method works with in phases 2 and 3: its `self.run`.

`Method.update` has the algorithm.
"""

import copy
from collections.abc import Callable, Hashable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..config import RetrainSettings, RunConfig
from ..data.split import PUData
from ..errors import RunError
from ..nn.augmentation import augment
from ..nn.classifiers import Classifier, Outputs
from ..nn.feature_discriminator import FrozenFeatures
from ..nn.hardware import Hardware
from ..nn.layers import one_hot
from ..nn.learner import Losses
from ..nn.steps import Drawn, Host
from ..parts.contracts import Method
from ..parts.label_noise import LabelNoise
from .gan import Gan
from .generative import Context, Generated, GeneratorTraining, Real, SingleLossTraining
from .labels import Labels
from .losses import auxiliary_loss, generated_loss
from .mislabelling import Mislabelling
from .networks import build_generator
from .objectives import balanced
from .own_state import OwnState
from .phase import OBJECTIVE_PREFIX, Phase, RealDraws, Term

FEATURE_SAMPLE, MISLABELLING_SAMPLE = 512, 4096
# The stream of each purpose's z and y, where purposes do not share a batch.
LATENTS = {
    "discriminator": "latents",
    "generator": "generator latents",
    "classifier": "retrain latents",
}


class Now(NamedTuple):
    """What a step has."""

    guided: bool
    """The auxiliary loss."""
    estimates: bool
    """An update of C."""
    retrains: bool
    """Phase 3."""
    stage: Hashable


class GeneratorDraws(NamedTuple):
    indices: Drawn
    known_labels: Drawn
    """P's, without a classifier. Otherwise U's, for a method that sees them."""
    latents: dict[str, tuple[Drawn, Drawn]]
    """z and y, by purpose."""
    own: Drawn


class RetrainDraws(NamedTuple):
    augmentation: Drawn
    """Of the generated batch."""
    real: RealDraws | None
    lr_factor: Drawn


class Draws(NamedTuple):
    generator: GeneratorDraws
    retrain: RetrainDraws
    """Each is None where the step lacks that phase."""
    progress: Drawn
    host: Host


class Alternation(Phase):
    now: Now

    def __init__(
        self,
        config: RunConfig,
        method: Method,
        data: PUData,
        pretrained: dict[str, Tensor] | None,
        hardware: Hardware,
    ) -> None:
        super().__init__(config, data, hardware)
        self.mislabelling: Mislabelling | None = None
        if pretrained is not None:
            how = config.retrain if method.retrains else RetrainSettings()
            self.take_on(self.classifier_from(pretrained), how)
            learned = {n: pretrained[OBJECTIVE_PREFIX + n] for n in self.objective.state_dict()}
            self.objective.load_state_dict(learned)
            if method.has_gan and config.gan.mislabel:
                sample = self.unlabeled_sample(MISLABELLING_SAMPLE)
                self.mislabelling = Mislabelling(config.gan, sample, self.classify(sample))
        self.method = method = copy.copy(method)
        method.run, method.settings = self, config.own
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(int(self.random("method").integers(2**32)))
            method.set_up()
        if method.has_gan:
            self.labels = Labels(config, method, data, hardware)
            self.gan = self._new_gan()
        rate = config.gan if method.has_gan else config.retrain if method.retrains else None
        self.own = OwnState(method, hardware, rate.learning_rate if rate else 0.0)

    def classifier_from(self, weights: dict[str, Tensor]) -> Classifier:
        network = self.new_classifier()
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
        return network

    # For any hook of a method.

    def classify(self, images: Tensor) -> Tensor:
        """The logits of the classifier's EMA."""
        return self._noisy(images, self.logits(self.inputs.of(images)))

    def realness(self, images: Tensor, labels: Tensor) -> Tensor:
        """The discriminator's score of each image under its label."""
        if not isinstance(self.gan, Gan):
            raise RunError(f"{self.method.generative_model} has no discriminator.")
        return self.gan.scores(images, labels[:, None]).float().view(-1, len(images)).sum(0)

    def unlabeled_sample(self, count: int) -> Tensor:
        """Images of U, the same each time. For `set_up`."""
        return self.images[self.random("unlabeled sample").permutation(self.data.unlabeled)[:count]]

    def term(self, images: Tensor, loss: Callable[[Outputs], Tensor], weight: float = 1.0) -> Term:
        """A loss on the classifier's `logits` and `features` for these images."""
        return Term(weight, self.inputs.of(images), loss)

    def log(self, name: str, value: Tensor) -> None:
        """Its mean between two points of the curves becomes one of them."""
        if name in self.logged:
            raise RunError(f"{name} is logged twice in a step. Choose another name.")
        self.logged[name] = torch.as_tensor(value).detach().float().mean()

    @property
    def progress(self) -> Tensor:
        """The share of the steps that are done."""
        return self.draws.progress

    @property
    def label_noise(self) -> LabelNoise:
        assert self.gan.label_noise
        return self.gan.label_noise

    # The lines of Algorithm 1.

    def real_batch(self) -> Real:
        indices, known, *_ = self.draws.generator
        images, hidden = self.images[indices], None
        if self.method.has_classifier:
            logits = self._noisy(images, self.logits(self.inputs[indices]))
            known, hidden = self.method.label(images, logits), known
        if known.shape not in ((len(images),), (len(images), self.labels.count)):
            raise RunError(
                f"`label` gave the shape {tuple(known.shape)} for {len(images)} images and "
                f"{self.labels.count} labels."
            )
        if known.ndim == 1:
            self.real = Real(images, one_hot(known, self.labels.count), known, hidden)
        else:  # Leaving images out must not tip the balance between real and generated ones.
            weights = known.float() / known.sum(1).float().mean().clamp(min=1e-12)
            self.real = Real(images, weights, weights.argmax(1), hidden)
        return self.real

    def generate(self, purpose: str) -> Generated:
        """For the `discriminator`, the `generator` or the `classifier`. Only the second has gradients."""
        drawn = self.draws.generator.latents
        source = purpose if purpose in drawn else "generator"
        latents, labels = drawn[source]
        if self.config.gan.labels == "predicted":
            labels = self.real.labels[labels]

        def make() -> Tensor:
            if source not in self.generated:
                with torch.set_grad_enabled(source == "generator"), self.hardware.autocast():
                    self.generated[source] = self.gan.generator.network(latents, labels).float()
            images = self.generated[source]
            return images if purpose == "generator" else images.detach()

        def classify(images: Tensor) -> Tensor:
            return self.classify(images if self.needs_gradient else images.detach())

        fake = Generated(labels, self.labels.classes_of(labels), make, classify)
        if purpose == "discriminator":
            make()
        return fake

    def discriminator_loss(self, real: Real, fake: Generated) -> Tensor:
        assert isinstance(self.gan, Gan)
        loss = self.gan.discriminator_loss(real, fake, self.draws.generator.own)
        self.logged["discriminator_loss"] = loss.detach()
        return loss

    def generator_loss(self, real: Real, fake: Generated) -> Tensor:
        loss = self.gan.generator_loss(real, fake, self.draws.generator.own)
        self.logged["generator_loss"] = loss.detach()
        return loss

    def auxiliary_loss(self, fake: Generated) -> Tensor | float:
        if not self.now.guided:
            return 0.0
        loss = auxiliary_loss(fake.logits, fake.classes, self.config.gan.aux_threshold)
        self.logged["auxiliary_loss"] = loss.detach()
        # Looking at the value is free on a CPU, and mostly saves a backward pass.
        is_zero = loss.is_cpu and self.draws.host.progress is not None and loss == 0
        return 0.0 if is_zero else self.config.gan.aux_weight * loss

    def generated_term(self, fake: Generated, weights: Tensor | None) -> Term:
        augmentation, images = self.draws.retrain.augmentation, fake.images
        loss = partial(
            generated_loss, fake.classes, weights if weights is None else weights.detach()
        )
        images = augment(images, augmentation) if augmentation else images
        return self.term(images, lambda outputs: loss(outputs.logits))

    def risk_terms(self) -> list[Term]:
        real, weight = self.draws.retrain.real, self._risk_weight()
        if not real:
            return []
        objective = balanced if self.config.retrain.balanced else self.objective
        return self.real_terms(real, objective, self.now.stage, weight)

    def train_discriminator(
        self, loss: Callable[[Real, Generated], Tensor], real: Real, fake: Generated
    ) -> None:
        assert isinstance(self.gan, Gan)
        self.gan.train_discriminator(partial(loss, real, fake))

    def train_generator(self, loss: Tensor) -> None:
        self.gan.descend(loss)

    def train_classifier(self, terms: list[Term]) -> None:
        # Batch-norm statistics from generated images alone would not fit real ones.
        self.classifier.network.train(self._risk_weight() > 0)
        self.logged["classifier_loss"] = self.descend(terms, self.draws.retrain.lr_factor)

    # A step.

    def kind_of(self, step: int) -> Now:
        config, method = self.config, self.method
        guides = method.has_gan and method.has_auxiliary_loss and config.gan.aux_weight > 0
        noise = self.gan.label_noise if method.has_gan else None
        started = method.retrains and step >= config.step_at(config.retrain.start)
        return Now(
            guides and step >= config.step_at(config.gan.aux_start),
            bool(noise and noise.updates_at(step)),
            started and (step + 1) % config.retrain.every == 0,
            self.estimator.stage(1.0) if started else None,
        )

    def draw(self, step: int) -> Draws:
        retrains, progress = self.kind_of(step).retrains, step / self.config.steps
        generator: Drawn = self._draw_generator(step, retrains) if self.method.has_gan else None
        retrain: Drawn = self._draw_retrain(step) if retrains else None
        return Draws(generator, retrain, np.float32(progress), Host(progress))

    def update(self, kind: Now, draws: Draws) -> Losses:
        self.now, self.draws, self.logged = kind, draws, Losses()
        self.generated: dict[str, Tensor] = {}
        self.method.update()
        self.own.optimiser.step()
        self.generated = {}
        return self.logged

    @property
    def needs_gradient(self) -> bool:
        """Whether a loss may reach the generator through the classifier's logits."""
        own_loss = type(self.method).generator_loss is not Method.generator_loss
        return self.now.guided or own_loss

    def _draw_generator(self, step: int, retrains: bool) -> GeneratorDraws:
        data, settings, method = self.data, self.config.gan, self.method
        random, size = self.random("real batch", step), settings.batch_size
        if method.has_classifier:
            indices, hidden = random.choice(data.unlabeled, size), data.hidden_labels
            known = hidden[indices] if method.sees_hidden_labels and hidden is not None else None
        else:
            chosen = random.integers(len(data.positives), size=size)
            indices, known = data.positives[chosen], data.positive_labels[chosen]
        streams = {name: LATENTS[name] for name in LATENTS if retrains or name != "classifier"}
        if not isinstance(self.gan, Gan):
            del streams["discriminator"]
        elif not settings.fresh_samples:
            streams = {"generator": "latents"}
        latents = {}
        for purpose, name in streams.items():
            random = self.random(name, step)
            noise = random.standard_normal((size, settings.latent_size), np.float32)
            latents[purpose] = noise, self.labels.draw(size, random)
        own = self.gan.draw(lambda name: self.random(name, step))
        return GeneratorDraws(indices, known, latents, own)

    def _draw_retrain(self, step: int) -> RetrainDraws:
        config, retrain, has_gan = self.config, self.config.retrain, self.method.has_gan
        random, augmentation, real = self.random("retrain augment", step), None, None
        if has_gan and retrain.augment != "none":
            size = config.gan.batch_size
            augmentation = self.images.draw_augmentation(size, config.augment, random)
        if self._risk_weight():
            augments = retrain.augment == "all" or (retrain.augment == "generated" and not has_gan)
            consistent = bool(config.consistency.weight)
            real = self.draw_real("retrain", step, 1.0, random if augments else None, consistent)
        first = config.step_at(retrain.start)
        left = 1 - (step - first) / (config.steps - first)
        return RetrainDraws(
            augmentation, real, self.hardware.number(left) if retrain.decay else 1.0
        )

    def _risk_weight(self) -> float:
        return self.config.retrain.risk_weight if self.method.has_gan else 1.0

    def _noisy(self, images: Tensor, logits: Tensor) -> Tensor:
        return self.mislabelling(images, logits) if self.mislabelling else logits

    def _new_gan(self) -> GeneratorTraining:
        config, name = self.config, self.method.generative_model
        shape = self.shape._replace(classes=self.labels.count)
        context = Context(config, self.method, shape, self.hardware, self._frozen_features())
        generator: nn.Module = context.initialise(
            partial(build_generator, config, shape, name), "generator weights"
        )
        return (Gan if name == Method.generative_model else SingleLossTraining)(generator, context)

    def _frozen_features(self) -> FrozenFeatures | None:
        """Taken before any checkpoint is loaded, so that a resumed run has the same."""
        is_possible = self.method.has_classifier and self.method.generative_model == "gan"
        if not (is_possible and (depth := self.config.gan.feature_layers)):
            return None
        sample = self.random("feature sample").choice(self.data.unlabeled, FEATURE_SAMPLE)
        layers = list(self.classifier.ema.layers.children())[:depth]
        return FrozenFeatures(layers, self.images[sample])
