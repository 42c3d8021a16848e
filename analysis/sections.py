"""The report's content, from whatever runs a results folder has."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

import pandas as pd
from matplotlib.figure import Figure

from cnicgan.columns import NUMBERS
from cnicgan.planning.jobs import digest
from cnicgan.storage.formats import Document
from cnicgan.storage.manifests import MIN_TRIALS_FOR_IMPORTANCE

from . import decisions, labels, provenance, searches
from .cells import Cells, by_sweep
from .coordinates import RIVALS, arranged, varying
from .drift import drift_of
from .figures.against import against
from .figures.curves import logged, logged_names
from .figures.search import search_history
from .figures.style import MOST_NAMED
from .figures.variants import variants
from .findings import findings
from .metrics import summary_metrics
from .page import NOTES, OVERVIEW, PAPER, Page
from .paper import figures, verdicts
from .paper.architecture import figure1
from .paper.claims import claims
from .paper.items import RATE, sources_of
from .paper.tables import laid_out, ours_alone, table1, table2, with_the_papers
from .results import Results
from .statistics import LEAST_ORACLE_ACCURACY
from .tables import sweep_table
from .text import counted, setting_label

# The report stays quick to draw however large the folder.
MAX_SEARCHES, MAX_SWEEP_PLOTS = 12, 12

GONE_WRONG = "Runs that went wrong"
BESIDE = "Where the paper has the cell, its number follows, and ours minus it."
SPREAD = "Marks are means over n seeds, and bars are one standard deviation."
BANDS = "Lines are means over n seeds, and bands are one standard deviation."
CURVES = f"{BANDS} Curves use smaller samples."
SAMPLES = (
    "The first samples of the first seed, unpicked. Below the red line is the negative class. "
    "A red box marks a sample that the oracle puts in another class."
)
TABLES = {
    "table1": (
        table1,
        "Table 1: PU accuracy",
        f"It is that on the test set, at the last step. {BESIDE}",
    ),
    "table2": (
        table2,
        "Table 2: Inception Score",
        f"It is over the positive classes. {BESIDE} The scorer is a classifier "
        "of the data set's own classes, not the paper's network; its test accuracy is given. With "
        "every label right, K classes score at most K. More means samples of other classes.",
    ),
}
FIGURES: dict[str, tuple[Callable[[Cells], Figure], str, str]] = {
    "figure1": (
        lambda _: figure1(),
        "Figure 1: the method",
        "After step 1, steps 2 and 3 alternate. Dashed arrows are how each side trains the other.",
    ),
    "figure2": (figures.figure2, "Figure 2: the positive rate", SPREAD),
    "figure3": (figures.figure3, "Figure 3: samples", SAMPLES),
    "figure4": (figures.figure4, "Figure 4: the initial PU accuracy", CURVES),
    "figure5": (figures.figure5, "Figure 5: the amount and distribution of unlabeled data", BANDS),
    "distribution": (
        figures.distributions,
        "The distribution of unlabeled data, at one positive rate",
        BANDS,
    ),
    "figure6": (figures.figure6, "Figure 6: samples on Fashion-MNIST", SAMPLES),
    "figure7": (figures.figure7, "Figure 7: samples on CIFAR-10", SAMPLES),
    "curves": (figures.training_curves, "Along the run", CURVES),
    "confusion": (
        figures.confusion_matrices,
        "Confusion matrices",
        "C as CNI-CGAN estimated it on generated images, and its classifier's true confusion.",
    ),
}
# These take the sweeps of another item.
SHOWN_WITH = {"curves": "figure2", "confusion": "figure3"}


def add_all(page: Page, results: Results, cells: Cells) -> None:
    with page.attempting("The decisions"):
        if not (table := decisions.decision_table(results, cells)).empty:
            page.add_table("decisions", "Decisions", decisions.for_reading(table), table)
            page.verdicts = decisions.sentences(table)
    page.group = PAPER
    _add_paper_items(page, cells)
    plotted: list[str] = []
    for name, sweep in by_sweep(cells).items():
        page.group = f"Sweep: {name}"
        with page.attempting(f"The sweep {name}"):
            _add_sweep(page, name, sweep, plotted)
    if left_out := plotted[MAX_SWEEP_PLOTS:]:
        page.notices.append(f"Not plotted: {'; '.join(left_out)}. --plot METRIC:SETTING draws any.")
    _add_searches(page, results)
    page.group = NOTES
    with page.attempting("The provenance"):
        _add_provenance(page, results, cells)
    page.group = PAPER
    with page.attempting("The claims"):
        _add_claims(page, table := claims(cells))
        page.findings += findings(cells, table)
    _repeat_the_main_figure(page)


def _source_of(cells: Cells) -> str:
    """Changes with anything that a figure of these cells can show."""
    stored = ("run_id", "metrics", "seconds", "evaluator", "hidden_labels")
    return digest(
        [
            [
                repr(replace(cell.design, origin="", written=0, of_arms=frozenset())),
                [cell.arm, cell.position, cell.planned, cell.given, cell.titles],
                [run.seed, run.status, Path(run.row["samples_file"]).exists()],
                [run.record.get(name) for name in stored],
            ]
            for cell in cells
            for run in cell.runs
        ]
    )


def _add_paper_items(page: Page, cells: Cells) -> None:
    for name, (draw, title, caption) in FIGURES.items():
        with page.attempting(title):
            sources = {} if name == "figure1" else sources_of(cells, SHOWN_WITH.get(name, name))
            shown = [cell for source in sources.values() for cell in source]
            page.add_figure(name, title, caption, partial(draw, shown), source=_source_of(shown))
    for name, (make, title, note) in TABLES.items():
        with page.attempting(title):
            if not (table := make(cells)).empty:
                readable = laid_out(table, with_the_papers)
                readable.attrs["caption"] += f" {note}"
                page.add_table(name, title, readable, table, laid_out(table, ours_alone))


def _add_sweep(page: Page, name: str, declared: Cells, plotted: list[str]) -> None:
    cells, shows = arranged(declared), declared[0].design.shows
    file, title, metrics = f"sweep-{name}", f"Sweep: {name}", summary_metrics(declared)
    add_figure = partial(page.add_figure, source=_source_of(declared))
    if shows and "variants" in shows:
        add_figure(file, title, SPREAD, partial(variants, declared))
    if shows and "curves" in shows:
        draw = partial(figures.curves_beside_the_paper, declared)
        add_figure(f"{file}-curves", f"{title}. Along the run", CURVES, draw)
    if logged_names(cells):
        draw = partial(logged, labels.blocks(cells, *RIVALS))
        add_figure(f"{file}-logged", f"{title}. What its methods have logged", CURVES, draw)
    settings = [
        n for n in varying(cells) if n not in ("dataset", "method") and (n == "arm" or not shows)
    ]
    # Figure 2 has the rate already, and what is no setting is no axis.
    drawn = [RATE] * (name in sources_of(declared, "figure2"))
    for setting in settings:
        if setting not in drawn and (setting == "arm" or any(setting in c.planned for c in cells)):
            plotted.append(f"{name}: {setting}")
            if len(plotted) <= MAX_SWEEP_PLOTS:
                heading = f"{title}. {setting_label(setting)}"
                add_figure(
                    f"{file}-{setting}",
                    heading,
                    SPREAD,
                    partial(against, declared, metrics, setting),
                )
    made = sweep_table(cells, metrics)
    page.add_table(file, f"{title}, in numbers", made.readable, made.numbers)


def _add_searches(page: Page, results: Results) -> None:
    winners: dict[str, list[pd.DataFrame]] = {}
    for manifest in results.manifests:
        with page.attempting(f"The winners of {manifest['name']}"):
            chosen, warnings = searches.winners(results, manifest)
            winners.setdefault(manifest["name"], []).append(chosen)
            page.notices += warnings
    for name, tables in winners.items():
        if not (chosen := pd.concat(tables, ignore_index=True)).empty:
            chosen = chosen.drop_duplicates(["Problem", "Arm", "Setting"])  # The newest come first.
            page.group, chosen.attrs = (
                f"Sweep: {name}",
                {"caption": "What each arm's search chose."},
            )
            page.add_table(f"sweep-{name}-chosen", "The winners", chosen, chosen)
    every = [(m["name"], search) for m in results.manifests for search in m["searches"]]
    if left_out := [f"{name}, {searches.problem_of(s)}" for name, s in every[MAX_SEARCHES:]]:
        page.notices.append(f"Searches that are not drawn: {'; '.join(left_out[:MOST_NAMED])}.")
    for name, search in every[:MAX_SEARCHES]:
        page.group, title = f"Sweep: {name}", f"Search: {search['arm'] or name}"
        with page.attempting(title):
            _add_search(page, results, search, title)


def _add_search(page: Page, results: Results, search: Document, title: str) -> None:
    trials, objective = results.trials(search), search["objective"]
    seeds = ", ".join(map(str, search["seeds"]))
    caption = f"On {searches.problem_of(search)}, seed {seeds}. The best trials by {objective}."
    if not (importance := results.importance(search)):
        caption += f" The settings' importance is shown from {MIN_TRIALS_FOR_IMPORTANCE} trials."
    if objective == "validation_accuracy":
        caption += " This objective uses labels of negatives, which a real PU user lacks."
    judge = NUMBERS[objective].judged_by if objective in NUMBERS else ""
    judges = (results.records.get(i, {}).get("evaluator", {}) for i in trials["run_id"])
    if any(one.get(judge, 1) < LEAST_ORACLE_ACCURACY for one in judges):
        page.notices.append(
            f"{title}: its {objective} was measured by an oracle below {LEAST_ORACLE_ACCURACY:.0%}, "
            "so its winner means nothing. Raise oracle.steps."
        )
    draw = partial(search_history, trials, objective, importance, search["lower_is_better"])
    best, source = searches.best_trials(trials, search), digest([trials.to_csv(), importance])
    page.add_figure(f"search-{search['key']}", title, caption, draw, best, source)


def _add_provenance(page: Page, results: Results, cells: Cells) -> None:
    if not (table := provenance.evaluators(results.records.values())).empty:
        caption = (
            "Test accuracy of the fully supervised networks behind the generators' metrics. None is "
            "Inception v3: on CIFAR-10 our scores cannot be compared with the paper's."
        )
        page.add("Evaluators", caption, table)
    done = [run.record for cell in cells for run in cell.done]
    judged = {(r["settings"]["dataset"], r["evaluator"]["id"]) for r in done if "evaluator" in r}
    for dataset in sorted({dataset for dataset, _ in judged}):
        if len(kinds := sorted(judge for name, judge in judged if name == dataset)) > 1:
            page.notices.append(f"The tables mix evaluators on {dataset}: {', '.join(kinds)}.")
    if drifted := sorted({name for drift in drift_of(cells) for name in drift}):
        page.notices.append(
            f"These have changed between runs that go by the same names: {', '.join(drifted)}. Such "
            "runs are kept apart. Run the sweeps again to bring them up to date."
        )
    if unlike := provenance.unlike_starts(done):
        page.notices.append(
            f"For {counted(unlike, 'pretrained classifier')}, runs that should share it began from "
            "different weights, made on different machines. Their differences include that noise."
        )
    if any(cell.is_ceiling for cell in cells):
        page.notices.append(
            f"Runs marked {labels.CEILING} saw the labels of U. They are a ceiling."
        )
    columns, runs = ["run_id", "dataset", "method", "positive_rate", "seed"], results.runs
    if not (failed := runs[runs["status"] == "failed"]).empty:
        page.add("Failed runs", "The same command tries them again.", failed[[*columns, "error"]])
    if not (odd := runs[(runs["status"] == "done") & runs["warning"].notna()]).empty:
        page.notices.append(
            f"{counted(len(odd), 'run')} went wrong in training: see “{GONE_WRONG}”."
        )
        page.add(GONE_WRONG, "They finished, and count in every table.", odd[[*columns, "warning"]])


def _add_claims(page: Page, table: pd.DataFrame) -> None:
    for recipe in sorted(set(table["recipe"]), key=lambda name: (name != "compact", name)):
        name, title = "verdicts", "Does the paper hold?"
        if recipe != "compact":
            stem = PurePath(recipe).stem
            name, title = f"{name}-{stem}", f"{title} Under the recipe {stem}"
        overview = verdicts.by_claim(table[table["recipe"] == recipe])
        page.add_table(name, title, overview, overview)
    if not table.empty:
        title = "The comparisons behind the claims"
        page.add_table("claims", title, verdicts.by_comparison(table), table)


def _repeat_the_main_figure(page: Page) -> None:
    """In the overview, unless the user has asked for one, which is there already."""
    drawn = {section.png.removesuffix(".png"): section for section in page.sections if section.png}
    of_sweeps = (name for name in drawn if name.startswith("sweep-"))
    if not any(section.group == OVERVIEW for section in drawn.values()):
        for name in [name for name in ("figure5", *of_sweeps, "figure2") if name in drawn][:1]:
            page.sections.insert(0, replace(drawn[name], group=OVERVIEW))
