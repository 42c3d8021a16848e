"""Each shortcut taken for speed computes what the plain form does."""

import copy

import pytest
import torch
import torch.nn.functional as F

from cnicgan.nn.classifiers import Classifier, ClassifierLayer, Convolutions
from cnicgan.nn.gan_networks import InstanceNorm
from cnicgan.nn.layers import SLOPE, convolve
from cnicgan.nn.learner import Learner


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("kernel", [3, 4])
@pytest.mark.parametrize("channels", [1, 3])
def test_space_to_depth_is_the_same_convolution(kernel, channels):
    images = torch.randn(2, channels, 8, 8, requires_grad=True)
    weight = torch.randn(5, channels, kernel, kernel, requires_grad=True)
    ours, plain = convolve(images, weight, None, 2), F.conv2d(images, weight, None, 2, 1)
    torch.testing.assert_close(ours, plain)
    slopes = [torch.autograd.grad(out.square().sum(), [images, weight]) for out in (ours, plain)]
    torch.testing.assert_close(*slopes, atol=1e-3, rtol=1e-4)


def test_folded_norm_is_the_same_layer():
    layer, images = ClassifierLayer(3, 8, 1), torch.randn(4, 3, 6, 6)
    torch.nn.init.normal_(layer.norm.weight)
    torch.nn.init.normal_(layer.norm.bias)
    layer(3 * images + 1)
    layer.eval()
    plain = F.leaky_relu(layer.norm(layer.convolution(images)), SLOPE)
    torch.testing.assert_close(layer(images), plain)


def test_learner_is_torchs_adam_and_averages_the_statistics_too():
    network = Classifier(Convolutions(1, (4, 4), (2, 1)), (1, 8, 8), 3).to(
        memory_format=torch.channels_last
    )
    plain = copy.deepcopy(network)
    learner, adam = (
        Learner(network, 0.01, ema_decay=0.5),
        torch.optim.Adam(plain.parameters(), 0.01),
    )
    average = {name: tensor.clone() for name, tensor in plain.state_dict().items()}
    for images in torch.randn(3, 8, 1, 8, 8):
        learner.descend(network(images).square().sum())
        adam.zero_grad()
        plain(images).square().sum().backward()
        adam.step()
        average = {name: (average[name] + now) / 2 for name, now in plain.state_dict().items()}
    torch.testing.assert_close(network.state_dict(), plain.state_dict(), atol=1e-4, rtol=1e-3)
    for name in ("head.weight", "layers.1.norm.running_var"):
        torch.testing.assert_close(
            learner.average.state_dict()[name], average[name], atol=1e-4, rtol=1e-3
        )


def test_instance_norm_is_torchs_and_keeps_the_channels_last():
    images = torch.randn(3, 5, 5, 4).permute(0, 3, 1, 2)
    normed = InstanceNorm(4)(images)
    torch.testing.assert_close(normed, F.instance_norm(images))
    assert normed.is_contiguous(memory_format=torch.channels_last)
