"""What the runs show, in a few sentences."""

import itertools
from collections.abc import Iterator

import pandas as pd

from . import sequential
from .cells import TASK, Cell, Cells, by_sweep
from .coordinates import RIVALS, arranged, varying
from .digits import Digits, in_percent
from .labels import Block, blocks, losses, marked, named_label
from .metrics import accuracy_metric
from .page import Finding, address_of
from .paper.claims import MAIN_RECIPE, TOO_FEW
from .paper.items import RATE, at_lowest_rate, blocks_for, sources_of
from .paper.verdicts import verdict_of
from .statistics import LEAST_SEEDS, Interval, difference, summarise
from .text import METRIC_NAMES, counted

MOST_SENTENCES, MOST_LISTED = 6, 8
VERDICTS = "Does the paper hold?"


def findings(cells: Cells, claims: pd.DataFrame) -> list[Finding]:
    sentences = filter(None, itertools.starmap(_ranking, _comparisons(cells)))
    return [*map(Finding, itertools.islice(sentences, MOST_SENTENCES)), *_of_claims(claims)]


def _comparisons(cells: Cells) -> Iterator[tuple[Block, list[str]]]:
    """Table 1's first column, and the first block of each sweep that is in no item of the paper."""
    for block in blocks_for(cells, "table1", [RATE, *RIVALS]):
        yield at_lowest_rate(block), list(RIVALS)
    in_table = sources_of(cells, "table1")
    for name, sweep in by_sweep([cell for cell in cells if not cell.design.shows]).items():
        names = [] if name in in_table else varying(sweep := arranged(sweep))
        for setting in sorted(names, key=lambda name: name in ("dataset", *TASK, *RIVALS))[:1]:
            for title, group in blocks(sweep, setting)[-1:]:
                yield Block(f"In {name}, {title}", group), [setting]


def _ranking(block: Block, names: list[str]) -> str:
    metric = accuracy_metric(block.cells)
    summaries = {cell: summarise(cell, metric) for cell in block.cells if cell.has(metric)}
    ranked = sorted(summaries, key=lambda cell: -summaries[cell].mean)

    def name_of(cell: Cell) -> str:
        words = (named_label(cell, name) for name in names if name in cell.at)
        return marked(", ".join(words), [cell])

    def scored(cell: Cell) -> str:
        summary = summaries[cell]
        seeds = f" ({summary.done} of {summary.planned} seeds)" * (summary.done < summary.planned)
        return f"{name_of(cell)} {in_percent(summary.mean)}{seeds}"

    if not ranked:
        return ""
    entries = list(map(scored, ranked))
    for cell in (cell for cell in block.cells if not cell.done):
        if lost := losses([summarise(cell, metric)]):
            entries.append(f"{name_of(cell)} ({', '.join(lost)})")
    listed = ", ".join(entries[:MOST_LISTED]) + ", and more" * bool(entries[MOST_LISTED:])
    sentence = f"{block.title}. {METRIC_NAMES[metric]}: {listed}."
    if len(rivals := [cell for cell in ranked if summaries[cell].competes]) > 1:
        # The first is the best of several, which the interval has to allow for.
        lead = sequential.interval(difference(rivals[0], rivals[1], metric), len(rivals) - 1)
        sentence += f" {_lead(name_of(rivals[0]), name_of(rivals[1]), lead)}."
    return sentence


def _of_claims(claims: pd.DataFrame) -> Iterator[Finding]:
    for number, claim in claims[claims["recipe"] == MAIN_RECIPE].groupby("claim"):
        if (verdict := verdict_of(claim)) != TOO_FEW:
            text = f"Claim {number} is {verdict}."
            yield Finding(text, f"{address_of(VERDICTS)}-claim-{number}")


def _lead(first: str, second: str, found: Interval) -> str:
    if found.seeds < LEAST_SEEDS:
        return f"{first} cannot be told from {second} with {counted(found.seeds, 'seed')}"
    if found.mean < 0:  # The first owes its higher mean to seeds that the second lacks.
        return _lead(second, first, -found)
    if found.low > 0:
        return f"{first} leads {second} by {Digits(100, 1).interval(found.low, found.high)} points"
    return f"{first} and {second} are within the noise of {found.seeds} seeds"
