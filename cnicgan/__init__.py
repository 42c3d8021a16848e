"""CNI-CGAN (arXiv:2006.07841): the science of one run.

The names in `__all__` are the public ones. Each is imported when it is first used, so that commands
which train nothing need no torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.risk import PURisk
    from .api.train import train
    from .config import Group
    from .errors import InputError, RunError
    from .estimator import PUClassifier
    from .model import Model, load_model
    from .planning.methods import Method, register
    from .training.label_noise import LabelNoise

__version__ = "0.1.0"
__all__ = [
    "Group",
    "InputError",
    "LabelNoise",
    "Method",
    "Model",
    "PUClassifier",
    "PURisk",
    "RunError",
    "load_model",
    "register",
    "train",
]

_MODULES = {
    "train": "api.train",
    "load_model": "model",
    "Model": "model",
    "PUClassifier": "estimator",
    "PURisk": "api.risk",
    "InputError": "errors",
    "RunError": "errors",
    "Method": "planning.methods",
    "register": "planning.methods",
    "Group": "config",
    "LabelNoise": "training.label_noise",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
