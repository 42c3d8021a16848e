"""Which of a source's splits is trained on, and which is the test set."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, blame, choose, plain
from ..names import UNLABELED
from .advice import Advice, Splits, SplitsError
from .classes import class_name
from .listing import Layout, Said, Unused

# Structure says what is a split. Its name says only what it is for, in this order of preference.
ROLES = ("train", "test", "eval", "val", "dev")
A_ROLE = re.compile(r"(train|test|eval|val|dev)(?:ing|uation|id|idation|elopment)?(?:set)?")
HOW = "Name the one to train on, and then the test set, in the setting splits: splits=[a,b]."
TOP = "."
"""In the setting `splits`, all that is in no other split."""
REST = ""
"""The split of an image for which the data names none. It is trained on."""
MOST_DOUBTS_NAMED = 4


Columns = Mapping[str, Sequence[str]]
"""The cells of a table as text, by the names of their columns."""


class Chosen(NamedTuple):
    in_test: dict[str, bool]
    """For each split that is read."""
    skipped: list[str]
    testable: Collection[str] = ()
    """Those of the skipped that could be the test set."""

    def unused(self, kind: str = "split") -> list[Unused]:
        """A validation split beside the test set is known for what it is. Any other is in doubt."""
        trained = list(self.in_test)[:1]
        return [
            Unused(
                f"the {kind} {name}", not role_of(name), (*trained, name) * (name in self.testable)
            )
            for name in self.skipped
        ]


NO_SPLITS = Chosen({}, [])


def role_of(name: str, exactly: bool = False) -> str | None:
    """`seg_train`, `train2021` and `TrainSet` are for training. Only the last is so `exactly`."""
    roles = _roles([re.sub(r"[\s_-]", "", name)] if exactly else _words(name))
    return roles.pop() if len(roles) == 1 else None


def hints_at_a_test(name: str) -> bool:
    """`fox_test` and `test_tube` do, and `contest` does not."""
    return bool(_roles(_words(name)) - {"train"})


def unfitness_for_training(name: str) -> int:
    """By how a name begins, as in `traindata`. That is enough to order advice, and for no more."""
    found = A_ROLE.match(name.casefold())
    return 0 if not found else -1 if found[1] == "train" else 1


def names_these(said: Said, names: Collection[str]) -> bool:
    """Whether the setting `splits` has nothing but these."""
    return set(map(plain, said.splits or ())) <= set(map(plain, names))


def _words(name: str) -> list[str]:
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)


def _roles(words: Iterable[str]) -> set[str]:
    return {found[1] for word in words if (found := A_ROLE.fullmatch(word.casefold()))}


def choose_splits(
    place: Path | str, names: Collection[str], has_labels: Callable[[str], bool], said: Said
) -> Chosen:
    """A split that is called `unlabeled` is trained on too, and so is the `REST`."""
    heaps = [name for name in names if class_name(name) == UNLABELED]
    others = [name for name in names if name not in (*heaps, REST)]
    if REST in names and not any(role_of(name) == "train" for name in others) and has_labels(REST):
        others.append(TOP if said.splits and said.splits[0] == TOP else "train")
    listing = ", ".join(sorted(others + heaps))
    if said.splits:
        with blame("splits"):
            used = [choose(name, others, f"split of {place}") for name in said.splits]
            if len(set(used)) < len(used):
                raise InputError("the test set cannot be the training set.")
    elif len(others) == 1:
        used = others
    else:
        used = []
        for role in ROLES:
            fitting = [name for name in others if role_of(name) == role]
            fitting = [name for name in fitting if role == "train" or has_labels(name)]
            fitting = [name for name in fitting if role_of(name, exactly=True)] or fitting
            if len(fitting) > 1 or (role == "train" and not fitting):
                raise SplitsError(
                    f"{place} has the splits {listing}, and their names do not tell which to {role} "
                    f"on. {HOW}",
                    Advice("If they are no splits, give {}.", [False]),
                )
            if len(used := used + fitting) == 2:
                break
        unknown = [name for name in others if not role_of(name) and has_labels(name)]
        if len(used) == 1 and unknown and said.splits is None:
            raise InputError(f"{place} has a split {unknown[0]}, which may be its test set. {HOW}")
    in_test = dict(zip(used, (False, True), strict=False)) | dict.fromkeys(heaps, False)
    skipped = sorted(name for name in others if name not in used and name in names)
    return Chosen(in_test, skipped, set(filter(has_labels, skipped)))


def refuse_labelled_heap(
    place: Path, names: Iterable[str], has_labels: Callable[[str], bool]
) -> None:
    """Labels that only fill the place would make a class of the unlabeled images."""
    for name in names:
        if class_name(name) == UNLABELED and has_labels(name):
            raise InputError(
                f"{place} gives classes to the images of its split {name}. If they are unlabeled, "
                "label them -1. If they are not, rename the split."
            )


def splits_in_columns(columns: Columns, said: Said) -> tuple[str, Sequence[str]] | None:
    """The column that holds the splits, and the split of each row.

    `splits` names its values, as in `test`; or the column too, as in `is_valid=True`.
    """
    if said.splits is False:
        return None
    evident = [name for name, cells in columns.items() if _holds_splits(name, cells)][:1]
    if said.splits:
        wanted = set(map(plain, said.splits))
        for name, cells in columns.items():
            if wanted <= {plain(f"{name}={cell}") for cell in set(cells)}:
                return name, [f"{name}={cell}" for cell in cells]
        named = [name for name, cells in columns.items() if wanted <= set(map(plain, set(cells)))]
        if len(named) > 1 and not set(evident) & set(named):
            qualified = ",".join(f"{named[0]}={split}" for split in said.splits)
            raise InputError(
                f"splits: the columns {' and '.join(named)} have these values. Say which, as in "
                f"splits=[{qualified}]."
            )
        evident = [name for name in evident if name in named] or named or evident
    return (evident[0], columns[evident[0]]) if evident else None


def _holds_splits(name: str, cells: Sequence[str]) -> bool:
    roles = {role_of(cell, exactly=True) for cell in set(cells) - {""}}
    return (plain(name) == "split" and bool(roles)) or len(roles - {None}) > 1


def unused_column(name: str, cells: Sequence[str], kind: str = "column") -> Unused:
    """It could be a split if a value comes twice, and is one of two or three or hints at a test."""
    counts = Counter(cells)
    repeated = [value for value, count in counts.most_common() if value and count > 1]
    hinted = list(filter(hints_at_a_test, repeated))
    in_doubt = len(counts) > 1 and bool(
        (len(counts) <= 3 and repeated) or hinted or _holds_splits(name, cells)
    )
    by_size = [value for value, _ in counts.most_common()]
    trained = next(([value] for value in by_size if value not in hinted), by_size[:1])
    example = list(dict.fromkeys([*trained, *hinted, *by_size]))[:2]
    return Unused(f"the {kind} {name}", in_doubt, tuple(f"{name}={v}" for v in example) * in_doubt)


def accounted_for(
    layout: Layout,
    chosen: Chosen,
    unused: Iterable[Unused],
    said: Said,
    trained_on: Sequence[Unused] = (),
) -> Layout:
    """With its test split and all that is not used. What could be a split takes the user's word.

    That includes the folders in `trained_on`. One refusal has all doubts, as one word ends them all.
    """
    unused = tuple(dict.fromkeys(unused))
    tested = [name for name, in_test in chosen.in_test.items() if in_test]
    if said.splits and tested and not any(entry.in_test for entry in layout.entries):
        raise InputError(
            f"splits: {tested[0]} cannot be the test set of {layout.folder}, because it has no "
            "labelled images."
        )
    doubts = [one for one in unused if one.may_be_split]
    if (doubts or trained_on) and said.splits is None:
        named = tuple(name for name in chosen.in_test if class_name(name) != UNLABELED)
        # Beside other splits, `false` would merge them all into the training set.
        dismissals: list[Splits] = [named, (TOP, *tested)] if tested or chosen.skipped else [False]
        offered = [one.splits for one in (*doubts, *trained_on[:MOST_DOUBTS_NAMED]) if one.splits]
        found = [f"{_titles(doubts, len(doubts))}, which would not be used"] * bool(doubts)
        if trained_on:
            found.append(f"{_titles(trained_on, MOST_DOUBTS_NAMED)}, which would be trained on")
        raise SplitsError(
            f"{layout.folder} has {', and '.join(found)}, and could hold a split.",
            if_it_is_a_split(offered),
            Advice("If not, give the setting {}.", dismissals, keeping=layout.entries),
        )
    by_title = {one.title: one for one in unused}
    return layout._replace(
        test_split="".join(tested), unused=tuple(by_title.values()), skipped=tuple(chosen.skipped)
    )


def if_it_is_a_split(values: Sequence[Splits]) -> Advice:
    return Advice(
        "If so, name the split to train on and then the test set, as in {}.",
        values,
        "If so, lay the data out as train and test, with the same classes in both.",
    )


def _titles(found: Sequence[Unused], most: int) -> str:
    titles = list(dict.fromkeys(one.title for one in found))
    return " and ".join(titles[:most] + [f"{len(titles) - most:,} more"] * (len(titles) > most))
