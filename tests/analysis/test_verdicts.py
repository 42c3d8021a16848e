import pandas as pd
import pytest
from helpers import write_sweep
from invented import run_invented

from cnicgan import InputError
from cnicgan_analysis import claims, load_results, sequential, table1
from cnicgan_analysis.paper.claims import NOT_SUPPORTED, SUPPORTED, TOO_FEW, VERDICTS
from cnicgan_analysis.paper.verdicts import advice, by_comparison, verdict_of
from cnicgan_analysis.statistics import Difference
from cnicgan_sweeps.files.plan import make_plan
from cnicgan_sweeps.files.sweep import BUILT_IN, load_sweep

# Seeds differ far more than methods do, so only a paired test can tell the methods apart.
RIVAL = [0.70, 0.80, 0.90, 0.75, 0.85, 0.65]
OWN = "Digits, own sweep=s"
ENTRY = {"claim": "6a", "by": "method", "baseline": "no-gan", "ask": "gain"}


def paired(differences):
    return Difference(dict(enumerate(differences)), len(differences), 0, False)


def claim_6(tmp_path, ours, *overrides, **entry):
    def outcome(job):
        scores = RIVAL if job.settings["method"] == "no-gan" else ours
        return next(iter(scores[job.settings["seed"] :]), None)

    grid = {"method": ["no-gan", "cni-cgan"], "seed": [0, 1, 2]}
    decide = [ENTRY | {"margin": "1%", "max_seeds": 3} | entry]
    run_invented(write_sweep(tmp_path / "s.yaml", grid=grid, decide=decide), outcome, *overrides)
    return claims(load_results(tmp_path / "results"))


def test_the_interval_is_students():
    found = paired([1.0, 2.0, 3.0]).interval()
    assert found == pytest.approx((3, 2, 2 - 4.302653 / 3**0.5, 2 + 4.302653 / 3**0.5))


@pytest.mark.parametrize(
    ("ours", "verdict", "word"),
    [
        ([0.720, 0.821, 0.919], SUPPORTED, "n=3: yes"),
        ([0.701, 0.799, 0.900], NOT_SUPPORTED, "n=3: no"),
        ([0.650, 0.751, 0.849], NOT_SUPPORTED, "n=3: no"),
        ([0.790, 0.780, 0.930], TOO_FEW, "n=3: open"),
        ([0.720, 0.820, "diverged"], TOO_FEW, "n=2, 1 failed: open"),
        ([0.720, 0.820], TOO_FEW, "n=2: waiting"),
    ],
)
def test_a_gain_is_judged_by_paired_differences(tmp_path, ours, verdict, word):
    table = claim_6(tmp_path, ours)
    assert table[["claim", "verdict"]].to_numpy().tolist() == [[6, verdict]]
    (cell,) = by_comparison(table)[OWN]
    assert cell.startswith("cni-cgan against no-gan: ") and cell.endswith(word)
    advised = verdict != SUPPORTED and word.startswith("n=3")
    assert ("`method: no-gan` is cheaper" in advice(table)) == advised


def test_a_claim_with_a_failed_seed_stays_open_although_the_survivors_agree(tmp_path):
    table = claim_6(tmp_path, [0.8, 0.9, "diverged", 0.851, 0.949, 0.75], max_seeds=6)
    assert table[["low", "verdict"]].iloc[0].tolist() == [pytest.approx(0.1, abs=0.01), TOO_FEW]


def test_a_comparison_that_waits_for_seeds_has_the_interval_of_its_last_look(tmp_path):
    first = claim_6(tmp_path, [0.79, 0.78, 0.93], max_seeds=6).iloc[0]
    later = claim_6(tmp_path, [0.79, 0.78, 0.93, 0.99], max_seeds=6).iloc[0]
    assert first["low"] < 0 < first["high"] and (first["seeds"], first["answer"]) == (3, "waiting")
    assert later.equals(first) and not advice(later.to_frame().T)


def test_a_claim_is_not_supported_by_some_of_its_comparisons(tmp_path):
    table = claim_6(tmp_path, [0.720, 0.821, 0.919], claim="3a")
    assert table[["part", "answer"]].to_numpy().tolist() == [["3a", "yes"], ["3b", "not asked"]]
    assert verdict_of(table) == TOO_FEW
    assert by_comparison(table)[OWN].tolist()[1] == "not asked"


def test_a_metric_that_the_runs_lack_is_not_waited_for(tmp_path):
    assert claim_6(tmp_path, RIVAL, metric="auc")["answer"].item() == "not measured"


def test_commands_with_other_options_have_verdicts_of_their_own(tmp_path):
    claim_6(tmp_path, [0.720, 0.821, 0.919])
    table = claim_6(tmp_path, [0.701, 0.799, 0.900], "steps=30")
    assert (
        verdict_of(table) == f"supported on {OWN}; not supported on Digits, own sweep=s, steps=30"
    )


def test_a_claim_that_the_paper_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"entry 1.*claim"):
        claim_6(tmp_path, [], claim=99)


@pytest.mark.parametrize(
    ("differences", "verdict"),
    [
        ([0.001, -0.002, 0.003], SUPPORTED),
        ([-0.05, -0.052, -0.049], NOT_SUPPORTED),
        ([-0.05, 0.05, 0.0], None),
    ],
)
def test_robustness_is_not_the_absence_of_evidence(differences, verdict):
    found = sequential.verdict(paired(differences).interval(), 0.02, "small")
    assert VERDICTS.get(found) == verdict


def test_a_verdict_names_the_data_sets_that_differ():
    def verdict(*verdicts):
        return verdict_of(pd.DataFrame({"title": ["A", "B", "C"], "verdict": verdicts}))

    assert verdict(SUPPORTED, SUPPORTED, SUPPORTED) == "supported on A and B and C"
    assert verdict(SUPPORTED, SUPPORTED, TOO_FEW) == "supported on A and B"
    assert verdict(SUPPORTED, TOO_FEW, NOT_SUPPORTED) == "supported on A; not supported on C"


def test_the_built_in_study_asks_each_question_the_right_way_round(tmp_path):
    """In this world CNI-CGAN leads by more where labels are few, and nothing else harms it."""

    def outcome(job):
        settings = job.given
        is_ours = settings["method"] == "cni-cgan"
        score = 0.5 + 0.01 * settings["seed"] + 0.02 * len(str(settings["unlabeled_size"]))
        lead = is_ours * (0.05 + 0.01 * (settings["positive_rate"] < 0.1))
        names = ("pu_accuracy", "balanced_accuracy", "generator_label_accuracy")
        return dict.fromkeys(names, score + lead) | {"frechet_distance": 2 - is_ours}

    run_invented(BUILT_IN["verdicts"], outcome, out=tmp_path)
    table = claims(frame := load_results(tmp_path))
    assert table.groupby("claim").size().tolist() == [3, 12, 6, 3, 9, 3, 4, 3]
    assert set(table["verdict"]) == {SUPPORTED}
    assert table.loc[table["part"] == "3b", "mean"].tolist() == [1, 1, 1]
    assert table["dataset"][:3].tolist() == ["mnist", "fashion-mnist", "cifar10"]
    assert table1(frame).empty


def test_an_option_heads_all_comparisons_of_a_claim_alike(tmp_path):
    options = "dataset=mnist", "positive_rate=[0.2%,10%]"
    run_invented(BUILT_IN["verdicts-rivals"], lambda job: 0.5, *options, out=tmp_path)
    table = claims(load_results(tmp_path)).query("claim == 2")
    assert len(table) == 4 and "positive_rate" in table["title"].drop_duplicates().item()


def test_a_study_that_an_option_leaves_out_is_not_complained_of(tmp_path):
    assert make_plan(load_sweep("verdicts", ["dataset=mnist"]), tmp_path).warnings == []
