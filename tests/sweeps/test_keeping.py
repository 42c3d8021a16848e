"""Living with a results folder: what it keeps of a sweep, and taking one out."""

import io
import shutil
from pathlib import Path

import pytest
from helpers import records

from cnicgan.storage.folder import ResultsFolder
from cnicgan_analysis.cells import cells_of
from cnicgan_analysis.results import Results
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


def test_a_colleague_can_run_a_sweep_again_from_the_folder_alone(tmp_path):
    study = Path(shutil.copytree(EXAMPLES, tmp_path / "study"))
    (study / "quick.yaml").write_text("extends: best\nbase: {steps: 5}")
    (study / "quicker.yaml").write_text(
        "extends: quick.yaml\ndatasets: {digits: {pretrain.steps: 3}}"
    )
    (study / "s.yaml").write_text(
        "plugins: [own-loss.py, own-network.py]\n"
        "base: {classifier: {estimator: steady, architecture: resnet}, resnet.blocks: [1, 2]}\n"
        "grid: {recipe: [quicker.yaml, best], positive_classes: [[1], [2, 3]]}  # A comment."
    )
    plan = make_plan(load_sweep(str(study / "s.yaml"), ["seed=[3,4]"]), tmp_path)
    plan.write_manifests(ResultsFolder(tmp_path / "results"), "")
    shutil.rmtree(study)
    (kept,) = (tmp_path / "results").rename(tmp_path / "moved").glob("sweeps/*/s.yaml")
    assert make_plan(load_sweep(str(kept)), tmp_path).runs.keys() == plan.runs.keys()
    assert len(plan.runs) == 8 and "# A comment." in kept.with_name("as-written.txt").read_text()


def test_an_edit_outdates_what_any_command_made_of_the_file_but_an_option_does_not(tmp_path):
    def seeds_after(text, *overrides):
        (file := tmp_path / "s.yaml").write_text(text)
        plan = make_plan(load_sweep(str(file), overrides), tmp_path)
        plan.write_manifests(ResultsFolder(tmp_path / "results"), f"cnicgan run s.yaml {overrides}")
        return sorted(r.seed for c in cells_of(Results(tmp_path / "results").frame) for r in c.runs)

    assert seeds_after("base: {steps: 5}", "seed=1") == [1]
    assert seeds_after("base: {steps: 5}  # The same.", "seed=2") == [1, 2]
    assert seeds_after("base: {steps: 6}") == [0]


@pytest.fixture
def seeds_left(invent, tmp_path):
    invent("one", [0.9] * 3, seed=[0, 1, 9])
    invent("one", [], seed=[0, 1])
    invent("two", [0.9] * 2, seed=[1, 2])
    return lambda: sorted(r["settings"]["seed"] for r in records(tmp_path / "results").values())


@pytest.mark.parametrize(
    ("what", "answer", "left"),
    [
        ("two", "y", [0, 1, 9]),
        ("one.yaml", "y", [1, 2]),
        ("--unneeded", "y", [0, 1, 2]),
        ("one", "n", [0, 1, 2, 9]),
        ("one", "\n", [0, 1, 2, 9]),
        ("one", "", [0, 1, 2, 9]),
    ],
)
def test_remove_lists_asks_and_spares_what_another_sweep_needs(
    cli, monkeypatch, seeds_left, what, answer, left
):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    output = cli("remove", "results", what)[1]
    assert (
        "mnist cni-cgan 0.2% seed" in output
        and "seed 1" not in output
        and "to the trash?" in output
    )
    assert seeds_left() == left
    assert " 0 to do" in cli("status", "results")[1]


def test_remove_leaves_a_users_own_file_in_a_runs_folder(cli, tmp_path, seeds_left):
    notes = [place / "notes.txt" for place in tmp_path.glob("results/runs/*")]
    for file in notes:
        file.write_text("mine")
    assert cli("remove", "results", "three", "--yes")[0] == cli("remove", "results")[0] == 2
    assert cli("remove", "results", "one", "two", "--yes")[0] == 0
    assert seeds_left() == [] and all(file.exists() for file in notes)
