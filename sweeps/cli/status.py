"""What `cnicgan status` finds, as data and as lines."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cnicgan.storage.folder import ResultsFolder
from cnicgan.storage.formats import Document
from cnicgan.storage.lock import describe_driver, live_state
from cnicgan.storage.manifests import current_manifests, planned_runs, runs_to_sample, settled_by
from cnicgan.storage.selection import Selection, facts_of_plan, planned_facts
from cnicgan.storage.states import State, states_of
from cnicgan.storage.trash import Trash, in_bytes

from ..progress import display

MAX_SHOWN = 20
STATES = ("done", "running", "failed", "pruned")
STOPPED = ("interrupted", "cancelled")
TO_DO = (*STOPPED, "waiting")


def status_of(folder: ResultsFolder, selection: Selection) -> Document:
    statuses, live, manifests = folder.statuses(), live_state(folder), current_manifests(folder)
    running = live["running"] if live else []
    states = states_of(folder, statuses, live)
    planned = {id(m): (*planned_runs(m), m["searches"]) for m in manifests}
    if selection:
        planned = dict(zip(planned, _selected(folder, manifests, selection), strict=True))
        chosen = {run_id for run_ids, *_ in planned.values() for run_id in run_ids}
        running = [one for one in running if one["id"] in chosen]

    sweeps = []
    for manifest in manifests:
        run_ids, unsampled, searches = planned[id(manifest)]
        counts = Counter(states.get(run_id, State()).name for run_id in run_ids)
        if "pruned" not in settled_by(manifest):
            counts["waiting"] += counts.pop("pruned", 0)
        counts["waiting"] += unsampled
        if counts.total():
            heading = {
                "name": manifest["name"],
                "command": manifest["command"],
                "runs": counts.total(),
            }
            lost = [_place_of(s, manifest) for s in searches if s["without_winner"]]
            sweeps.append(
                heading
                | {state: counts[state] for state in (*STATES, *TO_DO)}
                | {"to_do": sum(counts[state] for state in TO_DO), "no_winner": lost}
            )

    def in_state(name: str) -> dict[str, State]:
        wanted = (i for i in sorted(states) if not selection or i in chosen)
        return {run_id: states[run_id] for run_id in wanted if states[run_id].name == name}

    failed, arms = map(folder.record, in_state("failed")), _arms(manifests)
    shown = ("id", "title", "step", "steps", "accuracy", "warning")
    return {
        "sweeps": sweeps,
        "running": [{name: one.get(name) for name in shown} for one in running],
        **{
            name: [
                {"id": i, "step": one.step, "steps": one.steps} for i, one in in_state(name).items()
            ]
            for name in STOPPED
        },
        "failed": [
            {
                "id": record["run_id"],
                "method": record["settings"]["method"],
                "arm": arms.get(record["run_id"]),
                "error": display.summary(record),
            }
            for record in filter(None, failed)
        ],
        "driver": live and live["driver"],
        "seconds_left": live and live["seconds_left"],
        "records": len(statuses),
        "trash_bytes": Trash(folder.path).size,
        "warnings": folder.take_warnings(),
    }


def sweep_line(sweep: Document) -> str:
    parts = [f"{sweep[state]} {state}" for state in STATES if sweep[state] or state != "pruned"]
    line = f"{sweep['name']}: {sweep['runs']} runs: {', '.join(parts)}, {sweep['to_do']} to do"
    to_do = ", ".join(f"{sweep[state]} {state}" for state in TO_DO if sweep[state])
    return f"{line} ({to_do})" if to_do else line


def status_lines(found: Document, path: Path) -> Iterator[str]:
    for sweep in found["sweeps"]:
        yield sweep_line(sweep)
        for place in sweep["no_winner"]:
            yield "  no winner: " + ", ".join(f"{name}={value}" for name, value in place.items())
        if not found["driver"] and sweep["to_do"] + sweep["failed"]:
            yield f"  to finish: {sweep['command']} --out {shlex.quote(str(path))}"
    for run in found["failed"][:MAX_SHOWN]:
        what = ", ".join(filter(None, [run["arm"], run["method"]]))
        yield f"failed {run['id']} ({what}): {run['error']}"
    for kind in STOPPED:
        for run in found[kind][:MAX_SHOWN]:
            yield f"{kind} {run['id']}: {display.reached(run['step'], run['steps'])}"
    for kind in ("failed", *STOPPED):
        if (more := len(found[kind]) - MAX_SHOWN) > 0:
            yield f"and {more} more {kind}: --json lists all"
    yield from (f"warning: {warning}" for warning in found["warnings"])
    if size := found["trash_bytes"]:
        yield f"The trash holds {in_bytes(size)}. `cnicgan trash` lists and empties it."
    if found["driver"]:
        yield f"Running: {describe_driver(found)}, {display.time_left(found['seconds_left'])}"
        yield from (f"  {display.progress_line(progress)}" for progress in found["running"])
    else:
        yield f"No sweep is running. The folder has {found['records']} records."


def _place_of(search: Document, manifest: Document) -> Document:
    axes = (name for name in manifest["axes"] if name != "seed")
    return {"arm": search["arm"]} | {name: search["settings"][name] for name in axes}


def _arms(manifests: list[Document]) -> dict[str, str]:
    """By the id of each of their runs and trials, as the newest manifest has it."""
    runs = (run for m in reversed(manifests) if m["arms"] for run in planned_facts(m))
    return {run["run_id"]: run["arm"] for run in runs if "arm" in run}


def _selected(
    folder: ResultsFolder, manifests: list[Document], selection: Selection
) -> Iterator[tuple[set[str], int, list[Document]]]:
    """As `planned_runs` for each manifest, and the searches that chosen runs wait for.

    Records are read only for what no manifest states.
    """
    runs = [list(planned_facts(manifest)) for manifest in manifests]
    searches = [[facts_of_plan(m, search) for search in m["searches"]] for m in manifests]
    for run in (
        run for group in runs for run in group if not selection.wanted.keys() <= run.keys()
    ):
        run |= (folder.record(run["run_id"]) or {}).get("settings", {}) | run
    selection.spell(run for group in runs + searches for run in group)
    for manifest, planned, facts in zip(manifests, runs, searches, strict=True):
        unsampled, awaited = 0, []
        for search, of_trials in zip(manifest["searches"], facts, strict=True):
            followers = (facts_of_plan(manifest, point) for point in search["awaiting"])
            if count := sum(map(selection.admits, followers)):
                awaited.append(search)
            unsampled += count + runs_to_sample(search) * selection.admits(of_trials)
        yield {run["run_id"] for run in planned if selection.admits(run)}, unsampled, awaited
