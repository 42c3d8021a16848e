"""Keeps the teacher of consistency training near to what P taught.

A teacher that follows its student drifts with it to U's most natural split, such as vehicles
against animals, whatever P's classes are. A few positives are soon known by heart, and do not
hold it back. A fixed teacher cannot drift, but neither can it learn. So the teacher goes free
while it mostly agrees with the anchor, and no further. In pretraining the anchor is the classifier
from before consistency began. Phase 3 takes a new one: the classifier that pretraining ended with.
"""

import copy

import torch
from torch import Tensor, nn

from ..nn.learner import floats_of

EMA_DECAY = 0.99
DISAGREEMENT_DECAY = 0.98
# Past the slack, the anchor's part in the labels rises over this much more disagreement.
RAMP = 0.05
GREATEST_PART = 0.8


class Anchor(nn.Module):
    disagreement: Tensor
    """An EMA of the share of U that the teacher and the anchor label differently."""

    def __init__(self, teacher: nn.Module, slack: float) -> None:
        super().__init__()
        self.network, self.slack = copy.deepcopy(teacher), slack
        self.register_buffer("disagreement", next(teacher.parameters()).new_zeros(()))

    def follow(self, teacher: nn.Module) -> None:
        """Until consistency starts, the anchor is a slow EMA of the teacher's weights."""
        torch._foreach_lerp_(floats_of(self.network), floats_of(teacher), 1 - EMA_DECAY)

    def hold(self, teacher_logits: Tensor, images: Tensor) -> Tensor:
        """The teacher's logits for these images, mixed with the anchor's if it has strayed."""
        taught, anchored = teacher_logits.softmax(1), self.network(images).softmax(1)
        differing = (taught.argmax(1) != anchored.argmax(1)).float().mean()
        self.disagreement.lerp_(differing, 1 - DISAGREEMENT_DECAY)
        part = GREATEST_PART * ((self.disagreement - self.slack) / RAMP).clamp(0, 1)
        return taught.lerp(anchored, part).clamp(min=1e-8).log()
