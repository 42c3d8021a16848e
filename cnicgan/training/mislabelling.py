"""Known noise on the classifier's labels, to test Theorem 1 where it must matter."""

import torch
from torch import Tensor

from ..config import GanSettings


class Mislabelling:
    """A share of the first, third, … class gets the label of the next."""

    def __init__(self, settings: GanSettings, sample: Tensor, logits: Tensor) -> None:
        """`sample` is a batch of U, and `logits` are the classifier's for it."""
        self.share, self.limits, classes = settings.mislabel, None, logits.shape[1]
        numbers = torch.arange(classes, device=logits.device)
        self.loses = (numbers % 2 == 0) & (numbers < classes - 1)
        if settings.mislabel_by == "brightness":
            others = logits.argmax(1, keepdim=True) != numbers
            by_class = _brightness(sample).expand(-1, classes).masked_fill(others, torch.nan)
            self.limits = by_class.nanquantile(self.share, 0)

    def __call__(self, images: Tensor, logits: Tensor) -> Tensor:
        if self.limits is None:
            chosen = torch.rand_like(logits[:, :1]) < self.share
        else:
            chosen = _brightness(images) < self.limits
        chances = logits.softmax(1)
        leaving = chances * (chosen & self.loses)
        return (chances - leaving + leaving.roll(1, 1)).clamp(min=1e-12).log()


def _brightness(images: Tensor) -> Tensor:
    return images.mean((1, 2, 3))[:, None]
