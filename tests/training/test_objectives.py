"""The baselines' losses, against values worked by hand, and on the digits."""

import dataclasses
import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import TINY, finish, job_for, new_task, resumes_exactly

from cnicgan.nn.classifiers import Outputs
from cnicgan.nn.hardware import Hardware
from cnicgan.nn.learner import Learner
from cnicgan.parts.contracts import Problem
from cnicgan.training.cvir import Cvir
from cnicgan.training.objectives import Batch, naive, supervised, variational
from cnicgan.training.pretraining import Pretraining


def batch_of(on_p, on_u, **more):
    """One positive class. An image is its own score, so that a mixture's score is known."""

    def classify(scores):
        return Outputs(torch.stack([scores, torch.zeros_like(scores)], 1), None)

    images = torch.tensor([*on_p, *on_u], dtype=torch.float32, requires_grad=True)
    given = dict.fromkeys(field.name for field in dataclasses.fields(Batch)) | {
        "logits": classify(images).logits,
        "labels": torch.zeros(len(on_p), dtype=torch.long),
        "cross_entropy": "positives",
        "images": images,
        "classify": classify,
    }
    return Batch(**given | more)


# These scores are the probabilities 3/4, 1/2 and 1/4.
HIGH, EVEN, LOW = math.log(3), 0.0, -math.log(3)


def test_naive_takes_all_of_u_for_negative():
    expected = (-math.log(3 / 4) - (math.log(1 / 2) + math.log(3 / 4)) / 2) / 2
    assert naive(batch_of([HIGH], [EVEN, LOW])).item() == pytest.approx(expected)


def test_supervised_is_the_cross_entropy_of_all():
    batch = batch_of([HIGH], [LOW, LOW], hidden_labels=torch.tensor([0, 1]))
    assert supervised(batch).item() == pytest.approx(-math.log(3 / 4 * 1 / 4 * 3 / 4) / 3)


def test_vpu_is_the_variational_loss_with_its_regulariser():
    halfway = SimpleNamespace(beta=lambda *_: 0.5)
    batch = batch_of([HIGH], [LOW, EVEN], random=halfway)
    plain = math.log(3 / 8) - math.log(3 / 4)
    assert variational(batch, 0, 0.3).item() == pytest.approx(plain)
    # The mixture scores 1/2, and should score (1 + 1/4) / 2.
    assert variational(batch, 2, 0.3).item() == pytest.approx(plain + 2 * math.log(5 / 4) ** 2)


@pytest.mark.parametrize(
    ("progress", "expected"),
    [
        (0.0, -math.log(3 / 4) / 2 - math.log(1 / 4 * 1 / 2 * 3 / 4 * 3 / 4) / 8),
        (1.0, -math.log(3 / 4) / 4 - 3 / 4 * math.log(1 / 2 * 3 / 4 * 3 / 4) / 3),
    ],
)
def test_cvir_drops_the_share_of_u_with_the_highest_loss_after_its_warm_start(progress, expected):
    loss = Cvir(Problem(2, 1, 20, np.array([1]), None))
    loss.prior.fill_(0.25)
    indices = torch.tensor([1, 2, 3, 4, 6, 5])  # The last is held out.
    batch = batch_of([HIGH], [HIGH, EVEN, LOW, LOW, LOW], indices=indices, progress=progress)
    assert loss(batch).item() == pytest.approx(expected)


@pytest.mark.parametrize("prior", [0.2, 0.7])
def test_cvir_estimates_the_prior_from_held_out_scores(prior):
    loss, random = Cvir(Problem(2, 1, 50_000, np.arange(5000), None)), np.random.default_rng(0)
    for _ in range(100):
        scores = random.normal([[4] * 100, np.where(random.random(100) < prior, 4, -4)])
        loss.estimate([(torch.tensor(row), torch.ones(100, dtype=torch.bool)) for row in scores])
    assert loss.prior.item() == pytest.approx(prior, abs=0.04)


@pytest.mark.parametrize("name", ["vpu", "cvir", "naive", "supervised"])
def test_each_baseline_learns_resumes_and_reads_no_value(name):
    given = {"classifier.estimator": name, "classifier.cross_entropy": "positives"}
    task = new_task(job_for(**given, method="pu", positive_rate=0.2).needs[0])
    assert (task.data.hidden_labels is not None) == (name == "supervised")
    # Predicting `other` for all scores 0.5. Of P, naive's U has as much as of the negatives.
    assert finish(task).findings["pu_accuracy"] > {"supervised": 0.95}.get(name, 0.75)
    resumes_exactly(job_for(**TINY | given))
    assert Pretraining(task.config, task.data, Hardware(torch.device("meta"))).step(99)


def test_weight_decay_is_adamws_and_spares_the_biases():
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    groups = [
        {"params": [theirs.weight], "weight_decay": 0.5},
        {"params": [theirs.bias], "weight_decay": 0},
    ]
    learner, adamw = Learner(ours, 0.1, weight_decay=0.5), torch.optim.AdamW(groups, 0.1)
    learner.descend(ours(torch.ones(3)).square().sum())
    theirs(torch.ones(3)).square().sum().backward()
    adamw.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_batch_of_p_and_the_generators_labels_follow_the_shares_of_u():
    given = {"positive_classes": [0, 1], "positive_counts": [10, 50], "unlabeled_shares": [3, 1, 6]}
    training = new_task(job_for(**TINY | given, prior_shares="true")).training
    assert np.bincount(training.data.positive_labels).tolist() == [10, 50]
    assert np.bincount(training.data.positive_labels, training.chances) == pytest.approx(
        [0.75, 0.25], abs=0.01
    )
    assert training.label_shares() == pytest.approx([0.3, 0.1, 0.6], abs=0.01)
