"""The contract that every method keeps, in both recipes."""

import dataclasses
import math

import numpy as np
import pytest
import torch
from helpers import METHODS, TINY, digits, finish, job_for, new_task

from cnicgan.execution.active_job import task_of
from cnicgan.execution.runner import stages
from cnicgan.nn.hardware import Hardware
from cnicgan.parts.registry import SELECTORS, of_kind
from cnicgan.planning.settings import fields
from cnicgan.storage.formats import load_arrays
from cnicgan.training.alternation import Alternation

every_method = pytest.mark.parametrize("name", list(METHODS))
both_recipes = pytest.mark.parametrize("recipe", ["compact", "literal"])


def untimed(outcome):
    findings = {
        k: v for k, v in outcome.findings.items() if "seconds" not in k and k != "provenance"
    }
    return findings, outcome.weights, outcome.samples


EXTRAS = {
    "consistency.weight": 1,
    "consistency.batch_size": 8,
    "consistency.slack": 0.0,
    "pretrain.muon_rate": 0.05,
    "retrain.muon_rate": 0.01,
    "pretrain.average": 0.5,
    "pretrain.balanced": 0.5,
    "classifier.weight_decay": 0.1,
    "prior": "estimate",
    "prior_shares": "estimate",
    "estimate.steps": 3,
    "positive_count": 50,
}


def test_every_optional_stage_resumes_exactly():
    for job in stages(job_for(**TINY | EXTRAS)):
        task = new_task(job)
        while task.notes.step < task.steps * 2 // 3:
            task.advance()
        resumed = new_task(job, checkpoint=task.checkpoint())
        ours, theirs = (load_arrays(finish(each).weights) for each in (task, resumed))
        np.testing.assert_equal(ours[0], theirs[0])
        assert ours[1].get("prior") == theirs[1].get("prior")


def test_confidence_matters_only_where_there_are_generated_images():
    jobs = [job_for(**TINY | {"retrain.confidence": least}) for least in (0, 0.95)]
    ours, theirs = (load_arrays(finish(new_task(job)).weights)[0] for job in jobs)
    assert not np.array_equal(ours["classifier.head.weight"], theirs["classifier.head.weight"])
    control = job_for(**{"method": "no-gan", "retrain.confidence": 0.95})
    assert control.id == job_for(method="no-gan").id


@pytest.mark.parametrize(
    "setting", [name for name in EXTRAS if name not in ("estimate.steps", "positive_count")]
)
def test_every_option_reaches_the_classifier(setting):
    given = TINY | EXTRAS | {"method": "no-gan"}
    without = {name: value for name, value in given.items() if name != setting}
    jobs = [job_for(**given), job_for(**without)]
    ours, theirs = (load_arrays(finish(new_task(job)).weights)[0] for job in jobs)
    assert jobs[0].id != jobs[1].id
    assert not np.array_equal(ours["classifier.head.weight"], theirs["classifier.head.weight"])


@every_method
@both_recipes
def test_contract(name, recipe):
    method, job = METHODS[name], job_for(**TINY, method=name, recipe=recipe)
    task = new_task(job)
    while task.notes.step < min(13, task.steps):
        task.advance()
    checkpoint = task.checkpoint()
    outcome = finish(task)
    metrics, weights = outcome.findings["metrics"], load_arrays(outcome.weights)[0]

    assert all(math.isfinite(value) for value in metrics.values())
    assert ("pu_accuracy" in metrics) == method.has_classifier
    assert (
        ("generator_label_accuracy" in metrics) == ("inception_score" in metrics) == method.has_gan
    )
    assert (outcome.samples is not None) == method.has_gan
    assert (
        any("auxiliary_loss" in point for point in task.notes.curves) == method.has_auxiliary_loss
    )
    if method.has_classifier:
        pretrained = task.shared["pretrain"][0]["head.weight"]
        assert np.array_equal(weights["classifier.head.weight"], pretrained) != method.retrains
    if method.has_gan:
        matrix = np.array(outcome.findings["confusion"])
        assert len(matrix) == 5 + method.has_classifier
        assert matrix.sum(1) == pytest.approx(1, abs=1e-3)
        start = method.label_noise(task.config, len(matrix)).matrix().detach().numpy()
        assert np.allclose(matrix, start, atol=1e-4) == (name in ("cgan-a", "cgan-p"))
    if task.steps:
        assert untimed(finish(new_task(job, checkpoint=checkpoint))) == untimed(outcome)


@every_method
@pytest.mark.parametrize("recipe", ["compact", "literal", "best", "large"])
@pytest.mark.filterwarnings("ignore:.*copying from a non-meta parameter")
def test_a_step_never_waits_for_the_device(name, recipe):
    """On the meta device, reading any tensor's value raises."""
    filtered = {"retrain.confidence": 0.95} if recipe == "best" else {}
    task = new_task(job_for(**TINY | filtered, method=name, recipe=recipe))
    pretrained = (
        task.training.classifier.network.state_dict() if task.method.has_classifier else None
    )
    training = Alternation(
        task.config, task.method, task.data, pretrained, Hardware(torch.device("meta"))
    )
    losses = training.step(39)  # A round of any recipe ends here.
    assert bool(losses) == (name != "pu")
    assert all(loss.is_meta for loss in losses.values())


@every_method
def test_hidden_labels_do_not_reach_the_weights(name, monkeypatch):
    job = job_for(**TINY, method=name, holdout=0.2)
    honest = new_task(job)
    expected = finish(honest)

    random = np.random.default_rng(0)
    scrambled = dataclasses.replace(
        digits(),
        train_labels=random.permutation(digits().train_labels),
        test_labels=random.permutation(digits().test_labels),
    )
    monkeypatch.setattr(
        "cnicgan.execution.tasks.split",
        lambda *_: (honest.data, honest.classifier_evaluator.held),
    )
    outcome = finish(new_task(job, scrambled))
    assert outcome.weights == expected.weights
    assert outcome.findings["metrics"] != expected.findings["metrics"]


UNCHANGED = ("confusion.from_round_step", "classifier.architecture")  # No other value will do here.


def another_value(name, value):
    if isinstance(value, bool):
        return not value
    if name in SELECTORS:
        return next(other for other in of_kind(SELECTORS[name]) if other != value)
    if isinstance(value, str):
        return next(v for v in fields()[name].annotation.__args__ if v != value)
    if isinstance(value, tuple):
        return [another_value(name, item) for item in value]
    return value + 1 if isinstance(value, int) else value / 2 + 0.01


@every_method
def test_settings_left_out_of_an_id_do_not_change_the_result(name):
    given = TINY | {"method": name}
    job = job_for(**given)
    others = {
        setting: another_value(setting, value)
        for setting, value in job.settings.items()
        if ("." in setting or setting == "steps") and setting not in UNCHANGED
    }
    others["unlabeled_type"] = "type1"
    ignored = {
        s: value for s, value in others.items() if job_for(**given | {s: value}).id == job.id
    }
    assert ignored
    assert untimed(finish(new_task(job_for(**given | ignored)))) == untimed(finish(new_task(job)))


def test_bfloat16_trains_and_is_kept_on_resume():
    task = new_task(job_for(**TINY | {"steps": 4}, precision="bfloat16"))
    task.advance()
    shared = {need.kind: finish(new_task(need)).weights for need in task.job.needs}
    auto = dataclasses.replace(task.job, settings=task.job.settings | {"precision": "auto"})
    resumed = finish(task_of(auto)(auto, digits(), shared, "cpu", task.checkpoint()))
    assert resumed.findings["provenance"]["precision"] == "bfloat16"
    assert resumed.weights == finish(task).weights
    full = finish(new_task(job_for(**TINY | {"steps": 4}, precision="float32")))
    assert resumed.findings["curves"] != full.findings["curves"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@both_recipes
def test_cuda_resumes_exactly(recipe):
    job = job_for(**TINY, recipe=recipe)
    shared = {
        need.kind: finish(task_of(need)(need, digits(), {}, "cuda")).weights for need in job.needs
    }
    task = task_of(job)(job, digits(), shared, "cuda")
    for _ in range(13):
        task.advance()
    resumed = task_of(job)(job, digits(), shared, "cuda", task.checkpoint())
    assert finish(resumed).weights == finish(task).weights
