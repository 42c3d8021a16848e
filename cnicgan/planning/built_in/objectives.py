"""The PU losses. `training/objectives.py` has their equations."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...config import DistPUSettings
from ..parts import Objective, Problem
from ..registry import register


@register
class NonNegative(Objective):
    name = "nnpu"

    def build(self, problem: Problem, settings: Any) -> Callable:
        from ...training.objectives import non_negative

        return non_negative


@register
class Unbiased(Objective):
    name = "upu"

    def build(self, problem: Problem, settings: Any) -> Callable:
        from ...training.objectives import unbiased

        return unbiased


@register
class DistPU(Objective):
    name = "dist-pu"
    group, Settings = "classifier", DistPUSettings

    def build(self, problem: Problem, settings: DistPUSettings) -> Callable:
        from ...training.objectives import dist_pu

        return partial(dist_pu, entropy_weight=settings.entropy_weight)
