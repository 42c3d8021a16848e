"""Writes the manual's tables and figures from the records: `python docs/write_results.py`.

A table stands between `<!-- its name -->` and `<!-- end -->`. A figure is a link into figures/.
"""

import re
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from cnicgan_analysis import claims, load_results, statistics, table1, table2, tables, text
from cnicgan_analysis.formats import as_markdown
from cnicgan_analysis.paper import claims as verdicts
from cnicgan_analysis.paper.tables import for_reading
from cnicgan_analysis.points import points_for, points_of
from cnicgan_analysis.report import write_report
from cnicgan_analysis.results import Results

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


def cost(results):
    rows = {}
    planned = points_of(results).query("status == 'done'")
    for name, points in [*planned.groupby("sweep"), ("all, shared runs once", planned)]:
        records = points.drop_duplicates("run_id")["record"]
        rows[name] = len(records), f"{tables.core_hours(records):.1f}"
    return pd.DataFrame(rows, ["Runs", "Core-hours"]).T.reset_index(names="Study")


def generators(results):
    """CNI-CGAN's generator under both recipes."""
    runs = points_for(results, "table1").query("method == 'cni-cgan'")
    means = runs.groupby(["dataset", "recipe", "positive_rate"])["generator_label_accuracy"].mean()
    table = means.map("{:.1%}".format).unstack().rename(columns=text.percent)
    return titled(table, runs).reset_index(names=["Data set", "Recipe"])


def study(results, name):
    return points_of(results).query("sweep == @name")


def summary(results, name):
    table = tables.summary_for_reading(tables.sweep_summary(study(results, name)))
    return table.drop(columns=["Positive rate", text.metric_label("inception_score")])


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


def cost_of_best(results):
    """From the one study that ran both recipes of a data set on one machine."""
    runs = study(results, "other-classes")
    runs = runs.assign(total=runs["pretrain_seconds"] + runs["seconds"])
    seconds = runs.pivot_table("total", "dataset", ["recipe", "method"])
    seconds = seconds.loc[text.in_order(seconds.index, text.DATASET_LABELS)]
    return pd.DataFrame(
        {
            "Data set": text.DATASET_LABELS[dataset],
            "Under compact": f"{row['compact', 'cni-cgan']:.0f} s",
            "Under best": f"{row['best', 'cni-cgan']:.0f} s",
            "Ratio": f"{row['best', 'cni-cgan'] / row['compact', 'cni-cgan']:.1f}",
            "No GAN, under best": f"{row['best', 'no-gan']:.0f} s",
        }
        for dataset, row in seconds.iterrows()
    )


def large(results):
    runs = pd.concat(study(results, name).sort_values("position") for name in ("large", "budgets"))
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
    """▲ where CNI-CGAN's paired intervals lie above both baselines, and ▼ where below either."""
    runs, rows = study(results, "benchmark").sort_values("position"), {}
    by = ["dataset", "classifier.estimator", "positive_bias"]
    for (dataset, objective, bias), own in runs.groupby(by, sort=False):
        seeds = own.pivot(index="seed", columns="method", values="pu_accuracy")
        gains = [statistics.interval(seeds["cni-cgan"] - seeds[base]) for base in ("pu", "no-gan")]
        mark = " ▲" * all(g.low > 0 for g in gains) + " ▼" * any(g.high < 0 for g in gains)
        row = rows.setdefault((dataset, objective), {})
        for method in ("pu", "no-gan", "cni-cgan"):
            cell = f"{seeds[method].mean() * 100:.1f} ± {seeds[method].std() * 100:.1f}"
            cell += mark * (method == "cni-cgan")
            row[f"{'Biased' if bias else 'Random'}: {text.method_label(method)}"] = cell
    table = pd.DataFrame.from_dict(rows, "index").rename_axis(["dataset", "objective"])
    order = ["nnpu", "upu", "dist-pu", "vpu", "cvir", "naive", "supervised"]
    table = titled(table.reindex(order, level="objective"), runs).rename(text.marked, level=1)
    return table.reset_index(names=["Data set", "Objective"])


def literal(results):
    runs = study(results, "literal").sort_values("position")
    rows = []
    for (method, conditions), own in runs.groupby(["method", "conditions"], sort=False):
        if method != "pu":
            gain = statistics.interval(100 * (own["pu_accuracy"] - own["pu_accuracy_initial"]))
            variant = f", with {text.variant_label(conditions)}" if conditions else ""
            rows.append(
                {
                    "Method": text.method_label(method) + variant,
                    "Start": f"{own['pu_accuracy_initial'].mean() * 100:.1f}",
                    "End": f"{own['pu_accuracy'].mean() * 100:.1f}",
                    "Each seed": ", ".join(f"{x * 100:.1f}" for x in own["pu_accuracy"]),
                    "Gain (95% interval)": f"{gain.mean:+.1f} ({gain.low:+.1f} to {gain.high:+.1f})",
                    "Generator's labels": f"{own['generator_label_accuracy'].mean() * 100:.1f}",
                }
            )
    return pd.DataFrame(rows)


def rivals(results):
    """Mean accuracies, and CNI-CGAN's lead over each rival with its paired interval."""
    rows = []
    runs = study(results, "rivals").sort_values("position")
    for (title, recipe, conditions), own in runs.groupby(
        ["dataset_title", "recipe", "conditions"], sort=False
    ):
        metrics = ["pu_accuracy", "generator_label_accuracy"]
        seeds = 100 * own.pivot(index="seed", columns="method", values=metrics)
        row = {"Data set": title, "Training": f"{recipe}, {text.variant_label(conditions)}"}
        row |= {"Seeds": len(seeds), "Start": f"{own['pu_accuracy_initial'].mean() * 100:.1f}"}
        row["CNI-CGAN"] = f"{seeds['pu_accuracy', 'cni-cgan'].mean():.1f}"
        for heading, metric, rival in [
            ("Lead over CGAN-A", "pu_accuracy", "cgan-a"),
            ("Lead over RCGAN-U", "pu_accuracy", "rcgan-u"),
            ("Its labels' lead over CGAN-A's", "generator_label_accuracy", "cgan-a"),
        ]:
            lead = statistics.interval(seeds[metric, "cni-cgan"] - seeds[metric, rival])
            row[heading] = f"{lead.mean:+.1f}"
            row[heading] += f" ({lead.low:+.1f} to {lead.high:+.1f})" * pd.notna(lead.low)
        rows.append(row)
    return pd.DataFrame(rows)


TABLES = {
    "rivals": rivals,
    "benchmark": benchmark,
    "literal": literal,
    "headline": headline,
    "table1": lambda results: for_reading(under("compact", table1(results))),
    "table2": lambda results: for_reading(table2(results)),
    "verdicts": lambda results: verdicts.for_reading(under("compact", claims(results))),
    "cost": cost,
    "best": lambda results: for_reading(under("best", table1(results))),
    "large": large,
    "generators": generators,
    "cost-of-best": cost_of_best,
    "best-ablation": lambda results: summary(results, "best-ablation"),
    "other-classes": other_classes,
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
