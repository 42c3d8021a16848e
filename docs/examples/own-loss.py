"""A PU loss that remembers each image's past predictions, and wants two views to agree."""

import torch
import torch.nn.functional as F
from torch import nn

from cnicgan import Group, Objective, register


class SteadyLoss(nn.Module):
    def __init__(self, problem, weight):
        super().__init__()
        self.weight = weight
        self.register_buffer("past", torch.zeros(problem.images, problem.classes))

    def forward(self, batch):
        on_p, on_u = batch.positive_scores.sigmoid(), batch.unlabeled_scores.sigmoid()
        risk = batch.prior * (1 - on_p).mean() + (on_u.mean() - batch.prior * on_p.mean()).abs()
        self.past[batch.indices] = self.past[batch.indices].lerp(batch.logits.detach(), 0.3)
        (view,) = batch.views
        steady = F.cross_entropy(view.logits, self.past[batch.indices].softmax(1))
        apart = 1 - F.cosine_similarity(view.features, batch.features.detach()).mean()
        return risk + batch.class_loss + self.weight * batch.progress * (steady + apart)


@register
class Steady(Objective):
    name = group = "steady"
    views = 1

    class Settings(Group):
        weight: float = 0.3

    def build(self, problem, settings):
        return SteadyLoss(problem, settings.weight)
