"""A method that replaces only its matrix C."""

import torch
from pydantic import Field

from cnicgan import Group, LabelNoise, Method, register


@register
class Smoothed(Method):
    name = "smoothed"
    has_auxiliary_loss = True
    group = "smoothing"

    class Settings(Group):
        amount: float = Field(0.1, ge=0, le=1)

    def label_noise(self, config, classes):
        noise = LabelNoise(classes)
        noise.confusion.lerp_(torch.full((classes, classes), 1 / classes), self.settings.amount)
        return noise
