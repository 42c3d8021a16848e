"""Finds what runs differ in although nobody has said so: data, a recipe or code that has changed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from cnicgan.planning.differences import CODE, DATA, differences, facts_of
from cnicgan.planning.recipes import has_many_labels
from cnicgan.planning.recipes.lopsided import FOLLOWING_THE_PRIOR
from cnicgan.planning.settings import PROBLEM
from cnicgan.storage.formats import Document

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


def drift_of(plans: Sequence[Document], records: Sequence[Document | None]) -> list[Document]:
    """For each point, its value of whatever differs between runs that go by the same names."""
    series = {}
    for plan, record in zip(plans, records, strict=True):
        if record and _key(plan) not in series:
            series[_key(plan)] = _unstated(plan, record)
    alike = defaultdict(list)
    for scopes in series.values():
        for scope, facts in scopes.items():
            alike[scope].append(facts)
    drifting = {scope: differences(runs) for scope, runs in alike.items()}
    found = {
        key: {
            name: _shown(name, facts[name])
            for scope, facts in scopes.items()
            for name in drifting[scope]
            if name in facts
        }
        for key, scopes in series.items()
    }
    return [found.get(_key(plan), {}) for plan in plans]


def _key(plan: Document) -> tuple[str, ...]:
    return (
        plan["series"],
        plan["settings"]["dataset"],
        plan["settings"]["recipe"],
        str(plan["departures"]),
    )


def _unstated(plan: Document, record: Document) -> dict[tuple[Any, ...], Document]:
    """The run's facts that its plan does not spell out, by the names that stand for them."""
    facts, stated = facts_of(record), plan["departures"]
    dataset, recipe = plan["settings"]["dataset"], plan["settings"]["recipe"]
    code = {name: value for name, value in facts.items() if name.startswith(CODE)}
    making = [(name, str(stated[name])) for name in _making_data(record) if name in stated]
    of_recipe = {
        name: value
        for name, value in facts.items()
        if not (name in stated or name in code or name == DATA or name.startswith(PROBLEM))
    }
    by_prior = {name: of_recipe.pop(name) for name in FOLLOWING_THE_PRIOR & of_recipe.keys()}
    problem = [(name, str(v)) for name, v in sorted(stated.items()) if name.startswith(SETTING_PI)]
    data = facts[DATA]
    shaped = (dataset, data, recipe, *map(stated.get, SHAPING), has_many_labels(record["settings"]))
    return {
        (): code,
        (dataset, *making): {DATA: data},
        shaped: of_recipe,
        (*shaped, "π", *problem): by_prior,
    }


def _making_data(record: Document) -> list[str]:
    """The settings that make other data under the same name."""
    return ["image_size", "image_fit", "unlabeled", "splits", *record["data_settings"]]


def _shown(name: str, value: Any) -> Any:
    if name == DATA or name.startswith(CODE):
        return f"#{value}"[: DIGEST_SHOWN + 1]
    return list(value) if isinstance(value, tuple) else value
