"""`cnicgan check`: whether this machine, or a cluster, can train."""

import tempfile
from pathlib import Path

from ..on_ray import launch
from .output import say


def check_machines(address: str | None, replay: bool) -> bool:
    """Returns whether all is well. Without an address, it also tries that a private Ray starts."""
    if address:
        launch.check_address(address)
    with (
        tempfile.TemporaryDirectory() as logs,
        launch.output_to(Path(logs, "ray.log")),
        launch.connect(address),
    ):
        from ..on_ray.checking import try_nodes

        found = try_nodes(replay)
    for kind, trials in found.items():
        say(f"A node with {kind}, on the digits:")
        for device, recipe, precision, trouble, seconds in trials:
            outcome = f"resumes exactly, {seconds * 1000:.0f} ms a step"
            say(f"  {device}, {recipe}, {precision}: {f'FAILS: {trouble}' if trouble else outcome}")
    if not found:
        say("No node of the cluster has a CPU to train on.")
    return bool(found) and not any(trial.trouble for trials in found.values() for trial in trials)
