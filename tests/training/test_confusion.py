from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from cnicgan.config import GanSettings, RunConfig
from cnicgan.nn.gan_networks import (
    LABEL_LENGTH,
    ConcatDiscriminator,
    DenseDiscriminator,
    ProjectionDiscriminator,
    score_under_code,
)
from cnicgan.nn.hardware import set_up
from cnicgan.nn.learner import initialise
from cnicgan.nn.steps import mapped
from cnicgan.parts.contracts import GanNetworks, Shape
from cnicgan.parts.registry import every
from cnicgan.randomness import stream
from cnicgan.training.algorithm import Generated, Method, Real
from cnicgan.training.alternation import Alternation
from cnicgan.training.gan import Gan
from cnicgan.training.label_noise import EstimatedNoise, LabelNoise, LearnedNoise, near_identity

KNOWN = torch.tensor([[0.7, 0.3, 0.0], [0.0, 0.7, 0.3], [0.3, 0.0, 0.7]])
CENTRES = torch.tensor([[0.0, 2.0], [1.7, -1.0], [-1.7, -1.0]])


def noisy_classifier(true, random):
    draws = torch.from_numpy(random.random((len(true), 1)))
    return (KNOWN[true].cumsum(1)[:, :-1] <= draws).sum(1)


def test_estimate_converges_to_a_known_confusion():
    noise, random = EstimatedNoise(3, momentum=0.99), stream(0, "test")
    for _ in range(800):
        intended = torch.from_numpy(random.choice(3, 64, p=[0.6, 0.3, 0.1]))
        noise.update(noisy_classifier(intended, random), intended)
    assert torch.allclose(noise.matrix(), KNOWN, atol=0.04)
    assert torch.allclose(noise.matrix().sum(1), torch.ones(3), atol=1e-5)


def test_one_update_moves_only_the_rows_with_samples():
    noise = EstimatedNoise(3, momentum=0.9)
    noise.update(predicted=torch.tensor([1, 0]), intended=torch.tensor([0, 0]))
    assert torch.allclose(noise.matrix(), torch.tensor([[0.95, 0.05, 0], [0, 1, 0], [0, 0, 1]]))


def test_updates_begin_at_l0_in_every_round():
    noise = EstimatedNoise(3, 0.99, first_step=5, round_steps=10, from_round_step=5)
    assert [s for s in range(20) if noise.updates_at(s)] == [*range(5, 10), *range(14, 20)]


def test_learned_matrix_starts_near_the_identity():
    assert LearnedNoise(near_identity(6), 2e-3).matrix().diag().tolist() == pytest.approx(
        [0.95] * 6
    )


class PointGenerator(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(5, 48), nn.ReLU(), nn.Linear(48, 48), nn.ReLU(), nn.Linear(48, 2)
        )

    def forward(self, latents, labels):
        return self.layers(torch.cat([latents, F.one_hot(labels, 3)], 1))


class PointDiscriminator(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(2, 48), nn.ReLU(), nn.Linear(48, 48), nn.ReLU(), nn.Linear(48, 3)
        )

    def forward(self, points, labels):
        return self.layers(points).gather(1, labels)


def true_class(points):
    return torch.cdist(points, CENTRES).argmin(1)


def method_of(generator, discriminator, noise, settings, shape):
    """Algorithm 1's losses on these networks, with no images and no classifier around them."""
    networks, method = GanNetworks(), Method()
    networks.name = "given"
    networks.generator, networks.discriminator = lambda *_: generator, lambda *_: discriminator
    every().insert(0, networks)
    method.label_noise = lambda *_: noise
    config = RunConfig(gan=settings.model_copy(update={"architecture": "given"}))
    gan = Gan(config, method, shape, set_up("cpu", "float32", 1))
    every().remove(networks)
    labels, now = SimpleNamespace(count=shape.classes), SimpleNamespace(guided=False)
    method.run = SimpleNamespace(config=config, gan=gan, labels=labels, now=now, logged={})
    return method


def losses_of(method, real, labels, fake, intended, random):
    """The discriminator's, on which it takes a step, and then the generator's."""
    run = method.run
    real = Real(real, F.one_hot(labels, run.labels.count).float(), labels, None)
    run.random = lambda *_: random
    uniform = mapped(torch.as_tensor, Alternation._draw_uniform(run, 0))
    run.draws = SimpleNamespace(generator=SimpleNamespace(uniform=uniform))
    held, live = (Generated(intended, intended, make, None) for make in (fake.detach, lambda: fake))
    with run.gan.discriminator_unfrozen():
        run.gan.discriminator.descend(loss := method.discriminator_loss(real, held))
    return loss, method.generator_loss(real, live)


def label_purity(noise, seed=0):
    """Train on three Gaussians with 30% wrong labels. How often is G's sample of its class?"""
    hardware = set_up("cpu", "float32", 1)
    settings = GanSettings(latent_size=2, batch_size=128, learning_rate=1e-3, betas=(0.5, 0.9))
    networks = [
        initialise(n, seed, n.__name__, hardware) for n in (PointGenerator, PointDiscriminator)
    ]
    method = method_of(*networks, noise, settings, Shape(1, 1, 3))
    gan = method.run.gan
    for step in range(2000):
        random = stream(seed, "mixture", step)
        true = torch.from_numpy(random.integers(3, size=128))
        real = CENTRES[true] + 0.4 * torch.from_numpy(random.standard_normal((128, 2), np.float32))
        latents = torch.from_numpy(random.standard_normal((128, 2), np.float32))
        intended = torch.from_numpy(random.integers(3, size=128))
        fake = gan.generator.network(latents, intended)
        _, of_g = losses_of(method, real, noisy_classifier(true, random), fake, intended, random)
        gan.descend(of_g)
        noise.update(noisy_classifier(true_class(fake.detach()), random), intended)
    intended = torch.arange(3000) % 3
    latents = torch.from_numpy(stream(seed, "judge").standard_normal((3000, 2), np.float32))
    return (true_class(gan.generator.ema(latents, intended)) == intended).float().mean().item()


@pytest.mark.slow
def test_theorem_1_with_a_known_matrix_and_with_the_estimate():
    known = LabelNoise(3)
    known.confusion.copy_(KNOWN)
    assert label_purity(LabelNoise(3)) == pytest.approx(0.7, abs=0.08)  # CGAN-A copies the noise.
    assert label_purity(known) > 0.95
    assert label_purity(EstimatedNoise(3, momentum=0.99)) > 0.95


def critic_loss_under_unequal_label_shares(network, covers):
    """Real and generated images are the same, and only their labels differ."""
    hardware, shape = set_up("cpu", "float32", 1), Shape(1, 8, 2)
    settings = GanSettings(
        loss="wgan-gp",
        penalty_covers=covers,
        noisy_label="sampled",
        learning_rate=5e-3,
        batch_size=16,
    )
    critic = initialise(lambda: network(*shape, (8, 8)), 0, "critic", hardware)
    method = method_of(PointGenerator(), critic, LabelNoise(2), settings, shape)
    labels = torch.zeros(16, dtype=torch.long)
    for step in range(150):
        random = stream(0, "images", step)
        images = torch.from_numpy(random.uniform(-1, 1, (16, 1, 8, 8)).astype(np.float32))
        loss, _ = losses_of(method, images, labels, images, 1 - labels, random)
    return loss.item()


@pytest.mark.parametrize("network", [ConcatDiscriminator, DenseDiscriminator])
def test_the_critic_stays_bounded_under_unequal_label_shares(network):
    apart = LABEL_LENGTH * 2**0.5  # The distance between two labels' codes.
    bounded = critic_loss_under_unequal_label_shares(network, "image-and-label")
    assert -1.5 * apart < bounded < -apart / 2
    assert critic_loss_under_unequal_label_shares(network, "image") < -2 * apart


def test_a_critic_of_whole_labels_scores_a_mixture_by_mixing_their_scores():
    critic, images = ProjectionDiscriminator(1, 8, 2, (4,)).eval(), torch.rand(3, 1, 8, 8)
    first, second = critic(images, torch.tensor([[0, 1]] * 3)).T
    mixed = score_under_code(critic, images, torch.tensor([[0.25, 0.75]] * 3))
    assert torch.allclose(mixed, 0.25 * first + 0.75 * second)
