"""Runs that take turns on one device."""

from helpers import TINY, digits, job_for, numbers

import cnicgan
from cnicgan.execution.checkpointing import work
from cnicgan.execution.runner import Runner
from cnicgan.execution.sharing import SharedDevice
from cnicgan.storage.lock import own


def test_a_run_has_the_same_numbers_beside_others_and_one_that_diverges_fails_alone(tmp_path):
    sound = [TINY | {"seed": 0}, TINY | {"seed": 1, "gan.mislabel": 0.3, "precision": "bfloat16"}]
    for given in sound:
        cnicgan.train(given, out=tmp_path / "alone")
    jobs = [job_for(**given) for given in (*sound, TINY | {"gan.learning_rate": 1e30})]
    device, ended = SharedDevice(on_gpu=False), {}
    with own(tmp_path / "together", "test") as folder:
        for job in jobs:
            for need in job.needs:
                Runner(folder, "cpu").carry_out(need, digits())
            device.add(job, work(job, digits(), folder, "cpu", lambda _: False, 99, each_step=True))
        while device.turns:
            ended |= {job_id: update.state for job_id, update in device.round()}
    assert [ended[job.id] for job in jobs] == ["done", "done", "failed"]
    assert numbers(tmp_path / "together") == numbers(tmp_path / "alone")
