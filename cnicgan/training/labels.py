"""The generator's labels: how often each is drawn, and which class it stands for."""

import numpy as np
import torch
from torch import Tensor, nn

from ..config import RunConfig
from ..data.split import PUData
from ..errors import RunError
from ..nn.by_class import ByClass
from ..nn.hardware import Hardware
from .algorithm import Method
from .shares import class_shares


class Labels:
    def __init__(self, config: RunConfig, method: Method, data: PUData, hardware: Hardware) -> None:
        if method.has_classifier:
            shares = class_shares(data)
        else:
            shares = np.bincount(data.positive_labels) / len(data.positive_labels)
        if config.gan.labels == "uniform":
            shares = np.full(len(shares), 1 / len(shares))
        divided = [list(map(float, split)) for split in method.label_shares(shares.tolist())]
        self.shares = np.array([share for split in divided for share in split])
        if len(divided) != len(shares) or not all(divided) or abs(self.shares.sum() - 1) > 1e-4:
            raise RunError(
                f"`label_shares` must give a list for each of the {len(shares)} classes, and all "
                "shares together must be 1."
            )
        self.classes, self.count = len(divided), len(self.shares)
        self.follows_real = config.gan.labels == "predicted"
        class_of = np.repeat(np.arange(self.classes), list(map(len, divided)))
        self.class_of = hardware.put(class_of)
        self.members = np.eye(self.classes)[class_of]
        within = self.members.T * self.shares.clip(min=1e-12)
        self.within = within / within.sum(1, keepdims=True)
        if self.count > self.classes:
            self.shares /= self.shares.sum()

    def draw(self, size: int, random: np.random.Generator) -> np.ndarray:
        """y; or under `gan.labels: predicted`, the places in the real batch to take it from."""
        if self.follows_real:
            return random.integers(size, size=size)
        return random.choice(self.count, size, p=self.shares)

    def classes_of(self, labels: Tensor) -> Tensor:
        return labels if self.count == self.classes else self.class_of[labels]

    def by_class(self, generator: nn.Module) -> nn.Module:
        if self.count == self.classes:
            return generator
        return ByClass(generator, torch.tensor(self.within).float().to(self.class_of.device))

    def confusion_of_classes(self, confusion: Tensor) -> np.ndarray:
        return self.within @ confusion.detach().cpu().double().numpy() @ self.members
