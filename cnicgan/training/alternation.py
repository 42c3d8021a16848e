"""What a method works with in phases 2 and 3, as its `self.run`: networks, data and random draws.

The algorithm and its losses are in `algorithm.py`.
"""

import copy
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..config import RetrainSettings, RunConfig
from ..data.split import PUData
from ..errors import RunError
from ..nn.augmentation import augment
from ..nn.classifiers import Outputs
from ..nn.feature_discriminator import FrozenFeatures
from ..nn.hardware import Hardware
from ..nn.learner import Losses, seeded
from ..nn.steps import Drawn, Host
from ..parts.label_noise import LabelNoise
from .algorithm import Generated, Method, Real
from .gan import Gan
from .labels import Labels
from .lesson import LABELS_KEY, Lesson
from .losses import Term
from .method_state import MethodState
from .mislabelling import Mislabelling
from .objectives import balanced
from .phase import OBJECTIVE_PREFIX, Augmented, Phase, RealDraws

METHOD_STATE_KEY = "own"  # In checkpoints.
FEATURE_SAMPLE, MISLABELLING_SAMPLE = 512, 4096
# The stream of each purpose's z and y, where purposes do not share a batch.
LATENTS = {
    "discriminator": "latents",
    "generator": "generator latents",
    "classifier": "retrain latents",
}


class Now(NamedTuple):
    """Which parts of the algorithm a step includes."""

    guided: bool
    """Whether it has the auxiliary loss."""
    estimates: bool
    """Whether it updates C."""
    retrains: bool
    """Whether it has phase 3."""
    stage: Hashable


class UniformDraws(NamedTuple):
    """Numbers between 0 and 1, where the GAN's settings need them."""

    for_discriminator: Drawn = None
    """They choose the label that each image is shown with."""
    for_penalty: Drawn = None
    for_generator: Drawn = None


class GeneratorDraws(NamedTuple):
    indices: Drawn
    known_labels: Drawn
    """The true labels of the real batch: P's without a classifier, or U's for a ceiling."""
    latents: dict[str, tuple[Drawn, Drawn]]
    """z and y, by purpose."""
    uniform: UniformDraws


class RetrainDraws(NamedTuple):
    augmentation: Drawn
    """How the generated batch is augmented."""
    real: RealDraws | Augmented | None
    """For the objective, or for the lesson."""
    lr_factor: Drawn


class Draws(NamedTuple):
    generator: GeneratorDraws
    retrain: RetrainDraws
    """This and `generator` are None in a step without that phase."""
    progress: Drawn
    host: Host


class Alternation(Phase):
    now: Now
    real: Real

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
            self.set_classifier(self.classifier_from(pretrained), how)
            learned = {n: pretrained[OBJECTIVE_PREFIX + n] for n in self.objective.state_dict()}
            self.objective.load_state_dict(learned)
            if LABELS_KEY in pretrained:
                self.lesson = Lesson(hardware.put(pretrained[LABELS_KEY]), data)
            if method.has_gan and config.gan.mislabel:
                sample = self.unlabeled_sample(MISLABELLING_SAMPLE)
                self.mislabelling = Mislabelling(config.gan, sample, self.classify(sample))
        self.method = method = copy.copy(method)
        method.run, method.settings = self, method.settings_in(config)
        with seeded(config.seed, "method"):
            method.set_up()
            if method.has_gan:
                self.labels = Labels(config, method, data, hardware)
        if method.has_gan:
            shape = self.shape._replace(classes=self.labels.count)
            self.gan = Gan(config, method, shape, hardware, self._frozen_features())
        rate = config.gan if method.has_gan else config.retrain if method.retrains else None
        state = MethodState(method, hardware, rate.learning_rate if rate else 0.0)
        self.add_module(METHOD_STATE_KEY, state)

    @property
    def method_state(self) -> MethodState:
        return getattr(self, METHOD_STATE_KEY)

    # For any hook of a method.

    def classify(self, images: Tensor) -> Tensor:
        """The logits of the classifier's EMA."""
        return self.mislabelled(images, self.logits(self.inputs.of(images)))

    def realness(self, images: Tensor, labels: Tensor) -> Tensor:
        """The discriminator's score of each image under its label."""
        if not self.gan.is_adversarial:
            raise RunError(f"{self.method.generative_model} has no discriminator.")
        return self.gan.scores(images, labels[:, None]).float().view(-1, len(images)).sum(0)

    def unlabeled_sample(self, count: int) -> Tensor:
        """Images of U, the same each time. For `set_up`."""
        return self.images[self.random("unlabeled sample").permutation(self.data.unlabeled)[:count]]

    def term(self, images: Tensor, loss: Callable[[Outputs], Tensor], weight: float = 1.0) -> Term:
        """A loss on the classifier's `logits` and `features` for these images."""
        return Term(weight, self.inputs.of(images), loss)

    def log(self, name: str, value: Tensor) -> None:
        """Adds a curve. Each point is the value's mean since the point before."""
        if name in self.logged:
            raise RunError(f"{name} is logged twice in a step. Choose another name.")
        self.logged[name] = torch.as_tensor(value).detach().float().mean()

    @property
    def feature_width(self) -> int:
        """The length of the classifier's feature vector."""
        return self.classifier.network.head.in_features

    @property
    def progress(self) -> Tensor:
        """The share of the steps that are done."""
        return self.draws.progress

    @property
    def label_noise(self) -> LabelNoise:
        assert self.gan.label_noise
        return self.gan.label_noise

    # For the algorithm.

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

        if purpose == "discriminator":
            make()
        return Generated(labels, self.labels.classes_of(labels), make, self.classify)

    def mislabelled(self, images: Tensor, logits: Tensor) -> Tensor:
        """The logits, with the known noise of `gan.mislabel`."""
        return self.mislabelling(images, logits) if self.mislabelling else logits

    def augmented(self, generated: Tensor) -> Tensor:
        """Phase 3's generated batch, as the classifier is to see it."""
        augmentation = self.draws.retrain.augmentation
        return augment(generated, augmentation) if augmentation else generated

    @property
    def risk_weight(self) -> float:
        return self.config.retrain.risk_weight if self.method.has_gan else 1.0

    def risk_terms(self) -> list[Term]:
        """Pretraining's losses, on phase 3's real batch."""
        if not (real := self.draws.retrain.real):
            return []
        if isinstance(real, Augmented):
            return [self.lesson_term(real, self.risk_weight)]
        objective = balanced if self.config.retrain.balanced else self.objective
        return self.real_terms(real, objective, self.now.stage, self.risk_weight)

    def is_known_zero(self, loss: Tensor) -> bool:
        """Looking at a value is free on a CPU. A GPU would stall, and a replayed step cannot look."""
        return loss.is_cpu and self.draws.host.progress is not None and bool(loss == 0)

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
        self.method_state.optimiser.step()
        self.generated = {}
        return self.logged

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
        if not self.gan.is_adversarial:
            del streams["discriminator"]
        elif not settings.fresh_samples:
            streams = {"generator": "latents"}
        latents = {}
        for purpose, name in streams.items():
            random = self.random(name, step)
            noise = random.standard_normal((size, settings.latent_size), np.float32)
            latents[purpose] = noise, self.labels.draw(size, random)
        uniform = self._draw_uniform(step) if self.gan.is_adversarial else UniformDraws()
        return GeneratorDraws(indices, known, latents, uniform)

    def _draw_uniform(self, step: int) -> UniformDraws:
        settings, size = self.config.gan, self.config.gan.batch_size
        sampled, penalised = settings.noisy_label == "sampled", settings.loss == "wgan-gp"
        if not (sampled or penalised):
            return UniformDraws()
        first, second = self.random("discriminator step", step), self.random("generator step", step)
        return UniformDraws(
            first.random((2 * size, 1), np.float32) if sampled else None,
            first.random(size, np.float32) if penalised else None,
            second.random((size, 1), np.float32) if sampled else None,
        )

    def _draw_retrain(self, step: int) -> RetrainDraws:
        config, retrain, has_gan = self.config, self.config.retrain, self.method.has_gan
        random, augmentation = self.random("retrain augment", step), None
        real: RealDraws | Augmented | None = None
        if has_gan and retrain.augment != "none":
            size = config.gan.batch_size
            augmentation = self.images.draw_augmentation(size, config.augment, random)
        if self.risk_weight:
            augments = retrain.augment == "all" or (retrain.augment == "generated" and not has_gan)
            augmenting, consistent = random if augments else None, bool(config.consistency.weight)
            if self.lesson:
                count = retrain.positive_batch + retrain.unlabeled_batch
                real = self.draw_lesson(count, self.random("retrain batch", step), augmenting)
            else:
                real = self.draw_real("retrain", step, 1.0, augmenting, consistent)
        first = config.step_at(retrain.start)
        left = 1 - (step - first) / (config.steps - first)
        return RetrainDraws(
            augmentation, real, self.hardware.number(left) if retrain.decay else 1.0
        )

    def _frozen_features(self) -> FrozenFeatures | None:
        """Taken before any checkpoint is loaded, so that a resumed run has the same."""
        is_possible = self.method.has_classifier and self.method.generative_model == "gan"
        if not (is_possible and (depth := self.config.gan.feature_layers)):
            return None
        sample = self.random("feature sample").choice(self.data.unlabeled, FEATURE_SAMPLE)
        layers = list(self.classifier.ema.layers.children())[:depth]
        return FrozenFeatures(layers, self.images[sample])
