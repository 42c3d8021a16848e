"""The classifier that takes an encoder. Planning reads this, so it loads no torch."""

from typing import TYPE_CHECKING, Any

from ..parts.contracts import ClassifierNetwork, Shape

if TYPE_CHECKING:
    from torch import nn


class Kernel(ClassifierNetwork):
    name = "kernel"
    closed_form = True

    def backbone(self, shape: Shape, settings: Any) -> "nn.Module":
        """Here the `channels` are an encoder's features."""
        from .kernel import KernelFeatures

        return KernelFeatures(shape.channels)


PARTS = [Kernel()]
