"""Steps as graphs: one launch in place of about a thousand."""

from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..errors import is_out_of_memory
from ..nn.graphs import CudaGraph, RecordedGraph
from ..nn.learner import Losses
from ..nn.steps import Host, Stepped, mapped

# In these, cuDNN and cuBLAS set themselves up. That must not be captured.
EAGER_STEPS = 2
ALIGNMENT = 256


class Captured:
    """One kind of step. All of its draws lie in one buffer, so that one copy renews them."""

    def __init__(self, training: Stepped, kind: Hashable, draws: Any, pool: Any) -> None:
        device, self.places, size = training.hardware.device, list[slice](), 0
        for array in _arrays_in(draws):
            self.places.append(slice(size, size + array.nbytes))
            size += -(-array.nbytes // ALIGNMENT) * ALIGNMENT
        self.buffer, places = torch.zeros(size, dtype=torch.uint8, device=device), iter(self.places)
        self.fill(draws)

        def view(array: np.ndarray) -> Tensor:
            return self.buffer[next(places)].view(torch.as_tensor(array).dtype).view(array.shape)

        def work() -> Tensor:
            losses = training.update(kind, inputs)
            self.names = list(losses)
            return torch.stack([loss.float() for loss in losses.values()])

        inputs = mapped(view, draws, Host())
        self.graph = CudaGraph(work, pool) if device.type == "cuda" else RecordedGraph(work)

    def fill(self, draws: Any) -> None:
        # Torch keeps a pinned block out of use until the copy from it has run.
        staged = torch.empty(len(self.buffer), dtype=torch.uint8, pin_memory=self.buffer.is_cuda)
        written = staged.numpy()
        for place, array in zip(self.places, _arrays_in(draws), strict=True):
            written[place] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        self.buffer.copy_(staged, non_blocking=True)

    def play(self, draws: Any) -> Losses:
        self.fill(draws)
        return dict(zip(self.names, self.graph.play().clone(), strict=True))


class Replay:
    """Each kind of step runs eagerly, is captured, is checked on a later step, and is then played."""

    def __init__(self, training: Stepped, give_up: Callable[[str], None]) -> None:
        """`give_up` hears why, once. All later steps are then eager."""
        self.training, self.give_up, self.is_eager = training, give_up, False
        self.seen: Counter[Hashable] = Counter()
        self.graphs: dict[Hashable, Captured] = {}
        self.on_gpu = training.hardware.device.type == "cuda"
        # The graphs can share their memory: they never overlap, and each result is copied at once.
        self.pool = torch.cuda.graph_pool_handle() if self.on_gpu else None

    def step(self, step: int, seed: int) -> Losses:
        """`seed` is for what torch draws, as in dropout."""
        training, kind = self.training, self.training.kind_of(step)
        self.seen[kind] += 1
        training.hardware.seed(seed)
        if self.is_eager or self.seen[kind] < EAGER_STEPS:
            return training.step(step)
        if self.seen[kind] > EAGER_STEPS + 1:
            return self.graphs[kind].play(training.draw(step))

        before = self._state()
        losses = training.step(step)
        after = self._state()
        try:
            if kind not in self.graphs:
                if losses:
                    self.graphs[kind] = Captured(training, kind, training.draw(step), self.pool)
                else:  # Such a step does nothing.
                    self.seen[kind] = 0
            else:
                training.load_state_dict(before)
                training.hardware.seed(seed)
                played = self.graphs[kind].play(training.draw(step))
                self._compare(after | losses, self._state() | played)
        except Exception as error:  # Whatever it is, the eager step has worked.
            if is_out_of_memory(error):
                raise
            self.close()
            self.give_up(str(error).partition("\n")[0])
        training.load_state_dict(after)
        return losses

    def close(self) -> None:
        """Free the graphs now. All later steps are eager.

        Freeing a graph also frees its stream's cuBLAS workspace (pytorch/pytorch#193402). Left to
        the garbage collector, that could happen while the next job's graphs are using it.
        """
        self.is_eager = True
        self.training.zero_grad()  # The gradients lie in the graphs' memory.
        with suppress(RuntimeError):  # After a CUDA error this fails too, and would hide the first.
            if self.on_gpu:
                torch.cuda.synchronize()
            while self.graphs:
                self.graphs.popitem()[1].graph.free()

    def _state(self) -> dict[str, Tensor]:
        return {name: tensor.clone() for name, tensor in self.training.state_dict().items()}

    def _compare(self, eager: dict[str, Tensor], played: dict[str, Tensor]) -> None:
        for name, expected in eager.items():
            if not ((expected == played[name]) | expected.isnan()).all():
                raise RuntimeError(f"a replayed step gives another {name} than an eager one")


def _arrays_in(draws: Any) -> list[np.ndarray]:
    arrays: list[np.ndarray] = []
    mapped(arrays.append, draws)
    return arrays
