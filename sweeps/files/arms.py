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

SECTIONS = ("base", "datasets", "points", "space")
# An arm may be another method, or be told another π. It may not have another problem.
OF_THE_LEARNER = ("method", "recipe", "prior", "estimate.")


@dataclass(frozen=True)
class Arm:
    name: str
    base: Settings = field(default_factory=dict)
    datasets: dict[str, Settings] = field(default_factory=dict)
    points: list[dict[str, Settings]] = field(default_factory=list)
    """Each has the values of the axes that it holds `at`, and a `base`."""
    space: dict[str, Dimension] = field(default_factory=dict)
    replaced: tuple[str, ...] = ()
    """The settings that `--set` has taken out of it."""

    def at(self, point: Settings, dataset: str) -> Settings:
        """The settings that it fixes at this point of the grid."""
        fixed = self.base | self.datasets.get(dataset, {})
        for entry in self.points:
            fixed |= entry["base"] if entry["at"].items() <= point.items() else {}
        return fixed


def parse_arms(
    section: Any, near: Path, pinned: Collection[str], axes: Collection[str]
) -> list[Arm]:
    """A setting that `--set` has `pinned` leaves every arm."""
    if not (isinstance(section, Mapping) and section):
        raise InputError(
            "it should hold lines such as `nnPU: {base: {classifier.estimator: nnpu}}`."
        )
    arms: dict[str, Arm] = {}
    for typed, given in section.items():
        with blame(name := " ".join(str(typed).split())):
            if not name or plain(name) in arms:
                raise InputError(
                    "each arm needs a name of its own, whatever its case, dashes and spaces."
                    + (
                        f" Another is called {arms[plain(name)].name}."
                        if plain(name) in arms
                        else ""
                    )
                )
            arms[plain(name)] = _parse_arm(name, given, near, pinned, axes)
    return list(arms.values())


def _parse_arm(
    name: str, given: Any, near: Path, pinned: Collection[str], axes: Collection[str]
) -> Arm:
    sections, replaced = sections_of(given or {}, SECTIONS), list[str]()

    def settings(section: Any) -> Settings:
        found = parse_base(section, near)
        replaced.extend(setting for setting in found if setting in pinned)
        for setting in (setting for setting in found if setting not in pinned):
            if setting in axes:
                raise InputError(f"{setting} is also on the grid. Keep it in one place.")
            if is_among(setting, FIXED) and not setting.startswith(OF_THE_LEARNER):
                raise InputError(
                    f"{setting} changes what is measured. Put it in `base` or on the grid."
                )
        return {setting: value for setting, value in found.items() if setting not in pinned}

    def point(entry: Any) -> dict[str, Settings]:
        parts = sections_of(entry, ("at", "base"))
        at = parse_base(parts.get("at"), near)
        for setting in (setting for setting in at if setting not in axes or setting == "seed"):
            raise InputError(f"at: {setting} is no axis of the grid, or it is the seed.")
        return {"at": at, "base": settings(parts.get("base"))}

    if not isinstance(by_dataset := sections.get("datasets") or {}, Mapping):
        raise InputError("datasets: it should have a section of settings for each data set.")
    datasets = {parse_value("dataset", n, near): settings(s) for n, s in by_dataset.items()}
    with blame("points"):
        if not isinstance(entries := sections.get("points") or [], list):
            raise InputError("it should be a list of entries with `at:` and `base:`.")
        points = list(map(point, entries))
    base, space = settings(sections.get("base")), parse_space(sections.get("space"), pinned, axes)
    for setting in base.keys() & space.keys():
        raise InputError(f"{setting} is in both its `base` and its `space`. Keep one.")
    replaced += parse_space(sections.get("space"), (), ()).keys() - space.keys()
    return Arm(name, base, datasets, points, space, tuple(replaced))
