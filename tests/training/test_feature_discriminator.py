import pytest
import torch
from helpers import TINY, finish, job_for, new_task, resumes_exactly

from cnicgan import InputError
from cnicgan.nn.classifiers import Convolutions
from cnicgan.nn.feature_discriminator import FrozenFeatures, TwoDiscriminators

WITH_FEATURES = TINY | {"gan.feature_layers": 2}


def test_the_head_learns_while_its_features_stay_as_pretraining_left_them():
    task = new_task(job_for(**WITH_FEATURES))
    both, classifier = task.training.gan.discriminator.network, task.training.classifier.ema
    images = torch.randn(4, 1, 8, 8)

    def state():
        head = torch.cat([weight.flatten() for weight in both.on_features.parameters()])
        return both.features(images), head.detach(), classifier(images)

    before = state()
    finish(task)
    assert list(map(torch.equal, before, state())) == [True, False, False]


@pytest.mark.parametrize("side", [1, 7, 8])
def test_the_generator_gets_a_gradient_through_features_of_any_side(side):
    images = torch.randn(8, 1, 2 * side, 2 * side)
    features = FrozenFeatures(list(Convolutions(1, [8], [2])), images)
    both = TwoDiscriminators(torch.nn.Identity(), features, classes=3)
    scores = both.on_features(features(images.requires_grad_()), torch.zeros(8, 1).long())
    assert torch.autograd.grad(scores.sum(), images)[0].any()


def test_large_resumes_exactly():
    resumes_exactly(job_for(**TINY, recipe="large"))


@pytest.mark.parametrize("method", ["cgan-p", "no-gan"])
def test_a_method_without_both_networks_ignores_it(method):
    assert job_for(**WITH_FEATURES, method=method).id == job_for(**TINY, method=method).id


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"gan.loss": "wgan-gp"}, "takes gan.loss: hinge"), ({"gan.feature_layers": 4}, "only 3")],
)
def test_what_it_cannot_work_with_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        job_for(**WITH_FEATURES | settings)
