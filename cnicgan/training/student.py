"""The second stage of pretraining: the classifier learns the neighbours' opinion of U."""

import numpy as np
from torch import Tensor

from ..config import RunConfig
from ..data.split import PUData
from ..nn.hardware import Hardware
from ..nn.inference import logits_of
from ..nn.learner import Losses
from ..nn.steps import Drawn
from .lesson import LABELS_KEY, Lesson
from .phase import Augmented, Phase
from .shares import class_shares
from .spreading import agreement, graph_of, sharpened, spread


class Student(Phase):
    lesson: Lesson

    def __init__(
        self,
        config: RunConfig,
        data: PUData,
        teacher: dict[str, Tensor],
        neighbours: dict[str, np.ndarray],
        hardware: Hardware,
    ) -> None:
        super().__init__(config, data, hardware)
        self.teacher, settings, unlabeled = teacher, config.neighbours, np.sort(data.unlabeled)
        self.classifier = self.new_learner(self.classifier_from(teacher), config.pretrain)
        with hardware.autocast():
            logits = logits_of(self.classifier.ema, self.inputs, unlabeled)
        chances = self._with_known_labels(logits.softmax(1).cpu().numpy(), unlabeled)[unlabeled]
        self.agreement = agreement(neighbours["nearest"], chances.argmax(1))
        if is_ceiling := config.classifier.estimator == "supervised":
            assert data.hidden_labels is not None
            opinion = np.eye(self.shape.classes)[data.hidden_labels[unlabeled]]
        else:
            opinion = spread(chances, graph_of(**neighbours), settings)
            opinion = sharpened(opinion, class_shares(data, even_if_plausible=True))
        self.lesson = Lesson(hardware.put(self._with_known_labels(opinion, unlabeled)), data)
        steps = max(1, round(settings.student_length * config.pretrain.steps))
        # Where the neighbours say little, the teacher stays.
        self.steps = steps if is_ceiling or self.agreement >= settings.least_agreement else 0

    def draw(self, step: int) -> tuple[Augmented, Drawn]:
        config, random = self.config, self.random("student batch", step)
        augmenting = random if config.pretrain.augment else None
        batch = self.draw_lesson(config.neighbours.student_batch, random, augmenting)
        return batch, self.hardware.number(1 - step / self.steps)

    def update(self, kind: None, draws: tuple[Augmented, Drawn]) -> Losses:
        batch, lr_factor = draws
        term = self.lesson_term(batch)
        loss = term.loss(self.outputs(term.batch))
        assert isinstance(loss, Tensor)
        self.classifier.descend(loss, lr_factor)
        return {"student_loss": loss.detach()}

    def result(self) -> dict[str, Tensor]:
        """In the form of `Pretraining.result`, with the labels."""
        if not self.steps:
            return self.teacher
        return self.teacher | self.classifier.ema.state_dict() | {LABELS_KEY: self.lesson.labels}

    def _with_known_labels(self, of_unlabeled: np.ndarray, unlabeled: np.ndarray) -> np.ndarray:
        """A row for each training image."""
        data, certain = self.data, np.eye(self.shape.classes, dtype=np.float32)
        labels = np.zeros((len(data.images), self.shape.classes), np.float32)
        labels[unlabeled] = of_unlabeled
        labels[data.positives] = certain[data.positive_labels]
        labels[list(data.known_negatives)] = certain[-1]
        return labels
