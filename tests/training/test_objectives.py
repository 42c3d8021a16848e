"""The baselines' losses, against values worked by hand, and on the digits."""

import dataclasses
import math

import numpy as np
import pytest
import torch
from helpers import TINY, finish, job_for, new_task, resumes_exactly

from cnicgan.nn.classifiers import Outputs
from cnicgan.nn.learner import Learner
from cnicgan.parts.contracts import Problem
from cnicgan.training.held_out import Naive, Variational
from cnicgan.training.objectives import Batch, cvir, dist_pu, dist_pu_with_mixup, supervised
from cnicgan.training.ted_n import TedN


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
        "indices": torch.tensor([1, 2, 3, 4, 6, 7][: len(images)]),  # None is held out.
    }
    return Batch(**given | more)


# These scores are the probabilities 3/4, 1/2 and 1/4.
HIGH, EVEN, LOW = math.log(3), 0.0, -math.log(3)
# The images 0, 5, 10 and 15 of U are held out, and the image 11 of P.
PROBLEM = Problem(2, 1, 20, np.array([1, 11]), None)


def test_naive_takes_all_of_u_for_negative():
    expected = (-math.log(3 / 4) - (math.log(1 / 2) + math.log(3 / 4)) / 2) / 2
    assert Naive(PROBLEM)(batch_of([HIGH], [EVEN, LOW])).item() == pytest.approx(expected)


def test_naive_takes_elkan_and_notos_threshold_from_held_out_positives():
    (loss := Naive(PROBLEM))(batch_of([HIGH, LOW], [EVEN], indices=torch.tensor([1, 11, 2])))
    c, g = 1 / 4, loss.threshold.sigmoid().item()
    assert (1 - c) / c * g / (1 - g) == pytest.approx(1 / 2)


def test_vpu_halves_the_largest_score_and_stops_when_held_out_positives_fall():
    loss, indices = Variational(PROBLEM, 0, 0.3), torch.tensor([1, 11, 5])
    loss.counts[1:] = loss.sums[1:] = 200.0
    loss(batch_of([HIGH, HIGH], [LOW], indices=indices))
    assert loss.threshold.sigmoid().item() == pytest.approx(3 / 8) and loss.is_sound
    for _ in range(200):
        loss(batch_of([HIGH, -9], [LOW], indices=indices))
    assert not loss.is_sound


def test_the_result_follows_a_validated_objective_only_while_it_is_sound():
    task = new_task(job_for(**TINY | {"classifier.estimator": "naive"}).needs[1])
    learner, objective = task.training.classifier, task.training.objective
    task.advance()
    shift = learner.ema.head.bias - learner.network.head.bias
    assert shift.tolist() == pytest.approx([0] * 5 + [objective.threshold.item()], abs=1e-6)
    kept = learner.ema.head.weight.clone()
    objective.lowest.fill_(-9)
    objective.counts.fill_(1)
    objective.sums.fill_(1)
    task.advance()
    assert torch.equal(learner.ema.head.weight, kept)


@pytest.mark.parametrize("objective", ["vpu", "naive"])
def test_beside_a_gan_a_validated_objective_sees_p_augmented_as_in_pretraining(objective):
    def augmented(**given):
        given = TINY | {"classifier.estimator": objective, "pretrain.augment": True} | given
        return new_task(job_for(**given)).training.draw(19).retrain.real.batch.augmentation

    assert augmented() is not None
    assert augmented(**{"retrain.augment": "generated"}) is None
    assert augmented(**{"classifier.estimator": "nnpu"}) is None


def test_dist_pus_second_stage_adds_mixup():
    drawn = {"share": torch.tensor(0.5), "partners": torch.tensor([1, 0])}
    first, second = (
        batch_of([HIGH], [LOW], prior=0.5, stage=s, drawn=drawn) for s in (False, True)
    )
    assert dist_pu_with_mixup(first, 0.1) == dist_pu(first, 0.1)
    # Both mixtures score 1/2, whose cross-entropy and entropy are log 2.
    added = dist_pu_with_mixup(second, 0.1) - dist_pu(second, 0.1)
    assert added.item() == pytest.approx((5 + 0.04) * math.log(2))


def test_supervised_is_the_cross_entropy_of_all():
    batch = batch_of([HIGH], [LOW, LOW], hidden_labels=torch.tensor([0, 1]))
    assert supervised(batch).item() == pytest.approx(-math.log(3 / 4 * 1 / 4 * 3 / 4) / 3)


def test_vpu_is_the_variational_loss_with_its_regulariser():
    batch = batch_of([HIGH], [LOW, EVEN], drawn={"share": torch.tensor(0.5)})
    plain = math.log(3 / 8) - math.log(3 / 4)
    assert Variational(PROBLEM, 0, 0.3)(batch).item() == pytest.approx(plain)
    # The mixture scores 1/2, and should score (1 + 1/4) / 2.
    assert Variational(PROBLEM, 2, 0.3)(batch).item() == pytest.approx(
        plain + 2 * math.log(5 / 4) ** 2
    )


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        (False, -math.log(3 / 4) / 2 - math.log(1 / 4 * 1 / 2 * 3 / 4 * 3 / 4) / 8),
        (True, -math.log(3 / 4) / 2 - math.log(1 / 2 * 3 / 4 * 3 / 4) / 6),
    ],
)
def test_cvir_drops_the_share_of_u_with_the_highest_loss_after_its_warm_start(stage, expected):
    batch = batch_of([HIGH], [HIGH, EVEN, LOW, LOW], prior=0.25, stage=stage)
    assert cvir(batch).item() == pytest.approx(expected)


@pytest.mark.parametrize("prior", [0.2, 0.7])
def test_ted_n_estimates_the_prior_from_held_out_scores(prior):
    loss, random = TedN(Problem(2, 1, 50_000, np.arange(5000), None)), np.random.default_rng(0)
    for _ in range(100):
        scores = random.normal([[4] * 100, np.where(random.random(100) < prior, 4, -4)])
        loss.estimate([(torch.tensor(row), torch.ones(100, dtype=torch.bool)) for row in scores])
    assert loss.prior.item() == pytest.approx(prior, abs=0.04)


@pytest.mark.parametrize("name", ["vpu", "cvir", "ted-n", "dist-pu-mixup", "naive", "supervised"])
def test_each_baseline_learns_and_resumes(name):
    given = {"classifier.estimator": name, "classifier.cross_entropy": "positives"}
    task = new_task(job_for(**given, method="pu", positive_rate=0.2))
    assert (task.data.hidden_labels is not None) == (name == "supervised")
    # Predicting `other` for all scores 0.5. Of P, naive's U has as much as of the negatives.
    assert finish(task).findings["metrics"]["pu_accuracy"] > {"supervised": 0.95}.get(name, 0.75)
    resumes_exactly(job_for(**TINY | given))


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
    assert training.labels.shares == pytest.approx([0.3, 0.1, 0.6], abs=0.01)
