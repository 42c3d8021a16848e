import pytest

from cnicgan.execution import checking
from cnicgan.planning.settings import BUILT_IN_RECIPES
from cnicgan.training.alternation import Alternation


def test_the_check_passes_here_and_notices_other_losses_and_an_inexact_resume(monkeypatch):
    trial, losses = checking._try("compact", "cpu", "float32", None)
    assert not trial.trouble and trial.step_seconds > 0 and len(losses) == 4
    assert (
        "the CPU's"
        in checking._try("compact", "cpu", "float32", [x + 1 for x in losses])[0].trouble
    )
    monkeypatch.setattr(Alternation, "load_state_dict", lambda *_: None)
    assert checking._try("compact", "cpu", "float32", losses)[0].trouble == "a resumed run differs"


@pytest.mark.slow
def test_the_command_tries_every_recipe_on_ray(start):
    assert start("check").wait().count("resumes exactly") >= len(BUILT_IN_RECIPES)
