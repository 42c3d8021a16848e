"""The fully supervised network that judges generated images.

It learns the data set's own classes. As it stands it is the Inception Score's scorer, and with its
probabilities summed into the K+1 classes it is the oracle. So one network, and one pass over the
samples, serves both metrics and every choice of positive classes.
"""

import torch.nn.functional as F
from torch import nn

from ..config import AugmentSettings, OracleSettings
from ..data.loading import Dataset
from ..nn.augmentation import augment
from ..nn.classifiers import Classifier, Convolutions
from ..nn.hardware import Hardware
from ..nn.inputs import Images
from ..nn.learner import Learner, Losses, initialise, warm_then_cool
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


class OracleTraining(nn.Module):
    def __init__(self, settings: OracleSettings, dataset: Dataset, hardware: Hardware) -> None:
        super().__init__()
        self.steps, self.hardware = settings.steps, hardware
        self.images, self.labels = Images(dataset.train_images, hardware), dataset.train_labels
        self.limits = AugmentSettings(
            rotation_degrees=8, zoom=0.08, shift=0.06, mirror=settings.mirror
        )
        self.classifier = Learner(new_oracle(settings, dataset, hardware), PEAK_LEARNING_RATE)

    def step(self, step: int) -> Losses:
        random = stream(SEED, "oracle batch", step)
        chosen = random.integers(len(self.labels), size=BATCH_SIZE)
        # Half stay as they are: resampling blurs, and the images to be judged are sharp.
        images, half = self.images[chosen], BATCH_SIZE // 2
        images[:half] = augment(images[:half], self.limits, random)
        logits = self.classifier.network(images)
        loss = F.cross_entropy(logits, self.hardware.put(self.labels[chosen]))
        self.classifier.descend(loss, warm_then_cool(step, self.steps))
        return {"cross_entropy": loss.detach()}
