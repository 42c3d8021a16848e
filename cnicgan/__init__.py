"""CNI-CGAN (arXiv:2006.07841): the science of one run.

The names in `__all__` are the public ones. Each is imported when it is first used, so that commands
which train nothing need no torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api.contract import check_method
    from .api.risk import PURisk
    from .api.train import train
    from .config import Group
    from .errors import InputError, RunError
    from .estimator import PUClassifier
    from .model import Model, load_model
    from .parts.contracts import (
        ClassifierNetwork,
        DataSource,
        GanNetworks,
        GenerativeModel,
        Metric,
        Objective,
    )
    from .parts.label_noise import LabelNoise
    from .parts.registry import register
    from .training.algorithm import Method
    from .training.methods import CniCgan

__version__ = "0.1.0"
__all__ = [
    "ClassifierNetwork",
    "CniCgan",
    "DataSource",
    "GanNetworks",
    "GenerativeModel",
    "Group",
    "InputError",
    "LabelNoise",
    "Method",
    "Metric",
    "Model",
    "Objective",
    "PUClassifier",
    "PURisk",
    "RunError",
    "check_method",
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
    "register": "parts.registry",
    "Group": "config",
    "Method": "training.algorithm",
    "CniCgan": "training.methods",
    "check_method": "api.contract",
    "LabelNoise": "parts.label_noise",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = _MODULES.get(name, "parts.contracts")
    return getattr(importlib.import_module(f".{module}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
