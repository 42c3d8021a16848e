"""The built-in metrics. Planning reads this, so it loads no torch."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from ..parts.contracts import Metric

if TYPE_CHECKING:
    from .trained import TrainedRun


@dataclass(eq=False)
class Measure(Metric):
    name: str
    function: str
    needs: tuple[str, ...] = ("classifier",)
    by_default: bool = True

    def measure(self, run: "TrainedRun", settings: Any) -> Mapping[str, float]:
        return resolve_name(f"{__package__}.measures:{self.function}")(run)


PARTS = [
    Measure("classification", "on_test_set"),
    Measure("binary-classification", "positive_against_negative"),
    Measure("generation", "of_generator", ("generator", "oracle")),
    # It downloads its network.
    Measure("inception-v3", "with_inception", ("generator",), by_default=False),
]
