"""Many runs: sweep files, Optuna, Ray Tune, and the command line. `run_sweep` is the public name."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import run_sweep

__all__ = ["run_sweep"]


def __getattr__(name: str) -> Any:
    """Imported when it is first used, so that `cnicgan --help` starts at once."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from . import api

    return getattr(api, name)
