import numpy as np
import pandas as pd
import pytest

from cnicgan_analysis import claims, sequential, table1
from cnicgan_analysis.paper.claims import (
    NOT_SUPPORTED,
    SUPPORTED,
    TOO_FEW,
    VERDICTS,
    verdict_interval,
)
from cnicgan_analysis.paper.verdicts import advice, verdict_of
from cnicgan_analysis.statistics import Difference

# Seeds differ far more than methods do, so only a paired test can tell the methods apart.
RIVAL = [0.70, 0.80, 0.90]


def paired(differences):
    return Difference(dict(enumerate(differences)), len(differences), 0, False)


def in_turn(*scores):
    """Of several methods, seed by seed."""
    return [score for of_seed in zip(*scores, strict=True) for score in of_seed]


def test_the_interval_is_students():
    found = paired([1.0, 2.0, 3.0]).interval()
    assert found == pytest.approx((3, 2, 2 - 4.302653 / 3**0.5, 2 + 4.302653 / 3**0.5))


@pytest.mark.parametrize(
    ("ours", "verdict"),
    [
        ([0.720, 0.821, 0.919], SUPPORTED),
        ([0.701, 0.799, 0.900], NOT_SUPPORTED),
        ([0.650, 0.751, 0.849], NOT_SUPPORTED),
        ([0.790, 0.780, 0.930], TOO_FEW),
        ([0.720, 0.820, "diverged"], TOO_FEW),
    ],
)
def test_a_gain_is_judged_by_paired_differences(invent, ours, verdict):
    grid = {"method": ["no-gan", "cni-cgan"], "seed": [0, 1, 2]}
    table = claims(invent("main", in_turn(RIVAL, ours), **grid).frame)
    assert table.loc[table["claim"] == 6, "seeds_failed"].tolist() == [ours.count("diverged")]
    assert table.loc[table["claim"] == 6, "verdict"].tolist() == [verdict]
    advised = verdict != SUPPORTED and "diverged" not in ours
    assert ("`method: no-gan` is cheaper" in advice(table)) == advised
    assert set(table.loc[table["claim"] != 6, "verdict"]) == {TOO_FEW}


@pytest.mark.parametrize(
    ("differences", "verdict"),
    [
        ([0.001, -0.002, 0.003], SUPPORTED),
        ([-0.05, -0.052, -0.049], NOT_SUPPORTED),
        ([-0.05, 0.05, 0.0], TOO_FEW),
    ],
)
def test_robustness_is_not_the_absence_of_evidence(differences, verdict):
    assert VERDICTS[sequential.verdict(paired(differences).interval(), 0.02, "small")] == verdict


def test_further_seeds_enter_the_verdicts_and_no_table(invent):
    methods = ["cni-cgan", "no-gan"]
    invent("main", [0.9, 0.8], shows=["table1"], method=methods, seed=0)
    invent("other", [0.5, 0.9], shows=["variants"], method=methods, seed=9)
    frame = invent("more", [0.9, 0.7] * 2, shows=["claims"], seed=[1, 2], method=methods).frame
    (row,) = claims(frame).query("claim == 6").to_dict("records")
    assert (row["seeds"], row["mean"]) == (3, pytest.approx(0.5 / 3))
    assert table1(frame)["seeds_planned"].tolist() == [1, 1]


def test_a_verdict_names_the_data_sets_that_differ():
    def verdict(*verdicts):
        return verdict_of(pd.DataFrame({"title": ["A", "B", "C"], "verdict": verdicts}))

    assert verdict(SUPPORTED, SUPPORTED, SUPPORTED) == "supported"
    assert verdict(SUPPORTED, SUPPORTED, TOO_FEW) == "supported on A and B"
    assert verdict(SUPPORTED, TOO_FEW, NOT_SUPPORTED) == "supported on A; not supported on C"


def test_claim_5_is_the_papers_two_statements(invent):
    grid = {"unlabeled_size": [3000, 30000], "seed": [0, 1, 2], "shows": ["figure5"]}
    ours = [0.80, 0.82, 0.85, 0.871, 0.90, 0.919]
    invent("rival", [score + 0.001 for score in ours], method="cgan-a", **grid)
    slope, lead, _ = (
        claims(invent("main", ours, **grid).frame).query("claim == 5").to_dict("records")
    )
    assert (slope["mean"], slope["verdict"]) == (pytest.approx(0.02), SUPPORTED)
    assert (lead["mean"], lead["verdict"]) == (pytest.approx(-0.001), NOT_SUPPORTED)


def test_a_verdict_holds_its_level_when_seeds_are_added_to_undecided_claims():
    """No difference is there. As in `verdicts`, the first three seeds say how many follow."""

    draws = np.random.default_rng(0).standard_normal((200_000, 10))

    def false_finds(judge):
        excludes_zero = {}
        for seeds in range(3, 11):
            look, own = judge(paired(sample := draws[0, :seeds])), draws[:, :seeds]
            reach = (look.high - look.mean) / sample.std(ddof=1)
            excludes_zero[seeds] = abs(own.mean(1)) > reach * own.std(1, ddof=1)
        needed = (2.8 * draws[:, :3].std(1, ddof=1) / draws[:, :3].mean(1)) ** 2 + 2
        second = np.choose(needed.clip(4, 10).astype(int) - 3, list(excludes_zero.values()))
        return np.mean(excludes_zero[3] | second)

    assert false_finds(verdict_interval) < 0.05 < 0.08 < false_finds(Difference.interval)
