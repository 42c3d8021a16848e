"""From labels as a source has them to classes. Every reader and the estimator go through here."""

import csv
import io
import math
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..names import NEGATIVE, UNLABELED, in_natural_order
from .listing import MAX_CLASSES, Entry, Layout, Listed
from .pictures import about

NO_LABEL = -1
# A number that is this large, and twice any other, fills a field rather than counts classes.
LEAST_FILLER = 99
MISSING, MARKED = None, UNLABELED
"""An image without a label, and one with the marker. In a PU set's test, the second is a negative."""


def class_name(label: Any) -> str:
    if isinstance(label, bytes):
        label = label.decode(errors="replace")
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    name = unicodedata.normalize("NFC", str(label)).strip()  # macOS stores accents apart.
    name = name.encode(errors="replace").decode()
    return UNLABELED if name.casefold() in (UNLABELED, "unlabelled") else name


def _as_number(name: str) -> float | None:
    with suppress(ValueError):
        if "_" not in name and math.isfinite(number := float(name)):  # Python reads 1_1 as 11.
            return number
    return None


def meaning(name: str) -> float | str:
    """The same for two spellings of one label, such as `1` and `1.0`. `1.10` is not `1.1`."""
    if (number := _as_number(name)) is not None and number.is_integer():
        return number
    return unicodedata.normalize("NFKC", name).casefold()


def names_of(labels: Iterable[Hashable], marker: Any = None) -> dict[Hashable, str | None]:
    """For each label its class, `MISSING` or `MARKED`. `marker` is the setting `unlabeled`."""
    names = {label: "" if label is None else class_name(label) for label in labels}
    missing, marked = {"", UNLABELED}, set()
    if marker is not False:
        missing |= _missing_for_pandas(frozenset(names.values()))
        typed = class_name(NO_LABEL if marker is None else marker)
        marked = {name for name in names.values() if meaning(name) == meaning(typed)}
        if typed in marked and typed != str(NO_LABEL):
            marked = {typed}
    found: dict[Hashable, str | None] = {}
    for label, name in names.items():
        is_missing = name in missing or label != label  # The second finds NaN.
        found[label] = MARKED if name in marked else MISSING if is_missing else name
    return found


def matched(name: str, classes: Iterable[str]) -> str | None:
    """The class that a label of the test set spells."""
    if name in (classes := list(classes)):
        return name
    alike = [known for known in classes if meaning(known) == meaning(name)]
    return alike[0] if len(alike) == 1 else None


def refuse_markers(
    counts: Counter[str], untested: Iterable[str] = (), by_value: bool = True
) -> None:
    """`counts` are of the training images, by class. Folders' names are not `by_value`."""
    classes = [name for name in counts if name != UNLABELED]
    numbers = {name: value for name in classes if (value := _as_number(name)) is not None}
    is_pu = UNLABELED in counts
    for name in classes if len(classes) > 1 else ():
        rest = [value for other, value in numbers.items() if other != name]
        apart = name in numbers and bool(rest) and min(rest) >= 0
        has_most = 2 * counts[name] > counts.total()
        is_far = numbers.get(name, 0) >= max(LEAST_FILLER, 2 * max(rest, default=0))
        if apart and numbers[name] < 0:
            why = "it is the only negative one"
        elif is_far and (has_most or (apart and max(rest) <= len(rest))):
            why = "it lies far beyond the others"
        elif name in numbers and len(numbers) == 1 and numbers[name] < 0:
            why = "it is a negative number among names"
        elif (by_value or has_most) and not any(map(str.isalnum, name)) and name.isascii():
            why = "it has no letter and no digit"
        elif has_most and ((is_pu and by_value) or name in untested):
            why = "it holds most of the images" + ", and none of the test set" * (not is_pu)
        else:
            continue
        raise InputError(marker_question(name, why))


def marker_question(name: str, why: str) -> str:
    return (
        f"the label {name!r} looks like a marker for images without a label: {why}. If it is, say "
        f"so with the setting unlabeled={name}. If it is a class, give unlabeled=false."
    )


def sorted_out(
    place: Path | str,
    listed: Sequence[Listed],
    marker: Any,
    warnings: Iterable[str] = (),
    order: Sequence[str] = (),
    by_value: bool = True,
    expected: Iterable[str] = (),
) -> Layout:
    """`order` is the source's order of classes. The `expected` ones count also without images."""
    expected, warnings = list(expected), list(warnings)
    names = names_of({*(one.label for one in listed), *expected}, marker)
    if (
        marker not in (None, False)
        and MARKED not in names.values()
        and class_name(marker) != UNLABELED
    ):
        raise InputError(f"unlabeled: no image of {place} has the label {marker!r}.")
    counts = Counter({names[name] or UNLABELED: 0 for name in expected})
    counts.update(names[one.label] or UNLABELED for one in listed if not one.in_test)
    is_pu = UNLABELED in counts
    classes = [name for name in counts if not (is_pu and name.casefold() == NEGATIVE)]
    tested = {name for one in listed if one.in_test and (name := names[one.label])}
    in_test = {name: matched(name, classes) for name in tested - {MARKED}}
    untested = set(classes) - {*in_test.values(), UNLABELED} if tested else set()
    if marker is None:
        refuse_markers(Counter({name: counts[name] for name in classes}), untested, by_value)
    _check_count(place, classes)

    strange = sorted(
        n for n, known in in_test.items() if not known and n.casefold() != NEGATIVE * is_pu
    )
    if strange and (untested or not is_pu):
        lacking = f", and none of the class {min(untested)!r}" if untested else ""
        raise InputError(
            f"the test set of {place} has the label {strange[0]!r}, which no training image "
            f"has{lacking}. Spell the labels alike in both."
        )
    if strange:
        warnings.append(f"the test images labelled {', '.join(strange[:5])} count as {NEGATIVE}")
    entries, left_out = [], []
    for origin, label, is_test in listed:
        name = names[label]
        if not is_test:
            entries.append(Entry(origin, name or UNLABELED, False))
        elif name is MISSING or (name == MARKED and not is_pu):
            left_out.append(origin)
        else:
            entries.append(Entry(origin, in_test.get(name) or NEGATIVE, True))
    ranks = {name: rank for rank, name in reversed(list(enumerate(order)))}
    classes.sort(key=lambda n: (n == UNLABELED, ranks.get(n, len(order)), in_natural_order(n), n))
    warnings += about(left_out, "a test image without a label is left out.")
    return Layout(place, tuple(classes), entries, warnings)


def _check_count(place: Path | str, classes: list[str]) -> None:
    if len(classes) < 2:
        raise InputError(
            f"{place} has {'only ' + classes[0] if classes else 'no classes'}. It needs a folder or "
            f"a label for each class, and either {UNLABELED} images or at least two classes."
        )
    if len(classes) > MAX_CLASSES + (UNLABELED in classes):
        raise InputError(
            f"{place} has {len(classes):,} classes. The limit is {MAX_CLASSES} classes."
        )


@cache
def _missing_for_pandas(names: frozenset[str]) -> set[str]:
    """Such as `NA`, `nan` and `#N/A`. Pandas has no public list of them."""
    import pandas as pd

    texts, file = [name for name in names if name.isprintable()], io.StringIO()
    csv.writer(file).writerows([("label", ""), *((text, "") for text in texts)])
    read = pd.read_csv(io.StringIO(file.getvalue()), dtype=str)["label"]
    return {text for text, is_missing in zip(texts, read.isna(), strict=True) if is_missing}
