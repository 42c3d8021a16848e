import pytest
from helpers import job_for

WIDTHS = "gan.discriminator_widths"


@pytest.mark.parametrize("architecture", ["concat", "projection"])
def test_a_convolutional_critic_does_not_take_the_dense_ones_units_as_channels(architecture):
    given = {"dataset": "mnist", "recipe": "literal", "gan.architecture": architecture}
    assert job_for(**given).settings[WIDTHS] == (16, 32, 64)
    assert job_for(**given, **{WIDTHS: [8, 8]}).settings[WIDTHS] == (8, 8)


def test_nor_does_it_in_a_recipe_that_extends_literal(tmp_path):
    recipe = tmp_path / "mine.yaml"
    recipe.write_text("extends: literal\nbase: {gan.architecture: concat}")
    assert job_for(dataset="digits", recipe=str(recipe)).settings[WIDTHS] == (16, 32)


def test_spelling_out_the_dense_critic_changes_nothing():
    given = {"dataset": "mnist", "recipe": "literal"}
    assert job_for(**given, **{"gan.architecture": "dense"}).id == job_for(**given).id
