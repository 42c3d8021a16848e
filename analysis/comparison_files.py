"""What `cnicgan compare` writes and prints."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from cnicgan.errors import choose
from cnicgan.names import expanded

from .comparisons import compare
from .figures.differences import differences
from .page import Page
from .results import load_results
from .statistics import CONFIDENCE, LEAST_SEEDS
from .text import SETTING_LABELS, decimals_of, metric_label, scale_of, value_label
from .writing import write_files


def write_comparison(
    folders: Sequence[Path],
    by: str,
    baseline: str | None,
    metric: str,
    lower_is_better: bool | None,
    to: Path | None,
) -> str:
    """Returns the table as text."""
    table = compare([load_results(f) for f in folders], by, baseline, metric, lower_is_better)
    by, metric = choose(by, list(table), "varying setting"), table["metric"].iloc[0]
    base = value_label(by, table["baseline"].iloc[0])
    ranks = dict(zip(table[by].map(partial(value_label, by)), table["mean_rank"], strict=True))
    ranks = {
        name: rank
        for name, rank in ({base: table["baseline_rank"].iloc[0]} | ranks).items()
        if pd.notna(rank)
    }
    caption = (
        f"{metric_label(metric)}: differences from {base}, paired by seed. Student's intervals, from "
        f"{LEAST_SEEDS} seeds up, are widened to hold together at {CONFIDENCE:.0%} (Bonferroni)."
    )
    if shared := table["shared"].iloc[0]:
        caption += f" The baseline has {shared} throughout."
    if ranks:
        ordered = sorted(ranks, key=ranks.__getitem__)
        caption += f" Mean ranks: {', '.join(f'{name} {ranks[name]:.2f}' for name in ordered)}."
    if table["lower_is_better"].isna().all():
        caption += (
            " It declares no direction, so ranks take --lower-is-better or --higher-is-better."
        )
    if table["unlike_starts"].any():
        caption += " Some paired runs began from different copies of their pretrained classifier."

    page, readable = Page(to or expanded(folders[0]) / "report"), _for_reading(table, by, base)
    page.add_table("compare", "", caption, readable, table)
    page.add_figure("compare", "The figure", "", partial(differences, table, by))
    write_files(page.place, page.files, is_ours=not to, tidy=False)
    return f"{readable.to_string(index=False)}\n{caption}\nFiles: {page.place / 'compare'}.*"


def _for_reading(table: pd.DataFrame, by: str, base: str) -> pd.DataFrame:
    metric = table["metric"].iloc[0]

    def number(value: float, sign: str = "") -> str:
        return (
            "–" if pd.isna(value) else f"{value * scale_of(metric):{sign}.{decimals_of(metric)}f}"
        )

    readable = pd.DataFrame(
        {
            "Problem": row["problem"],
            SETTING_LABELS.get(by, by): value_label(by, row[by]),
            "Also differs": row["differs"],
            "Seeds": row["seeds"],
            "Mean": number(row["score"]),
            f"Baseline ({base})": number(row["baseline_score"]),
            "Difference": number(row["mean"], "+"),
            "Interval": f"{number(row['low'], '+')} to {number(row['high'], '+')}"
            if pd.notna(row["low"])
            else "–",
        }
        for row in table.to_dict("records")
    )
    readable["Problem"] = readable["Problem"].mask(
        readable["Problem"] == readable["Problem"].shift(), ""
    )
    return readable if table["differs"].any() else readable.drop(columns="Also differs")
