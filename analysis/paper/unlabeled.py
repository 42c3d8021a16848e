"""The cases in which the amount of unlabeled data is varied, for Figure 5 and for claim 5."""

from collections.abc import Iterator

import pandas as pd

from cnicgan.names import class_names

from ..points import done
from ..text import TYPE_LABELS, percent


def unlabeled_cases(block: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """The points of each start, distribution and rate. Two that are the same runs count once."""
    weak = block["departures"].map(lambda own: own.get("pretrain.augment") is False)
    seen: set[str] = set()
    for _, rows in block.assign(weak=weak).groupby(["weak", "unlabeled_type", "positive_rate"]):
        if not set(rows["run_id"]) <= seen:
            seen.update(rows["run_id"])
            yield rows


def case_title(rows: pd.DataFrame) -> str:
    kind, rate, weak = rows.iloc[0][["unlabeled_type", "positive_rate", "weak"]]
    one_class = any(len(class_names(record)) == 2 for record in done(rows)["record"])
    name = "Type 1 = 2" if one_class and kind in ("type1", "type2") else TYPE_LABELS[kind]
    return f"{name}, {percent(rate)} labelled" + ", weak start" * bool(weak)
