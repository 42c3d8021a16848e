"""Two more columns for results.csv: the Brier score, and accuracy among the surest predictions."""

import numpy as np
from pydantic import Field

from cnicgan import Group, Metric, register


@register
class Confidence(Metric):
    name = group = "confidence"
    needs = ("classifier",)
    lower_is_better = ("brier_score",)
    higher_is_better = ("selective_accuracy",)

    class Settings(Group):
        coverage: float = Field(0.5, gt=0, le=1)

    def measure(self, run, settings):
        chances, labels = run.probabilities, run.test_labels
        truth = np.eye(len(run.class_names))[labels]
        surest = np.argsort(-chances.max(1))[: round(settings.coverage * len(labels))]
        return {
            "brier_score": np.square(chances - truth).sum(1).mean(),
            "selective_accuracy": np.mean(chances[surest].argmax(1) == labels[surest]),
        }
