import pytest
from helpers import job_for

from cnicgan import InputError
from cnicgan.planning.settings import as_config

LARGE = {"dataset": "mnist", "recipe": "large"}


def config_for(**given):
    return as_config(job_for(**LARGE | given).settings)


def test_a_budget_scales_lengths_widths_and_emas():
    usual, more = config_for(), config_for(budget=64)
    assert (more.steps, more.pretrain.steps) == (16 * usual.steps, 16 * usual.pretrain.steps)
    assert more.classifier.widths == tuple(2 * width for width in usual.classifier.widths)
    assert more.gan.generator_widths == tuple(2 * width for width in usual.gan.generator_widths)
    assert more.gan.average**16 == pytest.approx(usual.gan.average)
    assert more.oracle == usual.oracle


def test_what_the_user_gives_is_not_scaled():
    config = config_for(budget=8, steps=100)
    assert (config.steps, config.pretrain.steps) == (100, 6000)


def test_a_budget_is_the_same_run_as_the_settings_that_it_stands_for():
    scaled, usual = job_for(**LARGE, budget=8), job_for(**LARGE)
    changed = {n: v for n, v in scaled.settings.items() if v != usual.settings[n] and n != "budget"}
    assert job_for(**LARGE | changed).id == scaled.id != usual.id


@pytest.mark.parametrize("budget", [0, -1, 1e6, "much"])
def test_a_budget_out_of_range_is_refused(budget):
    with pytest.raises(InputError, match="budget"):
        job_for(budget=budget)
