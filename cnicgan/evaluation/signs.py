"""Signs that a run has gone wrong although its numbers stayed finite."""

import math
from typing import Any

FAR_BELOW, LEAST_DIVERSITY = 0.05, 0.15
# A loss has run away if it ends above this, and so many times further from zero than it began.
LARGE_LOSS, GROWTH = 100, 20


def warning_signs(record: dict[str, Any]) -> list[str]:
    """From a run's record. While it trains, that has its curves and no metrics."""
    curves, metrics, signs = record.get("curves") or [{}], record.get("metrics", {}), []
    if not metrics and "status" not in record:
        metrics = curves[-1] | {"pu_accuracy_initial": curves[0].get("pu_accuracy")}
    start, end = metrics.get("pu_accuracy_initial"), metrics.get("pu_accuracy")
    if "validation_accuracy" in metrics:  # A trial, whose test accuracy is not to be looked at.
        start, end = curves[0].get("validation_accuracy"), metrics["validation_accuracy"]
    elif end is None and "proxy_accuracy" in curves[0]:
        start, end = curves[0]["proxy_accuracy"], metrics.get("proxy_accuracy")
        start -= 2 * metrics.get("proxy_accuracy_error", 0)
    if start is not None and end is not None and end < start - FAR_BELOW:
        signs.append(f"Its accuracy fell from {start:.1%} after pretraining to {end:.1%}.")

    if metrics.get("generator_diversity", 1) < LEAST_DIVERSITY:
        signs.append("Its generator has collapsed to about one image for each class.")

    # A critic with a slope of 1 cannot score two images further apart than they are.
    data = record["data"]
    farthest = 2 * data["side"] * math.sqrt(data["channels"])
    for name in ("discriminator_loss", "classifier_loss", "generator_loss"):
        if losses := [point[name] for point in curves if name in point]:
            unbounded = name == "discriminator_loss" and min(losses) < -2 * farthest
            if unbounded or abs(losses[-1]) > max(LARGE_LOSS, GROWTH * abs(losses[0])):
                signs.append(
                    f"Its {name.replace('_', ' ')} ran away to {max(losses, key=abs):,.0f}."
                )
                break
    return signs
