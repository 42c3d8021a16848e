"""The models beside this file were trained with it at bdceb41: from Python, and as a plugin."""

import torch
from torch import nn

from cnicgan import ClassifierNetwork, register

SIDE = 8
PIXELS = SIDE * SIDE
SLOPE = torch.tensor(0.2)


@register
class Small(ClassifierNetwork):
    name = "small"

    def backbone(self, shape, settings, width=4):
        return nn.Sequential(nn.Flatten(), nn.Linear(PIXELS, width), nn.LeakyReLU(SLOPE.item()))
