"""Reads a sweep file and the `--set` options into a Sweep whose every value has been checked."""

import itertools
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cnicgan.config import Settings
from cnicgan.errors import InputError, blame, choose
from cnicgan.names import expanded
from cnicgan.parts.contracts import Metric
from cnicgan.parts.plugins import Plugin, load_plugins, use_plugins
from cnicgan.parts.registry import of_kind
from cnicgan.planning.jobs import digest
from cnicgan.planning.recipes import Recipe, layers_of
from cnicgan.reading import read_file, read_yaml, read_yaml_file, sections_of
from cnicgan.storage.manifests import ITEMS

from .arms import Arm, parse_arms
from .axes import Axes, parse_axes, parse_base
from .deciding import Question, parse_questions
from .space import Search, parse_search

MAX_RUNS = 100_000
SECTIONS = ("base", "grid", "arms", "search", "decide", "plugins", "metrics", "shows", "include")
STUDIES = Path(__file__).parent.with_name("studies")
BUILT_IN = {file.stem: file for file in sorted(STUDIES.glob("*.yaml"))}

# Two ways to say one thing: whichever comes later replaces the other.
RIVALS = {"positive_rate": "positive_count", "positive_count": "positive_rate"}


@dataclass
class Sweep:
    name: str
    source: str
    """What to blame for a mistake: the file, as the user named it."""
    file: Path | None = None
    base: Settings = field(default_factory=dict)
    grids: list[Axes] = field(default_factory=lambda: [{}])
    search: Search | None = None
    arms: list[Arm] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    """What its `decide:` asks."""
    plugins: tuple[Plugin, ...] = ()
    metrics: tuple[str, ...] = ()
    """Those named, beside the ones that are measured by default."""
    shows: list[str] | None = None
    """The report's items that these runs are for. None leaves that to the report."""
    parts: list["Sweep"] = field(default_factory=list)
    """The sweeps that this one includes. It then has no points of its own."""

    overridden: Axes = field(default_factory=dict)
    """What `--set` has given."""
    version: str = ""
    """Changes when an edit of its file or of its plugins changes what it says."""
    text: bytes = b""
    """Its file as it was read. That may be moved or edited while the sweep runs."""
    recipes: dict[str, list[Recipe]] = field(default_factory=dict)
    """Likewise each recipe that it names, after those that the recipe extends."""

    @property
    def stem(self) -> str:
        """Of its file. In a results folder that has another sweep of that name, `name` gets a number."""
        return self.file.stem if self.file else self.name

    @property
    def is_built_in(self) -> bool:
        return bool(self.file and self.file.parent == STUDIES.resolve())

    @property
    def studies(self) -> list["Sweep"]:
        return self.parts or [self]

    def points(self) -> Iterator[Settings]:
        for axes in self.grids:
            replaced = {RIVALS.get(name) for name in axes}
            base = {name: value for name, value in self.base.items() if name not in replaced}
            for values in itertools.product(*axes.values()):
                yield base | dict(zip(axes, values, strict=True))

    @property
    def axes(self) -> list[str]:
        grids = (axes for study in self.studies for axes in study.grids)
        return list(dict.fromkeys(name for axes in grids for name in axes))

    @property
    def size(self) -> int:
        """At most."""
        if self.parts:
            return sum(study.size for study in self.parts)
        points = sum(math.prod(map(len, axes.values())) for axes in self.grids)
        trials = self.search.trials * max(1, len(self.search.seeds)) if self.search else 0
        if not self.arms:
            return points * (trials or 1)
        unseeded = sum(
            math.prod(len(v) for n, v in axes.items() if n != "seed") for axes in self.grids
        )
        return len(self.arms) * (points + unseeded * trials)


def load_sweep(source: str, overrides: Sequence[str] = ()) -> Sweep:
    """`source` is a file, or the name of a built-in sweep."""
    sweep, later = _read_sweep(source, Path(), ())
    return _complete(sweep, overrides, later)


def single_run(overrides: Sequence[str], plugins: Sequence[Path] = ()) -> Sweep:
    sweep = _complete(Sweep("train", "--set", plugins=load_plugins(plugins)), overrides, {})
    if sweep.size != 1 or sweep.search:
        raise InputError(
            "--set: this command makes one run. Give single values, or use `cnicgan run`."
        )
    return sweep


def _read_sweep(source: str, near: Path, within: tuple[Path, ...]) -> tuple[Sweep, dict[str, Any]]:
    """The sweep, and its sections, of which --set changes `search` and `arms` before they are read.

    `within` has the files that include this one.
    """
    file = near / expanded(source)
    if not os.path.isfile(file):  # noqa: PTH113 (it never raises)
        if file.suffix or len(Path(source).parts) > 1:
            raise InputError(f"{source} is no file. The built-in sweeps: {', '.join(BUILT_IN)}.")
        file = BUILT_IN[choose(source, BUILT_IN, "sweep")]
    with blame(source):
        if file.resolve() in within:
            raise InputError("it includes itself.")
        sections = sections_of(read_yaml_file(file), SECTIONS)
        if "include" in sections:
            return _including(source, file, sections, (*within, file.resolve())), {}
        sweep, near = Sweep(file.stem, source, file.parent.resolve() / file.name), file.parent
        sweep.text = read_file(file)
        with blame("plugins"):
            sweep.plugins = load_plugins(map(str, _listed(sections.get("plugins"))), near)
        with blame("metrics"):
            named = _listed(sections.get("metrics"))
            sweep.metrics = tuple(choose(name, of_kind(Metric), "metric") for name in named)
        if "shows" in sections:
            with blame("shows"):
                sweep.shows = [choose(item, ITEMS, "item") for item in _listed(sections["shows"])]
        with blame("base"):
            sweep.base = parse_base(sections.get("base"), near)
        with blame("grid"):
            grid = sections.get("grid")
            sweep.grids = [
                parse_axes(axes, near) for axes in (grid if isinstance(grid, list) else [grid])
            ]
            if not sweep.grids:
                raise InputError("it is an empty list. Give it axes, or remove it.")
        if "decide" in sections:
            with blame("decide"):
                if "search" in sections and "arms" not in sections:
                    raise InputError("a search has no final runs to decide on. Give it `arms:`.")
                if "seed" not in sweep.axes:
                    raise InputError("it takes seeds on the grid, such as `seed: [0, 1, 2]`.")
                arms = sections.get("arms")
                names = [" ".join(name.split()) for name in arms] if isinstance(arms, dict) else []
                sweep.questions = parse_questions(sections["decide"], near, sweep.axes, names)
    revisions = [plugin.revision for plugin in sweep.plugins]
    sweep.version = digest([repr({n: sections[n] for n in sorted(sections)}), revisions])
    return sweep, sections


def _including(
    source: str, file: Path, sections: dict[str, Any], within: tuple[Path, ...]
) -> Sweep:
    names = _listed(sections["include"])
    if len(sections) > 1 or not names:
        raise InputError("`include:` lists other sweeps, and stands alone. --set changes them all.")
    parts: dict[str, Sweep] = {}
    for name in names:
        included, its_sections = _read_sweep(str(name), file.parent, within)
        if its_sections.keys() & {"search", "arms"}:
            raise InputError(
                f"{name} is a search or has arms, which cannot be included. Run it by itself."
            )
        for study in included.studies:
            if parts.setdefault(study.name, study) != study:
                raise InputError(f"two different sweeps are named {study.name}. Rename one.")
    plugins = dict.fromkeys(plugin for study in parts.values() for plugin in study.plugins)
    use_plugins(list(plugins))  # Together, so that two parts of one name are refused.
    metrics = tuple(name for study in parts.values() for name in study.metrics)
    return Sweep(
        file.stem, source, plugins=tuple(plugins), metrics=metrics, parts=list(parts.values())
    )


def _complete(sweep: Sweep, overrides: Sequence[str], sections: dict[str, Any]) -> Sweep:
    search, search_overrides, pinned = sections.get("search"), {}, set()
    for override in overrides:
        with blame(f"--set {override}"):
            key, equals, text = override.partition("=")
            if not equals:
                raise InputError("write it as KEY=VALUE, such as steps=100 or seed=[0,1,2].")
            value = read_yaml(text)
            if key.strip().casefold().startswith("search."):
                search_overrides[key.partition(".")[2]] = value
                continue
            for name, values in parse_axes({key: value}).items():
                _override(sweep, name, values)
                pinned.add(name)
    with blame(sweep.source):
        if "arms" in sections and sweep.file:
            with blame("arms"):
                sweep.arms = parse_arms(sections["arms"], sweep.file.parent, pinned, sweep.axes)
                if search is None and any(arm.space for arm in sweep.arms):
                    raise InputError("a `space` takes a search, such as `search: {trials: 20}`.")
        if search is not None or search_overrides:
            with blame("search"):
                if sweep.parts:
                    raise InputError("a sweep that includes others cannot have one.")
                sweep.search = parse_search(
                    search, search_overrides, pinned, sweep.axes, bool(sweep.arms)
                )
                if sweep.arms and "holdout" in sweep.axes:
                    raise InputError("holdout is for choosing alone, so it cannot be on the grid.")
        if sweep.size > MAX_RUNS:
            raise InputError(
                f"it has {sweep.size:,} runs, and the limit is {MAX_RUNS:,}. "
                "Shorten an axis, or split the sweep."
            )
        for study in sweep.studies:
            study.recipes = {name: layers_of(name) for name in _recipes_named(study)}
    return sweep


def _recipes_named(sweep: Sweep) -> set[str]:
    sections = [sweep.base]
    for arm in sweep.arms:
        of_points = (part for entry in arm.points for part in entry.values())
        sections += [arm.base, *arm.datasets.values(), *of_points]
    on_grid = (name for axes in sweep.grids for name in axes.get("recipe", ()))
    return {*on_grid, *(section["recipe"] for section in sections if "recipe" in section)}


def _override(sweep: Sweep, name: str, values: list[Any]) -> None:
    named = {d for study in sweep.studies for axes in study.grids for d in axes.get("dataset", ())}
    for study in sweep.studies:
        on_grid = len(values) > 1 or name in study.axes
        study.overridden[name] = values
        for settings in (study.base, *study.grids):
            settings.pop(RIVALS.get(name, ""), None)
        if not on_grid:
            study.base[name] = values[0]
            continue
        for axes in study.grids:
            # Settings that are tied to one data set do not pass to another that has its own.
            others = named - set(axes[name]) if name == "dataset" and name in axes else ()
            axes[name] = [value for value in values if value not in others]


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given] if given else []
