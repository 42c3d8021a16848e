"""Estimates C on real images, which the classifier finds harder than generated ones."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from ..nn.steps import mapped
from .shares import class_shares

if TYPE_CHECKING:
    from .alternation import Alternation

IMAGES = 1024


class Probe(nn.Module):
    """C's positive rows come from augmented images of P, and its last from the rest of U's labels."""

    images: Tensor
    labels: Tensor
    shares: Tensor
    called: Tensor
    """An EMA of the share of U that gets each label."""

    def __init__(self, run: "Alternation") -> None:
        super().__init__()
        data, put, random = run.data, run.hardware.put, run.random("probe")
        chosen = random.integers(len(data.positives), size=IMAGES)
        drawn = mapped(put, run.images.draw_augmentation(IMAGES, run.config.augment, random))
        images = run.images.augment(run.images[data.positives[chosen]], drawn)
        self.register_buffer("images", images, persistent=False)
        self.register_buffer("labels", put(data.positive_labels[chosen]), persistent=False)
        self.register_buffer("shares", put(class_shares(data)).float(), persistent=False)
        self.register_buffer("called", self.shares.clone())

    @torch.no_grad()
    def update(self, run: "Alternation") -> None:
        noise, some = run.label_noise, run.draws.generator.indices % IMAGES
        noise.update(run.classify(self.images[some]).argmax(1), self.labels[some])
        self.called.lerp_(run.real.weights.mean(0), 1 - run.config.groups["confusion"].momentum)
        left = (self.called - self.shares[:-1] @ noise.confusion[:-1]).clamp(min=1e-6)
        noise.confusion[-1].copy_(left / left.sum())
