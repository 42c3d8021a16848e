"""The tensors and modules that a method keeps on itself, saved and trained with the run."""

from typing import Any

from torch import Tensor, nn

from ..nn.hardware import Hardware
from ..nn.optimisers import Adam
from .algorithm import Method


class MethodState(nn.Module):
    """Each checkpoint reads the method's attributes anew, so a hook may assign a new tensor."""

    def __init__(self, method: Method, hardware: Hardware, learning_rate: float) -> None:
        super().__init__()
        self.method, self.hardware, self.kept = method, hardware, nn.ModuleDict()
        weights = []
        for name, value in list(vars(method).items()):
            if isinstance(value, nn.Parameter):
                value.data = hardware.put(value.data)
                weights.append(value)
            elif isinstance(value, Tensor):
                setattr(method, name, hardware.put(value.detach()))
            elif isinstance(value, nn.Module) and name != "run":
                self.kept[f"of_{name}"] = value.to(hardware.device)
        weights += [weight for weight in self.kept.parameters() if weight.requires_grad]
        self.optimiser = Adam(weights, learning_rate)

    def _save_to_state_dict(self, destination: dict, prefix: str, keep_vars: bool) -> None:
        for name, value in vars(self.method).items():
            if isinstance(value, Tensor):
                destination[f"{prefix}tensors.{name}"] = value if keep_vars else value.detach()

    def _load_from_state_dict(self, state_dict: dict, prefix: str, *others: Any) -> None:
        for key in [key for key in state_dict if key.startswith(f"{prefix}tensors.")]:
            name, saved = key.rpartition(".")[2], self.hardware.put(state_dict[key])
            held = getattr(self.method, name, None)
            if isinstance(held, Tensor) and (held.shape, held.dtype) == (saved.shape, saved.dtype):
                held.data.copy_(saved)
            else:
                setattr(self.method, name, saved.clone())
