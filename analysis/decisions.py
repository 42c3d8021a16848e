"""The verdicts on what a sweep's `decide:` asks, and the seeds that each still needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from cnicgan.config import Settings
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document

from . import sequential
from .cells import NO_WINNER, Cell, Cells, Design, by_sweep, cells_of
from .coordinates import arranged, varying
from .digits import Digits
from .labels import CEILING, UNLIKE_STARTS, WEAK_ORACLE, WEAK_ORACLE_NOTE
from .metrics import lower_is_better
from .provenance import unlike_starts
from .results import Results
from .statistics import Interval, contrast
from .text import counted, describe, metric_label

UNDECIDED, WAITING, UNMEASURED = "undecided", "waiting", "not measured"
NOTHING = Interval(0, math.nan, math.nan, math.nan)
ASKED = ("title", "claim", "metric", "ask", "margin", "seeds", "looks")
CAPTION = (
    "Differences are paired by seed. Each interval holds at 95% over all the looks that were "
    "planned, also where its comparison stopped early. An undecided one has reached its max_seeds, "
    "or more seeds could not help it. A waiting one has the interval of its last look, "
    "and lacks runs, which its sweep makes when it is run again."
)


@dataclass(frozen=True)
class Decision:
    comparison: Document
    """As in the manifest."""
    cells: list[Cell]
    verdict: str
    interval: Interval
    used: int
    """How many of its seeds the interval is of."""
    needed: int
    """How many of its seeds it takes, as far as is known."""
    seeds_failed: int = 0
    """Of those that it takes."""
    failed: Sequence[str] = ()
    flagged: Sequence[str] = ()
    """The ids of the runs behind it that failed, and of those that went wrong in training."""
    unlike_starts: int = 0
    is_ceiling: bool = False
    has_weak_oracle: bool = False
    conditions: Settings = field(default_factory=dict)
    """Its values of the settings in which the commands that ran its sweep differ."""


def decide(comparison: Document, terms: list[tuple[float, Cell]]) -> Decision:
    """At the first look that answers it, so that seeds which came later change nothing."""
    metric, looks = comparison["metric"], comparison["looks"]
    cells = [cell for _, cell in terms]
    if any(cell.lacks_winner for cell in cells):
        return Decision(comparison, cells, NO_WINNER, NOTHING, used=0, needed=looks[0])
    lower = lower_is_better(cells, metric)
    last_look: tuple[Interval, int] | None = None
    for seeds, level in zip(looks, sequential.levels(tuple(looks)), strict=True):
        used = [(weight, cell.with_seeds(comparison["seeds"][:seeds])) for weight, cell in terms]
        found = contrast(used, metric)
        interval = found.interval(error=level)
        if len(found.by_seed) + found.failed < seeds:
            ended = (sum(run.status != "missing" for run in cell.runs) for _, cell in used)
            verdict = UNMEASURED if min(ended) == seeds else WAITING
            last_look = last_look or (interval._replace(low=math.nan, high=math.nan), seeds)
            break
        last_look = interval, seeds
        gain = -interval if lower else interval
        verdict = sequential.verdict(gain, comparison["margin"], comparison["ask"]) or UNDECIDED
        # More seeds would not help an oracle, nor a cell in which no seed has survived.
        if verdict != UNDECIDED or found.has_weak_oracle or not all(cell.done for _, cell in used):
            break
    if lower is None:  # Its metric declares no direction.
        verdict = {sequential.BETTER: "higher", sequential.WORSE: "lower"}.get(verdict, verdict)
    runs = {run.row["run_id"]: run for _, cell in used for run in cell.runs}
    assert last_look
    return Decision(
        comparison,
        cells,
        verdict,
        *last_look,
        seeds,
        seeds_failed=found.failed,
        failed=[run_id for run_id, run in runs.items() if run.status == "failed"],
        flagged=[run_id for run_id, run in runs.items() if pd.notna(run.row["warning"])],
        unlike_starts=unlike_starts(run.record for _, cell in used for run in cell.done),
        is_ceiling=any(cell.is_ceiling for _, cell in used),
        has_weak_oracle=found.has_weak_oracle,
    )


def decisions_of(design: Design, cells: Cells) -> Iterator[Decision]:
    """Without those whose cells a selection has left out."""
    by_place = {design.place(c.arm, c.planned): c for c in cells if c.design == design}
    for comparison in design.comparisons:
        places = design.places(comparison)
        if by_place.keys() >= set(places):
            terms = zip(comparison["terms"], places, strict=True)
            yield decide(comparison, [(weight, by_place[place]) for (weight, *_), place in terms])


def seeds_needed(folder: ResultsFolder, manifest: Document) -> list[tuple[int, bool]]:
    """For each of a sweep's comparisons: how many seeds it takes so far, and whether it has ended."""
    cells = cells_of(Results(folder.path, manifest=manifest).frame)
    decided = decisions_of(cells[0].design, cells)
    return [(one.needed, one.verdict != WAITING) for one in decided]


def latest_decisions(cells: Cells) -> list[Decision]:
    """On each comparison of each sweep, as that was last run."""
    found: dict[tuple, Decision] = {}
    for name, sweep in by_sweep([cell for cell in cells if cell.design.comparisons]).items():
        shown = arranged(sweep)
        current, varies = {cell.series for cell in shown}, varying(shown)
        for design in sorted({cell.design for cell in sweep}, key=lambda one: -one.written):
            set_apart = [n for n in varies if n not in (*design.axes, "arm")]
            for one in decisions_of(design, sweep):
                if current >= {cell.series for cell in one.cells}:
                    asked = repr([one.comparison.get(n) for n in ASKED])
                    key = name, asked, *(cell.series for cell in one.cells)
                    found.setdefault(key, replace(one, conditions=_conditions(one, set_apart)))
    return list(found.values())


def decision_table(decided: list[Decision]) -> pd.DataFrame:
    table = pd.DataFrame(map(_row, decided))
    if not table.empty:  # Several commands or entries may ask one question on other seeds.
        is_repeated = table.duplicated(
            ["sweep", "comparison", "metric", "ask", "margin"], keep=False
        )
        seeds = ", seeds " + table["seeds_used"] + ", looks at " + table["looks"]
        table["comparison"] += seeds.where(is_repeated, "")
    return table


def _conditions(one: Decision, set_apart: list[str]) -> Settings:
    return {
        name: cell.settings[name]
        for cell in one.cells
        for name in set_apart
        if cell.reads(name) and name not in cell.design.of_arms
    }


def _row(one: Decision) -> Document:
    title = ", ".join(filter(None, [one.comparison["title"], describe(one.conditions)]))
    if claim := one.comparison.get("claim"):
        title = f"Claim {claim}: {title}"
    return {
        "sweep": one.cells[0].design.sweep,
        "comparison": title + f" {CEILING}" * one.is_ceiling,
        **{name: one.comparison[name] for name in ("metric", "ask", "margin")},
        "verdict": one.verdict,
        **one.interval._asdict(),
        "seeds_used": " ".join(map(str, one.comparison["seeds"][: one.used])),
        "seeds_planned": one.needed,
        "seeds_failed": one.seeds_failed,
        "looks": " ".join(map(str, one.comparison["looks"])),
        "max_seeds": one.comparison["looks"][-1],
        "failed_runs": " ".join(one.failed),
        "flagged_runs": " ".join(one.flagged),
        "unlike_starts": one.unlike_starts,
        "weak_oracle": one.has_weak_oracle,
    }


def for_reading(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for row in table.to_dict("records"):
        digits = Digits.of(row["metric"], [row["mean"]], [(row["high"] - row["low"]) / 2])
        rows.append(
            {
                "Sweep": row["sweep"],
                "Comparison": row["comparison"],
                "Metric": metric_label(row["metric"]),
                "Verdict": _verdict(row),
                "Beware": _doubts(row),
                "Seeds": row["seeds"],
                "Difference": digits.number(row["mean"], "+"),
                "Interval": digits.interval(row["low"], row["high"], -row["margin"], row["margin"]),
                "Margin": f"{row['margin'] * digits.scale:g}",
            }
        )
    found = pd.DataFrame(rows)
    found = found if found["Beware"].any() else found.drop(columns="Beware")
    caption = CAPTION + f" {WEAK_ORACLE_NOTE}" * any(table["weak_oracle"])
    found.attrs = {"caption": caption, "keys": found.columns.get_loc("Seeds")}
    return found


def sentences(table: pd.DataFrame) -> list[str]:
    found = []
    for row in [] if table.empty else for_reading(table).to_dict("records"):
        verdict = f"{row['Sweep']}: {row['Comparison']}: {row['Verdict']}."
        numbers = f"{row['Difference']} ({row['Interval']}) over {counted(row['Seeds'], 'seed')}"
        difference = f"{row['Metric']} differs by {numbers}." * bool(row["Seeds"])
        found.append(" ".join(filter(None, [verdict, difference, row.get("Beware")])))
    return found


def _verdict(row: Document) -> str:
    failed = ", but {seeds_failed} of {seeds_planned} seeds failed".format(**row)
    failed *= bool(row["seeds_failed"])
    return f"{row['verdict']}{WEAK_ORACLE * row['weak_oracle']}{failed}"


def _doubts(row: Document) -> str:
    words = {
        "failed_runs": "Left out, since they failed",
        "flagged_runs": "These went wrong in training",
    }
    named = [f"{text}: {', '.join(row[n].split())}." for n, text in words.items() if row[n]]
    return " ".join(named + [UNLIKE_STARTS] * bool(row["unlike_starts"]))
