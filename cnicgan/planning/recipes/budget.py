"""`budget`: the same recipe for more compute, or for less."""

from ...config import Settings

LENGTHS = ("steps", "pretrain.steps")
WIDTHS = ("classifier.widths", "gan.generator_widths", "gan.discriminator_widths")
EMA_DECAYS = ("pretrain.average", "gan.average", "retrain.average")
# Vector units and tensor cores take channels in blocks.
CHANNEL_BLOCK = 8


def for_budget(defaults: Settings, budget: float) -> Settings:
    """Compute grows with the length and with the square of the width, and length gains more."""
    if budget == 1:
        return defaults
    longer, wider = budget ** (2 / 3), budget ** (1 / 6)

    def widened(width: int) -> int:
        return CHANNEL_BLOCK * max(1, round(width * wider / CHANNEL_BLOCK))

    return (
        defaults
        | {name: max(1, round(defaults[name] * longer)) for name in LENGTHS}
        | {name: tuple(map(widened, defaults[name])) for name in WIDTHS}
        # An EMA then spans the same share of the run. Rounded, since ids must not depend on libm.
        | {name: round(defaults[name] ** (1 / longer), 9) for name in EMA_DECAYS}
    )
