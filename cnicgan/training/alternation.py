"""Algorithm 1, phases 2 and 3: the generator and the classifier train each other."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from ..config import RunConfig
from ..data.split import PUData
from ..nn.augmentation import augment
from ..nn.gan_networks import DISCRIMINATORS, Generator
from ..nn.hardware import Hardware
from ..nn.learner import Losses, initialise
from ..planning.methods import Method
from .gan import Gan
from .losses import auxiliary_loss, confident_loss, generated_loss
from .phase import Phase, Term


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
            network = self.new_classifier()
            network.load_state_dict(pretrained)
            self.take_on(network, config.retrain)
        if method.has_gan:
            self.gan = self.new_gan()

    def step(self, step: int) -> Losses:
        losses: Losses = {}
        generated = self.update_gan(step, losses) if self.method.has_gan else None
        if self.retrains_at(step):
            if generated and self.config.gan.fresh_samples:
                with torch.no_grad():
                    generated = self.gan.generate(self.random("retrain latents", step))
            losses["classifier_loss"] = self.update_classifier(step, generated)
        return losses

    def update_gan(self, step: int, losses: Losses) -> tuple[Tensor, Tensor]:
        """Phase 2: lines 8 to 12. Returns the generated batch, for phase 3 to use again."""
        gan, fresh = self.gan, self.config.gan.fresh_samples
        real, predicted = self.labelled_real_batch(step)
        with torch.set_grad_enabled(not fresh):
            fake, intended = gan.generate(self.random("latents", step))
        losses["discriminator_loss"] = gan.update_discriminator(  # Eq. 7
            real, predicted, fake.detach(), intended, self.random("discriminator step", step)
        )

        if fresh:
            fake, intended = gan.generate(self.random("generator latents", step))
        guided, estimating = self.guided_at(step), gan.label_noise.updates_at(step)
        if guided or estimating:
            logits = self.classify(self.inputs.of(fake if guided else fake.detach()))
        auxiliary: Tensor | float = 0.0
        if guided:
            auxiliary = auxiliary_loss(logits, intended, self.config.gan.aux_threshold)
            losses["auxiliary_loss"] = auxiliary.detach()
            # Looking at the value is free on a CPU, and mostly saves a backward pass.
            if auxiliary.is_cpu and auxiliary == 0:
                auxiliary = 0.0
        losses["generator_loss"] = gan.update_generator(  # Eq. 8
            fake, intended, auxiliary, self.random("generator step", step)
        )

        if estimating:
            gan.label_noise.update(logits.argmax(1), intended)  # Eq. 6
        return fake.detach(), intended

    def update_classifier(self, step: int, generated: tuple[Tensor, Tensor] | None) -> Tensor:
        """Phase 3: cross-entropy on the generated batch, and the PU risk on a real one."""
        retrain, random = self.config.retrain, self.random("retrain augment", step)
        terms = [self.generated_term(*generated, random)] if generated else []
        if real_weight := retrain.risk_weight if generated else 1.0:
            terms.append(self.risk_term(real_weight, step, random))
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
            teacher_logits = self.classify(self.inputs.of(fake))
            loss = partial(confident_loss, intended, teacher_logits, retrain.confidence)
        if retrain.augment != "none":
            fake = augment(fake, self.config.augment, random)
        return Term(1.0, self.inputs.of(fake), loss)

    def risk_term(self, weight: float, step: int, random: np.random.Generator) -> Term:
        retrain = self.config.retrain
        real, labels = self.pu_batch(retrain, self.random("retrain batch", step))
        if retrain.augment == "all" or (retrain.augment == "generated" and not self.method.has_gan):
            real = self.inputs.augment(real, self.config.augment, random)
        return Term(weight, real, partial(self.risk, labels))

    def labelled_real_batch(self, step: int) -> tuple[Tensor, Tensor]:
        """Images of U with the classifier's labels; without a classifier, P with its own."""
        random, size = self.random("real batch", step), self.config.gan.batch_size
        if self.method.has_classifier:
            chosen = random.choice(self.data.unlabeled, size)
            return self.images[chosen], self.classify(self.inputs[chosen]).argmax(1)
        chosen = random.integers(len(self.data.positives), size=size)
        labels = self.hardware.put(self.data.positive_labels[chosen])
        return self.images[self.data.positives[chosen]], labels

    def guided_at(self, step: int) -> bool:
        gan = self.config.gan
        has_weight = self.method.has_auxiliary_loss and gan.aux_weight > 0
        return has_weight and step >= self.config.step_at(gan.aux_start)

    def retrains_at(self, step: int) -> bool:
        retrain = self.config.retrain
        started = self.method.retrains and step >= self.config.step_at(retrain.start)
        return started and (step + 1) % retrain.every == 0

    def new_gan(self) -> Gan:
        config, settings, shares = self.config, self.config.gan, self.label_shares()
        shape = (self.images.channels, self.images.side, len(shares))
        generator = partial(Generator, *shape, settings)
        discriminator = partial(
            DISCRIMINATORS[settings.architecture], *shape, settings.discriminator_widths
        )
        label_noise = partial(self.method.label_noise, config, len(shares))
        return Gan(
            initialise(generator, config.seed, "generator weights", self.hardware),
            initialise(discriminator, config.seed, "discriminator weights", self.hardware),
            initialise(label_noise, config.seed, "label noise", self.hardware),
            shares,
            settings,
            self.hardware,
        )

    def label_shares(self) -> np.ndarray:
        """The distribution of y: π divided by P's class counts, and 1 − π for the negatives."""
        shares = np.bincount(self.data.positive_labels) / len(self.data.positive_labels)
        if self.method.has_classifier:
            shares = np.append(shares * self.data.prior, 1 - self.data.prior)
        if self.config.gan.labels == "uniform":
            return np.full(len(shares), 1 / len(shares))
        return shares
