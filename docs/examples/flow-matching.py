"""Flow matching (Lipman et al. 2023) in place of the GAN, for small images."""

import torch
from torch import nn

from cnicgan import GenerativeModel, Group, Method, register


class Flow(nn.Module):
    def __init__(self, shape, settings):
        super().__init__()
        self.shape, self.steps = (shape.channels, shape.side, shape.side), settings.steps
        self.size, width = shape.channels * shape.side**2, settings.width
        self.first, self.label = nn.Linear(self.size + 1, width), nn.Embedding(shape.classes, width)
        self.rest = nn.Sequential(
            nn.SiLU(), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, self.size)
        )

    def velocity(self, points, times, labels):
        return self.rest(self.first(torch.cat([points, times], 1)) + self.label(labels))

    def forward(self, latents, labels):
        points = latents[:, : self.size]  # So gan.latent_size is at least the number of pixels.
        for step in range(self.steps):
            times = torch.full_like(points[:, :1], step / self.steps)
            points = points + self.velocity(points, times, labels) / self.steps
        return points.view(-1, *self.shape).clamp(-1, 1)


class Matching(nn.Module):
    def forward(self, flow, images, labels):
        end = images.flatten(1)
        start, times = torch.randn_like(end), torch.rand_like(end[:, :1])
        return (
            (flow.velocity(start.lerp(end, times), times, labels) - (end - start)).square().mean()
        )


@register
class FlowMatching(GenerativeModel):
    name = group = "flow"
    can_be_replayed = True

    class Settings(Group):
        width: int = 256
        steps: int = 8

    def generator(self, shape, latent_size, settings):
        return Flow(shape, settings)

    def loss(self, shape, latent_size, settings):
        return Matching()


@register
class GuidedFlow(Method):
    name = "flow-matching"
    generative_model = "flow"
    has_auxiliary_loss = can_be_replayed = True
