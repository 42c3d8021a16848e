"""An entry of `decide:` that cannot be answered is refused before anything runs."""

import pytest
from helpers import write_sweep

GRID = {"method": ["pu", "no-gan"], "positive_rate": ["2%", "5%"], "seed": [0, 1, 2]}
ENTRY = {"by": "method", "baseline": "pu", "margin": "1%"}


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"margin": 1}, "such as 1% or 0.01"),
        ({"margin": None}, "margin"),
        ({"by": "steps"}, "unknown axis"),
        ({"baseline": "cgan-a"}, "no cells"),
        ({"metric": "generator_label_accuracy"}, "no cells"),
        ({"metric": "acuracy"}, "unknown metric"),
        ({"metric": "recall_O"}, "names none of the classes (0, 1, 2, 3, 4, other)"),
        ({"metric": "validation_accuracy"}, "takes a hold-out"),
        ({"where": {"positive_rate": ["2%", "1%"]}}, "has no positive_rate=1%"),
        ({"max_seeds": 2}, "max_seeds"),
        ({"pool": "method"}, "other axes"),
        ({"contrast": {"positive_rate": [1, -1]}}, "write it as"),
        ({"contrast": {"positive_rate": {"2%": 10**400, "5%": -1}}}, "write it as"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(cli, tmp_path, entry, cause):
    status, output = cli(
        "plan", write_sweep(tmp_path / "s.yaml", grid=GRID, decide=[ENTRY | entry])
    )
    assert status == 2 and cause in output, output


def test_a_baseline_on_another_problem_and_a_tuning_seed_within_reach_are_refused(cli, tmp_path):
    seeds = {"seed": [0, 1, 2]}
    grid = [{"method": "pu"} | seeds, {"method": "no-gan", "unlabeled_size": [200]} | seeds]
    assert "no cells" in cli("plan", write_sweep(tmp_path / "s.yaml", grid=grid, decide=ENTRY))[1]
    search = {"trials": 1, "seeds": [4], "space": {"pretrain.steps": [1, 2]}}
    file = write_sweep(tmp_path / "s.yaml", grid=GRID, arms={"a": {}}, search=search, decide=ENTRY)
    assert "may need the seed 4" in cli("plan", file)[1]


@pytest.mark.parametrize("contrast", [{}, {"contrast": {"positive_rate": {"2%": 1, "5%": -1}}}])
def test_two_baselines_that_fit_equally_are_refused(cli, tmp_path, contrast):
    rate, augment = {"pretrain.learning_rate": 0.003}, {"pretrain.augment": False}
    baseline = GRID | {"method": "pu"}
    grid = [GRID | {"method": "no-gan"} | rate | augment, baseline | rate, baseline | augment]
    status, output = cli(
        "plan", write_sweep(tmp_path / "s.yaml", grid=grid, decide=ENTRY | contrast)
    )
    assert status == 2 and "fit equally well" in output


@pytest.mark.parametrize(
    ("grid", "entry"),
    [
        ({"unlabeled_type": ["type1", "type2"]}, {"by": "unlabeled_type", "baseline": "type1"}),
        ({"gan.aux_weight": [1, 5]}, {"by": "gan.aux_weight", "baseline": 1}),
        ({"steps": [100, 300, 2000]}, {"contrast": {"steps": "slope"}}),
    ],
)
def test_runs_are_not_compared_with_themselves(cli, tmp_path, grid, entry):
    base = {"method": "pu", "merge_positives": True, "unlabeled_size": 200}
    sections = {"grid": grid | {"seed": [0, 1, 2]}, "decide": entry | {"margin": "1%"}}
    status, output = cli("plan", write_sweep(tmp_path / "s.yaml", base, **sections))
    assert status == 2 and "compared with themselves" in output
