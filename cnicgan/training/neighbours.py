"""Finds each unlabeled image's nearest neighbours in U, by features that have seen no label."""

import math
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..config import NeighbourSettings
from ..nn.hardware import Hardware
from ..nn.inputs import Images
from ..nn.learner import Losses, seeded
from ..nn.patch_features import PatchFeatures
from ..nn.similarity import ROWS_AT_ONCE, most_similar, similar_blocks
from ..nn.steps import Stepped
from ..randomness import stream

SAMPLE = 4096
# Up to this size of U the search is exact. Beyond it, a block of similar images is compared only
# with so many that are nearest to its centre, so that no step holds more pairs than that.
CANDIDATES = 2**16
# The neighbours belong to U, so that runs with any seed can share them.
SEED = 0


class NeighbourSearch(Stepped):
    """A step describes a block of images. When all are described, a step searches for a block.

    Rows and neighbours are places in U's indices, in rising order.
    """

    features: Tensor
    nearest: Tensor
    distances: Tensor

    def __init__(
        self,
        settings: NeighbourSettings,
        images: np.ndarray,
        unlabeled: np.ndarray,
        hardware: Hardware,
        candidates: int = CANDIDATES,
    ) -> None:
        super().__init__(hardware)
        self.images, self.unlabeled = Images(images, hardware), np.sort(unlabeled)
        sample = stream(SEED, "patch sample").permutation(self.unlabeled)[:SAMPLE]
        with seeded(SEED, "patches"):
            self.describe = PatchFeatures(self.images[sample], settings.upright)
        size, self.candidates = len(unlabeled), candidates
        self.halvings = max(0, math.ceil(math.log2(size / ROWS_AT_ONCE)))
        self.batches = math.ceil(size / ROWS_AT_ONCE)
        self.steps = self.batches + 2**self.halvings
        shape = size, min(settings.count, size - 1)
        self.register_buffer("features", torch.zeros(size, self.describe.components.shape[1]))
        self.register_buffer("nearest", torch.zeros(shape, dtype=torch.int32))
        self.register_buffer("distances", torch.zeros(shape))
        self.to(hardware.device)

    def kind_of(self, step: int) -> bool:
        return step < self.batches

    def step(self, step: int) -> Losses:
        if step < self.batches:
            rows = slice(step * ROWS_AT_ONCE, (step + 1) * ROWS_AT_ONCE)
            self.features[rows] = self.describe(self.images[self.unlabeled[rows]])
        else:
            self._search(self.blocks[step - self.batches])
        return {}

    def result(self) -> dict[str, Tensor]:
        return {"nearest": self.nearest, "distances": self.distances}

    @cached_property
    def blocks(self) -> list[Tensor]:
        return similar_blocks(self.features, self.halvings)

    def _search(self, block: Tensor) -> None:
        rows, count = self.features[block], self.nearest.shape[1]
        closeness = self.features @ rows.mean(0)
        candidates = closeness.topk(min(self.candidates, len(closeness)), sorted=False).indices
        similarities, found = most_similar(rows, self.features[candidates], count + 1)
        # An image need not come first among its copies.
        others = (candidates[found] == block[:, None]).int().argsort(stable=True)[:, :count]
        self.nearest[block] = candidates[found.gather(1, others)].int()
        self.distances[block] = 1 - similarities.gather(1, others)
