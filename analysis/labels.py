"""Words for cells: their coordinates, what they have in common, and what to beware of."""

from collections.abc import Sequence
from typing import NamedTuple

from cnicgan.planning.settings import PLACING

from .cells import NO_WINNER, Cell, Cells
from .coordinates import SIZES_OF_P, names_of, others, split
from .digits import MISSING
from .statistics import LEAST_ORACLE_ACCURACY, Summary
from .text import BY_ARM, DEFAULT, describe, setting_label, value_label, variant_label

CEILING, WEAK_ORACLE = "[hidden labels]", "†"
WEAK_ORACLE_NOTE = (
    f"{WEAK_ORACLE} Measured by an oracle below {LEAST_ORACLE_ACCURACY:.0%}, so it decides nothing."
)
UNLIKE_STARTS = "Some paired runs began from different copies of their pretrained classifier."
# Their values need no heading.
SELF_EVIDENT = ("dataset", "method", "arm", "recipe", "positive_rate", "classifier.estimator")
# With more further coordinates than this, a cell is named only by what it changes.
MOST_SPELLED_OUT = 3


class Block(NamedTuple):
    """The cells of one panel, or of one part of a table."""

    title: str
    cells: list[Cell]

    def __str__(self) -> str:
        return self.title


def blocks(cells: Cells, *inside: str) -> list[Block]:
    """One for each combination of the coordinates, but for those that vary `inside` it."""
    names = others(cells, *inside)
    return [Block(title(group, names), group) for group in split(cells, names)]


def label(cell: Cell, name: str) -> str:
    """Of its value of a coordinate."""
    if name not in cell.at:
        return MISSING
    if name == "arm" and cell.at[name] is DEFAULT:
        return f"{value_label('method', cell.method)} (no arm)"
    if name in cell.titles and cell.at[name] == cell.planned[name]:
        return cell.titles[name]
    return value_label(name, cell.at[name])


def named_label(cell: Cell, name: str) -> str:
    text = label(cell, name)
    return text if name in SELF_EVIDENT else f"{setting_label(name)} {text}"


def further(names: Sequence[str]) -> list[str]:
    """The coordinates beside those that place every run."""
    return [name for name in names if name not in (*PLACING, "arm")]


def changes(cells: Cells, names: Sequence[str]) -> str:
    """These coordinates of a group, without those that are as the recipe has them."""
    first = cells[0]
    unchanged = (
        name
        for name in names
        if any(name in cell.settings for cell in cells) and not any(name in c.given for c in cells)
    )
    shown = set(names) - (set(unchanged) - first.drifted)
    return variant_label({n: v for n, v in first.at.items() if n in shown and v != DEFAULT})


def title(cells: Cells, names: Sequence[str]) -> str:
    """Of a group that shares the coordinates `names`."""
    first, settings = cells[0], further(names)
    words = [first.titles["dataset"]] * (len({cell.dataset for cell in cells}) == 1)
    recipes = {cell.titles["recipe"] for cell in cells}
    words += list(recipes - {"compact"}) if len(recipes) == 1 else []
    if len(settings) <= MOST_SPELLED_OUT:
        words.append(describe({name: first.at[name] for name in settings if name in first.at}))
    elif (changed := changes(cells, settings)) != variant_label({}):
        words.append(changed)
    for name in (name for name in (*SIZES_OF_P, "arm", "method") if name in names):
        if first.at.get(name, DEFAULT) != DEFAULT:
            words.append(label(first, name) + " labelled" * (name in SIZES_OF_P))
    return marked(", ".join(filter(None, words)), cells)


def marked(text: str, cells: Cells, among: Cells = ()) -> str:
    """Says that these cells are ceilings, unless all that they are `among` are."""
    if not are_ceilings(cells) or are_ceilings(among) or CEILING in text:
        return text
    return f"{text} {CEILING}".strip()


def are_ceilings(cells: Cells) -> bool:
    known = [cell.is_ceiling for cell in cells if cell.record]
    return bool(known) and all(known)


def in_common(cells: Cells, shown: Sequence[str] = ()) -> str:
    """For a caption: what the user gave, or what places the runs, and is no coordinate."""
    skipped = {*shown, *names_of(cells)}
    skipped |= frozenset.intersection(*(cell.design.of_arms for cell in cells))
    skipped.update(SIZES_OF_P if skipped & set(SIZES_OF_P) else ())
    given = (name for cell in cells for name in cell.given)
    parts = []
    for name in dict.fromkeys(["dataset", "recipe", "positive_rate", "method", *given]):
        if name not in skipped:
            values = (
                str(BY_ARM)
                if name in cell.design.of_arms
                else cell.titles.get(name) or value_label(name, cell.settings[name])
                for cell in cells
                if name in cell.settings
            )
            parts.append(f"{setting_label(name)}: {' or '.join(dict.fromkeys(values))}")
    return "; ".join(parts) + "." * bool(parts)


def seed_counts(summaries: Sequence[Summary]) -> str:
    """Such as "n=3", or "n=1–4, 3 failed"."""
    least, most = (pick(summary.done for summary in summaries) for pick in (min, max))
    seeds = f"n={least}" + f"–{most}" * (most > least)
    return ", ".join([seeds, *losses(summaries)])


def losses(summaries: Sequence[Summary]) -> list[str]:
    """Such as "3 failed" for seeds, and "no winner in 1 of 4" for cells."""
    failed = sum(summary.failed for summary in summaries)
    lacking = sum(summary.lacks_winner for summary in summaries)
    where = f" in {lacking} of {len(summaries)}" * (lacking < len(summaries))
    return [f"{failed} failed"] * bool(failed) + [NO_WINNER + where] * bool(lacking)
