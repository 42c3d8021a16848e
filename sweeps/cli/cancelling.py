"""`cnicgan cancel`: stops some runs of a sweep that is running."""

from pathlib import Path

from cnicgan.errors import InputError
from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import live_state
from cnicgan.storage.manifests import current_manifests, endings_of, settled_by
from cnicgan.storage.selection import Selection, facts_of_plan, planned_facts
from cnicgan.storage.states import mark_cancelled

from ..scheduling.cancellations import request_cancellation
from .output import confirms, say


def cancel_runs(path: Path, selection: Selection, confirmed: bool) -> None:
    if not selection:
        raise InputError("say which runs, with --where KEY=VALUE or --sweep NAME.")
    live = live_state(folder := ResultsFolder.existing(path))
    if not (live and live["driver"].get("takes_requests")):
        raise InputError(f"no sweep is running in {path}.")
    manifests, statuses = current_manifests(folder), folder.statuses()
    runs = [run for manifest in manifests for run in planned_facts(manifest)]
    open_searches = [
        (facts_of_plan(manifest, search) | search["space"], search)
        for manifest in manifests
        for search in manifest["searches"]
        if _may_make_more(search, statuses)
    ]
    selection.spell([*runs, *(facts for facts, _ in open_searches)])
    settled = {manifest["name"]: settled_by(manifest) for manifest in manifests}
    chosen = {
        run["run_id"]: run
        for run in runs
        if selection.admits(run) and statuses.get(run["run_id"]) not in settled[run["sweep"]]
    }
    searches = [
        (facts["sweep"], facts.get("arm", ""))
        for facts, search in open_searches
        if _may_make_a_match(facts, search, selection)
    ]
    if not (chosen or searches):
        say("No run that is still to do matches. Nothing was cancelled.")
        return
    for run_id, run in chosen.items():
        place = f"{Path(run['dataset']).name} {run['method']} seed {run['seed']}"
        say("  ".join(filter(None, [run_id, run["sweep"], run.get("arm"), place])))
    what = f"{len(chosen)} run" + "s" * (len(chosen) != 1)
    if searches:
        what += ", and the matching runs that a search has yet to make"
    if not (confirmed or confirms(f"Cancel {what}?")):
        say("Nothing was cancelled.")
        return
    request_cancellation(folder, chosen, searches, selection)
    # The sweep itself gets to a run only when its turn comes, and that of a failed one may be past.
    for run_id in chosen.keys() - statuses.keys():
        mark_cancelled(folder, run_id)
    say(f"Cancelled {what}. They keep their checkpoints, and `cnicgan run` takes them up again.")


def _may_make_more(search: Document, statuses: dict[str, str]) -> bool:
    """An arm's unfinished trial may yet give it another winner."""
    run_ids = (run_id for trial in search["asked"] for run_id in trial["run_ids"])
    has_ended = all(statuses.get(run_id) in endings_of(search["prunes"]) for run_id in run_ids)
    may_win = search["to_follow"] or (search["arm"] and not has_ended)
    return bool(may_win) or len(search["asked"]) < search["trials"]


def _may_make_a_match(facts: Document, search: Document, selection: Selection) -> bool:
    """Its runs differ in what it samples and in their seed, and an arm's winner has no hold-out."""
    undecided = {*search["space"], "seed", "holdout"}
    decided = Selection()
    decided.wanted = {n: values for n, values in selection.wanted.items() if n not in undecided}
    return decided.admits(facts)
