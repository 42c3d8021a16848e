"""Drawn sweeps, with arms, failures, edits and reruns. Each number is worked out again here."""

import random
import re
import statistics
from collections import defaultdict
from decimal import ROUND_HALF_UP, Decimal

import pandas as pd
import pytest
from browsing import chromium, drawn_marks, rows_of, visiting
from helpers import write_sweep
from invented import marks_of, run_invented

from cnicgan_analysis import figure2, load_results, plot

RATE, DECAY = "pretrain.learning_rate", "classifier.weight_decay"
AXES = {
    "positive_rate": [0.02, 0.05],
    "unlabeled_size": [200, 900],
    "steps": [5, 600],
    "dataset": ["digits", "mnist"],
}
METHODS = ["pu", "no-gan", "cni-cgan"]
CELL = re.compile(
    r"(\d+\.\d+)(?: \$\\pm\$ (\d+\.\d+))?(?: \((\d)/(\d)\))?(?:, (\d) failed)?\}?(?= &| \\\\|\\strut)"
)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def outcome(job):
    """The same for a run whenever it is asked for. Halves of the last digit are common."""
    draw = random.Random(job.id)
    accuracy = draw.randrange(1000, 9000, 5) / 10000
    return (
        "diverged"
        if draw.random() < 0.15
        else dict.fromkeys(["pu_accuracy", "proxy_accuracy"], accuracy)
    )


def draw_sweep(draw):
    """Its sections, and the name of what it compares."""
    grid = {name: AXES[name] for name in draw.sample(list(AXES), draw.randint(1, 2))}
    sections = {"grid": grid | {"seed": list(range(draw.randint(2, 4)))}}
    kind = draw.choice(["methods", "arms of methods", "arms", "tuned arms"])
    if kind == "methods":
        sections["grid"]["method"] = METHODS
        return sections, "method"
    bases = [
        {"method": m} if kind == "arms of methods" else {DECAY: n} for n, m in enumerate(METHODS)
    ]
    sections["arms"] = {name: {"base": base} for name, base in zip("cab", bases, strict=True)}
    if kind == "tuned arms":
        sections["search"] = {"trials": 4, "space": {RATE: {"low": 0.001, "high": 0.1}}}
    return sections, "arm"


def written(value, like):
    exact = Decimal(f"{100 * value:.9f}")
    return str(exact.quantize(Decimal(like), ROUND_HALF_UP))


@pytest.mark.parametrize("seed", range(8))
def test_every_number_is_a_few_lines_from_the_records(cli, tmp_path, monkeypatch, browser, seed):
    monkeypatch.setattr("cnicgan_analysis.page._drawn", lambda draw: (draw() and {"png": b""}, []))
    draw, report = random.Random(seed), tmp_path / "results/report"
    sections, by = draw_sweep(draw)
    x, *more = axes = [name for name in sections["grid"] if name in AXES]
    run_invented(write_sweep(tmp_path / "s.yaml", {"pretrain.steps": 1}, **sections), outcome)
    assert cli("compare", "results", "--by", by)[0] == 0
    assert cli("report", "results", f"--table=pu_accuracy:{by}:{x}")[0] == 0
    (report / "sweep-s.csv").write_text("edited")
    if draw.random() < 0.7:  # An edit of the sweep, which is then run again.
        sections["grid"]["seed"].append(7)
    file = write_sweep(tmp_path / "s.yaml", {"pretrain.steps": draw.randint(1, 2)}, **sections)
    plan = run_invented(file, outcome)
    assert cli("report", "results")[0] == 0

    ended = defaultdict(dict)
    for point in plan.points:
        key = point.arm or point.given["method"], *(point.given[name] for name in axes)
        found = outcome(point.job)
        ended[key][point.given["seed"]] = None if found == "diverged" else found["pu_accuracy"]
    cells = {}
    for key, by_seed in ended.items():
        values = [value for value in by_seed.values() if value]
        mean, std = (
            f(values) if values[n:] else float("nan")
            for n, f in enumerate([statistics.mean, statistics.stdev])
        )
        cells[key] = [mean, std, len(values), len(by_seed), len(by_seed) - len(values)]

    for name in (
        "sweep-s",
        f"plot-pu_accuracy-{by}-{x}",
        *["table1"] * ({*axes} <= {"dataset", "positive_rate"}),
    ):
        numbers = pd.read_csv(report / f"{name}.csv").set_index([by, *axes])
        found = numbers[["mean", "std", "seeds_done", "seeds_planned", "seeds_failed"]]
        assert {key: list(row) for key, row in found.iterrows()} == {
            k: pytest.approx(c, nan_ok=True) for k, c in cells.items()
        }
        for latex in (report / f"{name}.tex", report / f"tabular/{name}.tex"):
            printed = sorted(
                CELL.findall(
                    latex.read_text().partition(r"\toprule")[2].replace("\\allowbreak{}", "")
                )
            )
            like = printed[0][0]
            assert printed == sorted(
                (
                    written(mean, like),
                    written(std, like) if done > 1 else "",
                    *(map(str, (done, planned, failed)) if failed else [""] * 3),
                )
                for mean, std, done, planned, failed in cells.values()
                if done
            )

    compared = pd.read_csv(report / "compare.csv")
    baseline, gains = compared["baseline"].iloc[0], []
    for (value, *place), ours in ended.items():
        theirs = ended[baseline, *place]
        if value != baseline and (
            pairs := [ours[s] - theirs[s] for s in ours if ours[s] and theirs[s]]
        ):
            gains.append(statistics.mean(pairs))
    assert sorted(compared["mean"].dropna()) == pytest.approx(sorted(gains))

    frame, means = load_results("results"), sorted(100 * c[0] for c in cells.values() if c[2])
    spreads = sorted(200 * cell[1] for cell in cells.values() if cell[2] > 1)
    figures = [
        plot(frame, "pu_accuracy", x, by),
        *map(figure2, [frame] * (report / "table1.csv").exists()),
    ]
    for figure in figures:
        assert sorted(
            y for a in figure.axes for line in marks_of(a) for y in line
        ) == pytest.approx(means)
        bars = (
            s
            for a in figure.axes
            for c in a.collections
            for s in getattr(c, "get_segments", list)()
        )
        assert sorted(bar[1, 1] - bar[0, 1] for bar in bars if len(bar)) == pytest.approx(spreads)
    assert len(figures[0].axes) == 2 ** len(more)

    with visiting(browser, report) as visit:
        page = visit(view="plot", x=x, group=by)
        marks = drawn_marks(page)
        page.click("nav >> text=Runs")
        page.click(".runs th >> text=Arm" if by == "arm" else ".runs th >> text=Method")
        page.wait_for_selector("text=↑")  # A search's trials have no arm, and so come last.
        shown = {row["Run"]: row["PU accuracy (%)"] for row in rows_of(page, ".runs")}
    assert sorted(mark["mean"] for mark in marks) == pytest.approx(means)
    assert sorted(m["high"] - m["low"] for m in marks if m["seeds"] > 1) == pytest.approx(spreads)
    assert len({(m["panel"], m["label"], m["line"]) for m in marks}) == len(marks)
    like = marks[0]["text"].split()[0]
    assert sorted((mark["text"], mark["isHollow"]) for mark in marks) == sorted(
        (
            written(mean, like)
            + (f" ± {written(std, like)}" if done > 1 else "")
            + f" ({done}/{planned}), {failed} failed" * bool(failed),
            bool(failed),
        )
        for mean, std, done, planned, failed in cells.values()
        if done
    )

    table = pd.read_csv("results/results.csv", dtype={"run_id": str}).set_index("run_id")[
        "pu_accuracy"
    ]
    for run_id, point in plan.runs.items():
        accuracy = None if (found := outcome(point.job)) == "diverged" else found["pu_accuracy"]
        assert shown[run_id] == (written(accuracy, "0.01") if accuracy else "–")
        assert table.fillna(0)[run_id] == (accuracy or 0)
