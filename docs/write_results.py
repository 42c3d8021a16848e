"""Writes the manual's tables and figures from the records: `python docs/write_results.py`.

A table stands between `<!-- its name -->` and `<!-- end -->`. A figure is a link into figures/.
"""

import math
import re
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from cnicgan_analysis import claims, load_results, table1, table2, text
from cnicgan_analysis.cells import by_sweep, cells_of
from cnicgan_analysis.coordinates import arranged, others, split
from cnicgan_analysis.digits import MISSING, Digits, in_percent
from cnicgan_analysis.formats import as_markdown
from cnicgan_analysis.labels import marked
from cnicgan_analysis.paper import verdicts
from cnicgan_analysis.paper.tables import laid_out, published_for
from cnicgan_analysis.provenance import core_hours
from cnicgan_analysis.report import write_report
from cnicgan_analysis.results import Results
from cnicgan_analysis.statistics import summarise

DOCS = Path(__file__).parent
RECIPES = ["compact", "best", "large"]
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def under(recipe, table):
    return table[table["recipe"] == recipe]


def headline(cells):
    """Table 1's first column, with the data sets side by side."""
    rows, digits = {}, Digits(100, 2)
    # The studies of `large` have other problems too, and so do not enter Table 1.
    usual = [cell for name in ("large", "budgets") for cell in by_sweep(cells)[name]]
    usual = [cell for cell in usual if not cell.given]
    added = [replace(cell, design=replace(cell.design, shows=("table1",))) for cell in usual]
    for cell in table1([*cells, *added]).query("positive_rate == 0.002").to_dict("records"):
        method, column = text.method_label(cell["method"]), cell["title"].split(",")[0]
        rank = RECIPES.index(cell["recipe"]), list(text.METHOD_LABELS).index(cell["method"])
        row = rows.setdefault(rank, {"Method": method})
        row["Recipe"] = cell["recipe"]
        row[column] = digits.with_spread(cell["mean"], cell["std"])
        if cell["method"] == "cni-cgan":
            papers = rows.setdefault(
                (len(RECIPES), 0), {"Method": method, "Recipe": "the paper's number"}
            )
            papers[column] = digits.number(cell["paper"])
    return pd.DataFrame(rows[key] for key in sorted(rows)).fillna(MISSING)


def beside_the_paper(table):
    """Our cells, with the paper's number in brackets."""

    def write(cell):
        ours = cell["text"].partition(" (")[0].replace(" ± ", "±")
        paper = Digits(text.scale_of(cell["metric"]), 2).number(cell["paper"])
        return ours if paper == MISSING else f"{ours} ({paper})"

    return laid_out(table, write)


def variants_of(cells, name):
    """A study's cells by method, for each of its other coordinates, in the study's order."""
    study = arranged(by_sweep(cells)[name], "method")
    groups = split(study, others(study, "method"))
    groups.sort(key=lambda group: min(cell.position for cell in group))
    return [{cell.method: cell for cell in group} for group in groups]


def by_method(cells, name, metric):
    """A row for each variant of a study, and a column for each method."""
    study, rows = by_sweep(cells)[name], {}
    shared = set.intersection(*(set(cell.given.items()) for cell in study))
    for cell in (cell for methods in variants_of(cells, name) for cell in methods.values()):
        changed = {n: v for n, v in cell.given.items() if (n, v) not in shared and n != "steps"}
        row = rows.setdefault((cell.titles["dataset"], text.variant_label(changed)), {})
        summary = summarise(cell, metric)
        row[cell.method] = Digits(100, 1).with_spread(summary.mean, summary.std).replace(" ", "")
    table = pd.DataFrame.from_dict(rows, "index").fillna(MISSING)
    table = table[text.in_usual_order(table, text.METHOD_LABELS)].rename(columns=text.method_label)
    return table.reset_index(names=["Data set", "Conditions"])


def other_classes(cells):
    rows = []
    for methods in variants_of(cells, "other-classes"):
        ours, control = methods["cni-cgan"], methods["no-gan"]
        accuracies = {
            "Original PU": summarise(control, "pu_accuracy_initial"),
            "No GAN": summarise(control, "pu_accuracy"),
            "CNI-CGAN": summarise(ours, "pu_accuracy"),
            "Its generator's labels": summarise(ours, "generator_label_accuracy"),
        }
        row = {
            "Data set": ours.titles["dataset"],
            "Positives": ", ".join(map(str, ours.planned["positive_classes"])),
            "Recipe": ours.titles["recipe"],
        }
        rows.append(row | {name: in_percent(found.mean) for name, found in accuracies.items()})
    return pd.DataFrame(rows)


def large(cells):
    rows = []
    for methods in (*variants_of(cells, "large"), *variants_of(cells, "budgets")):
        ours, control = methods.get("cni-cgan"), methods["no-gan"]
        minutes = [core_minutes(run.record) for run in (ours or control).done]
        rows.append(
            {
                "Data set": control.titles["dataset"],
                "Labelled": text.percent(control.rate),
                "Conditions": text.variant_label(control.given),
                "Core-minutes": f"{sum(minutes) / len(minutes):.0f}",
                "No GAN": each(control, "pu_accuracy", 1),
                "CNI-CGAN": each(ours, "pu_accuracy", 1),
                "Its generator's labels": each(ours, "generator_label_accuracy", 1),
                "Fréchet distance": each(ours, "frechet_distance", 2),
            }
        )
    return pd.DataFrame(rows)


def second_opinion(cells):
    """A row for each problem, and a column for each number of students."""
    rows, stage = {}, ("neighbours.count", "neighbours.students")
    for cell in sorted(by_sweep(cells)["second-opinion"], key=lambda cell: cell.position):
        problem = {name: value for name, value in cell.given.items() if name not in stage}
        row = rows.setdefault((cell.titles["dataset"], text.variant_label(problem)), {})
        if not cell.planned["neighbours.count"]:
            row["Teacher"] = each(cell, "pu_accuracy", 1)
        elif "neighbours.students" in cell.given:
            row["One student"] = each(cell, "pu_accuracy", 1)
        else:
            row["All students"] = each(cell, "pu_accuracy", 1)
            row["Agreement"] = Digits(1, 2).number(summarise(cell, "neighbour_agreement").mean)
    table = pd.DataFrame.from_dict(rows, "index").fillna(MISSING)
    table = table[["Agreement", "Teacher", "One student", "All students"]]
    return table.reset_index(names=["Data set", "Conditions"])


def core_minutes(record):
    """With its pretraining, and without the oracle."""
    oracle = record["shared_cpu_seconds"].get(record.get("evaluator", {}).get("id"), 0)
    return core_hours([record]) * 60 - oracle / 60


def each(cell, metric, decimals):
    digits = Digits(text.scale_of(metric), decimals)
    return ", ".join(digits.number(run.value(metric)) for run in (cell.done if cell else ()))


def benchmark(cells):
    """Random labels, and after the slash biased ones."""
    rows = {}
    for group in split(arranged(by_sweep(cells)["benchmark"]), ["dataset", "arm", "method"]):
        first, means = group[0], (summarise(cell, "pu_accuracy").mean for cell in group)
        row = rows.setdefault((first.titles["dataset"], marked(first.arm, group)), {})
        row[first.method] = "/".join(map(Digits(100, 1).number, means))
    table = pd.DataFrame.from_dict(rows, "index")[["pu", "no-gan", "cni-cgan"]]
    return table.rename(columns=text.method_label).reset_index(names=["Data set", "Objective"])


def papers_training(cells):
    """Under the numbers of the paper's Figure 3 and Table 1, a row for each variant of ours."""
    methods = ("cgan-a", "rcgan-u", "cni-cgan")
    columns = ["Accuracy of", "Run", "The classifier's start", *map(text.method_label, methods)]
    full, short = (by_sweep(cells)[name] for name in ("literal-full", "literal-mnist"))
    guided = [cell for cell in short if "gan.aux_start" in cell.given]
    groups = full, [cell for cell in short if cell not in guided], guided
    studies = [{cell.method: cell for cell in group} for group in groups]
    rows, problem, digits = [], full[0], Digits(100, 1)
    figure_start = published_for(problem, "pu_accuracy_initial")["cni-cgan"]
    for title, metric in (
        ("The generator's labels", "generator_label_accuracy"),
        ("The classifier", "pu_accuracy"),
    ):
        papers = {"pu": figure_start} | published_for(problem, metric)
        numbers = (digits.number(papers.get(method, math.nan)) for method in ("pu", *methods))
        rows.append([title, "the paper's numbers", *numbers])
        for study in studies:
            first = next(iter(study.values()))
            run = f"ours, {first.settings['steps']:,} steps"
            run += ", auxiliary loss at once" * ("gan.aux_start" in first.given)
            ours = [each(study.get(method), metric, 1) or MISSING for method in methods]
            rows.append(["", run, each(first, "pu_accuracy_initial", 1), *ours])
    return pd.DataFrame(rows, columns=columns)


def of_study(name, metric="pu_accuracy"):
    return lambda cells: by_method(cells, name, metric)


TABLES = {
    "headline": headline,
    "verdicts": lambda cells: verdicts.by_claim(under("compact", claims(cells))),
    "comparisons": lambda cells: verdicts.by_comparison(under("compact", claims(cells))),
    "table1": lambda cells: beside_the_paper(under("compact", table1(cells))),
    "table2": lambda cells: beside_the_paper(table2(cells)),
    "known-noise": of_study("known-noise", "generator_label_accuracy"),
    **{name: of_study(name) for name in ("true-c", "label-shares", "literal")},
    "papers-training": papers_training,
    "best": lambda cells: beside_the_paper(under("best", table1(cells))),
    "other-classes": other_classes,
    "large": large,
    "second-opinion": second_opinion,
    "benchmark": benchmark,
}


def pages():
    cells = cells_of(load_results(DOCS / "results"))

    def written(match):
        return f"<!-- {match[1]} -->\n\n{as_markdown(TABLES[match[1]](cells))}\n<!-- end -->"

    table = re.compile(r"<!-- ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)
    return {page: table.sub(written, page.read_text(encoding="utf-8")) for page in PAGES}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as report:
        write_report(Results(DOCS / "results"), Path(report))
        for page, content in pages().items():
            page.write_text(content, encoding="utf-8")
            for name in re.findall(r"\((?:docs/)?figures/([^)]+)\)", content):
                shutil.copy(Path(report) / name, DOCS / "figures")
