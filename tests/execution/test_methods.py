"""The contract that every method keeps, in both recipes."""

import dataclasses
import math

import numpy as np
import pytest
import torch
from helpers import METHODS, TINY, digits, finish, job_for, new_task

from cnicgan import check_method
from cnicgan.execution.active_job import task_of
from cnicgan.planning.jobs import stages
from cnicgan.storage.formats import load_arrays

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
def test_the_contract_that_users_can_check(name):
    check_method(name)


@every_method
@both_recipes
def test_each_has_what_its_flags_say(name, recipe):
    method, job = METHODS[name], job_for(**TINY, method=name, recipe=recipe)
    task = new_task(job)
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
        assert np.allclose(matrix, np.eye(len(matrix)), atol=1e-4) == (name in ("cgan-a", "cgan-p"))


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
    monkeypatch.setattr("cnicgan.execution.runs.positives_alone", lambda *_: honest.data)
    outcome = finish(new_task(job, scrambled))
    assert (outcome.weights != expected.weights) == METHODS[name].sees_hidden_labels
    assert outcome.findings["metrics"] != expected.findings["metrics"]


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
@pytest.mark.parametrize("recipe", ["compact", "literal", "large"])
@pytest.mark.parametrize("method", ["cni-cgan", "rcgan-u", "cgan-a", "cgan-p", "no-gan"])
def test_cuda_replays_and_resumes_exactly(recipe, method):
    job = job_for(**TINY, recipe=recipe, method=method)
    shared = {need.kind: finish(new_task(need)).weights for need in job.needs}
    task = task_of(job)(job, digits(), shared, "cuda")
    for _ in range(13):
        task.advance()
    resumed = task_of(job)(job, digits(), shared, "cuda", task.checkpoint())
    assert finish(resumed).weights == finish(task).weights
    assert "eager" not in task.notes.machines[-1]
