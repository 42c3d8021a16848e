"""Sweep files as people write them, through `cnicgan plan`."""

import re

import numpy as np
import pytest

from cnicgan_sweeps.api import as_overrides
from cnicgan_sweeps.files.sweep import BUILT_IN, load_sweep

CLEAN = """\
base:
  dataset: mnist
  gan:
    learning_rate: 0.002
grid:
  method: [pu, cni-cgan]
  positive_rate: [0.002, 0.01]
  seed: [0]
"""


def nine_times(level):
    return f"&a{level + 1} [{', '.join([f'*a{level}'] * 9)}]"


SEARCH = "search:\n  trials: 3\n  space:\n    gan.aux_weight: {low: 1, high: 9}\n"


@pytest.fixture
def plan(cli, tmp_path):
    def plan(text, *options, name="sweep.yaml"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return cli("plan", name, *options)

    return plan


def run_ids(result):
    status, output = result
    assert status == 0, output
    return sorted(re.findall(r"\b[0-9a-f]{16}\b", output))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("0.002\n", "2e-3\n"),
        CLEAN.replace("[0.002, 0.01]", "[0.2%, 1 %]"),
        CLEAN.replace("[0.002, 0.01]", "['0.002', 1e-2, 0.01, 1%]"),
        CLEAN.replace("positive_rate: [0.002, 0.01]", "positive_count: [120, 6e2]"),
        CLEAN.replace("gan:\n    learning", "gan.learning"),
        CLEAN.replace("[0]", "0"),
        CLEAN.replace("mnist", "[mnist]"),
        CLEAN.upper(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
    ],
)
def test_ordinary_spellings_give_the_same_runs(plan, text):
    assert run_ids(plan(text, name="é té.yaml")) == run_ids(plan(CLEAN))
    assert len(run_ids(plan(CLEAN))) == 4


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("base: {gan.aux_wieght: 1}", "Did you mean 'gan.aux_weight'"),
        ("base: {aux_weight: 1}", "Did you mean 'gan.aux_weight'"),
        ("grid: {method: [cni-gan]}", "method: unknown value 'cni-gan'. Did you mean 'cni-cgan'"),
        ("grids: {}", "Did you mean 'grid'"),
        ("base:\n  seed: 1\n  seed: 2", 'line 3: found duplicate key "seed"'),
        ("base: {gan: {average: 0.5}, gan.average: 0.6}", "gan.average is given twice"),
        ("grid: {seed: []}", "seed is empty"),
        ("grid:\n  seed:", "seed is empty"),
        ("grid:\n  seed: [0, 1\n  steps: 2", "line 3"),
        ("base:\n\tseed: 1", "Indent with spaces"),
        (b"base: {dataset: \xe9}", "not YAML in UTF-8"),
        ("", "needs sections such as `base:`"),
        ("base: {seed: [0, 1]}", "Move it under `grid:`"),
        ("base: {seed: true}", "seed: True will not do"),
        ("base: {steps: 0}", "greater than or equal to 1"),
        ("base: {gan.aux_weight: .nan}", "gan.aux_weight: nan will not do"),
        ("base: {dataset: mnist, positive_rate: 0.9}", "5 to 30596 positives"),
        ("base: {positive_rate: .nan}", "positive_rate: digits cannot give nan"),
        ("base: {positive_rate: .inf}", "5 to 651 positives"),
        ("base: {positive_count: 4}", "5 to 651 positives"),
        ("base: {positive_count: 9, positive_rate: 2%}", "Keep one"),
        ("base: {dataset: mnist, unlabeled_type: type1, unlabeled_size: 40000}", "to 35052"),
        ("base: {unlabeled_size: .nan}", "to 1297"),
        ("base: {positive_classes: [3, 11]}", "classes 0 to 9"),
        ("base: {positive_classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}", "from 1 to 9"),
        ("base: {dataset: cifar10, positive_classes: [truk]}", "Did you mean 'truck'"),
        ("base: {recipe: literal, retrain.every: 4}", "C would never be updated"),
        ("base: {classifier.widths: [8, 8]}", "one stride for each width"),
        (
            f"grid: {{seed: {[*range(999)]}, steps: {[*range(1, 999)]}, threads: {[*range(1, 999)]}}}",
            "995,007,996 runs",
        ),
        ("plugins: missing.py", "missing.py: No such file"),
        ("base: &a {gan: *a}", "an alias of itself"),
        ("base: {dataset: ~nouser/x}", "Or give the path of a folder"),
        ("include: ~nouser/x.yaml", "is no file"),
        ("plugins: ~nouser/x.py", "cannot read"),
        ("base: {dataset: [&a0 [x], " + ", ".join(map(nine_times, range(9))) + "]}", "written out"),
        (SEARCH + "  objective: pu_accuracy", "the test set is never one"),
        (SEARCH + "base: {holdout: 0}", "Raise holdout"),
        (SEARCH + "base: {method: cgan-p}", "no classifier"),
        (SEARCH + "grid: {gan.aux_weight: [1, 2]}", "also on the grid"),
        (SEARCH + "    seed: [1, 2]", "seed changes what is measured"),
        (SEARCH.replace("low: 1", "low: 10"), "must be below high"),
        (SEARCH.replace("low: 1", "low: 0, log: true"), "above 0"),
        (SEARCH.replace("trials: 3", "trials: 1000000"), "the limit is 100,000"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_names_the_file_and_the_mend(plan, tmp_path, text, says):
    status, output = plan(text)
    assert status == 2
    assert output.startswith("error: sweep.yaml: ")
    assert says in output
    assert not (tmp_path / "results").exists()


def test_set_replaces_an_axis_or_adds_one(plan):
    assert len(run_ids(plan(CLEAN, "--set", "seed=[0,1,2]"))) == 12
    assert len(run_ids(plan(CLEAN, "--set", "method=cni-cgan", "--set", "steps=[5,6,7]"))) == 6
    by_count = run_ids(plan(CLEAN, "--set", "positive_count=120"))
    assert by_count == run_ids(plan(CLEAN, "--set", "positive_rate=0.2%"))
    assert len(by_count) == 2


def test_tied_axes_and_lists_of_classes(plan):
    tied = "grid:\n- {dataset: mnist, seed: [0, 1]}\n- {positive_classes: [[0, 1], [2], [1, 0]]}"
    assert len(run_ids(plan(tied))) == 4
    assert len(run_ids(plan("grid: {positive_classes: [0, 1, 2]}"))) == 1


def test_search_warns_of_a_small_holdout(plan):
    assert "only 5 positives" in plan(SEARCH)[1]
    assert "warning" not in plan(SEARCH + "  objective: validation_accuracy")[1]


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_sweeps_are_valid(cli, name):
    status, output = cli("plan", name.upper(), "--data-dir", "none")
    assert status == 0
    assert re.search(rf"{name}: (\d+) runs, 0 done, \1 to do", output)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["run", "demmo"], "Did you mean 'demo'"),
        (["run", "gone.yaml"], "gone.yaml is no file"),
        (["run", "demo", "--set", "seed"], "KEY=VALUE"),
        (["run", "demo", "--out", "/dev/null/out"], "cannot write to /dev/null/out"),
        (["run", "demo", "--cpus-per-run", "nan"], "--cpus-per-run nan"),
        (["run", "demo", "--gpus-per-run", "-1"], "--gpus-per-run -1"),
        (["run", "demo", "--max-concurrent", "0"], "give 1 or more"),
        (["run", "demo", "--address", "head"], "HOST:PORT"),
        (["train", "--set", "seed=[0,1]"], "makes one run"),
        (["status", "."], "not a results folder"),
        (["report", "nowhere"], "not a results folder"),
    ],
)
def test_bad_options(cli, arguments, says):
    status, output = cli(*arguments)
    assert status == 2
    assert says in output


def test_missing_data_says_where_to_put_it(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("torchvision.datasets.MNIST.mirrors", [(tmp_path / "gone").as_uri() + "/"])
    status, output = cli("run", "demo", "--set", "dataset=mnist", "--data-dir", "my data")
    assert status == 2
    assert str(tmp_path / "my data" / "MNIST" / "raw") in output
    assert not list(tmp_path.glob("results/sweeps/*"))


def test_included_sweeps_share_runs_and_all_take_set(cli, tmp_path):
    (tmp_path / "one.yaml").write_text("grid: {method: [pu, cgan-a]}")
    (tmp_path / "two.yaml").write_text("grid: {method: [pu, cgan-p]}")
    (tmp_path / "both.yaml").write_text("include: [one.yaml, two.yaml]")
    assert "both: 3 runs" in cli("plan", "both.yaml")[1]
    assert "both: 6 runs" in cli("plan", "both.yaml", "--set", "seed=[4,5]")[1]
    (tmp_path / "two.yaml").write_text("include: both.yaml")
    status, output = cli("plan", "both.yaml")
    assert status == 2 and "includes itself" in output


def test_paper_is_its_five_studies(cli):
    def ids(name):
        return {line.split()[2] for line in cli("plan", name)[1].splitlines()[:-1]}

    names = ["positive-rate", "inception-score", "initial-accuracy", "unlabeled-data", "ablation"]
    studies = list(map(ids, names))
    assert ids("paper") == set().union(*studies)
    assert all(studies[0] & study for study in (studies[1], studies[2], studies[4]))


def test_ranges_and_arrays_from_python_are_axes():
    settings = {
        "seed": range(2),
        "steps": np.arange(5, 7),
        "gan.aux_weight": np.array([0.1, 2], np.float32),
        "pretrain.steps": np.int64(3),
    }
    sweep = load_sweep("demo", as_overrides(settings))
    assert sweep.base["pretrain.steps"] == 3
    assert (
        sweep.grids[0].items()
        >= {"seed": [0, 1], "steps": [5, 6], "gan.aux_weight": [0.1, 2]}.items()
    )
