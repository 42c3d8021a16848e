"""What the cluster has, whether a run fits on it, and whether its nodes have our code."""

import hashlib
import importlib.metadata
import socket
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import cnicgan
import cnicgan_sweeps
from cnicgan.errors import InputError

from ..options import Options
from .autoscaler import Resources

GPU_TRIAL_SECONDS = 60


@dataclass(frozen=True)
class Request:
    """What each run gets."""

    cpus: float
    gpus: float

    def slots(self, node: Resources) -> int:
        """How many runs fit on the node. A fraction of a GPU cannot span two of them."""
        by_cpu = int(node.get("CPU", 0) / self.cpus + 1e-6)
        return (
            min(by_cpu, int(node.get("GPU", 0)) * int(1 / self.gpus + 1e-6))
            if self.gpus
            else by_cpu
        )

    def slots_now(self) -> int:
        return sum(self.slots(node["Resources"]) for node in live_nodes())

    def __str__(self) -> str:
        return describe_node({"CPU": self.cpus, "GPU": self.gpus})


def request_for(options: Options, threads: int, launchable: list[Resources]) -> Request:
    nodes = [node["Resources"] for node in live_nodes()]
    gpus = options.gpu_share
    if gpus is None:
        gpus = float(any(node.get("GPU") for node in nodes + launchable))
    request = Request(options.cpus_per_run or threads, gpus)
    if not any(map(request.slots, nodes + launchable)):
        has = ", ".join(f"{n} × ({kind})" for kind, n in Counter(map(describe_node, nodes)).items())
        can_add = "".join(f", and can add ({describe_node(node)})" for node in launchable)
        raise InputError(
            f"no node has the {request} that a run asks for. The cluster has {has}{can_add}. "
            "Lower --cpus-per-run or --gpus-per-run. Without a GPU, leave out --runs-per-card."
        )
    return request


def gpu_trouble_on_every_node() -> str:
    """Empty if there is no GPU, if one works, or if that cannot be told because all are busy."""

    def ask() -> str:
        from cnicgan.nn.hardware import gpu_trouble

        return gpu_trouble()

    task = ray.remote(num_cpus=0, num_gpus=0.01, max_calls=1)(ask)
    nodes = [node["NodeID"] for node in live_nodes() if node["Resources"].get("GPU")]
    answers = [task.options(scheduling_strategy=on_node(node)).remote() for node in nodes]
    try:
        troubles = ray.get(answers, timeout=GPU_TRIAL_SECONDS)
    except ray.exceptions.RayError:
        for answer in answers:
            ray.cancel(answer)
        return ""
    return troubles[0] if troubles and all(troubles) else ""


@cache
def code_identity() -> str:
    """Differs between two installations if what they would compute may differ."""
    checksum = hashlib.sha256()
    for package in (Path(cnicgan.__file__).parent, Path(cnicgan_sweeps.__file__).parent):
        for file in sorted(package.rglob("*.py")):
            checksum.update(file.read_text(encoding="utf-8").encode())
    # A CPU build on the head and a CUDA build on the workers differ only after the plus.
    torch_version = importlib.metadata.version("torch").partition("+")[0]
    return f"cnicgan {cnicgan.__version__} ({checksum.hexdigest()[:12]}), torch {torch_version}"


def check_nodes(request: Request) -> None:
    """Refuse nodes with other code before anything starts. Later ones meet `check_this_node`."""

    def ask() -> str:  # Nested, so that it travels by value, to nodes without this module too.
        try:
            from cnicgan_sweeps.on_ray.cluster import code_identity
        except ImportError as error:
            return f"no cnicgan that works ({error})"
        return code_identity()

    task, here = ray.remote(num_cpus=0)(ask), ray.get_runtime_context().get_node_id()
    nodes = [n for n in live_nodes() if request.slots(n["Resources"]) or n["NodeID"] == here]
    answers = [task.options(scheduling_strategy=on_node(n["NodeID"])).remote() for n in nodes]
    for node, answer in zip(nodes, answers, strict=True):
        try:
            theirs = ray.get(answer)
        except ray.exceptions.RayError:
            continue  # It has just left the cluster.
        name = f"{node['NodeManagerHostname']} ({node['NodeManagerAddress']}, {node['NodeID'][:8]})"
        _compare(name, theirs, code_identity())


def check_this_node(drivers: str) -> None:
    node_id = ray.get_runtime_context().get_node_id()
    name = f"{socket.gethostname()} ({ray.util.get_node_ip_address()}, {node_id[:8]})"
    _compare(name, code_identity(), drivers)


def on_node(node_id: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node_id, soft=False)


def _compare(node: str, theirs: str, drivers: str) -> None:
    if theirs != drivers:
        raise InputError(
            f"node {node} has other code: {theirs}, where the driver has {drivers}. "
            "Install the same there, or take it out of the cluster."
        )


def live_nodes() -> list[dict]:
    return [node for node in ray.nodes() if node["Alive"]]


def describe_node(node: Resources) -> str:
    return f"{node.get('CPU', 0):g} CPU, {node.get('GPU', 0):g} GPU"
