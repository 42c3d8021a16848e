"""A finished run, as a metric sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor, nn

from ..config import RunConfig
from ..data.split import HeldOut
from ..nn.hardware import Hardware
from ..nn.inference import logits_of
from ..nn.inputs import Images, to_bytes
from .generator import generated


@dataclass
class TrainedRun:
    """Images are uint8, (count, side, side, channels). Labels are those of the K+1 classes."""

    class_names: list[str]
    train_images: np.ndarray
    train_labels: np.ndarray
    _test: tuple[np.ndarray, np.ndarray] | None
    """None for a metric that has declared that it does not read it."""
    _held_out: Callable[[], HeldOut]
    _networks: nn.ModuleDict
    _config: RunConfig
    _hardware: Hardware

    @property
    def test_images(self) -> np.ndarray:
        return self._test_set()[0]

    @property
    def test_labels(self) -> np.ndarray:
        return self._test_set()[1]

    @cached_property
    def held_out(self) -> HeldOut:
        """Places among the training images: `positives`, `unlabeled`, and `everything`."""
        return self._held_out()

    @cached_property
    def probabilities(self) -> np.ndarray:
        """The classifier's, on the test set."""
        return self.predict_proba(self.test_images)

    def predict_proba(self, images: np.ndarray) -> np.ndarray:
        return self._apply(self._network("classifier"), images).double().softmax(1).numpy()

    def sample(self, label: int, count: int) -> np.ndarray:
        batches = generated(self._network("generator"), label, count, self._config, self._hardware)
        return np.concatenate([self.train_images[:0], *map(to_bytes, batches)])

    def features(self, images: np.ndarray) -> np.ndarray:
        """The oracle's, from below its head."""
        return self._apply(self._network("oracle").get_submodule("layers"), images).double().numpy()

    def _test_set(self) -> tuple[np.ndarray, np.ndarray]:
        if self._test is None:
            raise ValueError("a metric with `reads_test_set = False` cannot read the test set")
        return self._test

    def _network(self, name: str) -> nn.Module:
        if name not in self._networks:
            raise ValueError(
                f"this run has no {name} at hand. Add {name!r} to the metric's `needs`"
            )
        return self._networks[name]

    def _apply(self, network: nn.Module, images: np.ndarray) -> Tensor:
        inputs = Images(np.ascontiguousarray(images), self._hardware)
        return logits_of(network, inputs, np.arange(len(images))).cpu()
