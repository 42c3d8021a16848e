"""The digits with noise on their pixels, as a data set that sweeps can name."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from cnicgan import DataSource, Group, register


@register
class NoisyDigits(DataSource):
    name = "noisy-digits"
    group = "noise"
    class_names = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
    defaults = {"positive_classes": class_names[:5], "positive_rate": "2%"}

    class Settings(Group):
        deviation: float = 40.0

    def load(self, folder, settings):
        digits = load_digits()
        noise = np.random.default_rng(0).normal(0, settings.deviation, digits.images.shape)
        images = (digits.images * 255 / 16 + noise).clip(0, 255).astype(np.uint8)
        train_images, test_images, train_labels, test_labels = train_test_split(
            images, digits.target, test_size=500, stratify=digits.target, random_state=0
        )
        return train_images, train_labels, test_images, test_labels
