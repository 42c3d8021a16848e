"""Builds a run's networks from its parts, for training and for loading alike."""

from torch import nn

from ..config import Group, RunConfig
from ..nn.classifiers import Classifier
from ..parts.contracts import ClassifierNetwork, GenerativeModel, Shape
from ..parts.registry import find


def build_classifier(config: RunConfig, shape: Shape, encoded_size: int | None) -> Classifier:
    """With `encoded_size`, it takes that many features of an encoder in place of an image."""
    network = find(ClassifierNetwork, config.classifier.architecture)
    if not encoded_size:
        backbone = network.backbone(shape, network.settings_in(config))
        return Classifier(backbone, (shape.channels, shape.side, shape.side), shape.classes)
    if network.closed_form:
        backbone = network.backbone(Shape(encoded_size, 1, shape.classes), Group())
    else:
        backbone = nn.BatchNorm1d(encoded_size, affine=False)
    return Classifier(backbone, (encoded_size,), shape.classes)


def build_generator(config: RunConfig, shape: Shape, generative_model: str) -> nn.Module:
    return find(GenerativeModel, generative_model).new_generator(config, shape)
