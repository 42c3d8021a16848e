"""The fully supervised network that judges generated images.

It learns the data set's own classes. As it stands it is the Inception Score's scorer, and with its
probabilities summed into the K+1 classes it is the oracle. So one network, and one pass over the
samples, serves both metrics and every choice of positive classes.
"""

import torch.nn.functional as F

from ..config import AugmentSettings, OracleSettings
from ..data.loading import Dataset
from ..nn.augmentation import augment
from ..nn.classifiers import Classifier, Convolutions
from ..nn.hardware import Hardware
from ..nn.inputs import Images
from ..nn.learner import Learner, Losses, initialise, warm_then_cool
from ..nn.steps import Drawn, Stepped
from ..randomness import stream

SEED = 0
BATCH_SIZE = 128
PEAK_LEARNING_RATE = 6e-3


def new_oracle(settings: OracleSettings, dataset: Dataset, hardware: Hardware) -> Classifier:
    (_, side, _, channels), classes = (
        dataset.train_images.shape,
        int(dataset.train_labels.max()) + 1,
    )

    def build() -> Classifier:
        backbone = Convolutions(channels, settings.widths, settings.strides)
        return Classifier(backbone, (channels, side, side), classes)

    return initialise(build, SEED, "oracle weights", hardware)


class OracleTraining(Stepped):
    def __init__(self, settings: OracleSettings, dataset: Dataset, hardware: Hardware) -> None:
        super().__init__(hardware)
        self.steps = settings.steps
        self.images, self.labels = Images(dataset.train_images, hardware), dataset.train_labels
        self.limits = AugmentSettings(
            rotation_degrees=8, zoom=0.08, shift=0.06, mirror=settings.mirror
        )
        self.classifier = Learner(new_oracle(settings, dataset, hardware), PEAK_LEARNING_RATE)

    def draw(self, step: int) -> tuple[Drawn, ...]:
        random = stream(SEED, "oracle batch", step)
        chosen = random.integers(len(self.labels), size=BATCH_SIZE)
        # Half stay as they are: resampling blurs, and the images to be judged are sharp.
        augmentation = self.images.draw_augmentation(BATCH_SIZE // 2, self.limits, random)
        lr_factor = self.hardware.number(warm_then_cool(step, self.steps))
        return chosen, self.labels[chosen], augmentation, lr_factor

    def update(self, kind: None, draws: tuple[Drawn, ...]) -> Losses:
        chosen, labels, augmentation, lr_factor = draws
        images, half = self.images[chosen], BATCH_SIZE // 2
        images[:half] = augment(images[:half], augmentation)
        loss = F.cross_entropy(self.classifier.network(images), labels)
        self.classifier.descend(loss, lr_factor)
        return {"cross_entropy": loss.detach()}
