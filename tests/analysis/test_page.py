"""The report's page, in a real browser, on results that stand still."""

import io
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from browsing import NARROW, chromium, drawn_marks, expect, rows_of, visiting
from helpers import TINY, as_options, digits, records, write_sweep
from invented import run_invented
from PIL import Image

from cnicgan.storage.folder import ResultsFolder
from cnicgan_analysis.report import write_report
from cnicgan_analysis.results import Results

HOSTILE = "</script><b>"
ACCURACY = "PU accuracy (%)"
CLAIM = {"claim": "1a", "by": "method", "baseline": "pu", "margin": "1%", "max_seeds": 3}
CLAIM["where"] = {"method": "cni-cgan"}
SCORES = {"pu": 0.80, "cni-cgan": 0.90, "true-c": 0.95}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    with visiting(browser, tmp_path / "results/report") as visit:
        yield visit


@pytest.fixture
def without_figures(monkeypatch):
    """They take most of a report's time."""
    monkeypatch.setattr("cnicgan_analysis.page.Page.add_figure", lambda *args, **options: None)


def outcome(job):
    """The last digit of each accuracy is a half."""
    method, rate, seed = (job.given[name] for name in ("method", "positive_rate", "seed"))
    if (method, rate, seed) == ("pu", 0.02, 2):
        return "diverged"
    return SCORES[method] + rate + seed / 100 + 0.00005


@pytest.fixture
def study(tmp_path, without_figures):
    grid = {"method": list(SCORES), "positive_rate": [0.01, 0.02], "seed": [0, 1, 2]}
    run_invented(write_sweep(tmp_path / "study.yaml", grid=grid, decide=CLAIM), outcome)
    write_report(Results(tmp_path / "results"))


def saved_by(page, text):
    with page.expect_download() as download:
        page.click(f"text={text}")
    return download.value.path().read_bytes()


def test_runs_are_filtered_sorted_saved_and_plotted_and_a_view_can_be_shared(study, visit):
    page = visit()
    page.click("nav >> text=Runs")
    page.locator("[name=filter]").press_sequentially("pu_accuracy>92.5")
    page.click(f".runs th >> text={ACCURACY}")  # The first click after typing.
    page.click(f".runs th >> text={ACCURACY} ↑")
    page.wait_for_selector("text=↓")

    shared = visit(width=NARROW)
    shared.goto(page.url)
    rows = rows_of(shared, ".runs")
    assert [row[f"{ACCURACY} ↓"] for row in rows[:2]] == ["99.01", "98.01"]
    assert ["[hidden labels]" in row["Run"] for row in rows] == [True] * 6 + [False] * 3
    saved = pd.read_csv(io.BytesIO(saved_by(shared, "Save as CSV")))
    assert len(saved) == 9 and saved["hidden_labels"].sum() == 6
    assert saved["by_weak_oracle"].isna().all()
    assert saved["pu_accuracy"][0] == pytest.approx(0.99005)

    shared.click("text=Plot these runs")
    marks = {(mark["line"], mark["label"]): mark["text"] for mark in drawn_marks(shared)}
    assert marks["CNI-CGAN", "1%"] == "92.0 ± 1.0"  # Not the mean of the seed that passes.
    assert len(marks) == 4 and "only some seeds" in shared.inner_text("#explorer")
    assert shared.evaluate("document.documentElement.scrollWidth") <= NARROW
    assert b"True C [hidden labels]" in saved_by(shared, "Save as SVG")
    assert Image.open(io.BytesIO(saved_by(shared, "Save as PNG"))).width > NARROW


def test_a_filter_means_what_the_column_shows_or_says_that_it_is_not_understood(study, visit):
    page = visit(view="runs")
    for typed, count, remark in [
        ("pu_accuracy>90", 12, ""),
        ("pu_accuracy < 90 %", 5, ""),
        ("pu_accuracy=99.01", 1, ""),
        ("pu_accuracy>=99.01", 1, ""),
        ("pu_accuracy>0.9", 17, "0.9 means 0.9%"),
        ("dataset = Digits", 18, ""),
        ("method=pu,true-c", 12, ""),
        ("method == pu, CNI_CGAN, seed=0,1", 8, ""),
        ('method!="pu" positive_rate=2%', 6, ""),
        ("positive_rate=0.01 hidden_labels=true", 3, ""),
        ("diverged", 1, ""),
        ("method=gan", 0, "There are: cni-cgan, pu, true-c"),
        ("method=pu or seed=1", 0, "not understood"),
        ("method=pu and seed=1", 2, ""),
        ("method pi", 0, "No run has “pi”"),
        ("accuracy>90", 0, "Did you mean pu_accuracy"),
        ("pu_accuracy>high", 0, "not understood"),
        ("pu_accuracy>90,5", 0, "not understood"),
        ("method>pu", 0, "not understood"),
        ("method= seed=1", 0, "lacks a value"),
    ]:
        page.fill("[name=filter]", typed)
        expect(page.locator("#count")).to_have_text(f"{count} of 18 runs.")
        said = " ".join(page.locator("#filter .notice").all_inner_texts())
        assert remark in said and bool(remark) == bool(said), typed


def test_failures_verdicts_and_sections_have_links_and_back_returns(study, visit):
    page = visit()
    expect(page.locator(".failure")).to_contain_text("failed: diverged")
    page.click("#tally >> text=1 failed")
    assert [row["Error"] for row in rows_of(page, ".runs")] == ["diverged"]
    page.click("nav >> text=Notes")
    page.click("#at-failed-runs td a")
    expect(page.locator("#state")).to_contain_text("failed")

    page = visit(at="does-the-paper-hold")
    expect(page.locator("#at-does-the-paper-hold")).to_be_in_viewport()
    page.locator("#at-does-the-paper-hold tr[id] a").last.click()
    expect(visit(at=page.url.partition("#at=")[2]).locator("tr.named")).to_be_in_viewport()

    page = visit(view="runs", width=NARROW)
    (last := page.locator(".runs td a").last).scroll_into_view_if_needed()
    height = page.evaluate("scrollY")
    assert height > 0
    last.click()
    expect(page.locator("#pictures")).to_contain_text("its method trains no generator")
    page.go_back()
    page.wait_for_function(f"document.querySelector('.runs') && scrollY == {height}")


def test_verdicts_without_paired_seeds_are_left_out_and_the_main_recipes_come_first(
    without_figures, tmp_path
):
    grid = {"recipe": ["literal", "best", "compact"]}
    grid |= {"method": ["pu", "cni-cgan"], "seed": [0, 1]}

    def without_pairs_on_literal(job):
        is_lost = job.given["recipe"] == "literal" and job.given["method"] == "pu"
        return "diverged" if is_lost else 0.8

    file = write_sweep(tmp_path / "s.yaml", {"dataset": "mnist"}, grid=grid, decide=CLAIM)
    run_invented(file, without_pairs_on_literal)
    report = write_report(Results(tmp_path / "results")).page.parent
    titles = re.findall(r"<h2>.*>(Does the paper hold.*)</a>", (report / "index.html").read_text())
    assert titles == ["Does the paper hold?", "Does the paper hold? Under the recipe best"]
    assert pd.read_csv(report / "claims.csv")["recipe"][0] == "compact"


def test_an_odd_run_costs_nothing_else_and_a_flat_curve_has_its_height(study, visit, tmp_path):
    folder = ResultsFolder(tmp_path / "results")
    lost, flat, odd, *_ = (r for r in folder.records().values() if r["status"] == "done")
    lost["curves"] = [{"step": n, "loss": loss} for n, loss in enumerate([1, np.nan, np.inf])]
    flat["curves"] = [{"step": n, "pu_accuracy": 0.38} for n in range(2)]
    odd["confusion"] = [[np.nan, np.nan], [0, 1]]
    for record in (lost, flat, odd):
        folder.save_record(record)
    write_report(Results(folder.path))
    page = visit(view="run", id=lost["run_id"], other=odd["run_id"])
    expect(page.locator("#curves")).to_contain_text("Not finite at 2 points")
    expect(visit(view="run", id=odd["run_id"]).locator(".matrix")).to_contain_text("––")
    page = visit(view="run", id=flat["run_id"])
    expect(page.locator("#curves .role-axis-label").last).to_contain_text("373839")


def test_a_search_shows_its_objective_and_its_winner_and_not_the_test_set(
    without_figures, visit, tmp_path
):
    search = {"trials": 3, "space": {"pretrain.learning_rate": {"low": 0.001, "high": 0.1}}}
    file = write_sweep(tmp_path / "tune.yaml", search=search | {"objective": "proxy_accuracy"})
    ends = iter([0.6, 0.7, None, 0.5])

    def score(job):
        return (end := next(ends)) and {"proxy_accuracy": end, "pu_accuracy": 0.4321}

    run_invented(file, score)
    write_report(Results(tmp_path / "results"))
    page = visit(view="Sweep: tune")
    section = page.locator("section[id^=at-trials-of-tune]")
    expect(section).to_contain_text("The best so far is trial 2")
    trials = rows_of(page, "section[id^=at-trials-of-tune] table")
    assert [(row["State"], row["Proxy accuracy (%)"]) for row in trials] == [
        ("done", "70.00"),
        ("done", "60.00"),
        ("waiting", "–"),
    ]

    run_invented(file, score)
    write_report(Results(tmp_path / "results"))  # The open tab takes it up.
    expect(section).to_contain_text("The winner is trial 2")
    expect(section).to_contain_text("results/winners/tune-best.yaml")
    section.locator("p a").click()
    expect(page.locator("#explorer")).to_contain_text("70.00")
    assert "43.21" not in page.inner_text("#explorer")
    page.click("nav >> text=Runs")
    assert {ACCURACY, "Proxy accuracy (%)"} & set(rows_of(page, ".runs")[0]) == {
        "Proxy accuracy (%)"
    }


def test_other_data_under_one_name_and_a_weak_oracle_are_told_apart(
    without_figures, visit, tmp_path
):
    data = digits()
    for name, seed, images in (("before", 0, 1000), ("after", 1, 1200)):
        np.savez(
            tmp_path / "my.npz",
            **{"x_train": data.train_images[:images], "y_train": data.train_labels[:images]},
            **{"x_test": data.test_images, "y_test": data.test_labels},
        )
        base = {"dataset": str(tmp_path / "my.npz"), "seed": seed}
        metrics = {"pu_accuracy": images / 2000, "generator_label_accuracy": 0.9}
        run_invented(write_sweep(tmp_path / f"{name}.yaml", base), lambda _: metrics, oracle=0.3)  # noqa: B023
    write_report(Results(tmp_path / "results"))
    marks = drawn_marks(visit(view="plot"))
    assert sorted((mark["mean"], mark["seeds"]) for mark in marks) == [(50, 1), (60, 1)]
    marks = drawn_marks(visit(view="plot", y="generator_label_accuracy"))
    assert [(mark["text"], mark["isHollow"]) for mark in marks] == [("90.00†", True)] * 2
    rows = rows_of(visit(view="runs"), ".runs")
    assert len({row["Data"] for row in rows}) == 2
    assert rows[0]["Generator label accuracy (%)"] == "90.00†"


def test_panels_of_many_sweeps_are_named_by_what_their_runs_were_given(
    without_figures, visit, tmp_path
):
    changes = {"gan.aux_weight": 1, "gan.mislabel": 0.3, "retrain.start": 1, "budget": 2}
    for name, value in changes.items():
        run_invented(write_sweep(tmp_path / f"{name}.yaml", {name: value}))
    run_invented(write_sweep(tmp_path / "arms.yaml", arms={"ours": {"base": {"method": "pu"}}}))
    write_report(Results(tmp_path / "results"))
    marks = {(row["Panel"], row["Arm"]) for row in rows_of(visit(view="plot"), ".numbers")}
    assert {("GAN aux weight 1", "no arm"), ("GAN mislabel 0.3", "ours")} <= marks


def test_a_report_has_its_samples_wherever_it_goes(study, visit, tmp_path, monkeypatch):
    monkeypatch.setattr("cnicgan_analysis.explorer.samples.MOST_EMBEDDED_BYTES", 0)
    results = tmp_path / "results"
    run_id = next(i for i, record in records(results).items() if record["status"] == "done")
    Image.new("L", (7, 7)).save(results / "runs" / run_id / "samples.png")
    for to in (None, None, tmp_path / "elsewhere"):  # The second finds its copy there already.
        write_report(Results(results), to)
    shutil.copytree(results / "report", tmp_path / "copied")
    shutil.rmtree(results)
    for folder in ("elsewhere", "copied"):
        page = visit(tmp_path / folder, view="run", id=run_id)
        expect(page.locator("img.samples")).to_have_js_property("naturalWidth", 7)


def test_a_run_is_shown_whole_with_users_text_as_text_and_its_command_repeats_it(
    without_figures, cli, visit, tmp_path
):
    data, names = digits(), np.array([HOSTILE, *"abcdefghi"])
    np.savez(
        "my.npz",
        **{"x_train": data.train_images, "y_train": names[data.train_labels]},
        **{"x_test": data.test_images, "y_test": names[data.test_labels]},
    )
    for weight in (1, 2):
        cli("train", *as_options(TINY | {"dataset": "my.npz", "gan.aux_weight": weight}))
    cli("report", "results")
    one, other = records(tmp_path / "results")
    page = visit(view="run", id=one, other=other)
    page.wait_for_selector("#curves svg")
    assert HOSTILE in page.inner_text(".matrix >> nth=0") and not page.locator("b").count()
    assert page.locator(".matrix").count() == 2
    assert page.evaluate("document.querySelector('.samples').naturalWidth") > 0
    assert "gan.aux_weight" in page.inner_text("h2:text('What they differ in') + div")
    assert one in cli(*shlex.split(page.inner_text("#command"))[1:], "--out", "again")[1]
