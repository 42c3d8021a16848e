import pytest
from helpers import METHODS, job_for

from cnicgan.planning import jobs


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"positive_rate": "2%"}, {"positive_count": 26}),
        ({"positive_classes": [4, 2]}, {"positive_classes": ["2", 4, 2]}),
        ({"unlabeled_size": "100%"}, {}),
        ({"negative_share": "50%"}, {"unlabeled_type": "type2"}),
        ({"unlabeled_shares": [2] * 6}, {"unlabeled_type": "type1"}),
        ({"gan.aux_weight": 5}, {"gan": {"aux_weight": 5.0}}),
        ({"method": "pu", "steps": 5}, {"method": "pu", "gan.aux_weight": 1}),
        ({"method": "cgan-a", "confusion.momentum": 0.5}, {"method": "cgan-a"}),
        ({"method": "cgan-p", "unlabeled_type": "type1"}, {"method": "cgan-p"}),
        (
            {"dataset": "cifar10", "unlabeled_type": "type1"},
            {"dataset": "cifar10", "unlabeled_type": "type2"},
        ),
        (
            {"dataset": "fashion-mnist", "positive_classes": ["Ankle Boot", "BAG"]},
            {"dataset": "Fashion_MNIST", "positive_classes": [8, 9]},
        ),
    ],
)
def test_one_run(one, other):
    assert job_for(**one).id == job_for(**other).id


def test_every_change_that_matters_makes_a_new_run():
    changes = [
        *({}, {"seed": 1}, {"steps": 5}, {"method": "cgan-a"}, {"recipe": "literal"}),
        *({"positive_count": 27}, {"unlabeled_type": "type1"}, {"unlabeled_type": "type2"}),
        *({"holdout": 0.1}, {"threads": 2}, {"precision": "float32"}, {"dataset": "mnist"}),
        *({"confusion.momentum": 0.5}, {"oracle.steps": 5}, {"pretrain.steps": 5}),
    ]
    assert len({job_for(**change).id for change in changes}) == len(changes)


def test_methods_share_their_oracle_and_pretraining():
    needs = {need.id for name in METHODS for need in job_for(method=name).needs}
    assert len(needs) == 2
    assert len(needs | {need.id for need in job_for(seed=1, positive_classes=[7]).needs}) == 3


def test_revisions_reach_the_runs_that_depend_on_them(monkeypatch):
    before = {name: job_for(method=name).id for name in ("pu", "cgan-p", "cgan-a")}
    monkeypatch.setattr(jobs.OracleJob, "revision", -1)
    assert [name for name in before if job_for(method=name).id == before[name]] == ["pu"]
    monkeypatch.setattr(METHODS["pu"], "revision", -1)
    assert job_for(method="pu").id != before["pu"]
