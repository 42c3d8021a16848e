"""A step's operations, recorded on a CPU and played with later steps' draws, as a CUDA graph is."""

import numpy as np
import pytest
import torch
from helpers import TINY, finish, job_for, new_task
from test_methods import EXTRAS

import cnicgan
from cnicgan.errors import Notice
from cnicgan.execution.runner import stages
from cnicgan.nn.hardware import Hardware
from cnicgan.storage.formats import load_arrays

DECAYING = TINY | {"pretrain.decay": True, "retrain.decay": True}


def replayed(job):
    """The task, once it has ended with the eager weights."""
    task = new_task(job)
    task.replay_steps()
    ours, theirs = (load_arrays(finish(each).weights)[0] for each in (task, new_task(job)))
    np.testing.assert_equal(ours, theirs)
    return task


def assert_played(task):
    assert "eager" not in task.notes.machines[-1] and max(task.replay.seen.values()) > 3


def test_every_kind_of_job_is_played():
    for job in stages(
        job_for(**DECAYING | EXTRAS | {"estimate.steps": 5, "retrain.confidence": 0.2})
    ):
        assert_played(replayed(job))


@pytest.mark.parametrize(
    "given",
    [
        {"recipe": "literal", "retrain.every": 5, "steps": 50},
        {"recipe": "large", "retrain.every": 1},
        {"gan.mislabel": 0.3, "gan.labels": "predicted", "precision": "bfloat16"},
    ],
)
def test_every_recipe_is_played(given):
    assert_played(replayed(job_for(**DECAYING | given)))


@pytest.mark.parametrize(
    "name", ["upu", "dist-pu-mixup", "vpu", "cvir", "ted-n", "naive", "supervised"]
)
def test_every_objective_is_played(name):
    job = job_for(**DECAYING | {"classifier.estimator": name, "method": "pu"})
    assert_played(replayed(job.needs[0]))


def test_a_frozen_learning_rate_is_found_and_the_job_goes_on_eagerly(monkeypatch):
    monkeypatch.setattr(Hardware, "number", lambda self, value: value)
    with pytest.warns(Notice, match="a replayed step gives another") as said:
        task = replayed(job_for(**DECAYING, method="pu").needs[0])
    assert task.replay.is_eager and len(said) == 1


@pytest.mark.parametrize(
    ("allowed", "reason"), [(False, "does not set `can_be_replayed`"), (True, "is read in Python")]
)
def test_a_users_part_runs_eagerly_unless_it_can_be_replayed(allowed, reason):
    @cnicgan.register
    class Peeking(cnicgan.Objective):
        name, can_be_replayed = "peeking", allowed

        def build(self, problem, settings):
            return lambda batch: batch.class_loss * batch.class_loss.item()

    with pytest.warns(Notice, match=reason):
        replayed(job_for(**TINY | {"classifier.estimator": "peeking"}, method="pu").needs[0])


def test_a_run_that_is_resumed_under_replay_ends_with_the_same_weights():
    first = new_task(job := job_for(**DECAYING))
    first.replay_steps()
    for _ in range(13):
        first.advance()
    resumed = new_task(job, checkpoint=first.checkpoint())
    resumed.replay_steps()
    assert finish(resumed).weights == finish(first).weights


def test_float32_convolutions_are_not_rounded_to_tf32():
    torch.backends.cudnn.allow_tf32 = True
    seen = []

    @cnicgan.register
    class Looking(cnicgan.Method):
        name, has_gan, revision = "looking", False, 1

        def set_up(self):
            seen.append(torch.backends.cudnn.allow_tf32)

    cnicgan.train(TINY | {"method": "looking"})
    assert seen == [False] and torch.backends.cudnn.allow_tf32
