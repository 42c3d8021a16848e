import math

import numpy as np
import pytest
import torch

from cnicgan.config import ConsistencySettings
from cnicgan.data.split import PUData
from cnicgan.training.consistency import Consistency
from cnicgan.training.shares import class_shares


def test_the_target_is_the_teachers_label_sharpened():
    consistency = Consistency(ConsistencySettings(alignment=0), torch.tensor([0.5, 0.5]))
    teacher, student = torch.tensor([[0.75, 0.25]]).log(), torch.tensor([[0.6, 0.4]]).log()
    expected = -0.9 * math.log(0.6) - 0.1 * math.log(0.4)  # 0.75² against 0.25²
    assert consistency.loss(teacher, student).item() == pytest.approx(expected)


def test_alignment_turns_a_teacher_that_calls_too_much_positive():
    consistency = Consistency(ConsistencySettings(temperature=0.01), torch.tensor([0.4, 0.6]))
    teacher, student = torch.tensor([[0.7, 0.3]]).log(), torch.tensor([[0.9, 0.1]]).log()
    losses = [consistency.loss(teacher, student).item() for _ in range(100)]
    assert [losses[0], losses[-1]] == pytest.approx([-math.log(0.9), -math.log(0.1)])


@pytest.mark.parametrize(
    ("counts", "shares"),
    [
        ([25, 15], [0.2, 0.2, 0.6]),
        ([30, 10], [0.2, 0.2, 0.6]),
        ([60, 20], [0.3, 0.1, 0.6]),
        ([7], [0.4, 0.6]),
    ],
)
def test_positive_classes_are_equally_common_unless_p_shows_otherwise(counts, shares):
    data = PUData(None, None, np.repeat(range(len(counts)), counts), None, prior=0.4)
    assert class_shares(data, even_if_plausible=True) == pytest.approx(shares)
