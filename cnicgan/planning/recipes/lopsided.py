"""Defaults for a U that is nearly all on one side, where the plain PU risk calls everything that."""

from ...config import Settings

MOSTLY_POSITIVE, NEARLY_ALL_POSITIVE, FEW_POSITIVE = 0.8, 0.85, 0.1
# The risk on the negatives is a small difference of two means, and drowns in a small batch's noise.
LARGER_BATCHES = 3
BATCHES = [
    f"{phase}.{side}_batch"
    for phase in ("pretrain", "retrain")
    for side in ("positive", "unlabeled")
]
FOLLOWING_THE_PRIOR = {"pretrain.balanced", "retrain.balanced", *BATCHES}


def for_lopsided(defaults: Settings, prior: float) -> Settings:
    """What changes among the `defaults` for this π."""
    prior = round(prior, 6)
    if defaults["pretrain.balanced"] or FEW_POSITIVE <= prior <= MOSTLY_POSITIVE:
        return {}
    if MOSTLY_POSITIVE < prior <= NEARLY_ALL_POSITIVE:
        return {"pretrain.balanced": 0.3}
    batches = {n: LARGER_BATCHES * defaults[n] for n in BATCHES if prior > NEARLY_ALL_POSITIVE}
    return {"pretrain.balanced": 1.0, "retrain.balanced": True} | batches
