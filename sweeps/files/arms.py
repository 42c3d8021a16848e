"""The `arms:` section: the things to compare, each with its own settings and its own search."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cnicgan.config import Settings
from cnicgan.errors import InputError, blame, plain
from cnicgan.planning.settings import is_among, parse_value
from cnicgan.reading import sections_of

from .axes import parse_base
from .space import FIXED, Dimension, parse_space

# An arm may be another method, or be told another π. It may not have another problem.
OF_THE_LEARNER = ("method", "recipe", "prior", "estimate.")


@dataclass(frozen=True)
class Arm:
    name: str
    base: Settings = field(default_factory=dict)
    datasets: dict[str, Settings] = field(default_factory=dict)
    space: dict[str, Dimension] = field(default_factory=dict)

    def on(self, dataset: str) -> Settings:
        return self.base | self.datasets.get(dataset, {})


def parse_arms(
    section: Any, near: Path, pinned: Collection[str], axes: Collection[str]
) -> list[Arm]:
    """A setting that `--set` has `pinned` leaves every arm."""
    if not (isinstance(section, Mapping) and section):
        raise InputError(
            "it should hold lines such as `nnPU: {base: {classifier.estimator: nnpu}}`."
        )

    def settings(given: Any) -> Settings:
        found = {n: value for n, value in parse_base(given, near).items() if n not in pinned}
        for name in found:
            if name in axes:
                raise InputError(f"{name} is also on the grid. Keep it in one place.")
            if is_among(name, FIXED) and not name.startswith(OF_THE_LEARNER):
                raise InputError(
                    f"{name} changes what is measured. Put it in `base` or on the grid."
                )
        return found

    arms: dict[str, Arm] = {}
    for typed, given in section.items():
        with blame(name := " ".join(str(typed).split())):
            if not name or plain(name) in arms:
                raise InputError("each arm needs a name of its own.")
            own = sections_of(given or {}, ("base", "datasets", "space"))
            if not isinstance(by_dataset := own.get("datasets") or {}, Mapping):
                raise InputError(
                    "datasets: it should have a section of settings for each data set."
                )
            datasets = {parse_value("dataset", n, near): settings(s) for n, s in by_dataset.items()}
            space = parse_space(own.get("space"), pinned, axes)
            arms[plain(name)] = Arm(name, settings(own.get("base")), datasets, space)
    return list(arms.values())
