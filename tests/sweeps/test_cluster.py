import importlib.metadata
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from helpers import checkpoints, numbers, records, resumed_from, titled, write_sweep
from real_cluster import Cluster, why_not_here
from ruamel.yaml import YAML

import cnicgan
import cnicgan_sweeps

ROOT = Path(__file__).parents[2]


@pytest.fixture
def cluster(tmp_path):
    if reason := why_not_here():
        pytest.skip(reason)
    cluster = Cluster(hidden=tmp_path)
    yield cluster
    cluster.close()


@pytest.fixture
def run(start, cluster):
    return lambda *more: start(
        "run", "sweep.yaml", "--address", cluster.address, *more, env=cluster.env
    )


@pytest.mark.slow
def test_three_nodes_without_a_shared_disk_survive_the_loss_of_one(
    cluster, run, tmp_path, long_sweep
):
    shutil.copy(long_sweep.file, tmp_path / "sweep.yaml")
    cluster.start_head()
    doomed, _ = cluster.add_worker(), cluster.add_worker()
    folder, command = tmp_path / "results", run()
    command.until(lambda: len(checkpoints(folder)) == 2)
    (worker,) = command.until(lambda: titled(doomed.processes(), "Trainable.train"))
    assert not list(Path(f"/proc/{worker.pid}/root{tmp_path}").iterdir())
    doomed.kill_all()
    assert "its worker died" in command.wait()
    assert numbers(folder) == long_sweep.numbers
    assert any(map(resumed_from, records(folder).values()))


@pytest.mark.slow
def test_real_data_reaches_workers_that_have_no_copy(cluster, run, tmp_path, data_dir):
    shutil.copytree(data_dir / "MNIST", tmp_path / "data/MNIST")
    write_sweep(tmp_path / "sweep.yaml", {"dataset": "mnist"}, grid={"seed": [0, 1]})
    cluster.start_head()
    cluster.add_worker()
    cluster.add_worker()
    assert "2 of 2 runs done" in run("--data-dir", "data").wait()


@pytest.mark.slow
def test_a_request_that_no_node_meets_says_what_there_is(cluster, run, tmp_path):
    write_sweep(tmp_path / "sweep.yaml")
    cluster.start_head()
    cluster.add_worker()
    cluster.add_worker()
    output = run("--cpus-per-run", "2").wait(2)
    assert "no node has the 2 CPU, 0 GPU" in output and "2 × (1 CPU, 0 GPU)" in output


SEES_GPUS = """
import os
from cnicgan import Method, register

@register
class Telltale(Method):
    name = "telltale"
    ignores = ["CUDA_VISIBLE_DEVICES"]

    def label_noise(self, config, classes):
        raise ValueError(f"sees [{os.environ.get('CUDA_VISIBLE_DEVICES')}]")
"""


@pytest.mark.slow
def test_an_autoscaling_cluster_is_waited_for_and_gpus_go_only_where_asked(cluster, run, tmp_path):
    (tmp_path / "telltale.py").write_text(SEES_GPUS)
    write_sweep(tmp_path / "sweep.yaml", {"method": "telltale"}, plugins="telltale.py")
    cluster.start_head(can_add={"CPU": 1, "GPU": 1})
    assert "can add (1 CPU, 1 GPU)" in run("--cpus-per-run", "2").wait(2)
    output = run().wait(1)
    assert "Waiting for the cluster to add a node with 1 CPU, 1 GPU" in output
    assert "sees [0]" in output and "give --runs-per-card" in output
    assert "sees [0]" in run("--runs-per-card", "4").wait(1)
    assert "sees []" in run("--gpus-per-run", "0").wait(1)


@pytest.mark.slow
def test_a_node_with_other_code_is_refused_by_name(cluster, run, tmp_path):
    write_sweep(tmp_path / "sweep.yaml")
    other = cluster.home / "other"
    for package in (cnicgan, cnicgan_sweeps):
        shutil.copytree(Path(package.__file__).parent, other / package.__name__)
    losses = other / "cnicgan/training/losses.py"
    losses.write_text(losses.read_text() + "\nMARGIN = 2\n")

    cluster.start_head()
    leaving = cluster.add_worker()
    joined_late = run("--set", "pretrain.steps=1000000", "--set", "method=pu")
    joined_late.until(lambda: list(tmp_path.glob("results/shared/*/checkpoint*")))
    leaving.kill_all()
    cluster.add_worker(env={"PYTHONPATH": str(other)})
    assert ") has other code: cnicgan" in joined_late.wait(2)
    assert ") has other code: cnicgan" in run().wait(2)
    assert not records(tmp_path / "results")


def test_nothing_at_the_address_is_a_quick_error(cli):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        status, output = cli("run", "demo", "--address", f"127.0.0.1:{unused.getsockname()[1]}")
    assert status == 2
    assert "no Ray cluster answers" in output


def test_the_manuals_slurm_script_counts_the_gpus_inside_each_step(tmp_path):
    """With stand-ins. The batch script has all four GPUs of its node, and a step has one."""
    stand_ins = {
        "ray": 'echo "$@" >> started',
        "srun": 'while [[ $1 == --* ]]; do shift; done; SLURM_GPUS_ON_NODE=1 "$@"',
        "openssl": "echo secret",
        "cnicgan": "",
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)
    manual = (ROOT / "docs/clusters.md").read_text(encoding="utf-8")
    script = re.search(r"```sh\n(#!/bin/bash.*?)```", manual, re.DOTALL)[1]
    job = {"SLURM_GPUS_ON_NODE": "4", "SLURM_CPUS_PER_TASK": "16", "SLURM_MEM_PER_NODE": "32768"}
    job["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    subprocess.run(["bash", "-c", script], cwd=tmp_path, env=job, check=True, capture_output=True)
    head, worker = (tmp_path / "started").read_text().splitlines()
    assert "--head" in head and "--num-gpus=4" in head.split()
    assert {"--num-gpus=1", "--num-cpus=16", "--block"} <= set(worker.split())


def test_the_launcher_file_fits_rays_schema_and_overrides_its_defaults():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(YAML(typ="safe").load(ROOT / "cluster.yaml"))
    validate_config(config)
    # The schema lets anything pass under `provider`.
    assert set(config["provider"]) <= {"type", "region", "availability_zone", "cache_stopped_nodes"}

    kinds = config["available_node_types"]
    head, worker = kinds.pop(config["head_node_type"]), *kinds.values()
    assert head["resources"]["CPU"] == 0 and "GPU" not in head["resources"]
    assert worker["node_config"]["InstanceMarketOptions"]["MarketType"] == "spot"
    assert worker["resources"]["GPU"] == 1
    assert worker["min_workers"] == 0 < worker["max_workers"]

    commands = " ".join(config["head_setup_commands"] + config["head_start_ray_commands"])
    assert "0.0.0.0" not in commands and "--dashboard-host=127.0.0.1" in commands
    assert "ray-wheels" not in commands + " ".join(config["worker_setup_commands"])
    ray_minor = importlib.metadata.version("ray").rpartition(".")[0]
    assert f"ray[default,tune]=={ray_minor}." in commands
    assert f"cnicgan-{cnicgan.__version__}-py3-none-any.whl" in commands
