"""The only place that averages: a cell over its seeds, and differences that are paired by seed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cnicgan.columns import NUMBERS, ORACLE

from .cells import Cell

CONFIDENCE = 0.95
# Two seeds give an interval too, but it is narrow by luck far too often to act on.
LEAST_SEEDS = 3
# A generator's labels cannot be judged by a network that is right less often than this.
LEAST_ORACLE_ACCURACY = 0.6


@dataclass(frozen=True)
class Summary:
    mean: float
    std: float
    done: int
    """The seeds that have a value."""
    planned: int
    failed: int
    is_ceiling: bool
    has_weak_oracle: bool
    lacks_winner: bool

    @property
    def competes(self) -> bool:
        """Whether it may be called the best. The mean of the survivors flatters a cell."""
        return self.done == self.planned and not (self.is_ceiling or self.has_weak_oracle)


class Interval(NamedTuple):
    seeds: int
    mean: float
    low: float
    high: float

    def __neg__(self) -> "Interval":
        return Interval(self.seeds, -self.mean, -self.high, -self.low)


@dataclass(frozen=True)
class Difference:
    by_seed: dict[int, float]
    """For the seeds that have a value in all of its cells."""
    planned: int
    """The seeds that are planned in all of them."""
    failed: int
    """Those of the planned seeds that failed in any."""
    has_weak_oracle: bool
    looks: frozenset[int] = frozenset()
    """Those of any of its cells."""

    def interval(self, comparisons: int = 1, error: float = 1 - CONFIDENCE) -> Interval:
        """Student's interval for the mean. What a weak oracle has measured gets none.

        By Bonferroni's correction, so many `comparisons` together then have this `error`.
        """
        seeds, reach = len(self.by_seed), math.nan
        mean, std = _mean_and_std(self.by_seed.values())
        if seeds >= LEAST_SEEDS and not self.has_weak_oracle:
            quantile = stdtrit(seeds - 1, 1 - error / (2 * comparisons))
            reach = float(quantile) * std / math.sqrt(seeds)
        return Interval(seeds, mean, mean - reach, mean + reach)


def summarise(cell: Cell, metric: str) -> Summary:
    values = _by_seed(cell, metric)
    return Summary(
        *_mean_and_std(values.values()),
        done=len(values),
        planned=len(cell.runs),
        failed=sum(run.status == "failed" for run in cell.runs),
        is_ceiling=cell.is_ceiling,
        has_weak_oracle=has_weak_oracle(cell, metric),
        lacks_winner=cell.lacks_winner,
    )


def summarise_curve(cell: Cell, metric: str) -> np.ndarray:
    """Three rows: the steps, and the mean and the standard deviation at each."""
    at_step = defaultdict(list)
    for point in (point for run in cell.done for point in run.record["curves"]):
        if point.get(metric) is not None:
            at_step[point["step"]].append(point[metric])
    rows = [(step, *_mean_and_std(at_step[step])) for step in sorted(at_step)]
    return np.array(rows, float).reshape(-1, 3).T


def difference(ours: Cell, theirs: Cell, metric: str) -> Difference:
    return contrast([(1, ours), (-1, theirs)], metric)


def contrast(terms: Sequence[tuple[float, Cell]], metric: str) -> Difference:
    """For each seed, the weighted sum of the cells' values."""
    values = [(weight, _by_seed(cell, metric)) for weight, cell in terms]
    planned = set.intersection(*({run.seed for run in cell.runs} for _, cell in terms))
    failed = {run.seed for _, cell in terms for run in cell.runs if run.status == "failed"}
    paired = [seed for seed in sorted(planned) if all(seed in found for _, found in values)]
    return Difference(
        {seed: _sum([weight * found[seed] for weight, found in values]) for seed in paired},
        len(planned),
        len(failed & planned),
        any(has_weak_oracle(cell, metric) for _, cell in terms),
        frozenset(look for _, cell in terms for look in cell.looks),
    )


def has_weak_oracle(cell: Cell, metric: str) -> bool:
    judge = NUMBERS[metric].judged_by if metric in NUMBERS else ""
    for run in cell.done:
        of_plugin = any(
            m.get("by_oracle") and metric in m["values"] for m in run.record["measures"]
        )
        accuracy = run.record.get("evaluator", {}).get(judge or (ORACLE if of_plugin else ""), 1)
        if accuracy < LEAST_ORACLE_ACCURACY:
            return True
    return False


def best_of(cells: Sequence[Cell], metric: str, lower_is_better: bool) -> list[Cell]:
    """Of the cells that compete. Where their seeds differ, it must also lead on those they share."""
    rivals = [cell for cell in cells if summarise(cell, metric).competes]
    if len(rivals) < 2:
        return []
    shared = set.intersection(*({run.seed for run in cell.runs} for cell in rivals))
    best = set(range(len(rivals))) if shared else set()
    for views in (rivals, [cell.with_seeds(shared) for cell in rivals]):
        means = [summarise(cell, metric).mean for cell in views]
        best &= {
            n for n, mean in enumerate(means) if mean == (min if lower_is_better else max)(means)
        }
    return [rivals[number] for number in best]


def _sum(terms: list[float]) -> float:
    """What is left when terms cancel is the noise of floating point, and no difference."""
    total = math.fsum(terms)
    return total if abs(total) > 1e-12 * max(map(abs, terms)) else 0.0


def _by_seed(cell: Cell, metric: str) -> dict[int, float]:
    values = {run.seed: run.value(metric) for run in cell.runs}
    return {seed: value for seed, value in values.items() if math.isfinite(value)}


def _mean_and_std(values: Iterable[float]) -> tuple[float, float]:
    """With exact sums, so that the order of the seeds cannot move a last digit."""
    found = list(values)
    mean = math.fsum(found) / len(found) if found else math.nan
    squares = math.fsum((value - mean) ** 2 for value in found)
    return mean, math.sqrt(squares / (len(found) - 1)) if found[1:] else math.nan
