"""Algorithm 1 of arXiv:2006.07841v2 after pretraining, with its losses. Read it beside the paper.

`self.run` holds the networks, the data and the step's random numbers. Planning imports this file,
so torch is imported only inside functions. Nothing branches on a value that lies on a GPU.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import RunError
from ..parts import contracts

if TYPE_CHECKING:
    from torch import Tensor

    from .alternation import Alternation
    from .losses import Term


class Real(NamedTuple):
    """Images of U with their noisy labels. Without a classifier, images of P with their true ones.

    Where `label` has left an image out, a copy of a kept one stands in its place, with no weight.
    """

    images: Tensor
    weights: Tensor
    """(n, labels): how much each image counts under each label. A row sums to 1 on average."""
    labels: Tensor
    """For each image, the label with the largest weight."""
    hidden_labels: Tensor | None
    """The true classes, for a method that `sees_hidden_labels`."""


@dataclass
class Generated:
    """A batch from the generator. Its images and their logits are computed on first use."""

    labels: Tensor
    """y: what the generator was asked for."""
    classes: Tensor
    """The classes that those labels stand for."""
    _generate: Callable[[], Tensor]
    _classify: Callable[[Tensor], Tensor]

    @cached_property
    def images(self) -> Tensor:
        return self._generate()

    @cached_property
    def logits(self) -> Tensor:
        """The classifier's."""
        return self._classify(self.images)

    def detach(self) -> None:
        """From now on, neither carries gradients."""
        self.images = self.images.detach()
        if "logits" in vars(self):
            self.logits = self.logits.detach()


class Method(contracts.Method):
    """With nothing replaced it is CGAN-A. CNI-CGAN adds the auxiliary loss and an estimated C."""

    run: Alternation
    settings: Any
    """The values of its `Settings`."""

    def set_up(self) -> None:
        """After pretraining. The tensors and modules that it stores on `self` are checkpointed."""

    def label_shares(self, shares: Sequence[float]) -> Sequence[Sequence[float]]:
        """For each class, the shares of the generator's labels that stand for it."""
        return [[share] for share in shares]

    # One step.

    def update(self) -> None:
        run = self.run
        if self.has_gan:  # Phase 2, in every step.
            self.train_generator(self.real_batch())
        if run.now.retrains:  # Phase 3, once in L steps.
            self.train_classifier(run.generate("classifier") if self.has_gan else None)

    def train_generator(self, real: Real) -> None:
        """Phase 2: a step of D, a step of G, and an update of C."""
        run, gan = self.run, self.run.gan
        if gan.is_adversarial:
            fake = run.generate("discriminator")
            with gan.discriminator_unfrozen():
                gan.discriminator.descend(self.discriminator_loss(real, fake))
            real = real._replace(weights=real.weights.detach())  # D's step has used their graph.
        fake = run.generate("generator")
        gan.descend(self.generator_loss(real, fake))
        if run.now.estimates:
            fake.detach()  # G has had its step.
            self.update_confusion(fake)

    def train_classifier(self, fake: Generated | None) -> None:
        """Phase 3: a step of the classifier."""
        run, terms = self.run, self.classifier_terms(fake)
        # Batch-norm statistics from generated images alone would not fit real ones.
        run.classifier.network.train(run.risk_weight > 0)
        run.logged["classifier_loss"] = run.descend(terms, run.draws.retrain.lr_factor)

    # The noisy labels of real images.

    def label(self, images: Tensor, logits: Tensor) -> Tensor:
        """One for each image (n), or a weight for each of its labels (n, labels).

        A negative weight counts as zero. A negative label, or a row of zeros, leaves the image out.
        """
        return logits.argmax(1)

    def _label_or_weights(self, images: Tensor, logits: Tensor) -> Tensor:
        """A subclass's labels become weights, in which an image that is left out has none."""
        import torch

        given = self.label(images, logits)
        if type(self).label is Method.label:
            return given
        if not isinstance(given, torch.Tensor):
            raise RunError(f"`label` gave a {type(given).__name__}, and must give a tensor.")
        if given.shape != (len(images),):
            return given.float().clamp(min=0)
        if given.is_floating_point() or given.dtype == torch.bool:
            raise RunError(f"`label` gave one {given.dtype} for each image. Labels are integers.")
        rows = torch.eye(self.run.labels.count, device=given.device)
        return rows[given.long().clamp(min=0)] * (given >= 0)[:, None]

    def real_batch(self) -> Real:
        from ..nn.layers import one_hot

        run, count = self.run, self.run.labels.count
        indices, known, *_ = run.draws.generator
        images, given, hidden = run.images[indices], known, None
        if self.has_classifier:
            logits = run.mislabelled(images, run.logits(run.inputs[indices]))
            given, hidden = self._label_or_weights(images, logits), known
        if given.shape == (len(images),):
            run.real = Real(images, one_hot(given, count), given, hidden)
        elif given.shape == (len(images), count):
            # Leaving images out must not tip the balance between real and generated ones.
            weights = given.float() / given.sum(1).float().mean().clamp(min=1e-12)
            kept = weights.any(1)
            labels = weights.argmax(1).where(kept, logits[:, run.labels.class_of].argmax(1))
            shown = stand_ins(kept)
            hidden = None if hidden is None else hidden[shown]
            run.real = Real(images[shown], weights, labels[shown], hidden)
        else:
            raise RunError(
                f"`label` gave the shape {tuple(given.shape)} for {len(images)} images and "
                f"{count} labels."
            )
        return run.real

    # The losses of phase 2.

    def discriminator_loss(self, real: Real, fake: Generated) -> Tensor:
        """Eq. 7: real images have their noisy labels, and generated ones have row y of C."""
        import torch

        run, gan, size = self.run, self.run.gan, len(real.images)
        settings, draws = run.config.gan, run.draws.generator.uniform
        noisy = gan.confusion().detach()[fake.labels]
        if draws.for_discriminator is None:
            labels, weights = shown_labels(torch.cat([real.weights, noisy]), None)
        else:
            mass = real.weights.sum(1, keepdim=True)
            chances = torch.cat([real.weights / mass.clamp(min=1e-12), noisy])
            labels, weights = shown_labels(chances, draws.for_discriminator)
            weights[:size] = mass
        scores = gan.scores(torch.cat([real.images, fake.images]), labels).float()
        on_real, on_fake = scores.chunk(2, dim=-2)
        margins = torch.cat([on_real, -on_fake], dim=-2)
        loss = (weights * MEASURES[settings.loss](margins)).sum() / size
        if settings.loss == "wgan-gp":
            penalty = self._penalty(real, fake, labels[size:], weights[size:])
            loss = loss + settings.penalty_weight * penalty
        run.logged["discriminator_loss"] = loss.detach()
        return loss

    def _penalty(self, real: Real, fake: Generated, labels: Tensor, weights: Tensor) -> Tensor:
        """On D's slope between the two batches. It runs in float32, as it diverges in bfloat16."""
        from ..nn.gan_networks import LABEL_LENGTH, score_under_code
        from ..nn.layers import one_hot

        run, critic = self.run, self.run.gan.discriminator.network
        share = run.draws.generator.uniform.for_penalty
        between = fake.images.lerp(real.images, share.view(-1, *[1] * (fake.images.ndim - 1)))
        between.requires_grad_()
        if run.config.gan.penalty_covers == "image":
            return gradient_penalty(critic(between, real.labels.unsqueeze(1)), between)
        # Otherwise D gains without limit from any difference between the batches' label shares.
        shown = one_hot(labels.flatten(), run.labels.count).view(*labels.shape, -1)
        fake_codes = (weights[..., None] * shown).sum(1)
        codes = fake_codes.lerp(one_hot(real.labels, run.labels.count), share.view(-1, 1))
        stretched = (LABEL_LENGTH * codes).requires_grad_()
        scores = score_under_code(critic, between, stretched / LABEL_LENGTH)
        return gradient_penalty(scores, between, stretched)

    def generator_loss(self, real: Real, fake: Generated) -> Tensor:
        """Eq. 8: the auxiliary loss, and G's side of Eq. 7. A learned C descends it too."""
        run, gan = self.run, self.run.gan
        guidance: Tensor | float = 0.0
        if run.now.guided:
            auxiliary = auxiliary_loss(fake.logits, fake.classes, run.config.gan.aux_threshold)
            run.logged["auxiliary_loss"] = auxiliary.detach()
            if not run.is_known_zero(auxiliary):  # That mostly saves a backward pass.
                guidance = run.config.gan.aux_weight * auxiliary
        if gan.is_adversarial:
            draws = run.draws.generator.uniform.for_generator
            labels, weights = shown_labels(gan.confusion()[fake.labels], draws)
            loss = -(weights * gan.scores(fake.images, labels)).sum() / len(labels)
        else:  # Such as a VAE's. It is zero if `label` has left out every image.
            loss = gan.model_loss(real.images, real.labels) * real.weights.any()
        run.logged["generator_loss"] = loss.detach()
        return guidance + loss

    def update_confusion(self, fake: Generated) -> None:
        """Eq. 5 and Eq. 6: C is how generated images are labelled."""
        noise, given = (
            self.run.label_noise,
            self._label_or_weights(fake.images, fake.logits.detach()),
        )
        if given.ndim == 1:
            noise.update(given, fake.labels)
        else:
            noise.update_where(given.bool().any(1), given.float().argmax(1), fake.labels)

    # The losses of phase 3.

    def classifier_terms(self, fake: Generated | None) -> list[Term]:
        """Cross-entropy on the generated batch, and the PU risk (Eq. 4) on a real one."""
        run = self.run
        if fake is None:
            return run.risk_terms()
        weights, images = self.weigh(fake), run.augmented(fake.images)
        if weights is not None and weights.shape not in ((), (len(images),)):
            raise RunError(
                f"`weigh` gave the shape {tuple(weights.shape)} for {len(images)} images."
            )
        generated = run.term(images, lambda out: generated_loss(fake.classes, weights, out.logits))
        return [generated, *run.risk_terms()]

    def weigh(self, fake: Generated) -> Tensor | None:
        """How much each generated image counts in phase 3. None is 1 for all."""
        if least := self.run.config.retrain.confidence:
            chances = self.run.classify(fake.images).softmax(1)
            return chances.gather(1, fake.classes[:, None])[:, 0] >= least
        return None


# D's loss on a margin, which is the score of a real image, or the negated score of a generated one.
MEASURES: dict[str, Callable[[Tensor], Tensor]] = {
    "hinge": lambda margin: (1 - margin).relu(),
    "wgan-gp": lambda margin: -margin,
}


def gradient_penalty(scores: Tensor, *inputs: Tensor) -> Tensor:
    """Gulrajani et al. 2017, on the slope along all inputs together."""
    import torch

    gradients = torch.autograd.grad(scores.sum(), inputs, create_graph=True)
    slopes = torch.cat([gradient.flatten(1) for gradient in gradients], 1).norm(dim=1)
    return (slopes - 1).square().mean()


def auxiliary_loss(logits: Tensor, intended: Tensor, threshold: float) -> Tensor:
    """max(0, κ − mean agreement over the classes in the batch), with softmax for the indicator."""
    from ..nn.layers import one_hot

    members = one_hot(intended, logits.shape[1])
    counts = members.sum(0)
    agreement = (logits.softmax(1) * members).sum(0) / counts.clamp(min=1)
    return (threshold - agreement.sum() / (counts > 0).sum()).relu()


def generated_loss(classes: Tensor, weights: Tensor | None, logits: Tensor) -> Tensor:
    """A generated image counts as an example of the class that it was generated for."""
    from torch.nn.functional import cross_entropy

    if weights is None:
        return cross_entropy(logits, classes)
    # Weights that descended this loss would only fall to zero.
    return (weights.detach() * cross_entropy(logits, classes, reduction="none")).mean()


def shown_labels(chances: Tensor, draws: Tensor | None) -> tuple[Tensor, Tensor]:
    """The labels that D scores each image under, and the weight of each of those scores.

    That is every label with its chance; or, given uniform `draws`, one label that is drawn.
    """
    import torch

    # A drawn label has no gradient, so a C that is being learned needs the expectation.
    if draws is None or chances.requires_grad:
        return torch.arange(chances.shape[1], device=chances.device).expand_as(chances), chances
    return (chances.cumsum(1)[:, :-1] <= draws).sum(1, keepdim=True), torch.ones_like(draws)


def stand_ins(kept: Tensor) -> Tensor:
    """An index into a batch that replaces the images that are not kept by those that are, in turn."""
    import torch

    kept = kept | ~kept.any()
    kept_first = (~kept).long().argsort(stable=True)
    places = torch.arange(len(kept), device=kept.device)
    return places.where(kept, kept_first[(~kept).cumsum(0) % kept.sum()])
