"""The levels of the looks."""

import numpy as np
import pytest
from scipy import stats

from cnicgan_analysis.sequential import levels


@pytest.mark.parametrize("looks", [(3,), (3, 6, 9, 12), (5, 8, 10), tuple(range(3, 31, 3))])
def test_a_verdict_errs_in_at_most_one_case_in_twenty(looks):
    noise = np.random.default_rng(1).standard_normal((200_000, looks[-1]))
    found = [
        stats.ttest_1samp(noise[:, :n], 0, axis=1).pvalue < level
        for n, level in zip(looks, levels(looks), strict=True)
    ]
    assert 0.047 < np.any(found, 0).mean() <= 0.05


def test_comparisons_share_the_error():
    looks, noise = (3, 6, 9), np.random.default_rng(1).standard_normal((200_000, 9))
    found = [
        stats.ttest_1samp(noise[:, :n], 0, axis=1).pvalue < level
        for n, level in zip(looks, levels(looks, comparisons=2), strict=True)
    ]
    assert np.any(found, 0).mean() == pytest.approx(0.0245, abs=0.001)
