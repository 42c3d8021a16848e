"""Which sweeps enter each of the paper's tables and figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cnicgan.names import class_names
from cnicgan.planning.settings import PLACING

from ..cells import TASK, Cell, Cells, by_sweep
from ..coordinates import arranged, split, varying
from ..labels import Block, blocks
from ..text import TYPE_LABELS, percent

RATE, AMOUNT, WEAK_START = "positive_rate", "unlabeled_size", "pretrain.augment"
# Figure 5 has a panel for each combination of these.
CASE = (WEAK_START, "unlabeled_type", RATE)


def blocks_for(
    cells: Cells, item: str, inside: Sequence[str], named: Sequence[str] = ()
) -> list[Block]:
    """First those of the sweeps that name `item` under `shows:`, which are taken together.

    A sweep without `shows:` gets blocks of its own, if its axes fit the item. `inside` are the
    coordinates that vary within a block.
    """
    sources = sources_of(cells, item)
    found = []
    for name, source in sources.items():
        # Blocks share a legend, so each cell must say whose it is.
        rival = "arm" if all(cell.arm for cell in source) and "method" not in named else "method"
        placed = arranged(source, "dataset", RATE, rival, *named)
        for title, group in blocks(
            _beside_each_arm(placed) if "method" in named else placed, *inside
        ):
            is_shared = sum(any(c.dataset == group[0].dataset for c in s) for s in sources.values())
            found.append(Block(f"{title} ({name})" if name and is_shared > 1 else title, group))
    return found


def sources_of(cells: Cells, item: str) -> dict[str, list[Cell]]:
    """By the name of the sweep, which is empty for those that declare the item."""
    sources = {"": [cell for cell in cells if item in (cell.design.shows or ())]}
    undeclared = by_sweep([cell for cell in cells if cell.design.shows is None])
    sources |= {name: sweep for name, sweep in undeclared.items() if _fits(sweep, item)}
    return {name: source for name, source in sources.items() if source}


def at_lowest_rate(block: Block) -> Block:
    rate = min(cell.rate for cell in block.cells)
    cells = [cell for cell in block.cells if cell.rate == rate]
    return Block(f"{block.title}, {percent(rate)} labelled", cells)


def cases(cells: Cells) -> Iterator[list[Cell]]:
    """The cells of each start, distribution and rate. Two cases of the same runs count once."""
    seen: set[str] = set()
    for group in sorted(split(cells, CASE), key=lambda group: is_weak(group[0])):
        if not (series := {cell.series for cell in group}) <= seen:
            seen |= series
            yield group


def is_weak(cell: Cell) -> bool:
    return cell.given.get(WEAK_START) is False


def case_title(cells: Cells) -> str:
    kind = cells[0].planned["unlabeled_type"]
    one_class = any(len(class_names(cell.record)) == 2 for cell in cells if cell.record)
    name = "Type 1 = 2" if one_class and kind in ("type1", "type2") else TYPE_LABELS[kind]
    return f"{name}, {percent(cells[0].rate)} labelled" + ", weak start" * is_weak(cells[0])


def _beside_each_arm(cells: Cells) -> list[Cell]:
    """Where several arms are one method, the only arm of another method is a rival of each."""
    arms = defaultdict(set)
    for cell in cells:
        arms[cell.method].add(cell.arm)
    return [
        replace(cell, at={name: value for name, value in cell.at.items() if name != "arm"})
        if "method" in cell.design.of_arms and len(arms[cell.method]) == 1
        else cell
        for cell in cells
    ]


def _fits(sweep: Cells, item: str) -> bool:
    axes = set(varying(arranged(sweep))) - {*PLACING, "arm"}
    if item == "figure5":
        return AMOUNT in axes and axes <= {*TASK, WEAK_START}
    if item == "figure4":
        axes = {name for name in axes if not name.startswith("pretrain.")}
    # Our own study of the distribution takes only the sweeps that ask for it.
    return item != "distribution" and axes <= TASK - {AMOUNT}
