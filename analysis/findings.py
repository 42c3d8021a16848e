"""What the runs show, in a few sentences."""

import itertools
from collections.abc import Iterator
from functools import partial

import pandas as pd

from .paper import claims as verdicts
from .points import (
    accuracy_metric,
    at_lowest_rate,
    blocks,
    distinct,
    done,
    points_for,
    points_of,
    varying_settings,
)
from .statistics import LEAST_SEEDS, TOO_FEW, Interval, interval, paired, together
from .text import METRIC_NAMES, block_title, counted, method_label, percent, value_label

MOST_SENTENCES = 6


def findings(results: pd.DataFrame) -> list[str]:
    found = itertools.chain(_of_methods(results), _of_own_settings(results))
    return [*itertools.islice(found, MOST_SENTENCES), *_of_claims(results)]


def _of_methods(results: pd.DataFrame) -> Iterator[str]:
    for block in blocks(done(points_for(results, "table1"))):
        metric = accuracy_metric(block)
        rows = at_lowest_rate(block).dropna(subset=metric)
        if rows.empty:
            continue
        means = rows.groupby("method")[metric].mean().sort_values(ascending=False)
        scores = ", ".join(
            f"{method_label(str(method))} {mean:.1%}" for method, mean in means.items()
        )
        where = f"{block_title(rows)}, {percent(rows['positive_rate'].iloc[0])} labelled"
        sentence = f"{where}. {METRIC_NAMES[metric]}: {scores}."
        if len(means) > 1:
            first, second = (rows[rows["method"] == method] for method in means.index[:2])
            # The first is the best of several, which the interval has to allow for.
            sentence += (
                f" The first {_lead(interval(paired(first, second, metric), len(means) - 1))}."
            )
        yield sentence


def _of_own_settings(results: pd.DataFrame) -> Iterator[str]:
    points = done(points_of(results))
    for name, rows in points.loc[[not shows for shows in points["shows"]]].groupby("sweep"):
        metric = accuracy_metric(rows)
        rows = distinct(rows).dropna(subset=metric)
        for setting in [s for s in varying_settings(rows) if s != "positive_rate"][:1]:
            values = rows[setting].map(partial(value_label, setting))
            place = [rows[n] for n in ("dataset", "method", "positive_rate")]
            # Only where every value was run, so that none gains from having the easier problems.
            means = rows.groupby([*place, values])[metric].mean().unstack().dropna().mean().dropna()
            if len(means) > 1:
                yield (
                    f"In {name}, {METRIC_NAMES[metric]} is highest with {setting} {means.idxmax()} "
                    f"({means.max():.1%} on average), and lowest with {means.idxmin()} "
                    f"({means.min():.1%})."
                )


def _of_claims(results: pd.DataFrame) -> Iterator[str]:
    table = verdicts.claims(results)
    judged = table[table["recipe"] == "compact"].groupby("claim")["verdict"].agg(together)
    if decided := [f"claim {number} is {v}" for number, v in judged.items() if v != TOO_FEW]:
        yield f"Of the claims under “The paper”, {' and '.join(decided)}."


def _lead(found: Interval) -> str:
    if found.seeds < LEAST_SEEDS:
        return f"cannot be told from the second with {counted(found.seeds, 'seed')}"
    if found.low > 0:
        return f"leads the second by {found.low * 100:.1f} to {found.high * 100:.1f} points"
    return f"and the second are within the noise of {found.seeds} seeds"
