"""Optimisers with their state in buffers.

They are then saved like any module, and loading keeps the channels-last layout that the fused
kernel takes for granted: `torch.optim.Adam.load_state_dict` does not.
"""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim.adam import adam

MUON_MOMENTUM, MUON_WEIGHT_DECAY = 0.95, 0.05
NEWTON_SCHULZ_STEPS, NEWTON_SCHULZ_COEFFICIENTS = 3, (3.4445, -4.775, 2.0315)

Rate = float | Tensor
"""One that changes from step to step is a tensor, so that a replayed step does not freeze it."""


class Optimiser(nn.Module):
    def __init__(self, weights: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__()
        self.weights, self.learning_rate = list(weights), learning_rate
        self.means = self._kept("means", map(torch.zeros_like, self.weights))

    @torch.no_grad()
    def step(self, lr_factor: Rate = 1.0) -> None:
        if not self.weights:
            return
        gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in self.weights]
        self._update(gradients, self.learning_rate * lr_factor)
        for weight in self.weights:
            weight.grad = None

    def _update(self, gradients: list[Tensor], rate: Rate) -> None:
        raise NotImplementedError

    def _kept(self, kind: str, tensors: Iterable[Tensor]) -> list[Tensor]:
        kept = list(tensors)
        for index, tensor in enumerate(kept):
            self.register_buffer(f"{kind}_{index}", tensor)
        return kept


class Adam(Optimiser):
    def __init__(
        self,
        weights: Iterable[Tensor],
        learning_rate: float,
        betas: tuple[float, float] = (0.9, 0.999),
        weight_decay: float = 0.0,
    ) -> None:
        super().__init__(weights, learning_rate)
        self.betas, self.weight_decay = betas, weight_decay
        self.squares = self._kept("squares", map(torch.zeros_like, self.weights))
        self.steps = self._kept("steps", (weight.new_zeros(()) for weight in self.weights))

    def _update(self, gradients: list[Tensor], rate: Rate) -> None:
        if self.weight_decay:
            torch._foreach_mul_(
                [w for w in self.weights if w.ndim > 1], 1 - rate * self.weight_decay
            )
        adam(
            list(self.weights),
            gradients,
            self.means,
            self.squares,
            [],
            self.steps,
            fused=True,
            amsgrad=False,
            beta1=self.betas[0],
            beta2=self.betas[1],
            lr=rate,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )


class Muon(Optimiser):
    """Jordan et al. 2024, for convolutions: momentum, with its singular values made about equal.

    Torch's own takes only matrices, and computes in bfloat16, which many processors emulate.
    """

    def _update(self, gradients: list[Tensor], rate: Rate) -> None:
        for weight, gradient, mean in zip(self.weights, gradients, self.means, strict=True):
            mean.lerp_(gradient, 1 - MUON_MOMENTUM)
            ahead = gradient.lerp(mean, MUON_MOMENTUM).flatten(1)
            size = rate * max(1, ahead.shape[0] / ahead.shape[1]) ** 0.5
            weight.mul_(1 - rate * MUON_WEIGHT_DECAY)
            change = _orthogonalised(ahead).reshape(weight.shape)
            if isinstance(size, Tensor):
                weight.addcmul_(change, size.float(), value=-1)
            else:
                weight.sub_(change, alpha=size)


def _orthogonalised(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = F.normalize(matrix, dim=(0, 1), eps=1e-7)  # type: ignore[arg-type]
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix
