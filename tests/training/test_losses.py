import pytest
import torch
import torch.nn.functional as F

from cnicgan import InputError, PURisk
from cnicgan.config import ClassifierSettings as Settings
from cnicgan.parts.contracts import Objective
from cnicgan.parts.registry import find
from cnicgan.training.algorithm import (
    auxiliary_loss,
    generated_loss,
    gradient_penalty,
)
from cnicgan.training.losses import Risk
from cnicgan.training.objectives import Scored, balanced, non_negative


def pu_risk(positive, labels, unlabeled, prior, settings, objective=None):
    part = find(Objective, settings.estimator)
    scored = Scored(torch.cat([positive, unlabeled]), labels, prior, settings.cross_entropy)
    return Risk.of((objective or part.build(None, settings))(scored))


WORKED = [
    ([2, -1], [0.5, -0.5, 1], 0.517124, [-0.041997, -0.078645], [0.078335, 0.078335, 0.065537]),
    ([2, 1], [-2, -3, -1], 0.077629, [0.020999, 0.039322], [-0.034998, -0.015059, -0.065537]),
]


@pytest.mark.parametrize(("on_p", "on_u", "value", "slope_p", "slope_u"), WORKED)
def test_risk_and_gradients_equal_the_worked_values(on_p, on_u, value, slope_p, slope_u):
    scores = [torch.tensor(h, dtype=torch.float64, requires_grad=True) for h in (on_p, on_u)]
    positive, unlabeled = (torch.stack([h, torch.zeros_like(h)], 1) for h in scores)
    # With one positive class, the cross-entropy among the positives is zero.
    risk = pu_risk(
        positive,
        torch.zeros(2, dtype=torch.long),
        unlabeled,
        0.4,
        Settings(cross_entropy="positives"),
    )
    risk.objective.backward()
    assert risk.value.item() == pytest.approx(value, abs=1e-6)
    assert scores[0].grad.tolist() == pytest.approx(slope_p, abs=1e-6)
    assert scores[1].grad.tolist() == pytest.approx(slope_u, abs=1e-6)


@pytest.mark.parametrize(("over", "chance"), [("all", 2 / 10), ("positives", 2 / 8)])
def test_multi_class_risk_sums_the_positive_classes(over, chance):
    positive, unlabeled = torch.tensor([[2.0, 6, 2]]).log(), torch.tensor([[1.0, 2, 1]]).log()
    risk = pu_risk(positive, torch.tensor([0]), unlabeled, 0.5, Settings(cross_entropy=over))
    expected = 0.5 * 0.2 - torch.tensor(chance).log() + (0.75 - 0.5 * 0.8)
    assert risk.value.item() == pytest.approx(expected.item())


def test_auxiliary_loss_weighs_the_classes_present_alike():
    logits = torch.tensor([[0.9, 0.05, 0.05], [0.7, 0.2, 0.1], [0.6, 0.2, 0.2]]).log()
    intended = torch.tensor([0, 0, 1])
    assert auxiliary_loss(logits, intended, 0.75).item() == pytest.approx(0.75 - (0.8 + 0.2) / 2)
    assert auxiliary_loss(logits, intended, 0.4).item() == 0


def test_gradient_penalty_of_a_linear_critic():
    images = torch.randn(4, 2, requires_grad=True)
    scores = F.linear(images, torch.tensor([[3.0, 4.0]]))
    assert gradient_penalty(scores, images).item() == pytest.approx((5 - 1) ** 2)


# By hand, for the second row above: sigmoid(h) averages 0.805928 on P and 0.145190 on U, where its
# entropy averages 0.379467.
@pytest.mark.parametrize(
    ("estimator", "value", "slope_p"),
    [
        # π·0.194072 + 0.145190 − π·0.805928, which is not clipped at zero
        ("upu", -0.099552, [-0.041997, -0.078645]),
        # 2π·|0.805928 − 1| + |0.145190 − π| + μ·0.379467
        ("dist-pu", 0.448015, [-0.041997, -0.078645]),
    ],
)
def test_other_estimators_equal_their_papers_formulas(estimator, value, slope_p):
    scores = [torch.tensor(h, dtype=torch.float64, requires_grad=True) for h in WORKED[1][:2]]
    positive, unlabeled = (torch.stack([h, torch.zeros_like(h)], 1) for h in scores)
    settings = Settings(cross_entropy="positives", estimator=estimator, entropy_weight=0.1)
    risk = pu_risk(positive, torch.zeros(2, dtype=torch.long), unlabeled, 0.4, settings)
    risk.objective.backward()
    assert risk.value.item() == pytest.approx(value, abs=2e-6)
    assert scores[0].grad.tolist() == pytest.approx(slope_p, abs=1e-6)
    # Too little of U is called positive. Only Dist-PU answers by raising it.
    assert (scores[1].grad < 0).all() == (estimator == "dist-pu")


@pytest.mark.parametrize(("on_p", "on_u", "value", "slope_p", "slope_u"), WORKED)
def test_the_risk_alone_takes_scores_and_minus_one(on_p, on_u, value, slope_p, slope_u):
    scores = torch.tensor([*on_u, *on_p], dtype=torch.float64, requires_grad=True)
    risk = PURisk(0.4)(scores, torch.tensor([-1, -1, -1, 0, 0]))
    risk.backward()
    assert risk.item() == pytest.approx(value, abs=1e-6)
    assert scores.grad.tolist() == pytest.approx([*slope_u, *slope_p], abs=1e-6)


@pytest.mark.parametrize(("labels", "cause"), [([0, 0], "both"), ([1, -1], "0 to 0")])
def test_the_risk_alone_refuses_labels_it_cannot_use(labels, cause):
    with pytest.raises(InputError, match=cause):
        PURisk(0.4)(torch.zeros(2), torch.tensor(labels))


def test_the_balanced_risk_gains_nothing_from_calling_everything_one_class():
    def risk(score, objective):
        logits, labels = torch.tensor([[score, 0.0]]), torch.zeros(1, dtype=torch.long)
        settings = Settings(cross_entropy="positives")
        return pu_risk(logits, labels, logits, 5 / 6, settings, objective).value.item()

    assert [risk(30, non_negative), risk(-30, non_negative)] == pytest.approx([1 / 6, 5 / 6])
    assert [risk(30, balanced), risk(-30, balanced)] == pytest.approx([1 / 2, 1 / 2])


def test_a_generated_image_without_weight_teaches_nothing():
    intended, logits = torch.tensor([0, 0, 1]), torch.zeros(3, 2, requires_grad=True)
    generated_loss(intended, torch.tensor([True, False, False]), logits).backward()
    assert logits.grad.flatten().tolist() == pytest.approx([-1 / 6, 1 / 6, 0, 0, 0, 0])
    everything = generated_loss(intended, torch.ones(3), logits)
    assert everything.item() == pytest.approx(generated_loss(intended, None, logits).item())
