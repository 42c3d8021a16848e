"""The PU losses. `training/objectives.py` has their equations."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ...config import DistPUSettings, VpuSettings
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


@register
class Variational(Objective):
    name = "vpu"
    group, Settings = "classifier", VpuSettings

    def build(self, problem: Problem, settings: VpuSettings) -> Callable:
        from ...training.objectives import variational

        return partial(variational, weight=settings.mixup_weight, alpha=settings.mixup_alpha)


@register
class IgnoringRisk(Objective):
    name = "cvir"

    def build(self, problem: Problem, settings: Any) -> Callable:
        from ...training.cvir import Cvir

        return Cvir(problem)


@register
class Naive(Objective):
    name = "naive"

    def build(self, problem: Problem, settings: Any) -> Callable:
        from ...training.objectives import naive

        return naive


@register
class Supervised(Objective):
    name = "supervised"
    sees_hidden_labels = True

    def build(self, problem: Problem, settings: Any) -> Callable:
        from ...training.objectives import supervised

        return supervised
