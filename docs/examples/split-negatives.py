"""The negative class is many things, so the generator gets a label for each cluster of it."""

import torch
from pydantic import Field
from sklearn.cluster import KMeans

from cnicgan import CniCgan, Group, register


@register
class SplitNegatives(CniCgan):
    name = "split-negatives"
    group = "split"
    can_be_replayed = True

    class Settings(Group):
        clusters: int = Field(5, ge=1)

    def set_up(self):
        images = self.run.unlabeled_sample(4096)
        negatives = images[self.run.classify(images).argmax(1) == self.negative]
        if len(negatives) < self.settings.clusters:  # The classifier finds next to none.
            negatives = images
        means = KMeans(self.settings.clusters, random_state=self.run.config.seed % 2**32)
        members = means.fit_predict(negatives.flatten(1).cpu().numpy())
        self.centres = torch.tensor(means.cluster_centers_)
        self.sizes = torch.tensor(members).bincount(minlength=self.settings.clusters) / len(members)

    @property
    def negative(self):
        return self.run.shape.classes - 1

    def label_shares(self, shares):
        *positives, negative = shares
        return [[share] for share in positives] + [(negative * self.sizes).tolist()]

    def label(self, images, logits):
        classes = logits.argmax(1)
        nearest = (images.flatten(1)[:, None] - self.centres).square().sum(2).argmin(1)
        return classes + nearest * (classes == self.negative)
