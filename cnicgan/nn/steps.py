"""A step of training in two halves: what the host draws, and what the device computes from that."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import nn

from .hardware import Hardware
from .learner import Losses

Drawn = Any
"""An array where it is drawn, and a tensor where it is used."""


@dataclass(frozen=True)
class Host:
    """What a user's part may read in Python. A replayed step has neither, as both would freeze."""

    progress: float | None = None
    random: np.random.Generator | None = None


class Stepped(nn.Module):
    def __init__(self, hardware: Hardware) -> None:
        super().__init__()
        self.hardware = hardware

    def kind_of(self, step: int) -> Hashable:
        """Names every branch that `update` takes."""
        return None

    def draw(self, step: int) -> Any:
        """Indices, latents, augmentations and scheduled numbers, in tuples and dictionaries."""
        raise NotImplementedError

    def update(self, kind: Any, draws: Any) -> Losses:
        """Tensors in and tensors out, with no Python value that changes between steps of a kind."""
        raise NotImplementedError

    def step(self, step: int) -> Losses:
        return self.update(self.kind_of(step), mapped(self.hardware.put, self.draw(step)))


def mapped(function: Callable[[np.ndarray], Any], draws: Any, host: Host | None = None) -> Any:
    """The same draws with `function` applied to each array, and perhaps with another `Host`."""
    if isinstance(draws, np.ndarray | np.generic):
        return function(np.asarray(draws))
    if isinstance(draws, tuple):
        items = [mapped(function, item, host) for item in draws]
        return type(draws)(*items) if hasattr(draws, "_fields") else tuple(items)
    if isinstance(draws, dict):
        return {name: mapped(function, item, host) for name, item in draws.items()}
    return host if host and isinstance(draws, Host) else draws
