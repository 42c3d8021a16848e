"""Each recipe at its full length, on the digits."""

import pytest

import cnicgan
from cnicgan.planning.settings import BUILT_IN_RECIPES


@pytest.mark.slow
@pytest.mark.parametrize("recipe", BUILT_IN_RECIPES)
def test_a_recipe_improves_on_plain_pretraining(recipe):
    plain = cnicgan.train({"method": "pu"}).metrics["pu_accuracy"]
    found = cnicgan.train({"recipe": recipe}).metrics
    assert found["pu_accuracy"] > plain + 0.03
    assert found["generator_label_accuracy"] > 0.7
