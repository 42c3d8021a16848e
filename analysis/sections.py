"""The report's content, from whatever runs a results folder has."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

import pandas as pd
from matplotlib.figure import Figure

from cnicgan.planning.jobs import digest
from cnicgan.storage.states import failure_of

from . import decisions, labels, provenance, search_sections
from .cells import Cells, by_sweep
from .coordinates import RIVALS, arranged, varying
from .drift import drift_of
from .figures.against import against
from .figures.curves import logged, logged_names
from .figures.variants import variants
from .findings import VERDICTS, findings
from .metrics import summary_metrics
from .page import NOTES, OVERVIEW, PAPER, Page, address_of
from .paper import figures, verdicts
from .paper.architecture import figure1
from .paper.claims import MAIN_RECIPE, claims_among
from .paper.items import RATE, sources_of
from .paper.tables import laid_out, ours_alone, table1, table2, with_the_papers
from .results import Results
from .tables import sweep_table
from .text import counted, setting_label

# The report stays quick to draw however large the folder.
MAX_SWEEP_PLOTS = 12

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
    decided: list[decisions.Decision] = []
    with page.attempting("The decisions"):
        if "seed" not in results.selection.wanted:  # The comparisons choose their own seeds.
            decided = decisions.latest_decisions(cells)
        if not (table := decisions.decision_table(decided)).empty:
            section = page.add_table("decisions", "Decisions", decisions.for_reading(table), table)
            asked = table[["sweep", "comparison", "metric"]].agg(" ".join, axis="columns")
            section.anchors = list(map(address_of, asked))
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
    search_sections.add_trials(page, results)
    search_sections.add_figures(page, results)
    page.group = NOTES
    with page.attempting("The provenance"):
        _add_provenance(page, results, cells)
    page.group = PAPER
    with page.attempting("The claims"):
        _add_claims(page, table := claims_among(decided))
        page.findings += findings(cells, table)
    _repeat_the_main_figures(page)


def renew(page: Page, results: Results, cells: Cells) -> None:
    """Puts fresh tables of the sweeps and their trials in place of the last report's."""
    earlier, page.sections = page.sections, []
    for name, sweep in by_sweep(cells).items():
        page.group = f"Sweep: {name}"
        with page.attempting(f"The sweep {name}"):
            table = sweep_table(arranged(sweep), summary_metrics(sweep)).readable
            page.add(f"Sweep: {name}, in numbers", table.attrs["caption"], table)
    search_sections.add_trials(page, results)
    fresh = {(section.group, section.title): section for section in page.sections}
    page.sections = [fresh.pop((one.group, one.title), one) for one in earlier]
    page.sections += fresh.values()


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
    page.tables[name] = made.readable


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
        failed = failed.assign(error=[failure_of(results.records[i]) for i in failed["run_id"]])
        page.add("Failed runs", "The same command tries them again.", failed[[*columns, "error"]])
    if not (odd := runs[(runs["status"] == "done") & runs["warning"].notna()]).empty:
        page.notices.append(
            f"{counted(len(odd), 'run')} went wrong in training: see “{GONE_WRONG}”."
        )
        page.add(GONE_WRONG, "They finished, and count in every table.", odd[[*columns, "warning"]])


def _add_claims(page: Page, table: pd.DataFrame) -> None:
    """The main recipe's first. One without any paired seeds has nothing to show."""
    recipes = sorted(
        set(table.loc[table["seeds"] > 0, "recipe"]), key=lambda r: (r != MAIN_RECIPE, r)
    )
    by_recipe = {recipe: table[table["recipe"] == recipe] for recipe in recipes}
    for recipe, of_recipe in by_recipe.items():
        suffix = under = ""
        if recipe != MAIN_RECIPE:
            stem = PurePath(recipe).stem
            suffix, under = f"-{stem}", f" Under the recipe {stem}"
        overview = verdicts.by_claim(of_recipe)
        section = page.add_table(f"verdicts{suffix}", VERDICTS + under, overview, overview)
        section.anchors = [f"claim-{claim.partition('.')[0]}" for claim in overview["Claim"]]
    if recipes:
        table, title = pd.concat(by_recipe.values()), "The comparisons behind the claims"
        page.add_table("claims", title, verdicts.by_comparison(table), table)


def _repeat_the_main_figures(page: Page) -> None:
    """In the overview: one of the results, unless the user has asked for one, and the samples."""
    drawn = {section.png.removesuffix(".png"): section for section in page.sections if section.png}
    of_sweeps = (name for name in drawn if name.startswith("sweep-"))
    main = [name for name in ("figure5", *of_sweeps, "figure2") if name in drawn][:1]
    if any(section.group == OVERVIEW for section in drawn.values()):
        main = []
    page.sections += [replace(drawn[n], group=OVERVIEW) for n in (*main, "figure3") if n in drawn]
