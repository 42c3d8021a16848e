"""What the page's script knows of the runs: a table of all, and each one's details."""

import json
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from cnicgan.columns import NUMBERS
from cnicgan.names import class_names
from cnicgan.planning.differences import DATA, facts_of
from cnicgan.planning.records import departures_of
from cnicgan.planning.settings import PLACING
from cnicgan.storage.formats import Document
from cnicgan.storage.states import State, failure_of, states_of

from ..drift import DIGEST_SHOWN
from ..results import SEARCH, Results
from ..text import as_scalar, describe
from .samples import Samples

ALWAYS_GIVEN = ("dataset", "method", "recipe", "seed", "positive_count")
# What a search's trial may show beside its objective, since it owes nothing to the test set.
WITHOUT_THE_TEST_SET = ("validation_", "proxy_", "seconds", "cpu_seconds", "pretrain_seconds")


class Runs(NamedTuple):
    table: pd.DataFrame
    metrics: set[str]
    details: list[Document]
    """For each row of the table."""
    objectives: list[str]
    """Of the searches."""


@dataclass(frozen=True)
class Entry:
    row: Document
    record: Document
    """Empty if the run has not ended."""
    plan: Document
    objective: str
    """Empty unless the run is only a trial of a search."""


def runs_of(results: Results, live: Document | None, samples: Samples) -> Runs:
    endings = {run_id: record["status"] for run_id, record in results.stored.items()}
    states = states_of(results.folder, endings, live)
    running = {one["id"]: one for one in live["running"]} if live else {}
    metrics = {name for record in results.records.values() for name in record.get("metrics", ())}
    metrics |= set(NUMBERS)
    rows, details = [], []
    for entry in _entries(results):
        run_id = entry.row["run_id"]
        state = states.get(run_id, State("waiting"))
        hidden = _hidden_metrics(entry, metrics)
        row = {name: value for name, value in entry.row.items() if name not in hidden}
        row["status"] = state.name
        try:
            row |= _more_columns(entry, state, running.get(run_id, {}))
            found = _details(results, entry, state, hidden)
            found["samples"] = samples.address_of(run_id, state.name)
        except Exception as error:  # One odd record must not cost the other runs' views.
            found = {"trouble": f"{type(error).__name__}: {error}"}
        rows.append(row)
        details.append(found)
    table = pd.DataFrame(rows, dtype=object).dropna(axis=1, how="all")
    objectives = {search["objective"] for m in results.manifests for search in m["searches"]}
    return Runs(table, metrics, details, sorted(objectives))


def _entries(results: Results) -> Iterator[Entry]:
    """Each row of the results, and then each run of a trial that has not ended."""
    trials = dict(_trials(results))
    for row in results.frame.to_dict("records"):
        record, plans = row.pop("record") or {}, row.pop("plans")
        del row["samples_file"]
        trial = trials.pop(row["run_id"], None)
        is_only_a_trial = trial and all(plan["by"] == SEARCH for plan in plans)
        unplanned: Document = {"settings": {}, "departures": None, "plugins": []}
        objective = trial["objective"] if trial and is_only_a_trial else ""
        yield Entry(row, record, plans[0] if plans else unplanned, objective)
    for run_id, plan in trials.items():
        if run_id not in results.stored:  # Or a selection has left it out.
            stated = plan["departures"] | plan["settings"]
            row = {
                n: as_scalar(v)
                for n, v in stated.items()
                if n in results.frame or n in plan["space"]
            }
            yield Entry(
                row | {"run_id": run_id, "sweep": plan["sweep"]}, {}, plan, plan["objective"]
            )


def _trials(results: Results) -> Iterator[tuple[str, Document]]:
    """The id and the plan of each run that a search has asked for."""
    for manifest in results.manifests:
        for search in manifest["searches"]:
            plan = search | {"sweep": manifest["name"], "plugins": manifest["plugins"]}
            for trial in search["asked"]:
                for run_id, seed in zip(trial["run_ids"], search["seeds"], strict=False):
                    settings = search["settings"] | {"seed": seed}
                    departures = search["departures"] | trial["params"]
                    yield run_id, plan | {"settings": settings, "departures": departures}


def _hidden_metrics(entry: Entry, metrics: set[str]) -> set[str]:
    """Seeing a trial's test accuracy invites choosing by it."""
    if not entry.objective:
        return set()
    of_the_generator = {name for name, column in NUMBERS.items() if column.judged_by}
    others = metrics - of_the_generator - {entry.objective}
    return {name for name in others if not name.startswith(WITHOUT_THE_TEST_SET)}


def _departures(entry: Entry) -> Document:
    stated = entry.plan["departures"]
    return departures_of(entry.record) if stated is None else stated


def _more_columns(entry: Entry, state: State, progress: Document) -> Document:
    changes = {name: value for name, value in _departures(entry).items() if name not in PLACING}
    curves = entry.record.get("curves") if state.name in ("failed", "pruned") else None
    found = {
        "changes": describe(changes) or None,
        "step": curves[-1]["step"] if curves else state.step or None,
        "error": None,
    }
    if entry.record:
        found[DATA] = f"#{entry.record['data']['fingerprint'][:DIGEST_SHOWN]}"
    if state.name == "failed":
        found["error"] = failure_of(entry.record)
    if entry.plan.get("without_winner"):
        found["warning"] = "Its arm has no winner: none of its trials has a score."
    if state.name == "running":
        found["warning"] = progress.get("warning") or None
    return found


def _details(results: Results, entry: Entry, state: State, hidden: set[str]) -> Document:
    record, departures = entry.record, _departures(entry)
    stated = departures | entry.plan["settings"]
    facts = facts_of(record) if record else stated
    given = {name: (facts | stated).get(name) for name in ALWAYS_GIVEN} | departures
    plugins = [f"--plugin={results.named / file}" for file in entry.plan["plugins"]]
    sets = (f"--set={name}={_as_typed(v)}" for name, v in given.items() if v is not None)
    found = {
        "facts": facts,
        "command": shlex.join(["cnicgan", "train", *plugins, *sets]),
        "steps": state.steps or facts.get("steps"),
        "curves": [
            {name: value for name, value in point.items() if name not in hidden}
            for point in state.curves or record.get("curves", [])
        ],
        "isTrial": bool(entry.objective),
        "traceback": record.get("traceback") if state.name == "failed" else None,
    }
    if state.name == "done":
        found["classes"], found["confusion"] = class_names(record), record.get("confusion")
        found["testConfusion"] = None if entry.objective else record.get("test_confusion")
    return found


def _as_typed(value: Any) -> str:
    is_word = isinstance(value, str) and value.replace("-", "").isalpha()
    return value if is_word else json.dumps(value, ensure_ascii=False)
