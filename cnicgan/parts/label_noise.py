"""The matrix C, through which a generated image's label passes before the discriminator sees it."""

import torch
from torch import Tensor, nn

from .inspection import check_hooks


class LabelNoise(nn.Module):
    """No noise: C is the identity. Buffers and parameters of subclasses are saved with the run."""

    confusion: Tensor
    learning_rate = 0.0
    """A subclass's parameters descend the generator's loss at this rate."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not cls.__module__.startswith("cnicgan."):
            check_hooks(cls, LabelNoise)

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.register_buffer("confusion", torch.eye(classes))

    def matrix(self) -> Tensor:
        """C[i, j]: the chance that an image generated for class i is shown with label j."""
        return self.confusion

    def updates_at(self, step: int) -> bool:
        """Whether to call `update` in this step, which costs a pass through the classifier."""
        return False

    def update(self, predicted: Tensor, intended: Tensor) -> None:
        """Learn from the classifier's labels for images that were generated for `intended`."""

    def update_where(self, counted: Tensor, predicted: Tensor, intended: Tensor) -> None:
        """`update`, without the images that the method's `label` has left out."""
        self.update(predicted[counted], intended[counted])
