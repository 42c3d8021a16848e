"""What `cnicgan compare` writes and prints."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from cnicgan.errors import choose
from cnicgan.names import expanded
from cnicgan.storage.selection import Selection

from .comparisons import across_problems, compare
from .digits import MISSING, Digits
from .figures.differences import differences
from .formats import Best
from .page import Page
from .results import Results
from .statistics import CONFIDENCE, LEAST_SEEDS
from .text import counted, metric_label, setting_label, value_label
from .writing import write_files

# With fewer, Student's interval is more than half as wide again as it would be with many.
ENOUGH_SEEDS = 5


def write_comparison(
    folders: Sequence[Path],
    by: str,
    baseline: str | None,
    metric: str,
    lower_is_better: bool | None,
    to: Path | None,
    selection: Selection,
) -> str:
    """Returns the tables as text."""
    every = list(map(Results, folders))
    if selection:
        selection.spell(facts for results in every for facts in results.facts())
        for results in every:
            results.keep(selection)
    table = compare([results.frame for results in every], by, baseline, metric, lower_is_better)
    by, page = (
        choose(by, list(table), "varying setting"),
        Page(to or expanded(folders[0]) / "report"),
    )
    digits = Digits.of(table["metric"].iloc[0], table["score"], table["score_std"])
    readable, caption = _for_reading(table, by, digits), _caption(table, by)
    page.add_table("compare", "", caption, readable, table.drop(columns="by_seed"))
    texts = [readable.to_string(index=False), caption]
    if table["problem"].nunique() > 1 and not (overall := across_problems(table, by)).empty:
        readable, caption = _overall_for_reading(overall, table, by, digits)
        page.add_table("compare-overall", "", caption, readable, overall)
        texts += ["", readable.to_string(index=False), caption]
    page.add_figure("compare", "The figure", "", partial(differences, table, by))
    texts += [
        section.caption.strip() for section in page.sections[-1:] if section.png and section.caption
    ]
    write_files(page.place, page.files, is_ours=not to, tidy=("compare",))
    return "\n".join([*texts, f"Files: {page.place / 'compare'}.*"])


def _caption(table: pd.DataFrame, by: str) -> str:
    base, seeds = value_label(by, table["baseline"].iloc[0]), table["seeds"]
    caption = (
        f"{metric_label(table['metric'].iloc[0])}: mean ± standard deviation over seeds, and the "
        f"difference from {base}, paired by seed. Student's intervals hold together at "
        f"{CONFIDENCE:.0%} on each problem (Bonferroni)."
    )
    if shared := table["shared"].iloc[0]:
        caption += f" The baseline has {shared} throughout."
    if seeds.min() < LEAST_SEEDS:
        caption += f" An interval takes at least {LEAST_SEEDS} seeds, and some rows have too few."
    undecided = table[(table["low"] <= 0) & (table["high"] >= 0) & (seeds < ENOUGH_SEEDS)]
    if len(undecided):
        caption += (
            f" {counted(undecided['seeds'].max(), 'seed')} are too few to tell {len(undecided)} of the "
            f"{len(table)} differences from zero. That does not show that there are none."
        )
    if table["lower_is_better"].isna().all():
        caption += (
            " It declares no direction, so ranks take --lower-is-better or --higher-is-better."
        )
    if table["unlike_starts"].any():
        caption += " Some paired runs began from different copies of their pretrained classifier."
    return caption


def _for_reading(table: pd.DataFrame, by: str, digits: Digits) -> pd.DataFrame:
    """Each problem opens with its baseline. The best mean is marked, but never a ceiling's."""
    rows, lower = [], table["lower_is_better"].iloc[0]
    for problem, own in table.groupby("problem", sort=False):
        first = own.loc[own["seeds"].idxmax()]
        base = {
            by: first["baseline"],
            "score": first["baseline_score"],
            "score_std": first["baseline_std"],
        }
        base |= {
            "seeds": first["seeds"],
            "differs": "",
            "hidden_labels": "hidden" in value_label(by, first["baseline"]),
        }
        lines = [base, *own.to_dict("records")]
        scores = [line["score"] for line in lines if not line["hidden_labels"]]
        best = None if pd.isna(lower) or len(scores) < 2 else (min if lower else max)(scores)
        for line in lines:
            mean, name = (
                digits.with_spread(line["score"], line["score_std"]),
                value_label(by, line[by]),
            )
            is_unmarked = line["hidden_labels"] and "hidden labels" not in name
            rows.append(
                {
                    "Problem": problem if line is base else "",
                    setting_label(by): name + " [hidden labels]" * bool(is_unmarked),
                    "Also differs": line["differs"],
                    "Seeds": line["seeds"],
                    "Mean": Best(mean)
                    if line["score"] == best and not line["hidden_labels"]
                    else mean,
                    "Difference": MISSING if line is base else digits.number(line["mean"], "+"),
                    "Interval": MISSING
                    if line is base
                    else digits.interval(line["low"], line["high"]),
                }
            )
    readable = pd.DataFrame(rows, dtype=object)
    if table["problem"].nunique() == 1:
        readable["Problem"] = table["problem"].iloc[0]
    readable = readable if table["differs"].any() else readable.drop(columns="Also differs")
    readable.attrs = {"keys": readable.columns.get_loc("Seeds") + 1}
    return readable


def _overall_for_reading(
    overall: pd.DataFrame, table: pd.DataFrame, by: str, digits: Digits
) -> tuple[pd.DataFrame, str]:
    def written(value: float, form: str) -> str:
        return MISSING if pd.isna(value) else format(value, form)

    readable = pd.DataFrame(
        {
            setting_label(by): value_label(by, row[by]),
            "Seeds": row["seeds"],
            "Difference": digits.number(row["mean"], "+"),
            "Interval": digits.interval(row["low"], row["high"]),
            "Pairs won": written(row["improves"], ".0%"),
            "Mean rank": written(row["mean_rank"], ".2f"),
        }
        for row in overall.to_dict("records")
    )
    base, rank = value_label(by, table["baseline"].iloc[0]), table["baseline_rank"].iloc[0]
    return readable, (
        f"{metric_label(table['metric'].iloc[0])}: differences from {base} over the "
        f"{counted(overall['problems'].iloc[0], 'problem')} that have every value, with the data sets "
        f"weighted alike. The mean rank of {base} is {written(rank, '.2f')}."
    )
