"""The forms that a loss of the classifier takes."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from ..nn.classifiers import Outputs


class Risk(NamedTuple):
    value: Tensor
    """The risk, to report."""
    objective: Tensor
    """What to descend."""

    @classmethod
    def of(cls, loss: "Tensor | Risk") -> "Risk":
        return loss if isinstance(loss, Risk) else cls(loss.detach(), loss)


class Term(NamedTuple):
    """A part of the classifier's loss: a batch, and what is asked of its outputs."""

    weight: float
    batch: Tensor
    loss: Callable[[Outputs], Tensor | Risk]
