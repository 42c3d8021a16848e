"""A classifier's accuracy on the test set and on held-out images."""

from functools import cached_property

import numpy as np
from torch import nn

from ..config import RunConfig
from ..data.loading import Dataset
from ..data.split import HeldOut, PUData, relabelling
from ..nn.hardware import Hardware
from ..nn.inference import logits_of
from ..nn.inputs import Inputs, inputs_of
from . import metrics
from .metrics import Metrics

CURVE_TEST_IMAGES = 2000
MOST_UNLABELED_PREDICTED = 5000


class ClassifierEvaluator:
    def __init__(
        self,
        config: RunConfig,
        dataset: Dataset,
        knows_labels: bool,
        data: PUData,
        held: HeldOut,
        hardware: Hardware,
    ) -> None:
        table = relabelling(config, int(dataset.train_labels.max()) + 1)
        self.test = inputs_of(dataset.test_images, dataset.encoded, hardware, of_test=True)
        self.train_labels = table[dataset.train_labels]
        self.test_labels = table[dataset.test_labels]
        self.has_test_set, self.knows_labels = len(self.test_labels) > 0, knows_labels
        """The second is whether the labels of U are known."""
        self.data, self.held, self.hardware = data, held, hardware
        self.negative = config.positive_class_count

    @cached_property
    def train(self) -> Inputs:
        return inputs_of(self.data.images, self.data.encoded, self.hardware)

    def on_test_set(self, classifier: nn.Module) -> tuple[float, np.ndarray]:
        """Accuracy and confusion matrix."""
        predicted = self._predict(classifier, self.test, np.arange(len(self.test_labels)))
        confusion = metrics.confusion_matrix(self.test_labels, predicted, self.negative + 1)
        return float(np.mean(predicted == self.test_labels)), confusion

    def on_test_sample(self, classifier: nn.Module) -> float:
        """For curves: accuracy on evenly spaced test images."""
        chosen = metrics.evenly_spaced(np.arange(len(self.test_labels)), CURVE_TEST_IMAGES)
        return float(
            np.mean(self._predict(classifier, self.test, chosen) == self.test_labels[chosen])
        )

    def on_holdout(self, classifier: nn.Module) -> Metrics:
        """The objectives of a search."""
        held, labels = self.held, self.train_labels
        if not len(held.unlabeled):
            return {}
        predicted, scores = np.full(len(labels), -1), np.zeros(len(labels))
        with self.hardware.autocast():
            logits = logits_of(classifier, self.train, held.everything).cpu()
        predicted[held.everything] = logits.argmax(1).numpy()
        scores[held.everything] = -logits.double().log_softmax(1)[:, -1].numpy()
        on_p, on_u = predicted[held.positives], predicted[held.unlabeled]
        seen = (on_p, labels[held.positives], on_u, self.data.prior, self.negative)
        found = {
            "proxy_accuracy": metrics.proxy_accuracy(*seen),
            "proxy_accuracy_error": metrics.proxy_standard_error(*seen),
            "proxy_auc": metrics.proxy_auc(scores[held.positives], scores[held.unlabeled]),
        }
        if self.knows_labels:
            found["validation_accuracy"] = float(np.mean((predicted == labels)[held.everything]))
        return found

    def on_unlabeled(self, classifier: nn.Module) -> list[float]:
        """The share of U that is predicted to be each class."""
        predicted = self._predict(
            classifier, self.train, self.data.unlabeled[:MOST_UNLABELED_PREDICTED]
        )
        return (
            (np.bincount(predicted, minlength=self.negative + 1) / len(predicted)).round(4).tolist()
        )

    def _predict(self, classifier: nn.Module, inputs: Inputs, indices: np.ndarray) -> np.ndarray:
        with self.hardware.autocast():
            return logits_of(classifier, inputs, indices).argmax(1).cpu().numpy()
