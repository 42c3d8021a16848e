"""What the oracle makes of a generator's samples."""

from collections.abc import Iterable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from ..config import RunConfig
from ..data.split import relabelling
from ..nn.hardware import Hardware
from ..nn.inference import sample_batches
from ..nn.inputs import Images
from ..randomness import stream
from . import metrics
from .metrics import Metrics

CURVE_SAMPLES = 1000

GRID_COLUMNS = 10

ROWS_FOR_ONE_POSITIVE_CLASS = 3


def generated(
    generator: nn.Module, label: int, count: int, config: RunConfig, hardware: Hardware
) -> Iterator[Tensor]:
    """The samples that a run is judged by."""
    random = stream(config.seed, "evaluation latents", label)
    return sample_batches(generator, config.gan.latent_size, label, count, random, hardware)


def grid_samples(
    generator: nn.Module, classes: int, config: RunConfig, hardware: Hardware
) -> Tensor:
    """The first samples of each class, in whole rows."""
    count = GRID_COLUMNS * (ROWS_FOR_ONE_POSITIVE_CLASS if config.positive_class_count == 1 else 1)
    return torch.cat(
        [next(generated(generator, y, count, config, hardware)) for y in range(classes)]
    )


def diversity(samples: Tensor, classes: int, real: Images) -> float:
    """How much the pixels vary within a class, as a share of how much they do among real images.

    The samples come class by class.
    """
    within = samples.unflatten(0, (classes, -1)).var(1).mean()
    among = real[metrics.evenly_spaced(np.arange(len(real.bytes)), CURVE_SAMPLES)].var(0).mean()
    return round(float((within / among.clamp(min=1e-12)).sqrt()), 4)


class GeneratorEvaluator:
    def __init__(
        self,
        config: RunConfig,
        oracle: nn.Module,
        scorer_classes: int,
        classes: int,
        hardware: Hardware,
    ) -> None:
        self.config, self.oracle, self.classes, self.hardware = config, oracle, classes, hardware
        self.positives = config.positive_class_count
        self.merge = np.eye(self.positives + 1)[relabelling(config, scorer_classes)]

    def judge(self, scores: np.ndarray) -> np.ndarray:
        """The oracle's verdict among the K+1 classes, from the scorer's probabilities."""
        return (scores @ self.merge).argmax(1)

    def measure(self, generator: nn.Module, samples: int) -> Metrics:
        """Both Inception Scores rest on `samples` images, and share those that they can."""
        over_positives = np.arange(samples) % self.positives
        over_all = np.arange(samples) % self.classes
        counts = np.bincount(over_all)
        counts[: self.positives] = np.bincount(over_positives)
        by_class = [
            self.scores(generated(generator, label, count, self.config, self.hardware))
            for label, count in enumerate(counts)
        ]
        intended, scores = np.repeat(np.arange(self.classes), counts), np.concatenate(by_class)
        firsts = np.cumsum(counts) - counts

        found = {"generator_label_accuracy": metrics.label_accuracy(intended, self.judge(scores))}
        protocols = {"inception_score": (over_positives, self.positives)}
        if self.classes > self.positives:
            protocols["inception_score_all"] = (over_all, self.classes)
        for name, (labels, classes) in protocols.items():
            # Classes take turns, so that every split has them in equal parts.
            chosen = firsts[labels] + np.arange(samples) // classes
            found[name], found[f"{name}_std"] = metrics.inception_score(scores[chosen])
        return found

    @torch.no_grad()
    def scores(self, batches: Iterable[Tensor]) -> np.ndarray:
        """The scorer's probabilities."""
        with self.hardware.autocast():
            return torch.cat(list(map(self.oracle, batches))).softmax(1).cpu().numpy()
