"""What is measured on a finished run. `evaluation/measures.py` has the definitions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..parts import Metric
from ..registry import register

if TYPE_CHECKING:
    from ...evaluation.trained import TrainedRun


@register
class Classification(Metric):
    name = "classification"

    def measure(self, run: "TrainedRun", settings: Any) -> Mapping[str, float]:
        from ...evaluation.measures import of_classifier

        return of_classifier(run.test_labels, run.probabilities, run.class_names)


@register
class Generation(Metric):
    name = "generation"
    needs = ("generator", "oracle")

    def measure(self, run: "TrainedRun", settings: Any) -> Mapping[str, float]:
        from ...evaluation.measures import of_generator

        return of_generator(run)


@register
class InceptionV3(Metric):
    name = "inception-v3"
    needs = ("generator",)
    by_default = False  # It downloads its network.

    def measure(self, run: "TrainedRun", settings: Any) -> Mapping[str, float]:
        from ...evaluation.measures import with_inception

        return with_inception(run)
