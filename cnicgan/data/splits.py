"""Which of a source's splits is trained on, and which is the test set."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, blame, choose
from ..names import UNLABELED
from .classes import class_name
from .listing import Said

# Structure says what is a split. Its name says only what it is for, in this order of preference.
ROLES = ("train", "test", "eval", "val", "dev")
A_ROLE = re.compile(r"(train|test|eval|val|dev)(?:ing|uation|id|idation|elopment)?(?:set)?")
HOW = "Name the one to train on, and then the test set, in the setting splits: splits=[a,b]."


class Chosen(NamedTuple):
    in_test: dict[str, bool]
    """For each split that is read."""
    warnings: list[str]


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
            own = [name for name in others if role_of(name) == role]
            own = [name for name in own if role == "train" or has_labels(name)]
            plain = [name for name in own if role_of(name, exactly=True)]
            if len(own := plain or own) > 1 or (role == "train" and not own):
                raise InputError(
                    f"{place} has the splits {listing}, and their names do not tell which to {role} "
                    f"on. {HOW} If they are no splits, give splits=false."
                )
            if len(used := used + own) == 2:
                break
        unknown = [name for name in others if not role_of(name) and has_labels(name)]
        if len(used) == 1 and unknown:
            raise InputError(f"{place} has a split {unknown[0]}, which may be its test set. {HOW}")
    in_test = dict(zip(used, (False, True), strict=False)) | dict.fromkeys(heaps, False)
    why = f"only {' and '.join(in_test)} are read"
    return Chosen(in_test, [f"skipped {Path(place, n)}: {why}" for n in others if n not in used])
