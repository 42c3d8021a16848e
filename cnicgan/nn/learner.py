"""A network with its optimiser and the exponential moving average (EMA) of its weights."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn

from ..randomness import globals_restored, seed_globals, stream
from .hardware import Hardware
from .optimisers import Adam, Muon, Rate

WARM_UP_SHARE = 0.1

Losses = dict[str, Tensor]
Network = TypeVar("Network", bound=nn.Module)


@contextmanager
def seeded(seed: int, name: str) -> Iterator[None]:
    """Inside, the global generators of torch, numpy and Python follow the stream of this name."""
    with torch.random.fork_rng(devices=[]), globals_restored():
        torch.default_generator.manual_seed(start := int(stream(seed, name).integers(2**32)))
        seed_globals(start)
        yield


def initialise(build: Callable[[], Network], seed: int, name: str, hardware: Hardware) -> Network:
    """Build a network with weights from its own stream, the same on every device."""
    with seeded(seed, name):
        network = build()
    return network.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def warm_then_cool(step: int, steps: int) -> float:
    """A learning-rate factor that rises for the first tenth of the steps, and then falls to zero."""
    done = (step + 0.5) / steps
    return min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE))


class Learner(nn.Module, Generic[Network]):
    def __init__(
        self,
        network: Network,
        learning_rate: float,
        betas: tuple[float, float] = (0.9, 0.999),
        ema_decay: float | None = None,
        muon_rate: float = 0.0,
        weight_decay: float = 0.0,
    ) -> None:
        """With a `muon_rate`, Muon trains the convolutions, and Adam the rest."""
        super().__init__()
        self.network = network
        trained = [weight for weight in network.parameters() if weight.requires_grad]
        for_muon = [weight for weight in trained if muon_rate and weight.ndim == 4]
        others = [weight for weight in trained if not (muon_rate and weight.ndim == 4)]
        self.adam, self.muon = (
            Adam(others, learning_rate, betas, weight_decay),
            Muon(for_muon, muon_rate),
        )
        self.ema_decay = ema_decay
        if ema_decay is not None:
            self.average = copy.deepcopy(network).requires_grad_(False).eval()
            # The norms' statistics are averaged too: the live ones do not fit averaged weights.
            self.pairs = [floats_of(self.average), floats_of(network)]

    @property
    def ema(self) -> Network:
        """The averaged network. Its key in checkpoints is `average`."""
        return self.average

    def descend(self, loss: Tensor, lr_factor: Rate = 1.0, follow: Tensor | None = None) -> None:
        """`lr_factor` multiplies the learning rate in this step, and `follow` the EMA's move."""
        loss.backward()
        self.adam.step(lr_factor)
        self.muon.step(lr_factor)
        if self.ema_decay is None:
            return
        average, live = self.pairs
        if follow is None:
            torch._foreach_lerp_(average, live, 1 - self.ema_decay)
        else:
            torch._foreach_lerp_(average, live, [follow * (1 - self.ema_decay)] * len(live))


def floats_of(network: nn.Module) -> list[Tensor]:
    """Its floating-point weights and buffers, each once even where weights are tied."""
    tensors = dict.fromkeys(network.state_dict(keep_vars=True).values())
    return [tensor.detach() for tensor in tensors if tensor.is_floating_point()]
