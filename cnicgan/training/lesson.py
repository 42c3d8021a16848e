"""Fixed labels for P and U, which a student learns, and which phase 3 then keeps to."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from ..data.split import PUData
from .losses import Term

LABELS_KEY = "lesson.labels"  # Among the weights that pretraining leaves.


class Lesson(nn.Module):
    labels: Tensor
    """The chances of the classes, for each training image. Only those of P and U are used."""

    def __init__(self, labels: Tensor, data: PUData) -> None:
        super().__init__()
        self.register_buffer("labels", labels)
        self.taught = np.union1d(data.unlabeled, data.positives)

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray:
        return random.choice(self.taught, count)

    def term(self, indices: Tensor, batch: Tensor, weight: float = 1.0) -> Term:
        return Term(weight, batch, lambda out: F.cross_entropy(out.logits, self.labels[indices]))
