"""Tables and figures show what their sweeps declare."""

import pandas as pd
import pytest
from helpers import TINY, as_options, write_sweep
from invented import marks_of, run_invented
from matplotlib.text import Text

from cnicgan_analysis import as_latex, claims, compare, figure2, load_results, plot, table, table1
from cnicgan_analysis.paper.claims import SUPPORTED, TOO_FEW

METHODS_AS_ARMS = {
    "Ours": {"base": {"method": "cni-cgan"}},
    "Control": {"base": {"method": "no-gan"}},
}
GRID = {"positive_rate": [0.02, 0.05], "seed": [0, 1, 2, 3]}
RATE = "pretrain.learning_rate"
LOSS = """
from cnicgan import Objective, register

@register
class Mine(Objective):
    name = "mine"

    def build(self, problem, settings):
        return lambda batch: {} * batch.class_loss
"""


def score(job):
    settings = job.settings
    is_ours, seed = settings["method"] == "cni-cgan", settings["seed"] % 100
    accuracy = 0.5 + settings["positive_rate"] + 0.01 * seed + is_ours * (0.1 + 0.001 * seed)
    metrics = {"pu_accuracy": accuracy, "generator_label_accuracy": accuracy}
    return metrics | ({"validation_accuracy": settings[RATE]} if settings["holdout"] else {})


def texts_of(figure):
    return " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("is_searched", [False, True])
def test_arms_that_are_methods_are_rivals_on_one_problem(cli, tmp_path, is_searched):
    space = {RATE: {"low": 0.001, "high": 0.1}}
    search = {"search": {"trials": 2, "objective": "validation_accuracy", "space": space}}
    file = write_sweep(
        tmp_path / "s.yaml", arms=METHODS_AS_ARMS, grid=GRID, **search if is_searched else {}
    )
    run_invented(file, score)
    frame = load_results("results")
    for hue in ("arm", "method", None):
        (axis,) = plot(frame, "pu_accuracy", "positive_rate", hue).axes
        control, ours = sorted(marks_of(axis))
        assert control + ours == pytest.approx([53.5, 56.5, 63.65, 66.65])
    assert table1(frame)[["title", "label"]].drop_duplicates().to_numpy().tolist() == [
        ["Digits", "Ours"],
        ["Digits", "Control"],
    ]
    assert compare(frame, "method", "no-gan")["mean"].tolist() == pytest.approx([0.1015] * 2)
    assert cli("compare", "results", "--by", "method")[0] == cli("report", "results")[0] == 0
    status, output = cli("compare", "results", "--by", "arm", "--metric", "validation_accuracy")
    assert status == 2 and "hold-out" in output


@pytest.mark.parametrize("steps_of_pu", [{}, {"steps": 3}])
def test_a_setting_that_a_method_ignores_splits_no_panel(cli, steps_of_pu):
    for size in (200, 400):
        for given in ({"method": "pu"} | steps_of_pu, {"method": "no-gan", "steps": 3}):
            cli("train", *as_options(given | {"pretrain.steps": 2, "unlabeled_size": size}))
    frame = load_results("results")
    (axis,) = plot(frame, "pu_accuracy", "unlabeled_size", "method").axes
    by_method = frame.sort_values("unlabeled_size").groupby("method")["pu_accuracy"]
    assert marks_of(axis) == [
        pytest.approx(list(100 * by_method.get_group(m))) for m in ("pu", "no-gan")
    ]


def test_a_method_that_ignores_a_setting_stands_beside_each_of_its_values(invent):
    invent("plain", [0.5], method="pu")
    frame = invent("main", [0.6, 0.7], steps=[5, 6]).frame
    assert table(frame, "pu_accuracy", "method", "steps").to_numpy().tolist() == [
        ["Original PU", "50.00", "50.00"],
        ["CNI-CGAN", "60.00", "70.00"],
    ]


def test_what_is_no_axis_splits_nothing_although_it_differs_between_data_sets(tmp_path):
    grid = {"dataset": ["digits", "mnist"], "steps": [600, 1800]}  # Each is the default of one.
    run_invented(write_sweep(tmp_path / "s.yaml", {"unlabeled_size": "50%"}, grid=grid))
    (axis,) = plot(load_results(tmp_path / "results"), "pu_accuracy", "steps", "dataset").axes
    assert marks_of(axis) == [[50, 50], [50, 50]]


@pytest.mark.parametrize("is_searched", [False, True])
def test_failures_are_in_every_table_and_never_bold(cli, tmp_path, is_searched):
    def outcome(job):
        decay, seed = job.settings["classifier.weight_decay"], job.settings["seed"]
        if decay == 4 or (decay == 3 and seed in (1, 2, 3)):
            return "diverged"
        return dict.fromkeys(
            ["pu_accuracy", "proxy_accuracy"], 0.2 * decay + 0.001 * seed**decay % 1
        )

    arms = {
        name: {"base": {"classifier.weight_decay": n}}
        for n, name in enumerate(["a", "b", "shaky", "dead"], 1)
    }
    search = {"search": {"trials": 2, "space": {RATE: [0.1, 0.2]}}} if is_searched else {}
    run_invented(
        write_sweep(tmp_path / "s.yaml", arms=arms, grid={"seed": [0, 1, 2, 3]}, **search), outcome
    )
    assert (
        cli("compare", "results", "--by=arm")[0]
        == cli("report", "results", "--table=pu_accuracy:arm")[0]
        == 0
    )
    dead = "no winner" if is_searched else "(0/4), 4 failed"
    for name in ("sweep-s", "table1", "compare", "plot-pu_accuracy-arm"):
        latex = (tmp_path / f"results/report/{name}.tex").read_text()
        rows = {line.split(" & ")[0].strip(): line for line in latex.splitlines()}
        assert "(1/4), 3 failed" in rows["shaky"] and dead in rows["dead"], latex
        assert latex.count("textbf") == 1 and "textbf" in rows["b"]
    numbers = pd.read_csv(tmp_path / "results/report/sweep-s.csv").set_index("arm")
    compared = pd.read_csv(tmp_path / "results/report/compare.csv").set_index("arm")
    for found in (numbers.drop("a"), compared):
        assert found["seeds_failed"].to_dict() == {
            "b": 0,
            "shaky": 3,
            "dead": 4 * (not is_searched),
        }
        assert found["no_winner"].to_dict() == {"b": False, "shaky": False, "dead": is_searched}
    assert compared["mean_rank"].to_dict() == {"b": 1, "shaky": 3.5, "dead": 3.5}
    words = texts_of(plot(load_results("results"), "pu_accuracy", "arm"))
    assert "shaky (3 failed)" in words and f"dead ({dead.removeprefix('(0/4), ')})" in words


def test_settings_that_differ_have_names_that_differ(invent):
    frame = invent("main", [0.1, 0.2], **{"gan.average": [0.99995, 0.99999]}).frame
    assert table(frame, "pu_accuracy", "gan.average").iloc[:, 0].tolist() == ["0.99995", "0.99999"]


def test_a_figure_has_the_tables_deviations_and_says_so(invent):
    figure = figure2(invent("main", [0.5, 0.6, 1.0], seed=[0, 1, 2]).frame)
    ((_, low), (_, high)), std = figure.axes[0].collections[0].get_segments()[0], 100 * 0.07**0.5
    assert (low, high) == pytest.approx((70 - std, 70 + std))
    assert "standard deviation" in texts_of(figure)


def test_sweeps_whose_plugins_share_a_name_both_stay_and_are_never_averaged(cli, tmp_path):
    for weight, name in enumerate(["first", "second"], 1):
        (tmp_path / f"{name}.py").write_text(LOSS.format(weight))
        base = {"classifier.estimator": "mine", "seed": weight}
        run_invented(
            write_sweep(tmp_path / f"{name}.yaml", base, plugins=[f"{name}.py"]),
            lambda job, w=weight: w / 4,
        )
    run_invented(write_sweep(tmp_path / "empty.yaml", {"seed": 9}), lambda job: None)
    assert cli("report", "results")[0] == 0
    means = [
        pd.read_csv(f"results/report/sweep-{n}.csv")["mean"].item()
        for n in ("first", "second", "empty")
    ]
    assert means == pytest.approx([0.25, 0.5, float("nan")], nan_ok=True)
    assert sorted(table(load_results("results"), "pu_accuracy")["mean"].dropna()) == [0.25, 0.5]


@pytest.mark.parametrize(("oracle", "verdict"), [(0.27, TOO_FEW), (0.61, SUPPORTED)])
def test_what_a_weak_oracle_measured_is_marked_and_decides_nothing(tmp_path, oracle, verdict):
    grid = {"method": ["cni-cgan", "cgan-a"], "seed": [0, 1, 2, 3]}
    decide = {"claim": "3a", "by": "method", "baseline": "cgan-a", "margin": "1%"}
    decide["metric"] = "generator_label_accuracy"
    file = write_sweep(tmp_path / "s.yaml", TINY, grid=grid, decide=decide)
    run_invented(file, score, oracle=oracle)
    frame, metric, is_weak = (
        load_results(tmp_path / "results"),
        "generator_label_accuracy",
        oracle < 0.6,
    )
    assert claims(frame).query("metric == @metric and claim == 3")["verdict"].item() == verdict
    latex = as_latex(table(frame, metric, "method"))
    assert ("dagger" in latex, "textbf" in latex) == (is_weak, not is_weak)
    assert "dagger" not in as_latex(table(frame, "pu_accuracy", "method"))
    assert (
        compare(frame, "method", metric=metric)[["low", "mean_rank"]].isna().all(axis=None)
        == is_weak
    )
    assert ("†" in texts_of(plot(frame, metric, "method"))) == is_weak


THREE_KINDS = {
    "nn": {"base": {"method": "pu"}},
    "u": {"base": {"method": "pu", "classifier.estimator": "upu"}},
    "default": {"base": {"method": "cni-cgan"}},
    "more": {"base": {"method": "cni-cgan", "gan.aux_weight": 9}},
}


def by_arm(job):
    settings = job.settings
    if settings["method"] == "pu":
        return 0.1 if settings["classifier.estimator"] == "nnpu" else 0.2
    return settings["gan.aux_weight"] / 10


def test_a_setting_that_arms_fix_never_puts_one_arms_number_under_anothers_name(tmp_path):
    run_invented(write_sweep(tmp_path / "s.yaml", arms=THREE_KINDS, grid={"seed": [0, 1]}), by_arm)
    frame, means = (
        load_results(tmp_path / "results"),
        {"nn": "10", "u": "20", "default": "50", "more": "90"},
    )
    for layout in (["gan.aux_weight"], ["dataset", "gan.aux_weight"], ["dataset", "method"]):
        for row in table(frame, "pu_accuracy", *layout).to_dict("records"):
            assert {text[:2] for text in row.values() if "±" in text} == {means[row["Arm"]]}
    (pair,) = compare(frame, "classifier.estimator").to_dict("records")
    assert (pair["method"], pair["mean"]) == ("pu", pytest.approx(0.1))
    gains = compare(frame, "method").query("differs.str.contains('has nn')")["mean"]
    assert gains.tolist() == pytest.approx([0.4, 0.8])


def test_a_cell_that_an_option_has_run_again_is_shown_as_it_was_last_run(tmp_path):
    search = {
        "trials": 1,
        "objective": "validation_accuracy",
        "space": {RATE: {"low": 0.01, "high": 0.9}},
    }
    file = write_sweep(
        tmp_path / "s.yaml", arms=METHODS_AS_ARMS, grid={"seed": [0, 1]}, search=search
    )

    def by_rate(job):
        return dict.fromkeys(["pu_accuracy", "validation_accuracy"], job.settings[RATE])

    earlier, plan = run_invented(file, by_rate), run_invented(file, by_rate, "search.trials=12")
    assert earlier.runs.keys() != plan.runs.keys()
    frame, rates = (
        load_results(tmp_path / "results"),
        {p.arm: p.job.settings[RATE] for p in plan.points},
    )
    assert table1(frame).set_index("arm")["mean"].to_dict() == rates
    assert compare(frame, "arm")["mean"].item() == pytest.approx(rates["Control"] - rates["Ours"])


def test_a_failure_on_a_seed_that_the_baseline_lacks_is_shown_too(invent, cli, tmp_path):
    invent("base", [0.5, 0.6], method="pu", seed=[0, 1])
    invent("ours", [0.9, 0.9, "diverged"], seed=[0, 1, 2])
    cli("compare", "results", "--by", "method")
    latex = (tmp_path / "results/report/compare.tex").read_text()
    assert "(2/3), 1 failed" in latex and "textbf" not in latex


def test_runs_without_an_arm_are_drawn_beside_the_arms(tmp_path):
    run_invented(write_sweep(tmp_path / "a.yaml", {"method": "pu"}), lambda job: 0.25)
    run_invented(write_sweep(tmp_path / "b.yaml", arms=METHODS_AS_ARMS, grid={"steps": [5, 6]}))
    (axis,) = plot(load_results(tmp_path / "results"), "pu_accuracy", "steps").axes
    assert sorted(marks_of(axis)) == [[25, 25], [50, 50], [50, 50]]


def test_a_baseline_that_fails_on_a_problem_ranks_last_there(invent):
    grid = {"positive_rate": [0.05, 0.1], "method": ["pu", "no-gan", "cni-cgan"]}
    found = compare(invent("main", ["diverged", 0.5, 0.6, 0.9, 0.5, 0.6], **grid).frame, "method")
    assert dict(zip(found["method"], found["mean_rank"], strict=True)) == {
        "no-gan": 2.5,
        "cni-cgan": 1.5,
    }
    assert set(found["baseline_rank"]) == {2}


def test_arms_that_only_share_a_name_are_told_apart_and_never_averaged(cli, tmp_path):
    for name, steps in {"one": 50, "two": 80}.items():
        arms = {"a": {}, "b": {"base": {"pretrain.steps": steps}}}
        file = write_sweep(tmp_path / f"{name}.yaml", arms=arms, grid=GRID)
        run_invented(file, lambda job: job.settings["pretrain.steps"] / 100)
    cli("compare", "results", "--by", "arm")
    found = pd.read_csv("results/report/compare.csv").set_index("differs")["mean"]
    assert found.to_dict() == pytest.approx({"sweep=one": 0.4, "sweep=two": 0.7})
    assert not (tmp_path / "results/report/compare-overall.csv").exists()


def test_an_arms_setting_that_is_given_elsewhere_is_a_coordinate(tmp_path):
    arms = {
        "a": {"base": {"method": "pu", "pretrain.steps": 5}},
        "b": {"base": {"method": "no-gan", "pretrain.steps": 50}},
    }
    file = write_sweep(tmp_path / "s.yaml", arms=arms, grid={"positive_rate": [0.05, 0.1]})
    for overrides in ([], ["pretrain.steps=9", "positive_rate=5%"]):
        run_invented(file, lambda job: job.settings["pretrain.steps"] / 100, *overrides)
    frame = load_results(tmp_path / "results")
    assert table(frame, "pu_accuracy", columns="arm").to_numpy().tolist() == [
        ["9", "5%", "9.00", "9.00"],
        ["as in the arm", "5%", "5.00", "50.00"],
        ["as in the arm", "10%", "5.00", "50.00"],
    ]
    assert sorted(compare(frame, "arm")["mean"]) == pytest.approx([0, 0.45, 0.45])


def test_easier_seeds_make_no_cell_the_best(invent, cli, tmp_path):
    invent("base", [0.9, 0.5], method="pu", seed=[0, 1], shows=["table1"])
    invent("ours", [0.85], seed=0, shows=["table1"])
    assert cli("compare", "results", "--by", "method")[0] == cli("report", "results")[0] == 0
    for name in ("compare", "table1"):
        assert "textbf" not in (tmp_path / f"results/report/{name}.tex").read_text()
