"""The kernel classifier on rows of features that the user already has."""

import numpy as np
import torch

from ..encoded.fitting import ROWS_AT_ONCE, fit_kernel_classifier
from ..encoded.kernel import KernelFeatures
from ..execution.weights import arrays_of, tensors_of
from ..nn.classifiers import Classifier
from ..randomness import stream


class RowClassifier:
    """It is pickled with the estimator, as plain arrays."""

    def __init__(
        self,
        rows: np.ndarray,
        labels: np.ndarray,
        seed: int,
        prior: float | None,
        shares: np.ndarray | None,
    ) -> None:
        """The greatest of the `labels` marks the unlabeled rows."""
        self.size, self.classes = rows.shape[1], int(labels.max()) + 1
        features, labelled = torch.tensor(rows, dtype=torch.float32), labels < labels.max()
        classifier, random = self._empty(), stream(seed, "spies")
        with torch.no_grad():
            fitted = fit_kernel_classifier(
                classifier,
                features[labelled],
                labels[labelled],
                features[~labelled],
                features[:0],
                random,
                prior,
                shares,
            )
        self.prior = prior or sum(one.share[0] for one in fitted.classes)
        self.arrays = arrays_of(classifier.state_dict())

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        classifier = self._empty()
        classifier.load_state_dict(tensors_of(self.arrays))
        # In double precision, so that a row's result does not depend on the rows beside it.
        batches = torch.tensor(rows, dtype=torch.float64).split(ROWS_AT_ONCE)
        with torch.no_grad():
            logits = [classifier.double().head(classifier.layers(batch)) for batch in batches]
        return torch.cat(logits).softmax(1).numpy()

    def _empty(self) -> Classifier:
        with torch.random.fork_rng([]):
            return Classifier(KernelFeatures(self.size), (self.size,), self.classes)
