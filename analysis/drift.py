"""Finds data, a recipe or code that has changed under one name between two commands."""

from collections import defaultdict
from typing import Any

from cnicgan.config import Settings
from cnicgan.planning.differences import CODE, DATA, differences, facts_of
from cnicgan.planning.recipes import has_many_labels
from cnicgan.planning.recipes.lopsided import FOLLOWING_THE_PRIOR
from cnicgan.planning.settings import PROBLEM

from .cells import Cell, Cells

# These make other data under the same name.
MAKING_DATA = ("image_size", "image_fit", "unlabeled", "splits")
# A recipe's values depend on these.
SHAPING = ("budget", "gan.architecture")
# Those that follow π also depend on these.
SETTING_PI = (
    "positive_classes",
    "negative_",
    "unlabeled_",
    "prior",
    "classifier.estimator",
    "pretrain.balanced",
)
DIGEST_SHOWN = 8

Scope = tuple[Any, ...]
"""All that some facts should follow from. Runs with one scope should have the same."""


def drift_of(cells: Cells) -> list[Settings]:
    """For each cell, its value of whatever differs between runs that go by the same names."""
    unstated = [_unstated(cell) if cell.record else {} for cell in cells]
    alike = defaultdict(list)
    for scopes in unstated:
        for scope, facts in scopes.items():
            alike[scope].append(facts)
    drifting = {scope: differences(runs) for scope, runs in alike.items()}
    return [
        {
            name: _shown(name, facts[name])
            for scope, facts in scopes.items()
            for name in drifting[scope]
            if name in facts
        }
        for scopes in unstated
    ]


def _unstated(cell: Cell) -> dict[Scope, Settings]:
    """The facts that the cell's manifest does not spell out."""
    facts, given = facts_of(cell.record), cell.given
    code = {name: value for name, value in facts.items() if name.startswith(CODE)}
    making = [(n, given[n]) for n in (*MAKING_DATA, *cell.record["data_settings"]) if n in given]
    of_metrics = {name for one in cell.record["measures"] for name in one["settings"]}
    elsewhere = (*given, *code, *of_metrics, *cell.record.get("by_objective", ()), DATA)
    of_recipe = {
        name: value
        for name, value in facts.items()
        if not (name in elsewhere or name.startswith(PROBLEM))
    }
    by_prior = {name: of_recipe.pop(name) for name in FOLLOWING_THE_PRIOR & of_recipe.keys()}
    problem = [(name, given[name]) for name in sorted(given) if name.startswith(SETTING_PI)]
    shaped = (
        *(cell.dataset, facts[DATA], cell.planned["recipe"]),
        *map(given.get, SHAPING),
        has_many_labels(cell.settings),
    )
    return {
        (): code,
        (cell.dataset, *making): {DATA: facts[DATA]},
        shaped: of_recipe,
        (*shaped, "π", *problem): by_prior,
    }


def _shown(name: str, value: Any) -> Any:
    return f"#{value}"[: DIGEST_SHOWN + 1] if name == DATA or name.startswith(CODE) else value
