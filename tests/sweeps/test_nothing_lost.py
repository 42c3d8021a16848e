"""What `remove` chooses, the trash, and files that the user has edited."""

import shutil

import numpy as np
import pytest
from helpers import as_options, digits, records, write_sweep

import cnicgan
from cnicgan.planning.records import record_of
from cnicgan.storage.folder import ResultsFolder
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import load_sweep

QUICK = {"method": "pu", "pretrain.steps": 3}


@pytest.fixture
def pretend(tmp_path):
    """Leaves what `cnicgan run` would, with invented numbers. Gives the runs' ids."""

    def pretend(name, *overrides, base=None, **sections):
        (file := tmp_path / name).parent.mkdir(exist_ok=True)
        plan = make_plan(load_sweep(str(write_sweep(file, base, **sections)), overrides), tmp_path)
        (folder := ResultsFolder(tmp_path / "results")).write("format.json", {})
        plan.take_free_names(folder)
        sets = "".join(f" --set {override}" for override in overrides)
        plan.write_manifests(folder, f"cnicgan run {name}{sets}")
        for point in plan.points:
            findings = {"metrics": {"pu_accuracy": 0.5}, "curves": []}
            folder.save_record(record_of(point.job, "done", findings))
        return set(plan.runs)

    return pretend


def files_in(place):
    """Without the trash, and without results.csv and its checksum, which are made again."""
    return {
        file.relative_to(place): file.read_bytes()
        for file in place.rglob("*")
        if file.is_file()
        and file.parent != place
        and file.relative_to(place).parts[0] not in ("trash", "checksums")
    }


def test_restore_brings_back_each_removal_in_turn_until_the_trash_is_emptied(
    cli, pretend, tmp_path
):
    pretend("a.yaml", grid={"seed": [0, 1]})
    pretend("b.yaml", grid={"seed": [1, 2]})
    results, states = tmp_path / "results", []
    for name in "ab":
        states.append(files_in(results))
        assert "The trash holds" in cli("remove", "results", name, "--yes")[1]
    assert not records(results) and "The trash holds" in cli("status", "results")[1]
    for state in reversed(states):
        assert cli("restore", "results")[0] == 0
        assert files_in(results) == state
    cli("remove", "results", "a", "--yes")
    assert cli("trash", "results", "--empty")[0] == 0
    assert cli("restore", "results")[0] == 2 and len(records(results)) == 2


@pytest.mark.parametrize("successor", ["a/idea.yaml", "b/idea.yaml"])
def test_a_restored_sweep_and_the_one_that_took_its_name_are_both_there(
    cli, pretend, tmp_path, successor
):
    removed = pretend("a/idea.yaml", grid={"seed": [0, 1]})
    cli("remove", "results", "idea", "--yes")
    later = pretend(successor, grid={"seed": [2, 3, 4]})
    assert "comes back as idea (2)" in cli("restore", "results")[1]
    said = cli("status", "results")[1]
    assert "idea: 3 runs: 3 done" in said and "idea (2): 2 runs: 2 done" in said
    for name, seeds in {"idea": "[2, 3, 4]", "idea (2)": "[0, 1]"}.items():
        assert seeds in (tmp_path / f"results/sweeps/{name}.yaml").read_text()
    assert cli("remove", "results", successor, "--yes")[0] == 0
    assert records(tmp_path / "results").keys() == removed != later


def test_a_restored_sweep_keeps_its_name_if_it_was_only_run_again_or_outdated(cli, pretend):
    for removal, steps in (("idea", 5), ("--unneeded", 6)):
        pretend("idea.yaml", base={"steps": 5})
        pretend("idea.yaml", base={"steps": steps})
        assert "Removed" in cli("remove", "results", removal, "--yes")[1]
        pretend("idea.yaml", base={"steps": steps})
        assert cli("restore", "results")[0] == 0
        assert cli("status", "results")[1].count("idea") == 1


def test_a_file_is_told_from_its_namesake(cli, pretend, tmp_path):
    kept = pretend("a/idea.yaml", grid={"seed": [0]})
    (tmp_path / "b").mkdir()
    write_sweep(tmp_path / "b/idea.yaml", grid={"seed": [1]})
    status, output = cli("remove", "results", "b/idea.yaml", "--yes")
    assert status == 2 and "has not been run here" in output
    pretend("b/idea.yaml", grid={"seed": [1]})
    assert cli("remove", "results", "b/idea.yaml", "--yes")[0] == 0
    assert records(tmp_path / "results").keys() == kept


def test_two_searches_that_differ_in_a_range_are_two(cli, pretend, tmp_path):
    for name, high in {"narrow": 1, "wide": 9}.items():
        space = {"gan.aux_weight": {"low": 0.5, "high": high}}
        pretend(f"{name}.yaml", search={"trials": 2, "objective": "proxy_auc", "space": space})
    assert all(f"{name}: 2 runs" in cli("status", "results")[1] for name in ("narrow", "wide"))
    cli("remove", "results", "narrow", "--yes")
    assert "wide: 2 runs" in (said := cli("status", "results")[1]) and "narrow" not in said


def test_unneeded_takes_only_what_an_edit_has_outdated(cli, pretend, tmp_path):
    outdated = pretend("s.yaml", base={"steps": 5})
    pretend("s.yaml", "seed=7", base={"steps": 5})
    pretend("s.yaml", base={"steps": 6})
    cnicgan.train(QUICK, out="results")
    for first in (0, 9):
        data = digits()
        np.savez(
            "data.npz",
            **{"x_train": data.train_images[first:], "y_train": data.train_labels[first:]},
            **{"x_test": data.test_images, "y_test": data.test_labels},
        )
        pretend("own.yaml", base={"dataset": "data.npz"})
    before = records(tmp_path / "results").keys()
    assert len(before) == 6 and cli("remove", "results", "--unneeded", "--yes")[0] == 0
    assert before - records(tmp_path / "results").keys() == outdated


def test_nothing_is_removed_while_a_manifest_is_damaged(cli, pretend, tmp_path):
    pretend("a.yaml")
    pretend("b.yaml")
    next(tmp_path.glob("results/sweeps/a.*.json")).write_text("{")
    for what in ("--unneeded", "b"):
        status, output = cli("remove", "results", what, "--yes")
        assert status == 2 and "is damaged" in output
    assert len(records(tmp_path / "results")) == 1


def test_a_users_notes_beside_a_kept_sweep_stay(cli, pretend, tmp_path):
    pretend("s.yaml")
    (kept,) = tmp_path.glob("results/sweeps/*/s.yaml")
    kept.with_name("notes.md").write_text("mine")
    pretend("s.yaml")
    cli("remove", "results", "s", "--yes")
    assert [file.name for file in kept.parent.iterdir()] == ["notes.md"]


def test_an_edited_file_of_the_report_is_the_users(cli, tmp_path):
    cli("train", *as_options(QUICK))
    cli("report", "results")
    table = tmp_path / "results/report/table1.tex"
    original = shutil.copy(table, tmp_path / "original.tex").read_text()
    table.write_text(original + "% mine\n")
    assert "had been edited" in cli("report", "results")[1]
    assert table.with_name("table1.edited.tex").read_text() == original + "% mine\n"
    assert table.read_text() == original
