"""Writes the manual's tables and figures from the records: `python docs/write_results.py`.

A table stands between `<!-- its name -->` and `<!-- end -->`. A figure is a link into figures/.
"""

import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from cnicgan_analysis import claims, load_results, table1, table2, tables, text
from cnicgan_analysis.formats import as_markdown
from cnicgan_analysis.paper import claims as verdicts
from cnicgan_analysis.paper.tables import for_reading
from cnicgan_analysis.points import points_of
from cnicgan_analysis.report import write_report
from cnicgan_analysis.results import Results, describe
from cnicgan_analysis.text import scale_of

DOCS = Path(__file__).parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def under(recipe, table):
    return table[table["recipe"] == recipe]


def titled(table, runs):
    """The table with the data sets' titles in its index, and in their usual order."""
    jpeg = set(runs.loc[runs["data_encoding"] == "jpeg", "dataset"])
    table = table.loc[text.in_order(runs["dataset"], text.DATASET_LABELS)]
    return table.rename(lambda name: text.dataset_titles([name], jpeg)[name], level="dataset")


def headline(results):
    """Table 1's first column, with the data sets side by side."""
    rows = {}
    for cell in table1(results).query("positive_rate == 0.002").to_dict("records"):
        method, column = text.method_label(cell["method"]), cell["title"].split(",")[0]
        rank = list(text.METHOD_LABELS).index(cell["method"])
        row = rows.setdefault((cell["recipe"] != "compact", rank), {"Method": method})
        row["Recipe"] = cell["recipe"]
        row[column] = f"{cell['mean'] * 100:.2f} ± {cell['std'] * 100:.2f}"
        if cell["method"] == "cni-cgan":
            papers = rows.setdefault((2, 0), {"Method": method, "Recipe": "the paper's number"})
            papers[column] = f"{cell['paper'] * 100:.2f}"
    return pd.DataFrame(rows[key] for key in sorted(rows))


def beside_the_paper(table):
    """Our cells, with the paper's number in brackets."""

    def write(cell):
        papers = (
            "" if pd.isna(cell["paper"]) else f" ({cell['paper'] * scale_of(cell['metric']):.2f})"
        )
        return cell["text"].replace(" ± ", "±") + papers

    return for_reading(table, write)


def study(results, name):
    return points_of(results).query("sweep == @name")


def by_method(results, name, metric):
    """A row for each variant of a study, and a column for each method."""
    runs = study(results, name).query("status == 'done'").sort_values("position")
    shared = set.intersection(*(set(own.items()) for own in runs["departures"]))
    rows = {}
    for _, own in runs.groupby("series", sort=False):
        first, values = own.iloc[0], 100 * own[metric]
        named = {n: v for n, v in first["departures"].items() if (n, v) not in shared}
        named.pop("steps", None)
        row = rows.setdefault((first["dataset_title"], text.variant_label(describe(named))), {})
        spread = f"±{values.std():.1f}" * (len(values) > 1)
        row[first["method"]] = f"{values.mean():.1f}{spread}"
    table = pd.DataFrame.from_dict(rows, "index").fillna("–")
    table = table[text.in_order(table, text.METHOD_LABELS)].rename(columns=text.method_label)
    return table.reset_index(names=["Data set", "Conditions"])


def other_classes(results):
    runs = study(results, "other-classes").set_index(["dataset", "positive_classes", "recipe"])
    ours, control = (runs[runs["method"] == method] for method in ("cni-cgan", "no-gan"))
    accuracies = {
        "Original PU": control["pu_accuracy_initial"],
        "No GAN": control["pu_accuracy"],
        "CNI-CGAN": ours["pu_accuracy"],
        "Its generator's labels": ours["generator_label_accuracy"],
    }
    table = pd.DataFrame(accuracies).sort_index().map("{:.1%}".format)
    table = titled(table, runs.reset_index()).rename(lambda c: c.strip("[]"), level=1)
    return table.reset_index(names=["Data set", "Positives", "Recipe"])


def large(results):
    runs = pd.concat(study(results, name).sort_values("position") for name in ("large", "budgets"))
    runs = runs.query("status == 'done'")
    rows = []
    for (title, conditions), own in runs.groupby(["dataset_title", "conditions"], sort=False):
        own = own.sort_values("seed")
        ours, control = (own[own["method"] == method] for method in ("cni-cgan", "no-gan"))
        minutes = (ours if len(ours) else control)["record"].map(core_minutes).mean()
        rows.append(
            {
                "Data set": title,
                "Labelled": text.percent(own["positive_rate"].iloc[0]),
                "Conditions": text.variant_label(conditions),
                "Core-minutes": f"{minutes:.0f}",
                "No GAN": each(100 * control["pu_accuracy"], 1),
                "CNI-CGAN": each(100 * ours["pu_accuracy"], 1),
                "Its generator's labels": each(100 * ours["generator_label_accuracy"], 1),
                "Fréchet distance": each(ours["frechet_distance"], 2),
            }
        )
    return pd.DataFrame(rows)


def core_minutes(record):
    """With its pretraining, and without the oracle."""
    oracle = record["shared_cpu_seconds"].get(record.get("evaluator", {}).get("id"), 0)
    return tables.core_hours([record]) * 60 - oracle / 60


def each(values, digits):
    return ", ".join(f"{value:.{digits}f}" for value in values)


def benchmark(results):
    """Random labels, and after the slash biased ones."""
    runs, rows = study(results, "benchmark").query("status == 'done'"), {}
    by = ["dataset_title", "arm", "method"]
    for (title, arm, method), own in runs.sort_values("position").groupby(by, sort=False):
        means = 100 * own.groupby("positive_bias")["pu_accuracy"].mean()
        rows.setdefault((title, text.marked(arm)), {})[method] = "/".join(
            means.map("{:.1f}".format)
        )
    table = pd.DataFrame.from_dict(rows, "index")[["pu", "no-gan", "cni-cgan"]].fillna("–")
    return table.rename(columns=text.method_label).reset_index(names=["Data set", "Objective"])


def of_study(name, metric="pu_accuracy"):
    return lambda results: by_method(results, name, metric)


TABLES = {
    "headline": headline,
    "verdicts": lambda results: verdicts.for_reading(under("compact", claims(results))),
    "table1": lambda results: beside_the_paper(under("compact", table1(results))),
    "table2": lambda results: beside_the_paper(table2(results)),
    "known-noise": of_study("known-noise", "generator_label_accuracy"),
    **{name: of_study(name) for name in ("true-c", "label-shares", "literal")},
    "best": lambda results: beside_the_paper(under("best", table1(results))),
    "other-classes": other_classes,
    "large": large,
    "benchmark": benchmark,
}


def pages():
    results = load_results(DOCS / "results")

    def written(match):
        return f"<!-- {match[1]} -->\n\n{as_markdown(TABLES[match[1]](results))}\n<!-- end -->"

    table = re.compile(r"<!-- ([\w-]+) -->\n.*?<!-- end -->", re.DOTALL)
    return {page: table.sub(written, page.read_text(encoding="utf-8")) for page in PAGES}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as report:
        write_report(Results(DOCS / "results"), Path(report))
        for page, content in pages().items():
            page.write_text(content, encoding="utf-8")
            for name in re.findall(r"\((?:docs/)?figures/([^)]+)\)", content):
                shutil.copy(Path(report) / name, DOCS / "figures")
