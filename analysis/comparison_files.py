"""What `cnicgan compare` writes and prints."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from cnicgan.errors import choose
from cnicgan.names import expanded
from cnicgan.storage.formats import Document
from cnicgan.storage.selection import Selection

from .comparisons import across_problems, compare
from .digits import MISSING, Digits, in_percent
from .figures.differences import differences
from .formats import Best
from .labels import UNLIKE_STARTS, WEAK_ORACLE, WEAK_ORACLE_NOTE
from .page import Page
from .remembered import COMPARISON, Requests
from .results import Results, select
from .statistics import CONFIDENCE, LEAST_SEEDS, Summary
from .tables import cell_text
from .text import counted, metric_label, setting_label
from .writing import Place

# With fewer, Student's interval is more than half as wide again as it would be with many.
ENOUGH_SEEDS = 5
NAME = "compare"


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
    place = Place.of(folders[0], to)
    page, requests = Page(place.path), place.requests
    request = {
        "kind": COMPARISON,
        "folders": [requests.relative(expanded(folder)) for folder in folders],
        "where": selection.typed,
        "options": {
            "by": by,
            "baseline": baseline,
            "metric": metric,
            "lower_is_better": lower_is_better,
        },
    }
    texts = add_comparison(page, request, requests)
    place.write(page.files, replacing=(NAME,))
    requests.remember(request)
    return "\n".join([*texts, f"Files: {page.place / NAME}.*"])


def add_comparison(
    page: Page, request: Document, source: Requests, known: Results | None = None
) -> list[str]:
    """Returns its lines for a terminal. The folder of `known` is not read again."""
    selection, paths = Selection(where=request["where"]), map(source.absolute, request["folders"])
    is_whole = known and not (selection or known.selection)
    read = {known.folder.path.resolve(): known} if known and is_whole else {}
    every = [read.get(path) or Results(path) for path in paths]
    if selection:
        select(every, selection)
    table = compare([results.frame for results in every], **request["options"])
    by = choose(request["options"]["by"], list(table), "setting")
    digits = Digits.of(
        table["metric"].iloc[0],
        [*table["score"], *table["baseline_score"].unique()],
        [*table["score_std"], *table["baseline_std"].unique()],
    )
    shown = {NAME: (_for_reading(table, by, digits), table.drop(columns=["by_seed", "looks"]))}
    if table["problem"].nunique() > 1 and not (overall := across_problems(table, by)).empty:
        shown[f"{NAME}-overall"] = _overall_for_reading(overall, table, by, digits), overall
    texts: list[str] = []
    for name, (readable, numbers) in shown.items():
        title = f"By {by}" + ", over all problems" * (name != NAME)
        page.add_table(name, title, readable, numbers)
        texts += [""] * bool(texts) + [readable.to_string(index=False), readable.attrs["caption"]]
    page.add_figure(NAME, f"The differences by {by}", "", partial(differences, table, by))
    return texts + [s.caption.strip() for s in page.sections[-1:] if s.png and s.caption]


def _caption(table: pd.DataFrame) -> str:
    base, seeds = table["baseline_label"].iloc[0], table["seeds"]
    # More seeds would not help an arm that has no winner.
    could_pair = ~(table["no_winner"] | table["baseline_no_winner"])
    caption = (
        f"{metric_label(table['metric'].iloc[0])}: mean ± standard deviation over seeds, and the "
        f"difference from {base}, paired by seed. Student's intervals hold together at "
        f"{CONFIDENCE:.0%} on each problem (Bonferroni)."
    )
    if any(table["looks"]):
        caption += " Where the data chose the number of seeds, they are widened to allow for that."
    if (could_pair & (seeds < table[["seeds_planned", "baseline_planned"]].max(axis=1))).any():
        caption += (
            " A mean is over all of a cell's (finished/planned) seeds, and a difference over those "
            "that both cells have. A cell with unfinished seeds is never bold."
        )
    if shared := table["shared"].iloc[0]:
        caption += f" The baseline has {shared} throughout."
    if (could_pair & (seeds < LEAST_SEEDS)).any():
        caption += f" An interval takes at least {LEAST_SEEDS} seeds, and some rows have too few."
    undecided = table[(table["low"] <= 0) & (table["high"] >= 0) & (seeds < ENOUGH_SEEDS)]
    if len(undecided):
        caption += (
            f" {counted(undecided['seeds'].max(), 'seed')} are too few to tell {len(undecided)} of the "
            f"{table['low'].count()} differences with an interval from zero. "
            "That does not show that there are none."
        )
    if table["lower_is_better"].isna().all():
        caption += (
            " It declares no direction, so ranks take --lower-is-better or --higher-is-better."
        )
    if table["unlike_starts"].any():
        caption += f" {UNLIKE_STARTS}"
    return caption + f" {WEAK_ORACLE_NOTE}" * any(table["weak_oracle"])


def _for_reading(table: pd.DataFrame, by: str, digits: Digits) -> pd.DataFrame:
    """Each problem opens with its baseline."""
    rows = []
    for problem, pairs in table.groupby("problem", sort=False):
        first = pairs.iloc[0].to_dict()
        lines = [(first, _summary(first, of_baseline=True))]
        lines += [(pair, _summary(pair)) for pair in pairs.to_dict("records")]
        for pair, summary in lines:
            is_base = pair is first
            seeds = summary.done if is_base else pair["seeds"]
            mean = cell_text(summary, digits, counts_seeds=seeds != summary.planned)
            rows.append(
                {
                    "Problem": problem if is_base else "",
                    setting_label(by): pair["baseline_label" if is_base else "label"],
                    "Also differs": "" if is_base else pair["differs"],
                    "Seeds": seeds,
                    "Mean": Best(mean) if pair["baseline_best" if is_base else "best"] else mean,
                    "Difference": MISSING if is_base else digits.number(pair["mean"], "+"),
                    "Interval": MISSING if is_base else digits.interval(pair["low"], pair["high"]),
                }
            )
    readable = pd.DataFrame(rows, dtype=object)
    if table["problem"].nunique() == 1:
        readable["Problem"] = table["problem"].iloc[0]
    readable = readable if table["differs"].any() else readable.drop(columns="Also differs")
    readable.attrs = {"keys": readable.columns.get_loc("Seeds") + 1, "caption": _caption(table)}
    return readable


def _summary(pair: Document, of_baseline: bool = False) -> Summary:
    names = ("score", "score_std", "seeds_done", "seeds_planned", "seeds_failed", "hidden_labels")
    if of_baseline:
        names = (
            *("baseline_score", "baseline_std", "baseline_done", "baseline_planned"),
            *("baseline_failed", "baseline_hidden_labels"),
        )
    no_winner = "baseline_no_winner" if of_baseline else "no_winner"
    return Summary(*(pair[name] for name in (*names, "weak_oracle", no_winner)))


def _overall_for_reading(
    overall: pd.DataFrame, table: pd.DataFrame, by: str, digits: Digits
) -> pd.DataFrame:
    readable = pd.DataFrame(
        {
            setting_label(by): row["label"],
            "Seeds": row["seeds"],
            "Pairs failed": row["pairs_failed"],
            "Difference": digits.number(row["mean"], "+") + WEAK_ORACLE * row["weak_oracle"],
            "Interval": digits.interval(row["low"], row["high"]),
            "Pairs won": MISSING if pd.isna(row["improves"]) else in_percent(row["improves"], 0),
            "Mean rank": Digits(1, 2).number(row["mean_rank"]),
        }
        for row in overall.to_dict("records")
    )
    base, rank = table["baseline_label"].iloc[0], table["baseline_rank"].iloc[0]
    caption = (
        f"{metric_label(table['metric'].iloc[0])}: differences from {base} over the "
        f"{counted(overall['problems'].iloc[0], 'problem')} with every value, and with the data sets "
        f"weighted alike. Only seeds with a pair on each of them count. The mean rank of {base} is "
        f"{Digits(1, 2).number(rank)}."
    )
    if overall["pairs_failed"].any():
        caption += " A value ranks last on a problem where one of its seeds failed."
    else:
        readable = readable.drop(columns="Pairs failed")
    if (overall["no_winner"] | overall["baseline_no_winner"]).any():
        caption += " An arm ranks last on a problem where it has no winner."
    readable.attrs = {"caption": caption + f" {WEAK_ORACLE_NOTE}" * any(overall["weak_oracle"])}
    return readable
