"""Which of a source's splits is trained on, and which is the test set."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, blame, choose, plain
from ..names import UNLABELED
from .classes import class_name
from .listing import Layout, Said, Unused

# Structure says what is a split. Its name says only what it is for, in this order of preference.
ROLES = ("train", "test", "eval", "val", "dev")
A_ROLE = re.compile(r"(train|test|eval|val|dev)(?:ing|uation|id|idation|elopment)?(?:set)?")
HOW = "Name the one to train on, and then the test set, in the setting splits: splits=[a,b]."


Columns = Mapping[str, Sequence[str]]
"""The cells of a table as text, by the names of their columns."""


class Chosen(NamedTuple):
    in_test: dict[str, bool]
    """For each split that is read."""
    skipped: list[str]

    def unused(self, kind: str = "split") -> list[Unused]:
        """A validation split beside the test set is known for what it is. Any other is in doubt."""
        trained = list(self.in_test)[:1]
        return [
            Unused(f"the {kind} {name}", not role_of(name), (*trained, name))
            for name in self.skipped
        ]


NO_SPLITS = Chosen({}, [])


def role_of(name: str, exactly: bool = False) -> str | None:
    """`seg_train`, `train2021` and `TrainSet` are for training. Only the last is so `exactly`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    if exactly:
        words = [re.sub(r"[\s_-]", "", name)]
    roles = {found[1] for word in words if (found := A_ROLE.fullmatch(word.casefold()))}
    return roles.pop() if len(roles) == 1 else None


def choose_splits(
    place: Path | str, names: Collection[str], has_labels: Callable[[str], bool], said: Said
) -> Chosen:
    """A split that is called `unlabeled` is trained on too."""
    heaps = [name for name in names if class_name(name) == UNLABELED]
    others, listing = [name for name in names if name not in heaps], ", ".join(sorted(names))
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
                raise InputError(
                    f"{place} has the splits {listing}, and their names do not tell which to {role} "
                    f"on. {HOW} If they are no splits, give splits=false."
                )
            if len(used := used + fitting) == 2:
                break
        unknown = [name for name in others if not role_of(name) and has_labels(name)]
        if len(used) == 1 and unknown and said.splits is None:
            raise InputError(f"{place} has a split {unknown[0]}, which may be its test set. {HOW}")
    in_test = dict(zip(used, (False, True), strict=False)) | dict.fromkeys(heaps, False)
    return Chosen(in_test, sorted(name for name in others if name not in used))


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
    return (plain(name) == "split" and bool(roles)) or (len(roles) > 1 and None not in roles)


def unused_column(name: str, cells: Sequence[str], kind: str = "column") -> Unused:
    """One with two or three values could be a split, unless none of them comes twice."""
    counts = Counter(cells)
    repeats = any(value and count > 1 for value, count in counts.items())
    in_doubt = len(counts) > 1 and ((len(counts) <= 3 and repeats) or _holds_splits(name, cells))
    by_size = [f"{name}={value}" for value, _ in counts.most_common(2)]
    return Unused(f"the {kind} {name}", in_doubt, tuple(by_size) * in_doubt)


def accounted_for(layout: Layout, chosen: Chosen, unused: Iterable[Unused], said: Said) -> Layout:
    """With its test split and all that is not used. What could be a split takes the user's word."""
    unused = tuple(dict.fromkeys(unused))
    tested = [name for name, in_test in chosen.in_test.items() if in_test]
    doubts = [one for one in unused if one.may_be_split]
    if doubts and said.splits is None:
        named = [name for name in chosen.in_test if class_name(name) != UNLABELED]
        # Beside other splits, `false` would merge them all into the training set.
        dismissal = f"[{','.join(named)}]" if tested or chosen.skipped else "false"
        example = next((one.splits for one in doubts if one.splits), ())
        how = (
            f"name the split to train on and then the test set, as in splits=[{','.join(example)}]"
            if example
            else "lay the data out as train and test"
        )
        titles = " and ".join(dict.fromkeys(one.title for one in doubts))
        raise InputError(
            f"{layout.folder} has {titles}, which would not be used, and could hold a split. If "
            f"so, {how}. If not, give the setting splits={dismissal}."
        )
    by_title = {one.title: one for one in unused}
    return layout._replace(test_split="".join(tested), unused=tuple(by_title.values()))
