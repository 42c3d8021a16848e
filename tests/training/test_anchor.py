import pytest
import torch
from helpers import TINY, finish, job_for, new_task
from torch import nn

from cnicgan.training.anchor import Anchor

ANCHORED = torch.tensor([[0.9, 0.1]]).repeat(100, 1)


def held(contradicted):
    """The labels of a teacher that has long contradicted its anchor on so many of 100 images."""
    mirror = nn.Linear(2, 2, bias=False).requires_grad_(False)
    mirror.weight.copy_(torch.eye(2))
    anchor, taught = Anchor(mirror, slack=0.1), ANCHORED.clone()
    taught[:contradicted] = torch.tensor([0.2, 0.8])
    for _ in range(600):
        logits = anchor.hold(taught.log(), ANCHORED.log())
    return logits.softmax(1)[0, 0].item()


@pytest.mark.parametrize(
    ("contradicted", "anchors_part"), [(1, 0), (10, 0), (12, 0.32), (15, 0.8), (100, 0.8)]
)
def test_the_anchor_has_a_say_once_the_teacher_passes_its_slack(contradicted, anchors_part):
    assert held(contradicted) == pytest.approx(0.2 + anchors_part * (0.9 - 0.2), abs=1e-3)


@pytest.mark.parametrize(("phase", "fixed_from"), [("pretraining", 2), ("phase 3", 0)])
def test_the_anchor_stays_put_once_consistency_starts(phase, fixed_from):
    job = job_for(**TINY | {"recipe": "best", "method": "no-gan", "consistency.slack": 0.0})
    task = new_task(job.needs[0] if phase == "pretraining" else job)
    anchor = task.training.anchor
    at_first = anchor.network.head.weight.clone()
    while task.notes.step < fixed_from:
        task.advance()
    then = anchor.network.head.weight.clone()
    finish(task)

    assert torch.equal(then, at_first) == (phase == "phase 3")
    assert torch.equal(anchor.network.head.weight, then)
    assert not torch.equal(task.training.classifier.ema.head.weight, then)
