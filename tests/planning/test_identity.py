"""An id covers exactly what its job reads."""

import importlib
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import METHODS, TINY, as_options, digits, finish, job_for, new_task, records
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import cnicgan
from cnicgan import InputError, RunError
from cnicgan.parts.plugins import load_plugins
from cnicgan.parts.registry import SELECTORS, of_kind
from cnicgan.planning.jobs import run_job
from cnicgan.planning.resolve import Resolver
from cnicgan.planning.settings import fields, parse
from cnicgan.storage.formats import load_arrays

SHORT = TINY | {"steps": 8, "pretrain.steps": 6, "oracle.steps": 2, "gan.aux_threshold": 1.0}
QUICK = {"method": "pu", "pretrain.steps": 3}
# The problem has tests of its own, and the last two take no other value by themselves.
FIXED = ("confusion.from_round_step", "classifier.architecture")
SETTINGS = [name for name in fields() if "." in name and name not in FIXED] + ["steps"]
LOSS = """
from cnicgan import Objective, register
{imports}

@register
class Mine(Objective):
    name = "mine"
    {declared}
    def build(self, problem, settings):
        return lambda batch: batch.class_loss + {weight} * batch.unlabeled_scores.sigmoid().mean()
"""
MINE = QUICK | {"classifier.estimator": "mine"}


def another_value(name, value):
    if isinstance(value, bool):
        return not value
    if name in SELECTORS:
        return [other for other in of_kind(SELECTORS[name]) if other != value][-1]
    if isinstance(value, str):
        return [v for v in fields()[name].annotation.__args__ if v != value][-1]
    if isinstance(value, tuple):
        return [another_value(name, item) for item in value]
    if value and name.endswith(("start", "threshold")):
        return value / 4
    return value + 1 if isinstance(value, int) else value / 2 + 0.3


def outputs(job):
    outcome = finish(new_task(job))
    weights = {name: array.tobytes() for name, array in load_arrays(outcome.weights)[0].items()}
    return weights, outcome.findings["metrics"], outcome.findings["curves"]


@settings(max_examples=25)
@given(
    st.sampled_from(list(METHODS)), st.sampled_from(["compact", "best"]), st.sampled_from(SETTINGS)
)
def test_an_id_changes_if_and_only_if_the_result_does(method, recipe, name):
    # A label that is drawn from an identity C is its expectation. Only the rounding may differ.
    assume(name != "gan.noisy_label" or method not in ("cgan-p", "cgan-a"))
    given = SHORT | {"method": method, "recipe": recipe}
    job = job_for(**given)
    try:
        other = job_for(**given | {name: another_value(name, job.given[name])})
    except InputError:
        assume(False)
    assert (job.id == other.id) == (outputs(job) == outputs(other))


def test_a_part_cannot_read_a_setting_outside_its_id():
    class Curious(cnicgan.Method):
        name, has_gan = "curious", False

        def set_up(self):
            self.rate = self.run.config.gan.learning_rate

    cnicgan.register(Curious)
    with pytest.raises(RunError, match="'learning_rate' of GanSettings is not in this job's id"):
        cnicgan.train(SHORT | {"method": "curious"})
    Curious.uses = ["gan.learning_rate"]
    cnicgan.train(SHORT | {"method": "curious"})
    assert job_for(method="curious").id != job_for(method="curious", **{"gan.learning_rate": 1}).id


@pytest.mark.parametrize("has_known_negatives", [False, True])
def test_augmentation_counts_where_known_negatives_get_it(has_known_negatives):
    info = replace(job_for().dataset, known_negatives=has_known_negatives)
    resolve = Resolver(lambda _: info)
    ids = {run_job(resolve(parse(QUICK | {"augment.zoom": zoom}))).id for zoom in (0.12, 0.5)}
    assert len(ids) == 1 + has_known_negatives


def trained(*plugins):
    model = cnicgan.train(MINE, out="results", plugins=plugins)
    return model.predict_proba(digits().test_images[:2]).tolist()


def test_an_edit_to_a_package_that_a_plugin_imports_makes_a_new_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/__init__.py").touch()
    imports = "from lab.numbers import WEIGHT"
    (tmp_path / "p.py").write_text(LOSS.format(imports=imports, declared="", weight="WEIGHT"))
    found = []
    for weight in (1, -30, 1):
        (tmp_path / "lab/numbers.py").write_text(f"WEIGHT = {weight}")
        found.append(trained("p.py"))
    assert found[0] == found[2] != found[1] and len(records(tmp_path / "results")) == 2


def test_a_declared_file_is_hashed_and_travels_with_the_plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    weight = 'float(Path(__file__).with_name("weight.txt").read_text())'
    source = LOSS.format(
        imports="from pathlib import Path", declared='files = ["weight.txt"]', weight=weight
    )
    (tmp_path / "p.py").write_text(source)
    found = []
    for text in ("1", "-30"):
        (tmp_path / "weight.txt").write_text(text)
        found.append(trained("p.py"))
    assert found[0] != found[1]
    assert load_plugins(["p.py"])[0].files["weight.txt"] == b"-30"


def test_a_reloaded_helper_of_a_class_from_python_makes_a_new_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "my_helper.py").write_text("def weight(): return 1")
    source = LOSS.format(imports="import my_helper", declared="", weight="my_helper.weight()")
    (tmp_path / "my_loss.py").write_text(source)
    importlib.import_module("my_loss")
    first = trained()
    (tmp_path / "my_helper.py").write_text("def weight(): return -30")
    assert trained() == first  # What is loaded has not changed.
    importlib.reload(sys.modules["my_helper"])
    assert trained() != first and len(records(tmp_path / "results")) == 2
    del sys.modules["my_helper"], sys.modules["my_loss"]


def test_a_method_from_python_needs_no_revision():
    ids = set()
    for weight in (1.0, 2.0, 1.0):

        @cnicgan.register
        class Weighted(cnicgan.CniCgan):
            name = "weighted"

            def weigh(self, fake, weight=weight):
                return fake.labels * 0 + weight

        ids.add(job_for(method="weighted").id)
    assert len(ids) == 2


@pytest.mark.parametrize(
    "change", [{"evaluation.samples": 200}, {"oracle.steps": 3}, {"test_negative_classes": [9]}]
)
def test_another_way_of_scoring_trains_nothing_and_gives_a_fresh_runs_numbers(
    cli, tmp_path, change
):
    assert cli("train", *as_options(SHORT))[0] == 0
    (first,) = records(tmp_path / "results")
    assert f"with the weights of {first}" in cli("train", *as_options(SHORT | change))[1]
    fresh = job_for(**SHORT | change)
    expected = finish(new_task(fresh))
    assert records(tmp_path / "results")[fresh.id]["metrics"] == expected.findings["metrics"]
    stored = (tmp_path / "results/runs" / fresh.id / "weights.safetensors").read_bytes()
    np.testing.assert_equal(load_arrays(stored)[0], load_arrays(expected.weights)[0])


@pytest.mark.parametrize(
    ("given", "unused"),
    [
        ({"retrain.start": 1}, {"retrain.learning_rate": 0.5}),
        ({"confusion.start": 1}, {"confusion.momentum": 0.5}),
        ({"gan.aux_start": 1}, {"gan.aux_weight": 1}),
        ({}, {"augment.hue": 0.5, "strong.zoom": 0.5, "gan.mislabel_by": "brightness"}),
    ],
)
def test_a_setting_that_the_run_never_uses_leaves_its_id(given, unused):
    assert job_for(**given).id == job_for(**given | unused).id
