"""What `cnicgan status` finds, as data and as lines."""

import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cnicgan.errors import DamagedFileError
from cnicgan.storage.folder import AN_ID, CHECKPOINT, ResultsFolder
from cnicgan.storage.formats import Document, load_arrays
from cnicgan.storage.lock import describe_driver, live_state
from cnicgan.storage.manifests import current_manifests, planned_runs, settled_by
from cnicgan.storage.selection import Selection, facts_of_plan, planned_facts
from cnicgan.storage.trash import Trash, in_bytes

from ..progress import display

MAX_SHOWN = 20
STATES = ("done", "running", "failed", "pruned", "to do")


def status_of(folder: ResultsFolder, selection: Selection) -> Document:
    statuses, live, manifests = folder.statuses(), live_state(folder), current_manifests(folder)
    running = live["running"] if live else []
    states = statuses | {
        one["id"]: "running" for one in running if statuses.get(one["id"]) != "done"
    }
    planned = {id(m): planned_runs(m) for m in manifests}
    if selection:
        planned = dict(zip(planned, _selected(folder, manifests, selection), strict=True))
        chosen = {run_id for run_ids, _ in planned.values() for run_id in run_ids}
        running = [one for one in running if one["id"] in chosen]

    sweeps = []
    for manifest in manifests:
        run_ids, unsampled = planned[id(manifest)]
        counts = Counter(states.get(run_id, "to do") for run_id in run_ids)
        if "pruned" not in settled_by(manifest):
            counts["to do"] += counts.pop("pruned", 0)
        counts["to do"] += unsampled
        if counts.total():
            heading = {
                "name": manifest["name"],
                "command": manifest["command"],
                "runs": counts.total(),
            }
            sweeps.append(heading | {state.replace(" ", "_"): counts[state] for state in STATES})
    wanted = (lambda run_id: run_id in chosen) if selection else (lambda run_id: True)
    failed = (folder.record(i) for i, state in states.items() if state == "failed" and wanted(i))
    halted = (f for f in folder.path.glob(f"runs/{AN_ID}/{CHECKPOINT}") if wanted(f.parent.name))
    shown = ("id", "title", "step", "steps", "accuracy", "warning")
    return {
        "sweeps": sweeps,
        "running": [{name: one.get(name) for name in shown} for one in running],
        "interrupted": [
            progress
            for file in sorted(halted)
            if states.get(file.parent.name) not in ("running", "done")
            and (progress := _reached(file))
        ],
        "failed": [
            {"id": r["run_id"], "method": r["settings"]["method"], "error": display.summary(r)}
            for r in filter(None, failed)
        ],
        "driver": live and live["driver"],
        "seconds_left": live and live["seconds_left"],
        "records": len(statuses),
        "trash_bytes": Trash(folder.path).size,
        "warnings": folder.take_warnings(),
    }


def sweep_line(sweep: Document) -> str:
    counts = {state: sweep[state.replace(" ", "_")] for state in STATES}
    parts = (f"{count} {state}" for state, count in counts.items() if count or state != "pruned")
    return f"{sweep['name']}: {sweep['runs']} runs: {', '.join(parts)}"


def status_lines(found: Document, path: Path) -> Iterator[str]:
    for sweep in found["sweeps"]:
        yield sweep_line(sweep)
        if not found["driver"] and sweep["to_do"] + sweep["failed"]:
            yield f"  to finish: {sweep['command']} --out {shlex.quote(str(path))}"
    for run in found["failed"][:MAX_SHOWN]:
        yield "failed {id} ({method}): {error}".format(**run)
    for run in found["interrupted"][:MAX_SHOWN]:
        yield f"interrupted {run['id']}: step {run['step']}" + f"/{run['steps']}" * bool(
            run["steps"]
        )
    for kind in ("failed", "interrupted"):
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


def _selected(
    folder: ResultsFolder, manifests: list[Document], selection: Selection
) -> Iterator[tuple[set[str], int]]:
    """As `planned_runs` for each manifest. Records are read only for what no manifest states."""
    runs = [list(planned_facts(manifest)) for manifest in manifests]
    searches = [[facts_of_plan(m, search) for search in m["searches"]] for m in manifests]
    for run in (
        run for group in runs for run in group if not selection.wanted.keys() <= run.keys()
    ):
        run |= (folder.record(run["run_id"]) or {}).get("settings", {}) | run
    selection.spell(run for group in runs + searches for run in group)
    for manifest, planned, facts in zip(manifests, runs, searches, strict=True):
        kept = [
            s for s, one in zip(manifest["searches"], facts, strict=True) if selection.admits(one)
        ]
        unsampled = planned_runs({"points": [], "searches": kept})[1]
        yield {run["run_id"] for run in planned if selection.admits(run)}, unsampled


def _reached(checkpoint: Path) -> Document | None:
    with suppress(OSError, DamagedFileError):
        notes = load_arrays(checkpoint.read_bytes())[1]
        return {"id": checkpoint.parent.name, "step": notes["step"], "steps": notes.get("steps")}
    return None
