"""The built-in recipes are frozen. If one of these fails, the committed records are no longer
what the code makes: undo the change, or raise the revision and make the records again."""

from pathlib import Path

import pytest
from helpers import TINY, finish, job_for, new_task

from cnicgan.planning.settings import BUILT_IN_RECIPES
from cnicgan.reading import read_yaml_file

FIRST_LARGE = str(Path(__file__).parents[2] / "docs/results/large-1.yaml")
LOSSES = ("discriminator_loss", "generator_loss", "auxiliary_loss", "classifier_loss")


@pytest.mark.parametrize(
    ("recipe", "dataset", "method", "run_id"),
    [
        ("compact", "digits", "cni-cgan", "34f90f9cb3737220"),
        ("compact", "mnist", "cni-cgan", "21df6cd9d18d4628"),
        ("compact", "mnist", "pu", "b1d4cf3d067ff3ff"),
        ("compact", "fashion-mnist", "cni-cgan", "72877051aeb78710"),
        ("compact", "cifar10", "cni-cgan", "fb2ea3e52d4de2e9"),
        ("best", "mnist", "cni-cgan", "d4a3a90deb456f51"),
        ("best", "fashion-mnist", "cni-cgan", "6d250b5211aecb5d"),
        ("best", "cifar10", "cni-cgan", "f521414ae718883e"),
        ("large-2", "mnist", "cni-cgan", "5c089977203e2076"),
        (FIRST_LARGE, "mnist", "cni-cgan", "08c998ee36daffb6"),
        ("large-2", "fashion-mnist", "cni-cgan", "c90484301fb170b3"),
        ("large-2", "cifar10", "cni-cgan", "9fcc2b33a0acfc80"),
    ],
)
def test_run_ids(recipe, dataset, method, run_id):
    assert job_for(recipe=recipe, dataset=dataset, method=method).id == run_id


def recipe_on(name, dataset):
    recipe = read_yaml_file(BUILT_IN_RECIPES[name])
    return recipe.get("base", {}) | recipe["datasets"][dataset]


def short_curve(settings):
    """A data set's settings, on the digits. Processors differ in the last digit."""
    short = {"steps": 8, "pretrain.steps": 4, "precision": "float32"}
    points = finish(new_task(job_for(**settings | TINY | short))).findings["curves"]
    return [point[name] for point in points[1:] for name in LOSSES if name in point]


@pytest.mark.parametrize(
    ("like", "curve"),
    [
        ("mnist", [1.82389, -0.25593, 0.58282, 2.1305, 1.18864, 0.17219, 0.5843, 1.93941]),
        ("fashion-mnist", [1.8386, -0.18687, 0.58301, 2.24371, 1.19088, 0.4815, 0.58329, 1.98941]),
        ("cifar10", [1.81707, -0.1734, 0.58313, 15.23724, 1.19876, 0.5146, 0.58493, 12.63303]),
    ],
)
def test_a_short_loss_curve_of_compact(like, curve):
    assert short_curve(recipe_on("compact", like)) == pytest.approx(curve, abs=2e-3)


@pytest.mark.parametrize(
    ("like", "curve"),
    [
        ("mnist", [1.82398, -0.25781, 0.80293, 1.19232, 0.16411, 0.80426, 29.06568]),
        ("fashion-mnist", [1.72773, -0.20474, 0.80306, 1.0384, 0.52688, 0.80316, 4.88404]),
        ("cifar10", [1.79676, -0.12799, 0.80419, 0.90722, 0.65355, 0.80391, 31.5992]),
    ],
)
def test_a_short_loss_curve_of_best(like, curve):
    settings = recipe_on("compact", like) | recipe_on("best", like)
    assert short_curve(settings) == pytest.approx(curve, abs=2e-3)
