"""The cells that sweeps declare. A cell is the runs that differ only in their seed."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import pandas as pd

from cnicgan.config import Settings, frozen
from cnicgan.errors import InputError
from cnicgan.planning.settings import PLACING
from cnicgan.storage.formats import Document

from .results import GRID, PYTHON
from .text import dataset_titles, short_names

# With any of these changed it is another problem, and not another way to solve the same.
TASK = {
    *("positive_classes", "merge_positives", "positive_counts", "positive_bias", "holdout"),
    *("unlabeled_type", "unlabeled_size", "unlabeled_shares", "negative_share", "prior"),
    *("negative_classes", "test_negative_classes", "prior_shares", "image_size", "image_fit"),
    *("unlabeled", "splits"),
}
NO_WINNER = "no winner"
FROM_WORST = ("missing", NO_WINNER, "failed", "done")


@dataclass(frozen=True, eq=False)
class Run:
    """A run as one sweep planned it."""

    seed: int
    status: str
    """`done`, `failed` or `missing`; or `no winner`, if no trial of its arm has a score."""
    row: Document = field(repr=False)
    """Its row of the results, with any column that the user has added."""

    @property
    def record(self) -> Document:
        return self.row["record"] or {}

    def value(self, metric: str) -> float:
        found: Any = self.row.get(metric) if self.status == "done" else None
        return math.nan if pd.isna(found) else float(found)


@dataclass(frozen=True)
class Design:
    """What one command's manifest declares for all of its runs."""

    sweep: str
    """Empty for a run from Python."""
    origin: str
    """The sweep and its results folder."""
    written: float
    """Tells apart the commands that ran one sweep with different options."""
    shows: tuple[str, ...] | None
    axes: tuple[str, ...]
    arms: tuple[str, ...]
    of_arms: frozenset[str]
    """The settings that any of its arms fixes or searches. An arm's name stands for them."""
    comparisons: Sequence[Document] = field(compare=False, repr=False)
    """What its `decide:` comes to."""

    def place(self, arm: str, settings: Settings) -> tuple[Any, ...]:
        """What a comparison's term and its cell have in common."""
        return arm, *(frozen(settings[name]) for name in self.axes)

    def places(self, comparison: Document) -> list[tuple[Any, ...]]:
        return [self.place(arm, at) for _, arm, at in comparison["terms"]]

    @cached_property
    def looks(self) -> dict[tuple[Any, ...], frozenset[int]]:
        """By place. A comparison with a single look has fixed seeds."""
        found: dict[tuple[Any, ...], frozenset[int]] = defaultdict(frozenset)
        for comparison in (one for one in self.comparisons if one["looks"][1:]):
            for place in self.places(comparison):
                found[place] |= frozenset(comparison["looks"])
        return found


@dataclass(frozen=True, eq=False)
class Cell:
    runs: tuple[Run, ...] = field(repr=False)
    """One for each planned seed, in order."""
    design: Design
    arm: str
    series: str
    """The id of its run at seed 0, which covers its settings, data and code."""
    position: int
    """Its place in its sweep."""
    planned: Settings
    """The settings that its manifest states."""
    given: Settings
    """Those of them that the user has changed, beside the ones that every run is placed by."""
    titles: dict[str, str]
    """Of its data set and its recipe."""
    looks: frozenset[int]
    """The numbers of seeds at which a `decide:` may stop it. Empty if its seeds are fixed."""
    at: Settings = field(default_factory=dict)
    """Its coordinates among the cells that it is shown with. See `coordinates.arranged`."""
    drifted: frozenset[str] = frozenset()
    """Those of them that nobody gave: its recipe, data or code has changed under one name."""

    @cached_property
    def record(self) -> Document:
        """That of any of its runs, or nothing if none has ended."""
        return next((run.record for run in self.runs if run.record), {})

    @cached_property
    def settings(self) -> Settings:
        stored = self.record.get("settings", {})
        return {name: frozen(value) for name, value in stored.items()} | self.planned

    @property
    def done(self) -> list[Run]:
        return [run for run in self.runs if run.status == "done"]

    @property
    def dataset(self) -> str:
        return self.planned["dataset"]

    @property
    def method(self) -> str:
        return self.planned["method"]

    @property
    def rate(self) -> float:
        return self.planned["positive_rate"]

    @property
    def is_ceiling(self) -> bool:
        """Its runs saw the hidden labels of U."""
        return bool(self.record.get("hidden_labels"))

    @property
    def conditions(self) -> Settings:
        """What the user has changed, without what its arm stands for."""
        return {n: v for n, v in self.given.items() if n not in self.design.of_arms}

    @property
    def task(self) -> Settings:
        """Those of its conditions that change what is to be learned."""
        of_data = self.record.get("data_settings", ())
        return {n: v for n, v in self.conditions.items() if n in TASK or n in of_data}

    @property
    def lacks_winner(self) -> bool:
        return any(run.status == NO_WINNER for run in self.runs)

    def reads(self, setting: str) -> bool:
        """Until one of its runs has ended, it is taken to read what its manifest states."""
        return setting in self.record.get("settings", self.planned)

    def has(self, metric: str) -> bool:
        return any(not math.isnan(run.value(metric)) for run in self.runs)

    def with_seeds(self, seeds: Collection[int]) -> "Cell":
        return replace(self, runs=tuple(run for run in self.runs if run.seed in seeds))

    def joined(self, *others: "Cell") -> "Cell":
        """With the seeds of other cells of the same runs. A seed counts once, at its best ending."""
        runs = [run for cell in (self, *others) for run in cell.runs]
        runs.sort(key=lambda run: FROM_WORST.index(run.status))
        by_seed = {run.seed: run for run in runs}
        looks = self.looks.union(*(other.looks for other in others))
        return replace(self, runs=tuple(by_seed[seed] for seed in sorted(by_seed)), looks=looks)


Cells = Sequence[Cell]
Source: TypeAlias = pd.DataFrame | Cells
"""A frame from `load_results`, or its cells."""


def cells_of(results: Source) -> list[Cell]:
    """Each sweep's cells, in its order. A search's trials belong to none."""
    if not isinstance(results, pd.DataFrame):
        return list(results)
    if not {"plans", "record"} <= set(results):
        raise InputError("this data frame has no `plans` column. Take it from `load_results`.")
    planned: dict[tuple[Any, ...], list[tuple[Document, Run]]] = defaultdict(list)
    for row in results.to_dict("records"):
        for plan in (plan for plan in row["plans"] if plan["by"] in (GRID, PYTHON)):
            stated = repr(plan["departures"] | plan["settings"] | {"seed": None})
            key = plan["origin"], plan["written"], plan["arm"], plan["series"], stated
            planned[key].append((plan, Run(plan["settings"]["seed"], _status(row, plan), row)))

    places = [runs[0][0]["settings"] for runs in planned.values()]
    jpeg = set(results.loc[results["data_encoding"] == "jpeg", "dataset"])
    datasets = dataset_titles((place["dataset"] for place in places), jpeg)
    recipes = short_names(place["recipe"] for place in places)
    cells, designs = [], dict[Design, Design]()
    for runs, place in zip(planned.values(), places, strict=True):
        titles = {
            "dataset": datasets[place["dataset"]],
            "recipe": recipes[place["recipe"]].removesuffix(".yaml"),
        }
        first = min((plan for plan, _ in runs), key=lambda plan: plan["position"])
        design = _design(first)
        design = designs.setdefault(design, design)  # So that its looks are worked out once.
        cells.append(_cell(design, first, [run for _, run in runs], titles))
    return sorted(cells, key=lambda cell: (cell.design.sweep, cell.position))


def by_sweep(cells: Cells) -> dict[str, list[Cell]]:
    """Runs from Python belong to none."""
    found = defaultdict(list)
    for cell in (cell for cell in cells if cell.design.sweep):
        found[cell.design.sweep].append(cell)
    return dict(found)


def _status(row: Document, plan: Document) -> str:
    """A run that another sweep's search has pruned is still to do."""
    if plan.get("without_winner"):
        return NO_WINNER
    return row["status"] if row["status"] in ("done", "failed") else "missing"


def _design(plan: Document) -> Design:
    return Design(
        plan["sweep"] if plan["by"] == GRID else "",
        plan["origin"],
        plan["written"],
        None if plan["shows"] is None else tuple(plan["shows"]),
        tuple(name for name in plan["axes"] if name != "seed"),
        tuple(plan["arms"]),
        frozenset(plan["of_arms"]),
        plan.get("comparisons", ()),
    )


def _cell(design: Design, plan: Document, runs: list[Run], titles: dict[str, str]) -> Cell:
    given = {n: frozen(value) for n, value in plan["departures"].items() if n not in PLACING}
    planned = given | {n: frozen(value) for n, value in plan["settings"].items() if n != "seed"}
    looks = design.looks[design.place(plan["arm"], planned)]
    place = plan["arm"], plan["series"], plan["position"]
    return Cell(tuple(runs), design, *place, planned, given, titles, looks).joined()
