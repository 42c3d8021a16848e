"""The report's content, from whatever runs a results folder has."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

import pandas as pd
from matplotlib.figure import Figure

from cnicgan.planning.jobs import digest
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import MIN_TRIALS_FOR_IMPORTANCE

from . import statistics, tables
from .figures.against import against
from .figures.curves import logged, logged_names, training_curves
from .figures.samples import confusion_matrices
from .figures.search import search_history
from .figures.style import MOST_NAMED
from .figures.variants import variants
from .findings import findings
from .page import NOTES, OVERVIEW, PAPER, Page
from .paper import claims as verdicts
from .paper.architecture import figure1
from .paper.figures import (
    curves_beside_the_paper,
    distributions,
    figure2,
    figure3,
    figure4,
    figure5,
    figure6,
    figure7,
)
from .paper.tables import for_print, for_reading, table1, table2
from .points import (
    distinct,
    done,
    is_for,
    points_of,
    summary_metrics,
    unlike_starts,
    varying_settings,
    with_tuned_methods,
)
from .results import Results, describe
from .text import counted, metric_label, setting_label

# The report stays quick to draw however large the folder.
MAX_SEARCHES, MAX_SWEEP_PLOTS = 12, 12

GONE_WRONG = "Runs that went wrong"
CELLS = "mean ± standard deviation (finished / planned seeds)"
BESIDE = "Where the paper has the cell: its number, and ours minus it."
SPREAD = "Marks are means over n seeds, and bars span all of them."
BANDS = "Lines are means over n seeds, and bands span all of them. Curves use smaller samples."
SAMPLES = (
    "The first samples of the first seed, unpicked. Below the red line is the negative class. "
    "A red box marks a sample that the oracle puts in another class."
)
TABLES = {
    "table1": (
        table1,
        "Table 1: PU accuracy",
        f"Test accuracy in percent at the last step, by positive rate: {CELLS}. {BESIDE}",
    ),
    "table2": (
        table2,
        "Table 2: Inception Score",
        f"Over the positive classes, by positive rate: {CELLS}. {BESIDE} The scorer is a classifier "
        "of the data set's own classes, not the paper's network; its test accuracy is given. With "
        "every label right, K classes score at most K. More means samples of other classes.",
    ),
}
FIGURES: dict[str, tuple[Callable[[pd.DataFrame], Figure], str, str]] = {
    "figure1": (
        lambda _: figure1(),
        "Figure 1: the method",
        "After step 1, steps 2 and 3 alternate. Dashed arrows are how each side trains the other.",
    ),
    "figure2": (figure2, "Figure 2: the positive rate", SPREAD),
    "figure3": (figure3, "Figure 3: samples", SAMPLES),
    "figure4": (figure4, "Figure 4: the initial PU accuracy", BANDS),
    "figure5": (
        figure5,
        "Figure 5: the amount and distribution of unlabeled data",
        "Lines are means over n seeds, and bands span all of them.",
    ),
    "distribution": (
        distributions,
        "The distribution of unlabeled data, at one positive rate",
        "Lines are means over n seeds, and bands span all of them.",
    ),
    "figure6": (figure6, "Figure 6: samples on Fashion-MNIST", SAMPLES),
    "figure7": (figure7, "Figure 7: samples on CIFAR-10", SAMPLES),
    "curves": (training_curves, "Along the run", BANDS),
    "confusion": (
        confusion_matrices,
        "Confusion matrices",
        "C as CNI-CGAN estimated it on generated images, and its classifier's true confusion.",
    ),
}


def source_of(points: pd.DataFrame) -> str:
    """Changes with anything that a figure of these points can show."""
    stored = [r and (r.get("metrics"), r.get("seconds")) for r in points["record"]]
    named = points[
        ["run_id", "status", "sweep", "position", "conditions", "dataset_title", "recipe_title"]
    ]
    has_samples = [Path(file).exists() for file in points["samples_file"]]
    return digest([named.to_numpy().tolist(), stored, has_samples])


def add_paper_items(page: Page, results: Results) -> None:
    page.group, points = PAPER, points_of(results.frame)
    for name, (draw, title, caption) in FIGURES.items():
        item = {"curves": "figure2", "confusion": "figure3"}.get(name, name)
        own = points.loc[[name != "figure1" and is_for(shows, item) for shows in points["shows"]]]
        page.add_figure(name, title, caption, partial(draw, results.frame), source=source_of(own))
    for name, (make, title, caption) in TABLES.items():
        with page.attempting(title):
            if (table := make(results.frame)).empty:
                continue
            if left_out := name == "table1" and with_tuned_methods(results.frame, name)[1]:
                caption += (
                    f" {counted(left_out, 'run')} with other settings are in their sweeps' tables."
                )
            printed = for_print(table, metric_label(table["metric"].iloc[0]))
            numbers = table.drop(columns=["title", "task"])
            page.add_table(name, title, caption, for_reading(table), numbers, for_print=printed)


def add_sweeps(page: Page, results: Results) -> None:
    plots = []
    for name, planned in points_of(results.frame).groupby("sweep"):
        points, shows = distinct(planned), planned["shows"].iloc[0]
        summary, caption = tables.sweep_summary(points), f"The cells are {CELLS}."
        conditions = points["conditions"].unique()
        if len(conditions) == 1 and conditions[0]:
            caption += f" All with {conditions[0]}."
        file, title = f"sweep-{name}", f"Sweep: {name}"
        page.group, add_figure = title, partial(page.add_figure, source=source_of(points))
        if shows and "variants" in shows:
            add_figure(file, title, SPREAD, partial(variants, points))
        if shows and "curves" in shows:
            draw = partial(curves_beside_the_paper, points)
            add_figure(f"{file}-curves", f"{title}. Along the run", BANDS, draw)
        if logged_names(points):
            heading = f"{title}. What its methods have logged"
            add_figure(f"{file}-logged", heading, BANDS, partial(logged, points))
        metrics = summary_metrics(points)
        # Figure 2 has this one already.
        drawn = ["positive_rate"] if shows is None and len(conditions) == 1 else []
        has_arms = any("arm" in departures for departures in points["departures"])
        for setting in ["arm"] if has_arms else () if shows else varying_settings(points):
            if setting not in drawn:
                plots.append(f"{name}: {setting}")
                if len(plots) <= MAX_SWEEP_PLOTS:
                    heading = f"{title}. {setting_label(setting)}"
                    draw = partial(against, points, metrics, setting)
                    add_figure(f"{file}-{setting}", heading, SPREAD, draw)
        readable = tables.summary_for_reading(summary)
        printed = tables.summary_for_print(summary, points)
        page.add_table(
            file, f"{title}, in numbers", caption, readable, summary, bool(shows), printed
        )
    if left_out := plots[MAX_SWEEP_PLOTS:]:
        page.notices.append(f"Not plotted: {'; '.join(left_out)}. --plot METRIC:SETTING draws any.")


def add_searches(page: Page, results: Results) -> None:
    searches = [(m["name"], search) for m in results.manifests for search in m["searches"]]
    for manifest in results.manifests:
        chosen, warnings = tables.winners(manifest["searches"])
        page.group, page.notices = f"Sweep: {manifest['name']}", page.notices + warnings
        if not chosen.empty:
            caption = "What each arm's search chose."
            page.add_table(
                f"sweep-{manifest['name']}-chosen", "The winners", caption, chosen, chosen
            )
    if left_out := [f"{name}, {_searched(search)}" for name, search in searches[MAX_SEARCHES:]]:
        page.notices.append(f"Searches that are not drawn: {'; '.join(left_out[:MOST_NAMED])}.")
    for name, search in searches[:MAX_SEARCHES]:
        trials, objective = results.trials(search), search["objective"]
        page.group, lower = f"Sweep: {name}", search["lower_is_better"]
        caption = f"At {_searched(search)}. The best trials by {objective}."
        if not (importance := results.importance(search)):
            caption += (
                f" The settings' importance is shown from {MIN_TRIALS_FOR_IMPORTANCE} trials."
            )
        if objective == "validation_accuracy":
            caption += " This objective uses labels of negatives, which a real PU user lacks."
        draw = partial(search_history, trials, objective, importance, lower)
        best, source = tables.best_trials(trials, lower), digest([trials.to_csv(), importance])
        title = f"Search: {search['arm'] or name}"
        page.add_figure(f"search-{search['key']}", title, caption, draw, best, source)


def _searched(search: Document) -> str:
    point = {n: search["settings"][n] for n in ("dataset", "method", "positive_rate", "seed")}
    point["seed"] = search["seeds"] if search["seeds"][1:] else point["seed"]
    return describe(point | search["departures"])


def add_provenance(page: Page, results: Results) -> None:
    page.group = NOTES
    if not (table := tables.evaluators(results.records.values())).empty:
        caption = (
            "Test accuracy of the fully supervised networks behind the generators' metrics. None is "
            "Inception v3: on CIFAR-10 our scores cannot be compared with the paper's."
        )
        page.add("Evaluators", caption, table)
    points = points_of(results.frame)
    for dataset, runs in points.groupby("dataset"):
        if len(kinds := runs["evaluator"].dropna().unique()) > 1:
            page.notices.append(f"The tables mix evaluators on {dataset}: {', '.join(kinds)}.")
    if drifted := sorted({name for drift in points["drift"] for name in drift}):
        page.notices.append(
            f"These have changed between runs that go by the same names: {', '.join(drifted)}. Such "
            "runs are kept apart. Run the sweeps again to bring them up to date."
        )
    if unlike := unlike_starts(done(points)["record"]):
        page.notices.append(
            f"For {counted(unlike, 'pretrained classifier')}, runs that should share it began from "
            "different weights, made on different machines. Their differences include that noise."
        )
    if points["hidden_labels"].eq(True).any():
        page.notices.append("Runs marked [hidden labels] saw the labels of U. They are a ceiling.")
    columns, runs = ["run_id", "dataset", "method", "positive_rate", "seed"], results.runs
    if not (failed := runs[runs["status"] == "failed"]).empty:
        page.add("Failed runs", "The same command tries them again.", failed[[*columns, "error"]])
    if not (odd := runs[(runs["status"] == "done") & runs["warning"].notna()]).empty:
        page.notices.append(
            f"{counted(len(odd), 'run')} went wrong in training: see “{GONE_WRONG}”."
        )
        page.add(GONE_WRONG, "They finished, and count in every table.", odd[[*columns, "warning"]])


def add_claims(page: Page, results: Results) -> None:
    if (table := verdicts.claims(results.frame)).empty:
        return
    page.group = PAPER
    caption = (
        f"Differences are paired by seed, with Student's {statistics.CONFIDENCE_OF_A_LOOK:.0%} interval "
        f"from {statistics.LEAST_SEEDS} seeds up, which holds {statistics.CONFIDENCE:.0%} also if seeds "
        "are added once; accuracies are in points. A gain is supported if its "
        "interval is above 0, and not supported if it rules out a gain of "
        f"{verdicts.MARGINS['pu_accuracy'] * 100:g} point ({verdicts.MARGINS['frechet_distance']:g} of "
        "Fréchet distance). Robustness is supported if the interval is within "
        f"±{verdicts.TOLERANCE * 100:g} points, and not supported if it is wholly outside. "
        "A claim needs all of its comparisons, so its support takes no correction for their number."
    )
    readable = verdicts.comparisons_for_reading(table)
    page.add_table("claims", "The comparisons behind the claims", caption, readable, table)
    for recipe in sorted(set(table["recipe"]), key=lambda name: name == "compact"):
        own = table[table["recipe"] == recipe]
        overview = verdicts.for_reading(own)
        name, title = "verdicts", "Does the paper hold?"
        if recipe != "compact":
            stem = PurePath(recipe).stem
            name, title = f"{name}-{stem}", f"{title} Under the recipe {stem}"
        caption = "A claim is supported if every comparison is, and not supported if any is not."
        page.add_table(name, title, f"{caption} {verdicts.advice(own)}".strip(), overview, overview)


def add_findings(page: Page, results: Results) -> None:
    """Last, because it repeats the figure that says most in the overview."""
    page.findings += findings(results.frame)
    figures = {s.png.removesuffix(".png"): s for s in page.sections if s.png}
    own = (name for name in figures if name.startswith("sweep-"))
    asked = (name for name in figures if name.startswith("plot-"))
    for name in [n for n in (*asked, "figure5", *own, "figure2") if n in figures][:1]:
        page.sections.insert(0, replace(figures[name], group=OVERVIEW))


CONTENT = {
    "The paper's figures and tables": add_paper_items,
    "The sweeps": add_sweeps,
    "The searches": add_searches,
    "The provenance": add_provenance,
    "The claims": add_claims,
    "The findings": add_findings,
}
