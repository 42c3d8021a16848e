"""Real processes die; the same command must then give the numbers of an undisturbed sweep."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
import torch
from helpers import (
    checkpoints,
    numbers,
    records,
    resumed_from,
    titled,
    wait_for,
    write_sweep,
)

from cnicgan.errors import is_out_of_memory

RUN = ("run", "sweep.yaml")


@pytest.fixture
def folder(tmp_path, long_sweep):
    shutil.copy(long_sweep.file, tmp_path / "sweep.yaml")
    return tmp_path / "results"


def progress_marks(folder):
    return {(file, file.stat().st_mtime_ns) for file in checkpoints(folder)}


def training_worker(command):
    return command.until(lambda: titled(command.processes(), "Trainable.train"))[0]


def test_a_killed_driver_then_a_killed_worker(start, folder, long_sweep):
    first = start(*RUN)
    first.until(lambda: checkpoints(folder))
    assert len(first.processes()) > 4
    first.process.kill()
    wait_for(lambda: not first.processes(), seconds=30)

    before, second = progress_marks(folder), start(*RUN)
    second.until(lambda: progress_marks(folder) - before)
    training_worker(second).kill()
    assert "its worker died" in second.wait()
    assert numbers(folder) == long_sweep.numbers
    assert any(map(resumed_from, records(folder).values()))
    assert not checkpoints(folder)


@pytest.mark.parametrize(
    ("number", "send"),
    [
        (signal.SIGTERM, os.killpg),  # As Slurm and `timeout` do.
        (signal.SIGTERM, os.kill),
        (signal.SIGINT, os.killpg),  # Ctrl-C.
    ],
)
@pytest.mark.slow
def test_a_signal_saves_and_exits(start, folder, long_sweep, cli, number, send):
    first = start(*RUN, env={"CNICGAN_CHECKPOINT_SECONDS": "999"})
    first.until(lambda: "cni-cgan 2% seed 0: step" in cli("status", folder)[1])
    assert not checkpoints(folder)
    send(first.process.pid, number)
    assert "same command again" in first.wait(130, seconds=20)
    assert checkpoints(folder)
    wait_for(lambda: not first.processes(), seconds=5)
    for train in long_sweep.train_commands:  # A checkpoint from Ray resumes outside it too.
        assert cli(*train)[0] == 0
    assert numbers(folder) == long_sweep.numbers


@pytest.mark.slow
def test_a_killed_store_is_restarted(start, folder, long_sweep):
    command = start(*RUN)
    command.until(lambda: checkpoints(folder))
    titled(command.processes(), "ray::StoreActor")[0].kill()
    command.wait()
    assert numbers(folder) == long_sweep.numbers


@pytest.mark.slow
def test_training_beside_a_driver_is_refused_and_more_seeds_train_only_the_new(start, folder, cli):
    first = start(*RUN, "--set", "seed=0")
    first.until(lambda: checkpoints(folder))
    assert f"process {first.process.pid}" in start("train").wait(2)
    assert cli("report", folder)[0] == 0
    first.wait()
    before = records(folder)
    assert "1 runs done, 1 to do" in start(*RUN).wait()
    assert before.items() < records(folder).items()


KILLED_UNLESS_ALLOWED = """
import os
from cnicgan import Method, register

@register
class Hog(Method):
    name = "hog"
    ignores = ["ENOUGH_MEMORY"]

    def label_noise(self, config, classes):
        if not os.environ.get("ENOUGH_MEMORY"):
            os.kill(os.getpid(), 9)  # As the kernel's OOM killer does.
        return super().label_noise(config, classes)
"""


@pytest.mark.slow
def test_out_of_memory_is_retried_a_few_times_and_again_by_the_next_command(start, tmp_path):
    (tmp_path / "hog.py").write_text(KILLED_UNLESS_ALLOWED)
    write_sweep(tmp_path / "sweep.yaml", grid={"method": ["hog", "pu"]}, plugins=["hog.py"])
    assert start(*RUN).wait(1).count("retrying") == 2
    (failed,) = (r for r in records(tmp_path / "results").values() if r["status"] == "failed")
    assert "out of memory" in failed["error"] and "tried 3 times" in failed["error"]
    assert "2 of 2 runs done, 0 failed" in start(*RUN, env={"ENOUGH_MEMORY": "1"}).wait()


@pytest.mark.slow
def test_max_concurrent_holds_during_retries(start, folder, long_sweep):
    command = start(*RUN, "--max-concurrent", "1", "--cpus-per-run", "0.5")
    command.until(lambda: checkpoints(folder))
    training_worker(command).kill()
    seen = set()

    def watch():
        seen.add(len(titled(command.processes(), "Trainable.train")))
        return command.process.poll() is not None

    wait_for(watch)
    assert "retrying" in command.wait()
    assert max(seen) == 1
    assert numbers(folder) == long_sweep.numbers


@pytest.fixture
def small_disk(folder):
    folder.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "none", folder]).returncode:
        pytest.skip("needs the right to mount a small file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.slow
def test_a_full_disk_is_a_clear_error_and_harms_nothing(start, small_disk, long_sweep, cli):
    cli(*long_sweep.train_commands[0])
    before = numbers(small_disk)
    ballast = small_disk / "ballast"
    ballast.write_bytes(bytes(shutil.disk_usage(small_disk).free - 400_000))
    assert "No space left on device" in start(*RUN).wait(1)
    assert numbers(small_disk) == before
    ballast.unlink()
    start(*RUN).wait()
    assert numbers(small_disk) == long_sweep.numbers


CUDA_ERROR_IN_FIRST_WORKER = """
import os
from pathlib import Path

from cnicgan import Method, register

@register
class Faulting(Method):
    name = "faulting"
    ignores = ["FIRST_WORKER", os.environ["FIRST_WORKER"]]

    def label_noise(self, config, classes):
        first = Path(os.environ["FIRST_WORKER"])
        if not first.exists():
            first.write_text(str(os.getpid()))
        if first.read_text() == str(os.getpid()):
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
        return super().label_noise(config, classes)
"""


@pytest.mark.slow
def test_a_worker_with_a_lasting_gpu_error_is_retired(start, tmp_path):
    (tmp_path / "faulting.py").write_text(CUDA_ERROR_IN_FIRST_WORKER)
    write_sweep(
        tmp_path / "sweep.yaml",
        {"method": "faulting"},
        grid={"seed": [0, 1]},
        plugins="faulting.py",
    )
    output = start(
        *RUN, "--max-concurrent", "1", env={"FIRST_WORKER": str(tmp_path / "pid")}
    ).wait()
    assert output.count("retrying") == 1 and "illegal memory access" in output


def test_a_failed_allocation_in_cublas_is_a_lack_of_memory():
    assert is_out_of_memory(RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling"))


@pytest.mark.slow
def test_a_frozen_worker_is_replaced_and_its_run_resumes(start, folder, long_sweep):
    command = start(*RUN, "--max-concurrent", "1", env={"CNICGAN_SILENT_SECONDS": "15"})
    command.until(lambda: checkpoints(folder))
    training_worker(command).suspend()
    assert "no sign of life for 15 s" in command.wait()
    assert numbers(folder) == long_sweep.numbers
    assert any(map(resumed_from, records(folder).values()))
    assert not command.processes()


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine where CUDA fails")
def test_a_gpu_that_only_ray_counts_is_left_alone(start, tmp_path):
    write_sweep(tmp_path / "sweep.yaml", {"method": "pu"})
    output = start(*RUN, env={"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'}).wait()
    assert "Ray counts a GPU, but" in output and "was given a GPU" not in output


@pytest.mark.slow
def test_runs_per_card_is_a_share_of_a_gpu_with_a_process_for_each_run(start, tmp_path):
    endless = {"method": "pu", "pretrain.steps": 10**6}
    write_sweep(tmp_path / "sweep.yaml", endless, grid={"seed": [0, 1, 2, 3]})
    options = ("--runs-per-card", "3", "--cpus-per-run", "0.25")
    command = start(*RUN, *options, env={"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'})
    command.until(lambda: len(list(tmp_path.glob("results/shared/*/checkpoint*"))) >= 3)
    assert len(titled(command.processes(), "Trainable")) == 3


SLOW_AGENT = """
import os, sys, time

if any(word.endswith("dashboard/agent.py") for word in sys.orig_argv):
    if not os.path.exists(mark := os.environ["SLOW_ONCE"]):
        open(mark, "w").close()
        time.sleep(600)
"""


@pytest.mark.slow
def test_a_ray_that_is_too_slow_to_start_is_tried_again(start, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SLOW_AGENT)
    write_sweep(tmp_path / "sweep.yaml", {"method": "pu"})
    command = start(*RUN, env={"PYTHONPATH": str(tmp_path), "SLOW_ONCE": str(tmp_path / "mark")})
    assert "Ray is slow to start" in command.wait()
    wait_for(lambda: not command.processes(), seconds=10)


def test_a_ray_that_never_starts_in_time_ends_with_a_message(start, tmp_path):
    write_sweep(tmp_path / "sweep.yaml", {"method": "pu"})
    command = start(*RUN, env={"RAY_gcs_server_port_wait_time_s": "0"})
    assert "error: Ray did not start in 4 tries" in command.wait(1)
    wait_for(lambda: not command.processes(), seconds=10)


@pytest.mark.slow
def test_ray_starts_from_packages_in_the_users_home(start, tmp_path):
    """As after `pip install --user`."""
    packages = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": tmp_path / ".local"}))
    packages.mkdir(parents=True)
    (packages / "all.pth").write_text(
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    write_sweep(tmp_path / "sweep.yaml", {"method": "pu"})
    outside = ["sh", "-c", f'exec {sys._base_executable} "$@"', "sh"]
    start(*RUN, prefix=outside, env={"HOME": str(tmp_path)}).wait()
