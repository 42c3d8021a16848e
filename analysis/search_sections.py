"""The report's sections on searches: their trials, their winners and their history."""

from functools import partial

import pandas as pd

from cnicgan.columns import NUMBERS
from cnicgan.planning.jobs import digest
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import live_state
from cnicgan.storage.manifests import MIN_TRIALS_FOR_IMPORTANCE
from cnicgan.storage.states import State, states_of

from . import searches
from .digits import Digits
from .figures.search import search_history
from .figures.style import MOST_NAMED
from .page import Page
from .results import Results
from .statistics import LEAST_ORACLE_ACCURACY
from .text import counted, describe, metric_label, setting_label, value_label

# The report stays quick to draw however large the folder.
MAX_SEARCHES = 12
# A trial on several seeds is in the first of these states that any of its runs is in.
BY_URGENCY = ("running", "failed", "pruned", "cancelled", "interrupted", "waiting", "done")


def add_trials(page: Page, results: Results) -> None:
    """A table for each search. It draws nothing, so a running sweep can afford it."""
    endings = {run_id: record["status"] for run_id, record in results.stored.items()}
    states = states_of(results.folder, endings, live_state(results.folder))
    for name, search in _searches(results)[:MAX_SEARCHES]:
        page.group = f"Sweep: {name}"
        title = f"Trials of {search['arm'] or name} on {searches.problem_of(search)}"
        with page.attempting(title):
            trials = results.trials(search)
            trials["status"] = [
                min((states.get(i, State()).name for i in trial["run_ids"]), key=BY_URGENCY.index)
                for trial in search["asked"]
            ]
            # What an unfinished trial has reached on its way is no score.
            trials["objective"] = trials["objective"].where(trials["status"] == "done")
            trials = trials.sort_values(
                "objective", ascending=search["lower_is_better"], kind="stable"
            )
            page.add(title, _standing(results, name, search, trials), _readable(trials, search))


def add_figures(page: Page, results: Results) -> None:
    _add_winners(page, results)
    every = _searches(results)
    if left_out := [f"{name}, {searches.problem_of(s)}" for name, s in every[MAX_SEARCHES:]]:
        page.notices.append(f"Searches that are not drawn: {'; '.join(left_out[:MOST_NAMED])}.")
    for name, search in every[:MAX_SEARCHES]:
        page.group, title = f"Sweep: {name}", f"Search: {search['arm'] or name}"
        with page.attempting(title):
            _add_history(page, results, search, title)


def _searches(results: Results) -> list[tuple[str, Document]]:
    return [(m["name"], search) for m in results.manifests for search in m["searches"]]


def _standing(results: Results, sweep: str, search: Document, ranked: pd.DataFrame) -> str:
    """How far the search is, and its winner."""
    ended = int(ranked["status"].isin(["done", "pruned", "failed"]).sum())
    total = max(search["trials"], len(ranked))
    words = f"{ended} of {counted(total, 'trial')} have ended. Their test accuracy is not shown."
    if ranked["objective"].isna().all():
        return words
    best = ranked.head(1).to_dict("records")[0]
    settings = describe({name: value_label(name, best[name]) for name in search["space"]})
    named = f"trial {best['trial']}, run {best['run_id']}, with {settings}"
    # Another sweep may have finished a trial that had failed when this arm's winner was chosen.
    is_chosen = (
        not search["arm"] or search["asked"][best["trial"] - 1]["params"] == search["winner"]
    )
    if ended < total or not is_chosen:
        return f"{words} The best so far is {named}."
    words += f" The winner is {named}."
    file = f"winners/{sweep}-best.yaml"
    # Where the user has edited the file, the fresh one has gone beside it.
    while (results.folder.path / (newer := file.removesuffix("yaml") + "new.yaml")).exists():
        file = newer
    if (results.folder.path / file).exists():
        words += f" Its sweep file is {results.named / file}."
    return words


def _readable(trials: pd.DataFrame, search: Document) -> pd.DataFrame:
    digits = Digits.of(search["objective"], trials["objective"])
    return pd.DataFrame(
        {
            "Trial": trials["trial"].tolist(),
            "Run": trials["run_id"].tolist(),
            "State": trials["status"].tolist(),
            metric_label(search["objective"]): list(map(digits.number, trials["objective"])),
            **{
                setting_label(name): [value_label(name, value) for value in trials[name].tolist()]
                for name in search["space"]
            },
        }
    )


def _add_winners(page: Page, results: Results) -> None:
    winners: dict[str, list[pd.DataFrame]] = {}
    for manifest in results.manifests:
        with page.attempting(f"The winners of {manifest['name']}"):
            chosen, warnings = searches.winners(results, manifest)
            winners.setdefault(manifest["name"], []).append(chosen)
            page.notices += warnings
    for name, tables in winners.items():
        if not (chosen := pd.concat(tables, ignore_index=True)).empty:
            chosen = chosen.drop_duplicates(["Problem", "Arm", "Setting"])  # The newest come first.
            page.group = f"Sweep: {name}"
            chosen.attrs = {"caption": "What each arm's search chose."}
            page.add_table(f"sweep-{name}-chosen", "The winners", chosen, chosen)


def _add_history(page: Page, results: Results, search: Document, title: str) -> None:
    trials, objective = results.trials(search), search["objective"]
    seeds = ", ".join(map(str, search["seeds"]))
    caption = f"On {searches.problem_of(search)}, seed {seeds}. The trials by {objective}."
    if not (importance := results.importance(search)):
        caption += f" The settings' importance is shown from {MIN_TRIALS_FOR_IMPORTANCE} trials."
    if objective == "validation_accuracy":
        caption += " This objective uses labels of negatives, which a real PU user lacks."
    judge = NUMBERS[objective].judged_by if objective in NUMBERS else ""
    judges = (results.records.get(i, {}).get("evaluator", {}) for i in trials["run_id"])
    if any(one.get(judge, 1) < LEAST_ORACLE_ACCURACY for one in judges):
        page.notices.append(
            f"{title}: its {objective} was measured by an oracle below {LEAST_ORACLE_ACCURACY:.0%}, "
            "so its winner means nothing. Raise oracle.steps."
        )
    draw = partial(search_history, trials, objective, importance, search["lower_is_better"])
    source = digest([trials.to_csv(), importance])
    page.add_figure(f"search-{search['key']}", title, caption, draw, source=source)
