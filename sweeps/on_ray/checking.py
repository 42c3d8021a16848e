"""Tries each kind of node that a cluster has."""

from typing import Any

import ray

from .cluster import Request, check_nodes, describe_node, live_nodes, on_node


def try_nodes(replay: bool) -> dict[str, Any]:
    """The trials of one node of each kind, by its description."""

    def ask() -> Any:
        from cnicgan.execution.checking import try_devices

        return try_devices(replay)

    check_nodes(Request(cpus=1, gpus=0))
    kinds = {}
    for node in live_nodes():
        if (resources := node["Resources"]).get("CPU"):
            cards = [
                name.partition(":")[2] for name in resources if name.startswith("accelerator_type")
            ]
            kinds[" ".join([describe_node(resources), *cards])] = node
    answers = {
        kind: ray.remote(num_cpus=1, num_gpus=min(1, node["Resources"].get("GPU", 0)), max_calls=1)(
            ask
        )
        .options(scheduling_strategy=on_node(node["NodeID"]))
        .remote()
        for kind, node in kinds.items()
    }
    return {kind: ray.get(answer) for kind, answer in answers.items()}
