"""A step's operations, recorded on a CPU and played with later steps' draws, as a CUDA graph is."""

import gc
import weakref
from contextlib import contextmanager

import numpy as np
import pytest
import torch
from helpers import TINY, digits, finish, job_for, new_task
from test_methods import EXTRAS

import cnicgan
from cnicgan.errors import Notice
from cnicgan.execution import checkpointing
from cnicgan.execution.active_job import Task
from cnicgan.execution.checkpointing import work
from cnicgan.execution.runner import MemoryStore, Runner
from cnicgan.nn.graphs import CudaGraph
from cnicgan.nn.hardware import Hardware
from cnicgan.planning.jobs import stages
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
        {"recipe": "large", "retrain.every": 1, "neighbours.count": 0},
        {"recipe": "large", "retrain.every": 1, "neighbours.least_agreement": 0},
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


def test_a_student_is_played():
    given = {"neighbours.count": 5, "neighbours.least_agreement": 0, "pretrain.augment": True}
    assert_played(replayed(job_for(**DECAYING | given, method="pu").needs[0]))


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


def updates_of(job, device="cpu", replay=False):
    return work(job, digits(), MemoryStore(), device, lambda progress: False, 99, replay)


@pytest.fixture
def without_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def tasks(monkeypatch):
    """Weak references to the tasks that `work` makes. Their CPU passes for a card when it asks."""
    made, resume = [], checkpointing._resume

    def remembered(*arguments):
        made.append(weakref.ref(task := resume(*arguments)))
        return task

    monkeypatch.setattr(checkpointing, "_resume", remembered)
    monkeypatch.setattr(Hardware, "is_gpu", True)
    return made


@pytest.mark.parametrize("asked", [False, True])
def test_steps_are_replayed_only_when_asked(tasks, asked):
    updates = updates_of(job_for(**TINY, method="pu").needs[0], replay=asked)
    assert next(updates).state == "done"
    assert (tasks[0]().replay is not None) == asked


@pytest.mark.parametrize("ending", ["done", "pruned", "failed"])
def test_a_jobs_graphs_are_freed_as_it_ends_and_its_task_does_not_linger(
    tasks, without_collector, monkeypatch, ending
):
    store, job = MemoryStore(), job_for(**TINY | {"method": "no-gan", "retrain.start": 0})
    Runner(store, "cpu").carry_out(job.needs[0], digits())
    updates = work(job, digits(), store, "cpu", lambda progress: False, 99, replay=True)
    while next(updates).findings["curves"][-1]["step"] < 10:
        pass
    graphs = [captured.graph for captured in tasks[-1]().replay.graphs.values()]
    assert graphs and all(graph.operations for graph in graphs)
    if ending == "failed":
        monkeypatch.setattr(Task, "advance", lambda self: 1 / 0)
    if ending == "pruned":
        updates.close()
    else:
        assert next(update for update in updates if update.state != "running").state == ending
    assert not any(graph.operations for graph in graphs)
    del updates
    assert tasks[-1]() is None


def test_a_failed_capture_restores_the_stream_and_the_collector_and_names_the_first_cause(
    monkeypatch,
):
    """With a stand-in that does what `torch.cuda.graph` does when ending a capture fails."""
    streams, collecting = ["default"], []

    @contextmanager
    def capture(*arguments, **options):
        streams.append("capture")
        try:
            yield
        finally:
            raise RuntimeError("operation failed due to a previous error during capture")

    def reads_a_value():
        collecting.append(gc.isenabled())
        raise RuntimeError("operation not permitted when stream is capturing")

    monkeypatch.setattr(torch.cuda, "CUDAGraph", object)
    monkeypatch.setattr(torch.cuda, "graph", capture)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: streams[-1])
    monkeypatch.setattr(torch.cuda, "set_stream", streams.append)
    with pytest.raises(RuntimeError, match="not permitted"):
        CudaGraph(reads_a_value, pool=None)
    assert streams[-1] == "default" and collecting == [False] and gc.isenabled()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_forty_jobs_on_cuda_are_replayed_and_leave_no_memory_behind():
    held = []
    for seed in range(40):
        *_, end = updates_of(job_for(**TINY, method="pu", seed=seed).needs[0], "cuda", replay=True)
        assert end.state == "done" and "eager" not in end.findings["provenance"]["machines"][-1]
        gc.collect()
        held.append(torch.cuda.memory_allocated())
    assert held[-1] <= max(held[:3])
